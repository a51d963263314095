/** Which Flux objects the verdict is about. The other rules ask this before they wait for an object or blame it. */
import { isKind, ownerIdOf, refOfId, sourceIdOf, timeOf } from '../../flux/objects.ts'
import type { Facts } from './facts.ts'
import { upstreamOf } from './upstream.ts'

/** Whether a judged layer applies the object, itself or through a ResourceSet. */
export const isChild = (facts: Facts, id: string): boolean =>
  facts
    .holdersOf(id)
    .some((holder) => isJudged(facts, holder) || (isKind(holder, 'ResourceSet') && isHeld(facts, holder)))

const isHeld = (facts: Facts, id: string) => facts.holdersOf(id).some((holder) => isJudged(facts, holder))

export function isJudged(facts: Facts, id: string): boolean {
  if (isKind(id, 'Kustomization')) {
    const layer = facts.options.kustomizations.has(id) ? facts.peek(id) : undefined
    return layer !== undefined && upstreamOf(facts, sourceIdOf(layer.object)) !== undefined
  }
  if (!isKind(id, 'HelmRelease') || !facts.options.helmReleases.has(id)) return false
  return isHeld(facts, id) || wasRemoved(facts, id)
}

/** A pruned release has left the inventory, and its layer may have gone too, but its uninstall is part of the deploy. */
function wasRemoved(facts: Facts, id: string): boolean {
  const object = facts.peek(id)?.object
  const owner = object?.metadata.deletionTimestamp && ownerIdOf(object)
  if (!owner) return false
  if (facts.peek(owner)) return isJudged(facts, owner)
  if (!facts.options.kustomizations.has(owner)) return false
  const deletedAt = timeOf(object.metadata.deletionTimestamp)
  return deletedAt >= (facts.target?.arrivedAt ?? Infinity) && mayHaveBeenOnSource(facts, owner)
}

/** If the gate never saw the layer before it went, the other layers of its namespace stand in for it. */
function mayHaveBeenOnSource(facts: Facts, id: string): boolean {
  const last = facts.departed(id)
  const layers = last ? [last] : facts.kustomizationsIn(refOfId(id).namespace)
  // A generated artifact may have gone with its layer, and then nothing says what it was made from.
  const mayBeOurs = (source = '') => source === facts.options.source || isKind(source, 'ExternalArtifact')
  return layers.length === 0 || layers.some(({ object }) => mayBeOurs(sourceIdOf(object)))
}
