import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { CODES } from '../src/codes.ts'
import { PROJECT } from './support/files.js'

const filesIn = (folder, extension) =>
  readdirSync(join(PROJECT, folder), { recursive: true })
    .filter((file) => file.endsWith(extension))
    .map((file) => join(folder, file))
const read = (file) => readFileSync(join(PROJECT, file), 'utf8')
const PAGES = ['README.md', ...filesIn('docs', '.md')]

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )

test('every finding code is documented', () => {
  const docs = PAGES.map(read).join('\n')
  expect(CODES.filter((code) => !docs.includes(`\`${code}\``))).toEqual([])
})

// The compiler checks the reverse, that every finding has a listed code.
test('every listed code is still in use', () => {
  const files = filesIn('src', '.ts').filter((file) => file !== join('src', 'codes.ts'))
  const source = files.map(read).join('\n')
  expect(CODES.filter((code) => !source.includes(`'${code}'`))).toEqual([])
})

test('every link between pages leads somewhere', () => {
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([text, path, anchor]) => ({
      text: `${page}: ${text}`,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  )
  const isBroken = ({ target, anchor }) =>
    !existsSync(join(PROJECT, target)) || (anchor && !anchorsOf(target).includes(anchor))
  expect(links.length).toBeGreaterThan(20)
  expect(links.filter(isBroken).map(({ text }) => text)).toEqual([])
})
