import { error, notice, warning } from '@actions/core'
import { type Finding, type Report, SEVERITIES } from '../findings.ts'
import { capitalised, count, shorten, someOf } from '../words.ts'
import type { ListedCounts } from './summary/findings.ts'
import { clustersText, logLine, logOf, plain, runningText } from './text.ts'

const ANNOTATE = { error, warning, notice }
/** GitHub shows this many annotations of each severity for a step. Further ones appear only in the log. */
const SHOWN_BY_GITHUB = 10
/** The runner cuts a message here. */
const MAX_MESSAGE = 4096

/** One annotation a finding, in the report's order, which has root causes first. */
export function annotate({ findings, clusters }: Report, listed: ListedCounts): void {
  for (const severity of SEVERITIES) {
    const alike = findings.filter((finding) => finding.severity === severity)
    const hidden = alike.length - SHOWN_BY_GITHUB
    const more = count(hidden, `more ${severity}`)
    const pointer =
      listed[severity] === alike.length
        ? `The job summary holds ${more}.`
        : `The JSON report holds ${more}, and the job summary ${Math.max(listed[severity] - SHOWN_BY_GITHUB, 0)} of them.`
    alike.forEach((finding, index) => {
      const isLastShown = hidden > 0 && index === SHOWN_BY_GITHUB - 1
      ANNOTATE[severity](messageOf(finding, clustersText(finding, clusters), isLastShown ? pointer : undefined), {
        title: shorten(plain(capitalised(finding.title)), 250),
        file: finding.location && plain(finding.location.file),
        startLine: finding.location?.line,
      })
    })
  }
}

/** The ending is sized first, so that long evidence never costs the reader the advice. */
function messageOf(finding: Finding, clusters: string, footer?: string): string {
  const { message, evidence = [], advice, blocked = [], running } = finding
  const ending = [
    blocked.length > 0 && shorten(plain(`Blocked: ${someOf(blocked, 20)}`), 1000),
    running && `Running now: ${runningText(finding)}`,
    clusters && shorten(`Clusters: ${clusters}`, 500),
    shorten(logLine(advice), 1500),
    footer,
  ].filter((line) => typeof line === 'string' && line !== '')
  const opening = [
    shorten(logLine(message), 3000),
    ...evidence.map((quote) => `> ${plain(quote)}`),
    ...logOf(finding).map((line) => `| ${line}`),
  ]
  const budget = MAX_MESSAGE - ending.join('\n').length - 1
  return [shorten(opening.join('\n'), budget), ...ending].join('\n')
}
