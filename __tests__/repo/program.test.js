import { spawnSync } from 'node:child_process'
import { expect, test, vi } from 'vitest'
import { isOnPath, runProgram } from '../../src/repo/program.ts'

const node = (script, options) =>
  runProgram(process.execPath, ['-e', script], { signal: new AbortController().signal, ...options })

/** A process that has died stays listed until something collects it. */
const isAlive = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout)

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
  ['takes too long', 'setTimeout(() => {}, 60_000)', { timeLimitMs: 100 }, 'too-slow'],
  ['prints too much', 'setInterval(() => console.log("x".repeat(999)))', { outputLimitBytes: 5000 }, 'too-much-output'],
  ['comes after the deadline', '', { signal: AbortSignal.abort() }, 'stopped'],
])('a program that %s', async (_, script, options, end) => {
  expect((await node(script, options)).end).toBe(end)
})

test('a program that is not on PATH is told apart', async () => {
  expect((await runProgram('no-such-program', [], { signal: new AbortController().signal })).end).toBe('missing')
  expect(['no-such-program', 'git'].map(isOnPath)).toEqual([false, true])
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

test('a program gets the basic variables and those that its caller names, and no other', async () => {
  const names = ['https_proxy', 'TOOL_HOME', 'INPUT_GITHUB-TOKEN', 'GITHUB_TOKEN', 'MY_TOOL_HOME']
  for (const name of names) vi.stubEnv(name, 'set')
  const { stdout } = await node('console.log(JSON.stringify(process.env))', { inherit: ['TOOL_*'] })
  vi.unstubAllEnvs()
  expect(names.filter((name) => name in JSON.parse(stdout))).toEqual(['https_proxy', 'TOOL_HOME'])
})

const START_ANOTHER = `const other = child_process.spawn('sleep', ['60'], { stdio: 'inherit' })
  other.unref()
  console.log(other.pid)`

test.each([
  ['exits', START_ANOTHER, {}],
  ['is stopped', `${START_ANOTHER}; setInterval(() => console.log(' '), 10)`, { outputLimitBytes: 20 }],
])('what a program started ends when the program %s', async (_, script, options) => {
  const { stdout } = await node(script, options)
  expect(stdout).toMatch(/^\d+\s+$/)
  await expect.poll(() => isAlive(Number(stdout))).toBe(false)
})
