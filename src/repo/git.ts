import { runProgram } from './program.ts'

const TIME_LIMIT_MS = 10_000

/** The variables that hold Git's settings, and say how it reaches a server and signs in there. */
export const GIT_VARIABLES = [
  ...['GIT_CONFIG_*', 'GIT_EXEC_PATH', 'GIT_SSL_*', 'GIT_PROXY_*', 'GIT_HTTP_*', 'GIT_ASKPASS', 'NETRC'],
  ...['GIT_SSH', 'GIT_SSH_*', 'SSH_AUTH_SOCK', 'SSH_ASKPASS', 'SSH_ASKPASS_REQUIRE'],
]

/** The only protocols for an address that comes from a file. The others read the runner's disk, or run a command. */
export const NETWORK_PROTOCOLS = 'https:http:ssh:git'

/** Git's trimmed output and its exit code. The code is undefined if git could not be run, or was stopped. */
export async function git(
  cwd: string,
  args: string[],
  signal: AbortSignal,
): Promise<{ code?: number; output: string }> {
  // In a container job the checkout belongs to another user, and git would refuse to read it.
  const settings = ['-c', `safe.directory=${cwd}`]
  // A partial clone would otherwise go to the network for a commit that it lacks.
  const env = { GIT_NO_LAZY_FETCH: '1', GIT_TERMINAL_PROMPT: '0' }
  const options = { cwd, inherit: GIT_VARIABLES, env, signal, timeLimitMs: TIME_LIMIT_MS }
  const { code, stdout } = await runProgram('git', [...settings, ...args], options)
  return { code, output: stdout.trim() }
}

export async function headCommit(cwd: string, signal: AbortSignal): Promise<string | undefined> {
  const { code, output } = await git(cwd, ['rev-parse', '--verify', '--quiet', 'HEAD^{commit}'], signal)
  return code === 0 ? output : undefined
}
