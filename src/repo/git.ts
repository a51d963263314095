import { execFile } from 'node:child_process'

const TIME_LIMIT_MS = 10_000

/** Git's output and exit code. The code is undefined if git could not be run. */
export function git(cwd: string, args: string[], signal: AbortSignal): Promise<{ code?: number; output: string }> {
  // In a container job the checkout belongs to another user, and git would refuse to read it.
  const options = ['-c', `safe.directory=${cwd}`]
  // A partial clone would otherwise go to the network for a commit that it lacks.
  const env = { ...process.env, GIT_NO_LAZY_FETCH: '1', GIT_TERMINAL_PROMPT: '0' }
  return new Promise((resolve) => {
    execFile('git', [...options, ...args], { cwd, env, signal, timeout: TIME_LIMIT_MS }, (error, stdout) => {
      const code = error ? error.code : 0
      resolve({ code: typeof code === 'number' ? code : undefined, output: stdout.trim() })
    })
  })
}

export async function headCommit(cwd: string, signal: AbortSignal): Promise<string | undefined> {
  const { code, output } = await git(cwd, ['rev-parse', '--verify', '--quiet', 'HEAD^{commit}'], signal)
  return code === 0 ? output : undefined
}
