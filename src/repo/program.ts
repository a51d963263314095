import { AsyncLocalStorage } from 'node:async_hooks'
import type { ChildProcess } from 'node:child_process'
import { subscribe } from 'node:diagnostics_channel'
import { exec } from '@actions/exec'

export interface ProgramOptions {
  cwd?: string
  /** Laid over our own environment. An undefined value takes a variable away. */
  env?: NodeJS.ProcessEnv
  stdin?: string
  /** Kills the program. */
  signal: AbortSignal
}

export interface ProgramResult {
  /** `missing`: not on PATH. `stopped`: by the signal. `broken`: it could not start, or something else killed it. */
  end: 'exited' | 'missing' | 'stopped' | 'broken'
  /** Set if it exited. */
  code?: number
  stdout: string
  stderr: string
}

// @actions/exec hides its child and can't stop it. Node announces every child, and the store says whose it is.
const adopter = new AsyncLocalStorage<(child: ChildProcess) => void>()
subscribe('child_process', (message) => adopter.getStore()?.((message as { process: ChildProcess }).process))

/** Runs a program with no shell, and logs nothing. Never rejects. */
export function runProgram(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { cwd, stdin = '', signal } = options
  const stdout: Buffer[] = []
  const stderr: Buffer[] = []
  let child: ChildProcess | undefined

  return new Promise((resolve) => {
    function finish(end: ProgramResult['end'], code?: number): void {
      signal.removeEventListener('abort', stop)
      resolve({ end, code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() })
    }

    function stop(): void {
      child?.kill('SIGKILL')
      // Its own children may hold the pipes open.
      for (const stream of child?.stdio ?? []) stream?.destroy()
      finish('stopped')
    }

    function adopt(created: ChildProcess): void {
      child = created
      // It is announced just before it starts.
      process.nextTick(() => {
        // A program may exit without reading its input.
        created.stdin?.on('error', () => {})
        if (signal.aborted) stop()
      })
    }

    if (signal.aborted) return stop()
    signal.addEventListener('abort', stop)
    const execOptions = {
      cwd,
      env: { ...process.env, ...options.env } as Record<string, string>,
      input: Buffer.from(stdin),
      silent: true,
      ignoreReturnCode: true,
      listeners: { stdout: (data: Buffer) => stdout.push(data), stderr: (data: Buffer) => stderr.push(data) },
    }
    // The first argument is a command line, so a path with a space needs quotes.
    adopter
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
