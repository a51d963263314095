/** Runs other programs. None gets more of our environment than it needs, and none outlives us. */
import { AsyncLocalStorage } from 'node:async_hooks'
import type { ChildProcess } from 'node:child_process'
import { subscribe } from 'node:diagnostics_channel'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { exec } from '@actions/exec'

export interface ProgramOptions {
  cwd?: string
  /** The variables of ours that it gets besides the basic ones. A final `*` stands for any ending. */
  inherit?: string[]
  /** Variables to set. An undefined value takes one away. */
  env?: NodeJS.ProcessEnv
  stdin?: string
  /** Kills the program, and all that it started. So does each limit. */
  signal: AbortSignal
  timeLimitMs?: number
  /** For stdout and stderr together. */
  outputLimitBytes?: number
}

export interface ProgramResult {
  /** `missing`: not on PATH. `stopped`: by the signal. `broken`: it could not start, or something else killed it. */
  end: 'exited' | 'missing' | 'stopped' | 'too-slow' | 'too-much-output' | 'broken'
  /** Set if it exited. */
  code?: number
  stdout: string
  stderr: string
}

/** What any program needs to start, to find the user's settings and to reach the network. */
const BASIC_VARIABLES = [
  ...['PATH', 'HOME', 'USER', 'LOGNAME', 'TMPDIR', 'XDG_*', 'LD_LIBRARY_PATH'],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'CURL_CA_BUNDLE'],
  ...['SYSTEMROOT', 'COMSPEC', 'PATHEXT', 'USERPROFILE', 'APPDATA', 'LOCALAPPDATA', 'PROGRAMDATA', 'TEMP', 'TMP'],
  // GitHub's runner finds a job's leftover processes by this one, should we be killed outright.
  'RUNNER_TRACKING_ID',
]
/** Node can hold no string that is much longer. */
const OUTPUT_LIMIT_BYTES = 500 * 2 ** 20

/** Names match in any case, since proxies are often set in lower case and Windows says `Path`. */
function inheritedVariables(names: string[]): NodeJS.ProcessEnv {
  const pattern = new RegExp(`^(${names.join('|').replaceAll('*', '.*')})$`, 'i')
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => pattern.test(name)))
}

/** Looks for a program without starting it. */
export function isOnPath(program: string): boolean {
  const folders = process.env.PATH?.split(delimiter) ?? []
  return folders.some((folder) => [program, `${program}.exe`].some((name) => existsSync(join(folder, name))))
}

// @actions/exec hides its child and can't stop it. Node announces each child just before it starts, and this store
// says which call it belongs to.
const onChild = new AsyncLocalStorage<(child: ChildProcess) => void>()
subscribe('child_process', (message) => onChild.getStore()?.((message as { process: ChildProcess }).process))

const running = new Set<ChildProcess>()
process.on('exit', () => running.forEach(killGroup))

/** Makes a child lead a process group of its own. @actions/exec has no option for that. */
function startAsGroup(child: ChildProcess): void {
  const starter = child as ChildProcess & { spawn(options: object): unknown }
  const spawn = starter.spawn.bind(child)
  starter.spawn = (options) => spawn({ ...options, detached: process.platform !== 'win32' })
  running.add(child)
  child.once('exit', () => killGroup(child))
}

function killGroup(child: ChildProcess): void {
  if (!running.delete(child) || !child.pid) return
  try {
    process.kill(-child.pid, 'SIGKILL')
  } catch {
    // The group is empty, or this is Windows, which has none.
    child.kill('SIGKILL')
  }
}

/** Runs a program with no shell, and logs nothing. Never rejects. */
export function runProgram(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { cwd, stdin = '', signal, timeLimitMs, outputLimitBytes = OUTPUT_LIMIT_BYTES } = options
  const stdout: Buffer[] = []
  const stderr: Buffer[] = []
  let bytes = 0
  let child: ChildProcess | undefined
  let hasEnded = false

  return new Promise((resolve) => {
    const timer = timeLimitMs === undefined ? undefined : setTimeout(() => finish('too-slow'), timeLimitMs)
    const stop = () => finish('stopped')

    function finish(end: ProgramResult['end'], code?: number): void {
      hasEnded = true
      clearTimeout(timer)
      signal.removeEventListener('abort', stop)
      if (child) killGroup(child)
      resolve({ end, code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() })
    }

    const collectIn = (chunks: Buffer[]) => (data: Buffer) => {
      bytes += data.length
      if (bytes <= outputLimitBytes) chunks.push(data)
      else if (!hasEnded) finish('too-much-output')
    }

    function adopt(created: ChildProcess): void {
      child = created
      startAsGroup(created)
      process.nextTick(() => {
        // A program may exit without reading its input.
        created.stdin?.on('error', () => {})
        if (hasEnded) killGroup(created)
      })
    }

    if (signal.aborted) return stop()
    signal.addEventListener('abort', stop)
    const env = { ...inheritedVariables([...BASIC_VARIABLES, ...(options.inherit ?? [])]), ...options.env }
    const execOptions = {
      cwd,
      env: env as Record<string, string>,
      input: Buffer.from(stdin),
      silent: true,
      ignoreReturnCode: true,
      listeners: { stdout: collectIn(stdout), stderr: collectIn(stderr) },
    }
    // The first argument is a command line, so a path with a space needs quotes.
    onChild
      .run(adopt, () => exec(`"${program}"`, args, execOptions))
      .then(
        (code) => (code === null ? finish('broken') : finish('exited', code)),
        (error) => {
          stderr.push(Buffer.from(error.message))
          finish(error.message.startsWith('Unable to locate executable') ? 'missing' : 'broken')
        },
      )
  })
}
