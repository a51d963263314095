import { runProgram } from './program.ts'

const TIME_LIMIT_MS = 10_000

/** Git's trimmed output and its exit code. The code is undefined if git could not be run, or was stopped. */
export async function git(
  cwd: string,
  args: string[],
  signal: AbortSignal,
): Promise<{ code?: number; output: string }> {
  // In a container job the checkout belongs to another user, and git would refuse to read it.
  const options = ['-c', `safe.directory=${cwd}`]
  // A partial clone would otherwise go to the network for a commit that it lacks.
  const env = { GIT_NO_LAZY_FETCH: '1', GIT_TERMINAL_PROMPT: '0' }
  // Not AbortSignal.timeout: inside AbortSignal.any, Node 20 may collect it before it fires.
  const tooSlow = new AbortController()
  const timer = setTimeout(() => tooSlow.abort(), TIME_LIMIT_MS)
  const limited = AbortSignal.any([signal, tooSlow.signal])
  const { code, stdout } = await runProgram('git', [...options, ...args], { cwd, env, signal: limited })
  clearTimeout(timer)
  return { code, output: stdout.trim() }
}

export async function headCommit(cwd: string, signal: AbortSignal): Promise<string | undefined> {
  const { code, output } = await git(cwd, ['rev-parse', '--verify', '--quiet', 'HEAD^{commit}'], signal)
  return code === 0 ? output : undefined
}
