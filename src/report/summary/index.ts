import type { Report } from '../../findings.ts'
import { count, elapsed, someOf } from '../../words.ts'
import { ByteBudget, blocks, code, prose } from '../markdown.ts'
import { filesText } from '../text.ts'
import { verdictOf } from '../verdict.ts'
import { changesSection } from './changes.ts'
import { diffsSection } from './diffs.ts'
import { findingsSection, type ListedCounts } from './findings.ts'
import { gatesSection } from './gates.ts'
import { layersSection } from './layers.ts'

/** The runner drops a summary over 1 MiB whole. */
const SUMMARY_BYTES = 1_000_000
/** These bytes are kept for the verdict, the graph, the headings and the footer, which have limits of their own. */
const RESERVED_BYTES = 20_000
/** These are kept for the headings of the changes and the differences, which fill what the other sections leave. */
const CHANGES_RESERVED_BYTES = 3000

interface Summary {
  markdown: string
  /** How many findings of each severity had room. */
  listed: ListedCounts
}

export function renderSummary(report: Report, inQueue: boolean, maxBytes = SUMMARY_BYTES): Summary {
  const share = (part: number) => new ByteBudget((maxBytes - RESERVED_BYTES) * part)
  const { lead, rest, isPartial } = verdictOf(report, inQueue)
  const findings = findingsSection(report, share(0.6))
  const icon = report.verdict === 'fail' ? '❌' : isPartial ? '⚠️' : '✅'
  const above = blocks(`### ${icon} ${lead}: ${prose(rest)}`, findings.markdown)
  const below = blocks(
    layersSection(report.layers, share(0.2)),
    gatesSection(report.gates, share(0.08)),
    footer(report),
  )
  const spareBytes = maxBytes - Buffer.byteLength(above + below) - CHANGES_RESERVED_BYTES
  const changes = changesSection(report, report.changes?.some(({ diff }) => diff) ? spareBytes / 2 : spareBytes)
  const diffs = diffsSection(report, new ByteBudget(spareBytes - Buffer.byteLength(changes)))
  const markdown = blocks(above, changes, diffs, below)
  return { markdown: `${markdown}\n`, listed: findings.listed }
}

function footer(report: Report): string {
  const { checks, durationMs, files, source, revision, supersedes, retries, failureClass, clusters = [] } = report
  const facts = [
    failureClass !== 'none' && `Failure class ${code(failureClass)}`,
    checks.length > 0 && `Ran ${checks.join(', ')} in ${elapsed(durationMs)}`,
    filesText(files),
    clusters.length > 0 && `Built ${someOf(clusters, 10, (folder) => code(folder, 100))}`,
    retries > 0 && count(retries, 'retry', 'retries'),
    source && `${code(source)}${revision && ` at ${code(revision)}`}`,
    supersedes && `in place of ${code(supersedes)}`,
  ]
  return blocks('---', facts.filter(Boolean).join(' · '))
}
