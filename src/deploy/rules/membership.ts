/** Which objects the verdict is about, and which layers apply them. */
import { ownerIdOf, sourceIdOf } from '../../flux/objects.ts'
import { latest, type Moment } from '../state/moment.ts'
import type { Facts } from './facts.ts'
import { upstreamOf } from './upstream.ts'

/** The Kustomizations that apply an object, by their inventories and by its labels. */
export function parentsOf(facts: Facts, id: string): string[] {
  const object = facts.peek(id)?.object
  const labelled = object && ownerIdOf(object)
  const holders = facts.holdersOf(id).filter((holder) => holder.startsWith('Kustomization/'))
  return [...new Set([...(labelled ? [labelled] : []), ...holders])].filter((parent) => parent !== id)
}

export function ancestorsOf(facts: Facts, ids: string[]): string[] {
  const ancestors = new Set(ids.flatMap((id) => parentsOf(facts, id)))
  for (const ancestor of ancestors) for (const parent of parentsOf(facts, ancestor)) ancestors.add(parent)
  return [...ancestors].filter((id) => !ids.includes(id))
}

/** When the last of these layers was seen to have applied its present revision. */
export const appliedAt = (facts: Facts, layers: string[]): Moment =>
  latest(layers.map((id) => facts.peek(id)?.history.applied))

export function isJudged(facts: Facts, id: string): boolean {
  if (id.startsWith('Kustomization/')) {
    const layer = facts.options.kustomizations.has(id) ? facts.peek(id) : undefined
    return layer !== undefined && upstreamOf(facts, sourceIdOf(layer.object)) !== undefined
  }
  if (!id.startsWith('HelmRelease/') || !facts.options.helmReleases.has(id)) return false
  // A pruned release has left the inventory, but its uninstall is part of the deploy.
  const parents = facts.peek(id)?.history.terminatingSince === undefined ? facts.holdersOf(id) : parentsOf(facts, id)
  return parents.some((parent) => isJudged(facts, parent))
}
