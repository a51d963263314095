import type { Report } from '../findings.ts'
import type { LiveProgress } from '../report/live-log.ts'
import { reportOfError, run } from '../run.ts'
import type { ParsedSettings } from '../settings/parse.ts'
import type { Workflow } from '../settings/settings.ts'

/** Always gives a report: for bad inputs, and for an error that escapes from a callback too. */
export async function judge({ settings, error }: ParsedSettings, workflow: Workflow, progress: LiveProgress) {
  if (error) return reportOfError(error)
  const crash = new Promise<Report>((resolve) => {
    process.once('uncaughtException', (escaped) => resolve(reportOfError(escaped)))
  })
  const report = await Promise.race([run({ settings, workflow, progress }), crash])
  progress.stop()
  return report
}

/** Runs an entry point, and exits as soon as its output is written, whatever sockets and timers are left. */
export async function exitAfter(main: () => Promise<number>): Promise<never> {
  const streams = [process.stdout, process.stderr]
  // A reader that has gone, such as `head`, must not change the exit code.
  for (const stream of streams) stream.on('error', () => {})
  const code = await main()
  await Promise.all(streams.map((stream) => new Promise((resolve) => stream.write('', resolve))))
  process.exit(code)
}
