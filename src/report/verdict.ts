import { type Change, type Finding, idOf, type Report } from '../findings.ts'
import { capitalised, count, shorten } from '../words.ts'
import { headlineClauseOf, isBeforeMerge, shortVersion } from './changes.ts'
import { plain, runningText } from './text.ts'

type ErrorFinding = Extract<Finding, { severity: 'error' }>

interface Verdict {
  /** Whose fault it is, or that all is well. */
  lead: string
  /** Why, and what to do. It quotes untrusted text. */
  rest: string
  /** It passed without a look inside a release that changes. */
  isPartial?: boolean
}

export const sentenceOf = ({ lead, rest }: Verdict): string => `${lead}: ${rest}`

export function verdictOf(report: Report, inQueue: boolean): Verdict {
  if (!report.supersedes) {
    const verdict = failed(report, inQueue, 'This change') ?? passed(report, 'Deployed')
    return report.checks.includes('render') ? { ...verdict, rest: `${verdict.rest} No cluster was asked.` } : verdict
  }
  // The later commit may have reverted this one, or broken it, so its result is told as its own.
  const later = failed(report, inQueue, 'That commit') ?? passed(report, 'That commit passed')
  return { lead: 'Superseded', rest: `a later commit was judged in this one's place. ${sentenceOf(later)}` }
}

function failed(report: Report, inQueue: boolean, subject: string): Verdict | undefined {
  const errors = report.findings.filter((finding) => finding.severity === 'error')
  // A failure that this change may have caused is the one that its author must read first.
  const suspects = errors.filter((error) => !isUnrelatedToChange(error))
  const candidates = suspects.length > 0 ? suspects : errors
  const first = candidates.find((error) => error.class === report.failureClass) ?? candidates[0]
  if (!first) return undefined

  const others = errors.length > 1 ? ` (and ${count(errors.length - 1, 'more error')})` : ''
  const reason = `${asClause(shorten(plain(first.title), 300))}${others}.${runningNow(first, errors.length > 1)}`
  if (suspects.length > 0) return { lead: leadOf(first, subject), rest: reason }

  const again = inQueue ? 'queue it again' : 'run it again'
  const isTransient = errors.every((error) => error.class === 'infrastructure' && !error.alreadyFailing)
  const next = isTransient ? capitalised(again) : `Once that is settled, ${again}`
  return { lead: 'Not caused by this change', rest: `${reason} ${next}.` }
}

/** A title loses its capital only if its first word can't be a name. */
const asClause = (title: string) => title.replace(/^(An?|The|There|This|No) /, (word) => word.toLowerCase())

function runningNow(finding: Finding, namesObject: boolean): string {
  const where = namesObject && finding.object ? ` in ${shorten(plain(idOf(finding.object)), 120)}` : ''
  return finding.running ? ` Running now${where}: ${runningText(finding)}.` : ''
}

/** A crash of the gate is no evidence about the change, whatever its class. */
const isUnrelatedToChange = (error: ErrorFinding): boolean =>
  error.code !== 'internal-error' &&
  (error.class === 'infrastructure' || error.class === 'overdue' || error.alreadyFailing === true)

/** Only a real failure is blamed on the change. After any other, nobody knows yet whether the change is sound. */
function leadOf(error: ErrorFinding, subject: string): string {
  if (error.code === 'interrupted') return 'Stopped before a verdict'
  if (error.class === 'usage') return "The gate's set-up needs a fix"
  if (error.class === 'timeout') return 'No verdict in time'
  if (error.class === 'wrong-revision') return 'This revision was never judged'
  if (error.check === 'run') return 'No verdict'
  if (error.check === 'rehearse' || error.check === 'render') return `${subject} is not safe to merge`
  if (error.check === 'prune') return `${subject} did not fully deploy`
  if (error.running === 'new') return `${subject} is live, but failing`
  if (error.running === 'rollback') return `${subject} was rolled back`
  if (error.running === 'both') return `${subject} is only partly live`
  if (error.check === 'rollout') return `${subject} did not roll out`
  return error.check === 'reconcile' ? `${subject} did not deploy` : 'This needs a fix'
}

function passed(report: Report, deployed: string): Verdict {
  const { changes } = report
  const warnings = report.findings.filter((finding) => finding.severity === 'warning')
  const caveats = [
    report.retries > 0 ? ` after ${count(report.retries, 'retry', 'retries')}` : '',
    warnings.length > 0 ? `, with ${count(warnings.length, 'warning')}` : '',
  ].join('')
  const noErrors = `no errors from ${report.checks.join(', ')}${caveats}`

  if (isBeforeMerge(report) && changes) return passedBeforeMerge(report, changes, capitalised(noErrors))
  // `warn-only` can pass a deploy that failed, in a layer or in a rollout.
  const stuck = warnings.find(({ running }) => running)
  if (!report.revisionReady || stuck) {
    const unready = report.layers.some(({ state }) => state !== 'ready') ? ', but not every layer is Ready' : ''
    return { lead: 'Passed', rest: `${noErrors}${unready}.${stuck ? runningNow(stuck, true) : ''}` }
  }

  const layers = report.layers.length === 1 ? 'the layer is' : `all ${report.layers.length} layers are`
  const ready = `${layers} Ready at ${shortVersion(report.revision)}${caveats}.`
  return { lead: deployed, rest: changes ? `${headlineClauseOf(changes, report)}. ${capitalised(ready)}` : ready }
}

const countWas = (number: number, noun: string) => count(number, `${noun} was`, `${noun}s were`)

/** A release that was not rendered may hide anything, so that comes before the changes. */
function passedBeforeMerge(report: Report, changes: Change[], noErrors: string): Verdict {
  const isRender = report.checks.includes('render')
  const lead = isRender ? 'Rendered' : 'Rehearsed'
  const releases = new Set(changes.filter(({ notRendered }) => notRendered).map(({ object }) => idOf(object))).size
  const objects = changes.filter(({ notRehearsed }) => notRehearsed).length
  const images = new Set(report.imagesNotChecked?.map(({ image }) => image)).size
  const ending = [
    noErrors,
    objects > 0 && `${countWas(objects, 'object')} not ${isRender ? 'judged' : 'rehearsed'}`,
    images > 0 && `${countWas(images, 'image')} not checked`,
  ]
  const rest = `${headlineClauseOf(changes, report)}. ${ending.filter(Boolean).join('; ')}.`
  if (releases === 0) return { lead, rest }
  const gap = `${countWas(releases, 'release')} not rendered`
  return { lead: `${lead} in part`, rest: `${gap}. ${capitalised(rest)}`, isPartial: true }
}
