import { type Finding, idOf, SEVERITIES } from '../../findings.ts'
import { capitalised, count, someOf } from '../../words.ts'
import { blocks, code, folded, leftOut, prose, type Room } from '../markdown.ts'
import { placeOf, RUNNING } from '../text.ts'

export type Held = Record<Finding['severity'], number>

const ICONS = { error: '🔴', warning: '🟡', notice: '🔵' }
/** The rest of a severity are folded, a line each. */
const SHOWN_IN_FULL = { error: 10, warning: 3, notice: 3 }
const QUOTES_SHOWN = 5
const MAX_QUOTES = 20
const BLOCKED_SHOWN = 8
const MAX_BLOCKED = 100

export function findingsSection(findings: Finding[], room: Room): { markdown: string; held: Held } {
  const held: Held = { error: 0, warning: 0, notice: 0 }
  const sections = SEVERITIES.map((severity) => {
    const alike = findings.filter((finding) => finding.severity === severity)
    const full = room.take(alike.slice(0, SHOWN_IN_FULL[severity]), inFull)
    const rest = alike.slice(full.length)
    const brief = room.take(rest, (finding, index) => inBrief(finding, rest[index - 1]))
    held[severity] = full.length + brief.length
    const label = `${ICONS[severity]} ${count(rest.length, full.length > 0 ? `more ${severity}` : severity)}`
    return blocks(
      ...full,
      rest.length > 0 && folded(label, blocks(brief.join('\n'), leftOut(rest.length - brief.length))),
    )
  })
  return { markdown: blocks(...sections), held }
}

function inFull(finding: Finding): string {
  const { severity, title, message, evidence = [], blocked = [], advice, cause, running } = finding
  return blocks(
    `#### ${ICONS[severity]} ${prose(capitalised(title), 300)}`,
    [whereOf(finding), `code ${code(finding.code)}`, cause && `cause ${code(cause)}`].filter(Boolean).join(' · '),
    prose(message),
    quotes(evidence.slice(0, QUOTES_SHOWN), 1500),
    evidence.length > QUOTES_SHOWN &&
      folded(
        'More evidence',
        blocks(quotes(evidence.slice(QUOTES_SHOWN, MAX_QUOTES), 500), leftOut(evidence.length - MAX_QUOTES)),
      ),
    running && `**Running now:** ${RUNNING[running]}`,
    advice && `**Next:** ${prose(advice)}`,
    blocked.length > 0 && `**Blocked by it:** ${ids(blocked, BLOCKED_SHOWN)}`,
    blocked.length > BLOCKED_SHOWN && folded('The others', ids(blocked.slice(BLOCKED_SHOWN), MAX_BLOCKED)),
  )
}

/** A run of findings with the same advice gives it once. */
function inBrief(finding: Finding, previous: Finding | undefined): string {
  const { message, evidence, advice, blocked = [], running } = finding
  const parts = [
    whereOf(finding),
    prose(message, 600),
    evidence?.[0] && code(evidence[0], 400),
    blocked.length > 0 && `Blocks ${ids(blocked, 3)}.`,
    running && `Running now: ${RUNNING[running]}.`,
    advice && advice !== previous?.advice && `**Next:** ${prose(advice, 600)}`,
  ]
  return `- ${parts.filter(Boolean).join(' ')}`
}

const whereOf = ({ location, object }: Finding) => (location ? code(placeOf(location)) : object && code(idOf(object)))

const quotes = (texts: string[], length: number) => texts.map((text) => `> ${code(text, length)}`).join('\n>\n')

const ids = (all: string[], limit: number) => someOf(all, limit, (id) => code(id, 150))
