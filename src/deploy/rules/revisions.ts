/** How far a Kustomization has come with the change. The source may move on, and any later revision has it too. */
import type { RevisionRecord } from '../state/history.ts'
import { latest, type Moment } from '../state/moment.ts'
import type { ObjectState } from '../state/object.ts'
import { isOfDeploy } from '../state/target.ts'
import type { Facts } from './facts.ts'

/** What the present spec did at `served` and at revisions that include the change, since its last pass at another. */
export function recordsOf(facts: Facts, { history: { revisions } }: ObjectState, served?: string): RevisionRecord[] {
  const other = revisions.findLastIndex(({ revision }) => revision !== served && !isOfDeploy(facts, revision))
  return revisions.slice(other + 1)
}

export const hasBeenReady = (facts: Facts, layer: ObjectState, served?: string): boolean =>
  recordsOf(facts, layer, served).some(({ outcome }) => outcome === 'ready')

/** When a layer was first seen to have applied the change. */
export const firstAppliedAt = (facts: Facts, layer: ObjectState): Moment | undefined =>
  recordsOf(facts, layer).find(({ applied }) => applied)?.applied ?? layer.history.revisions.at(-1)?.applied

/** When the last of these layers was seen to have applied the change, with its final variables. */
export const appliedAt = (facts: Facts, ids: string[]): Moment =>
  latest(
    ids.flatMap((id) => {
      const layer = facts.peek(id)
      return layer ? [firstAppliedAt(facts, layer), layer.history.reappliedAt] : []
    }),
  )
