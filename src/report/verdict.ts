import type { Finding, Report } from '../findings.ts'
import { count, plain, shorten } from './text.ts'

type Failure = Extract<Finding, { severity: 'error' }>

export interface Verdict {
  /** Whose fault it is, or that all is well. */
  lead: string
  /** Why, and what to do. It quotes untrusted text. */
  rest: string
}

export const sentenceOf = ({ lead, rest }: Verdict): string => `${lead}: ${rest}`

export function verdictOf(report: Report, inQueue: boolean): Verdict {
  const errors = report.findings.filter((finding) => finding.severity === 'error')
  // A failure that this change may have caused is the one that its author must read first.
  const suspects = errors.filter((error) => !clearsTheChange(error))
  const candidates = suspects.length > 0 ? suspects : errors
  const first = candidates.find((error) => error.class === report.failureClass) ?? candidates[0]
  if (!first) return passed(report)

  const others = errors.length > 1 ? ` (and ${count(errors.length - 1, 'more error')})` : ''
  const reason = `${shorten(plain(first.title), 300)}${others}.`
  if (suspects.length > 0) return { lead: leadOf(first), rest: reason }

  const again = inQueue ? 'queue it again' : 'run it again'
  const mendsItself = errors.every((error) => error.class === 'infrastructure' && !error.alreadyFailing)
  const next = mendsItself ? again.charAt(0).toUpperCase() + again.slice(1) : `Once that is settled, ${again}`
  return { lead: 'Not caused by this change', rest: `${reason} ${next}.` }
}

const clearsTheChange = (error: Failure): boolean =>
  error.class === 'infrastructure' || error.class === 'overdue' || error.alreadyFailing === true

/** Only a real failure is laid at the change's door; the others say that nobody knows yet. */
function leadOf(error: Failure): string {
  if (error.code === 'interrupted') return 'Stopped before a verdict'
  if (error.class === 'usage') return "The gate's set-up needs a fix"
  if (error.class === 'timeout') return 'No verdict in time'
  if (error.class === 'wrong-revision') return 'This revision was never judged'
  if (error.check === 'run') return 'No verdict'
  return error.check === 'reconcile' || error.check === 'prune' ? 'This change did not deploy' : 'This needs a fix'
}

function passed(report: Report): Verdict {
  const warnings = report.findings.filter((finding) => finding.severity === 'warning').length
  const caveats = [
    report.retries > 0 ? ` after ${report.retries} ${report.retries === 1 ? 'retry' : 'retries'}` : '',
    warnings > 0 ? `, with ${count(warnings, 'warning')}` : '',
  ].join('')
  if (!report.revisionReady) return { lead: 'Passed', rest: `no errors from ${report.checks.join(', ')}${caveats}.` }

  const layers = report.layers.length === 1 ? 'the layer is' : `all ${report.layers.length} layers are`
  const revision = `${shortRevision(report.revision)}${report.supersedes ? ', which supersedes this commit' : ''}`
  return { lead: 'Deployed', rest: `${layers} Ready at ${revision}${caveats}.` }
}

const shortRevision = (revision: string): string =>
  shorten(plain(revision).replace(/([\da-f]{12})[\da-f]{28,}$/, '$1'), 200)
