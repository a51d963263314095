import { spawn } from 'node:child_process'

const running = new Set()
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL')
})

const includes = (text, pattern) => (typeof pattern === 'string' ? text.includes(pattern) : pattern.test(text))

/** Starts a program with exactly the environment `env`. It does not outlive this process. */
export function startProcess(command, args, { env = {}, cwd, stdin = '' } = {}) {
  const startedAt = performance.now()
  const child = spawn(command, args, { env, cwd })
  const output = { stdout: '', stderr: '' }
  const listeners = new Set()
  running.add(child)
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text
      for (const listener of listeners) listener()
    })
  }
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(stdin)

  const result = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (exitCode, signal) => {
      const endedAt = performance.now()
      running.delete(child)
      resolve({ exitCode, signal, ...output, endedAt, durationMs: endedAt - startedAt })
    })
  })
  const log = () => output.stdout + output.stderr

  return {
    pid: child.pid,
    result,
    log,
    running: () => running.has(child),
    kill: (signal = 'SIGTERM') => child.kill(signal),
    /** Resolves once the program has printed this text or pattern, and rejects if it ends first. */
    logged: (pattern) =>
      new Promise((resolve, reject) => {
        const check = () => includes(log(), pattern) && listeners.delete(check) && resolve()
        listeners.add(check)
        check()
        result.then(() => reject(new Error(`The program ended without printing ${pattern}:\n${log()}`)), reject)
      }),
  }
}
