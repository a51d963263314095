/** The life of the process: how long it may go on after a signal, and how it ends. */
import { plain } from '../report/text.ts'

const signalled = new AbortController()

/** From now on these signals abort the result and do not kill the process, so it can end its programs and report. */
export function surviveSignals(): AbortSignal {
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => signalled.abort(name))
  return signalled.signal
}

/** The result aborts `ms` after the first process signal, with that signal's name. Call this before any can arrive. */
export function afterSignal(ms: number): AbortSignal {
  const late = new AbortController()
  signalled.signal.addEventListener('abort', () => setTimeout(() => late.abort(signalled.signal.reason), ms))
  return late.signal
}

/** The docs promise an exit within two seconds of a signal, and this leaves a margin. */
const LAST_MOMENT_MS = 1700

/** Runs an entry point, and exits as soon as its output is written, whatever sockets and timers are left. */
export async function exitAfter(main: () => Promise<number>): Promise<never> {
  const streams = [process.stdout, process.stderr]
  // A reader that has gone, such as `head`, must not change the exit code.
  for (const stream of streams) stream.on('error', () => {})
  afterSignal(LAST_MOMENT_MS).addEventListener('abort', () => process.exit(1))
  // If the event loop empties before `main` has settled, the process must not exit with 0.
  process.exitCode = 1
  const code = await main().catch((error) => {
    process.stderr.write(`The gate itself failed: ${plain(String(error))}\n`)
    return 1
  })
  await Promise.all(streams.map((stream) => new Promise((resolve) => stream.write('', resolve))))
  process.exit(code || Number(signalled.signal.aborted))
}
