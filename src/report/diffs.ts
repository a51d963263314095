/** Chooses the line differences that a reporter shows, and cuts them to size. */
import type { Change, Report } from '../findings.ts'
import { count, shorten } from '../words.ts'
import { byImportance } from './changes.ts'
import { verbatim } from './text.ts'

export type Diffed = Change & { diff: string }

const LONGEST_LINE = 400

/** Edits come first. The difference of an object that comes or goes is only its manifest. */
export function withDiffs({ changes = [] }: Report): Diffed[] {
  const isWhole = ({ action }: Change) => Number(['created', 'deleted', 'left-running'].includes(action))
  return byImportance(changes)
    .filter((change): change is Diffed => Boolean(change.diff))
    .sort((a, b) => isWhole(a) - isWhole(b))
}

/** The first lines of a difference, safe to show. `cut` is a sentence that says what is missing, if anything is. */
export function excerptOf(diff: string, bytes: number): { lines: string[]; cut?: string } {
  const all = diff.split('\n')
  const lines: string[] = []
  let budget = bytes
  for (const line of all) {
    const shown = verbatim(shorten(line, LONGEST_LINE))
    budget -= Buffer.byteLength(shown) + 1
    if (budget < 0) return { lines, cut: `${count(all.length - lines.length, 'more line')} did not fit.` }
    lines.push(shown)
  }
  return all.some(({ length }) => length > LONGEST_LINE) ? { lines, cut: 'Long lines were cut.' } : { lines }
}
