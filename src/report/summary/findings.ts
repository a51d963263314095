import { type Finding, idOf, type Report, SEVERITIES } from '../../findings.ts'
import { count, someOf } from '../../words.ts'
import { ByteBudget, blocks, code, fenced, folded, leftOut, prose } from '../markdown.ts'
import { clustersText, headingAndBody, logOf, placeOf, runningText } from '../text.ts'

export type ListedCounts = Record<Finding['severity'], number>

const ICONS = { error: '🔴', warning: '🟡', notice: '🔵' }
/** Further findings of a severity are folded, on one line each. */
const SHOWN_IN_FULL = { error: 10, warning: 3, notice: 3 }
const QUOTES_SHOWN = 5
const MAX_QUOTES = 20
const LOG_BYTES = 8000
const BLOCKED_SHOWN = 8
const MAX_BLOCKED = 100

export function findingsSection(
  { findings, clusters }: Report,
  budget: ByteBudget,
): { markdown: string; listed: ListedCounts } {
  const listed: ListedCounts = { error: 0, warning: 0, notice: 0 }
  const sections = SEVERITIES.map((severity) => {
    const alike = findings.filter((finding) => finding.severity === severity)
    const isHeadline = severity === 'error' && alike.length === 1
    const full = budget.take(alike.slice(0, SHOWN_IN_FULL[severity]), (finding) =>
      inFull(finding, clusters, isHeadline),
    )
    const rest = alike.slice(full.length)
    const brief = budget.take(rest, (finding, index) => inBrief(finding, clusters, rest[index - 1]))
    listed[severity] = full.length + brief.length
    const label = `${ICONS[severity]} ${count(rest.length, full.length > 0 ? `more ${severity}` : severity)}`
    return blocks(
      ...full,
      rest.length > 0 && folded(label, blocks(brief.join('\n'), leftOut(rest.length - brief.length))),
    )
  })
  return { markdown: blocks(...sections), listed }
}

/** The headline already gives the title of a run's only error. */
function inFull(finding: Finding, clusters: string[] | undefined, isHeadline: boolean): string {
  const { severity, title, message, evidence = [], log = [], blocked = [], advice, cause, running } = finding
  const { heading, body } = headingAndBody(finding)
  const facts = [
    whereOf(finding),
    `code ${code(finding.code)}`,
    cause && `cause ${code(cause)}`,
    clustersOf(finding, clusters),
  ]
  return blocks(
    !isHeadline && `#### ${ICONS[severity]} ${prose(heading, 300)}`,
    facts.filter(Boolean).join(' · '),
    prose(isHeadline && heading.length > title.length ? message : body),
    quotes(evidence.slice(0, QUOTES_SHOWN), 1500),
    evidence.length > QUOTES_SHOWN &&
      folded(
        'More evidence',
        blocks(quotes(evidence.slice(QUOTES_SHOWN, MAX_QUOTES), 500), leftOut(evidence.length - MAX_QUOTES)),
      ),
    log.length > 0 && endOfLog(logOf(finding)),
    running && `**Running now:** ${runningText(finding)}`,
    advice && `**Next:** ${prose(advice)}`,
    blocked.length > 0 && `**Blocked by it:** ${ids(blocked, BLOCKED_SHOWN)}`,
    blocked.length > BLOCKED_SHOWN && folded('The others', ids(blocked.slice(BLOCKED_SHOWN), MAX_BLOCKED)),
  )
}

function endOfLog(lines: string[]): string {
  const last = new ByteBudget(LOG_BYTES).take(lines.toReversed(), (line) => line).toReversed()
  return blocks('**The end of its log:**', leftOut(lines.length - last.length), fenced('text', last))
}

/** Consecutive findings with the same advice give it only once. */
function inBrief(finding: Finding, clusters: string[] | undefined, previous: Finding | undefined): string {
  const { message, evidence, advice, blocked = [], running } = finding
  const parts = [
    whereOf(finding),
    clustersOf(finding, clusters),
    prose(message, 600),
    evidence?.[0] && code(evidence[0], 400),
    blocked.length > 0 && `Blocks ${ids(blocked, 3)}.`,
    running && `Running now: ${runningText(finding)}.`,
    advice && advice !== previous?.advice && `**Next:** ${prose(advice, 600)}`,
  ]
  return `- ${parts.filter(Boolean).join(' ')}`
}

const whereOf = ({ location, object }: Finding) => (location ? code(placeOf(location)) : object && code(idOf(object)))

function clustersOf(finding: Finding, all: string[] | undefined): string {
  const clusters = clustersText(finding, all, (folder) => code(folder, 100))
  return clusters && `clusters: ${clusters}`
}

const quotes = (texts: string[], length: number) => texts.map((text) => `> ${code(text, length)}`).join('\n>\n')

const ids = (all: string[], limit: number) => someOf(all, limit, (id) => code(id, 150))
