import type { Finding, Report } from '../findings.ts'
import type { LiveProgress } from '../report/live-log.ts'
import { reportOfError, run } from '../run.ts'
import type { ParsedSettings } from '../settings/parse.ts'
import type { Workflow } from '../settings/settings.ts'
import { afterSignal, surviveSignals } from './process.ts'

/** After a signal, the checks and the comment share this much time. The other reporters need what is left. */
const GRACE_MS = 1100

/** Runs the checks and keeps the comment. Always gives a report: for bad inputs, and for a crash too. */
export async function supervise(parsed: ParsedSettings, workflow: Workflow, progress: LiveProgress): Promise<Report> {
  const { settings, error } = parsed
  const interrupt = surviveSignals()
  const cutOff = afterSignal(GRACE_MS)
  const broken = new Promise<unknown>((resolve) => {
    process.on('uncaughtException', resolve)
    cutOff.addEventListener('abort', () => resolve(`a check did not stop on ${cutOff.reason}`))
  })
  const report = error
    ? reportOfError(error)
    : await Promise.race([run({ settings, workflow, progress, interrupt }), broken.then(reportOfError)])

  const { pullRequest } = workflow
  if (settings.comment && pullRequest === undefined) progress.note('No comment: this run belongs to no pull request')
  progress.stop()
  if (!settings.comment || pullRequest === undefined) return report

  const { keepComment } = await import('../report/comment.ts')
  const warning = await keepComment(report, settings, { ...workflow, pullRequest }, cutOff)
  return warning ? withWarning(report, warning) : report
}

function withWarning(report: Report, warning: Finding): Report {
  const errors = report.findings.filter(({ severity }) => severity === 'error').length
  return { ...report, findings: report.findings.toSpliced(errors, 0, warning) }
}
