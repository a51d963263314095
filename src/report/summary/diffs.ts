import { idOf, type Report } from '../../findings.ts'
import { append } from '../../lists.ts'
import { count } from '../../words.ts'
import { actionText, releaseOf } from '../changes.ts'
import { type Diffed, excerptOf, withDiffs } from '../diffs.ts'
import { type ByteBudget, blocks, code, fenced, folded, htmlCode, leftOut } from '../markdown.ts'
import { clustersText } from '../text.ts'

/** A difference is never cut below the first number of bytes, and always above the second. */
const SHORTEST = 1500
const LONGEST = 30_000
/** About what the heading, the fences and the fold of one difference take. */
const FRAME = 400

/** One fold for each release or layer. */
export function diffsSection(report: Report, budget: ByteBudget): string {
  const changes = withDiffs(report)
  if (changes.length === 0) return ''
  const bytes = fairShare(changes, budget.bytes)
  const folds = new Map<string, string[]>()
  let shown = 0
  for (const change of changes) {
    const owner = releaseOf(change) ?? change.layer
    const text = diffText(change, report, bytes)
    // Room is taken for a fold of its own, which is the most that it can need.
    if (budget.take([text], () => foldOf(owner, [text])).length === 0) break
    append(folds, owner, text)
    shown++
  }
  const texts = [...folds].map(([owner, diffs]) => foldOf(owner, diffs))
  return blocks('#### Differences', ...texts, leftOut(changes.length - shown))
}

const foldOf = (owner: string, diffs: string[]) =>
  folded(`${htmlCode(owner)}: ${count(diffs.length, 'object')}`, blocks(...diffs))

/** The length to which the longest differences must be cut so that all fit. */
function fairShare(changes: Diffed[], bytes: number): number {
  const sizes = changes.map(({ diff }) => Buffer.byteLength(diff)).sort((a, b) => a - b)
  let left = bytes - FRAME * sizes.length
  for (const [index, size] of sizes.entries()) {
    const share = left / (sizes.length - index)
    if (size > share) return Math.min(Math.max(share, SHORTEST), LONGEST)
    left -= size
  }
  return LONGEST
}

function diffText(change: Diffed, report: Report, bytes: number): string {
  const { lines, cut } = excerptOf(change.diff, bytes)
  const clusters = clustersText(change, report.clusters, (folder) => code(folder, 100))
  return blocks(
    `${code(idOf(change.object))} ${actionText(change, report)}${clusters && ` · clusters: ${clusters}`}`,
    fenced('diff', lines),
    cut && `${cut} The JSON report has the whole.`,
  )
}
