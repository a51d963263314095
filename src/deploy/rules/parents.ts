/**
 * Holds back the verdict on a Flux object while a parent may still change it. A commit often changes an object together
 * with the spec that its parent gives it, and until both are applied its state proves nothing.
 */
import { isKind, isSuspended, sourceIdOf } from '../../flux/objects.ts'
import type { ObjectState } from '../state/object.ts'
import { type Problem, type Standing, waiting } from '../state/standing.ts'
import { ancestorsOf, revisionsWithChange } from './applied.ts'
import { whyBlockedForGood } from './dependencies.ts'
import type { Facts } from './facts.ts'
import { IDLE_MS } from './requests.ts'
import { assessResourceSet } from './resource-set.ts'
import { upstreamOf } from './upstream.ts'

/** Whether a Kustomization on the gate's source, selected or not, has yet to apply the change and can. */
export function mayYetApply(facts: Facts, layer: ObjectState): boolean {
  const { id, object, reading } = layer
  const upstream = upstreamOf(facts, sourceIdOf(object))
  if (!upstream || isSuspended(object) || layer.history.terminatingSince !== undefined) return false
  if (layer.requests.pending?.purpose === 'reread') return true
  if (upstream.revision && revisionsWithChange(facts, layer, upstream.revision).some(({ applied }) => applied))
    return false
  if (facts.options.kustomizations.has(id)) return true
  if (upstream.pending) return upstream.pending.activity !== 'failed'
  if (reading.phase === 'failed' && (reading.revision === upstream.revision || reading.failure.stalled)) return false
  if (reading.phase === 'blocked') return !whyBlockedForGood(facts, layer)
  return reading.phase === 'running' || !facts.isQuietFor(IDLE_MS) || facts.areWorkersBusy()
}

/** What may still change these objects, or the values and variables that they read. */
export function pendingParents(facts: Facts, ids: string[]): string[] {
  return ancestorsOf(facts, ids).filter((id) => {
    if (isKind(id, 'ResourceSet')) return assessResourceSet(facts, id)?.activity === 'working'
    const layer = facts.peek(id)
    return layer && mayYetApply(facts, layer)
  })
}

/** Holds back whatever would be concluded from, or done about, an object's failure while a parent may mend it. */
export function unlessParentPending(
  facts: Facts,
  state: ObjectState,
  assess: () => Standing,
  problem?: Problem,
): Standing {
  const parents = pendingParents(facts, [state.id])
  return parents.length === 0 ? assess() : waiting(parents, problem)
}
