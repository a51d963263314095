/** The report's list of changes, and the sentences that say what it may lack. */

import type { ChangeList, Gap } from '../../deploy/changes/results.ts'
import { idOf, type Results } from '../../findings.ts'
import { type Group, groupBy } from '../../lists.ts'
import { someOf } from '../../words.ts'

const distinct = (items: string[], limit: number) => someOf([...new Set(items)], limit)

/** All the gaps have one reason. */
function sentenceOf(gaps: Group<Gap>): string {
  const ids = gaps.map(({ layer }) => layer)
  const layers = distinct(ids, 3)
  const kinds = gaps.flatMap((gap) => ('kinds' in gap ? gap.kinds : []))
  const objects = gaps.flatMap((gap) => ('object' in gap ? `${idOf(gap.object)} (${gap.why})` : []))
  const undated = gaps.flatMap((gap) => ('objects' in gap ? gap.objects.map(idOf) : []))
  return {
    'removals-unknown': `Deletes by ${layers} may be missing: the gate has no full inventory from before the deploy, and no Events that stand in for one.`,
    'removal-unread': `It is not confirmed whether these were deleted when they left ${layers}: ${distinct(objects, 5)}.`,
    'edits-unread': `Edits by ${layers} of these kinds are not confirmed, because the gate does not read them and no Event lists them: ${distinct(kinds, 8)}.`,
    'edits-undated': `Edits by ${layers} that only removed fields may be missing, because Helm does not date them without server-side apply: ${distinct(undated, 5)}.`,
    'other-cluster': `What ${layers} applied is in another cluster (spec.kubeConfig), where no change was confirmed and no rollout was checked.`,
    unfinished: `The run ended before ${layers} had finished.`,
    undated: 'A later commit was judged, and the checkout does not hold this one, so its time is unknown.',
  }[gaps[0].reason]
}

export function listChanges({ changes, gaps }: ChangeList): Pick<Results, 'changes' | 'changesIncomplete'> {
  return {
    changes: changes.map(({ leftBecause: _leftBecause, ...change }) => change),
    changesIncomplete: gaps.length > 0 ? groupBy(gaps, ({ reason }) => reason).map(sentenceOf) : undefined,
  }
}
