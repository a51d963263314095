import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { marked } from 'marked'
import { PROJECT } from '../support/files.js'

export const readProjectFile = (path) => readFileSync(join(PROJECT, path), 'utf8')

/** The rows of the first table after a heading, without backticks. */
export function tableUnder(path, heading) {
  const tokens = marked.lexer(readProjectFile(path))
  const start = tokens.findIndex(({ type, text }) => type === 'heading' && text === heading)
  if (start < 0) throw new Error(`${path} has no heading ${heading}`)
  const { rows } = tokens.slice(start).find(({ type }) => type === 'table')
  return rows.map((row) => row.map(({ text }) => text.replaceAll('`', '')))
}
