import { expect, test } from 'vitest'
import { runProgram } from '../../src/repo/program.ts'

const node = (script, options) =>
  runProgram(process.execPath, ['-e', script], { signal: new AbortController().signal, ...options })

function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

test('a program gets its input, folder and variables, and gives its output and exit code', async () => {
  const script = `console.log(fs.readFileSync(0, 'utf8'), process.cwd(), process.env.A, process.env.HOME)
    console.error('é'); process.exitCode = 3`
  expect(await node(script, { stdin: 'in', cwd: '/', env: { A: 'a', HOME: undefined } })).toEqual({
    end: 'exited',
    code: 3,
    stdout: 'in / a undefined\n',
    stderr: 'é\n',
  })
})

test.each([
  ['reads an input that it was not given', 'fs.readFileSync(0)', {}, 'exited'],
  ['leaves a long input unread', '', { stdin: 'x'.repeat(4_000_000) }, 'exited'],
  ['is killed by another', 'process.kill(process.pid)', {}, 'broken'],
  ['has no such folder', '', { cwd: '/no/such/folder' }, 'broken'],
  ['comes after the deadline', '', { signal: AbortSignal.abort() }, 'stopped'],
])('a program that %s', async (_, script, options, end) => {
  expect((await node(script, options)).end).toBe(end)
})

test('a program that is not on PATH is told apart', async () => {
  expect((await runProgram('no-such-program', [], { signal: new AbortController().signal })).end).toBe('missing')
})

test('the signal kills its own program, even one that ignores SIGTERM, and no other', async () => {
  const script = 'process.on("SIGTERM", () => {}); console.log(process.pid); setTimeout(() => {}, 60_000)'
  const [stopped, other] = await Promise.all([
    node(script, { signal: AbortSignal.timeout(3000) }),
    node('setTimeout(() => {}, 3500)'),
  ])
  expect([stopped.end, other.end]).toEqual(['stopped', 'exited'])
  expect(stopped.stdout).toMatch(/^\d+\n$/)
  await expect.poll(() => isAlive(Number(stopped.stdout))).toBe(false)
})
