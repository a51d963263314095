import { expect, test } from 'vitest'
import { runAction, runCli } from '../support/action.js'

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n'
const BAD = `${HEAD}  labels:\n    app: é/b\n`
const utf16 = (text) => Buffer.from(text, 'utf16le')

async function check(content) {
  const { report } = await runCli(['--checks', 'files', '--json'], { files: { 'a.yaml': content } })
  return report.findings
}

test.each([
  ['UTF-8', `\ufeff${BAD}`],
  ['UTF-16, low byte first', utf16(`\ufeff${BAD.replaceAll('\n', '\r\n')}`)],
  ['UTF-16, high byte first', utf16(`\ufeff${BAD}`).swap16()],
])('a byte order mark is honoured for %s', async (_, content) => {
  expect(await check(content)).toMatchObject([{ message: expect.stringContaining('é/b'), location: { line: 6 } }])
})

test.each([
  ['UTF-16 with no mark, low byte first', utf16(BAD)],
  ['UTF-16 with no mark, high byte first', utf16(BAD).swap16()],
  ['UTF-16 appended to UTF-8', Buffer.concat([Buffer.from(HEAD), utf16(BAD.slice(HEAD.length))])],
])('%s is refused', async (_, content) => {
  const message = expect.stringContaining('UTF-16 with no byte order mark')
  expect(await check(content)).toMatchObject([{ class: 'usage', message, location: { file: 'a.yaml' } }])
})

test('a file that git-crypt has encrypted is skipped', async () => {
  expect(await check(Buffer.from('\0GITCRYPT\0\x91\xfe\x07', 'latin1'))).toEqual([])
})

test.each(
  [
    ['1000000 lines', '\r\n'.repeat(1_000_001)],
    ['32 MiB of YAML', `a: ${'b'.repeat(2 ** 25)}`],
    ['50000 documents', `---\n${BAD}`.repeat(50_001)],
    ['2000000 keys and values', `a: [${'b,'.repeat(2_000_000)}]`],
  ].map(([limit, text]) => ({ limit, text })),
)('a file of over $limit is refused', async ({ limit, text }) => {
  expect(await check(text)).toMatchObject([{ code: 'file-too-large', message: expect.stringContaining(limit) }])
})

test("the event's payload is read as any other file is", async () => {
  const files = { 'a.yaml': HEAD, 'event.json': utf16(`\ufeff${JSON.stringify({ pull_request: { number: 7 } })}`) }
  const inputs = { checks: 'gates', comment: true }
  const logs = await Promise.all(
    ['event.json', 'absent.json'].map((path) => runAction({ files, inputs, env: { GITHUB_EVENT_PATH: path } })),
  )
  expect(logs.map(({ stdout }) => stdout.includes('belongs to no pull request'))).toEqual([false, true])
})
