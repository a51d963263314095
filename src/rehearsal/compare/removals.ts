/** What Flux would delete, or stop managing: what layers no longer build, and what that takes with it. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { type FluxObject, objectId, ownerIdOf, refOf } from '../../flux/objects.ts'
import { isExemptFromPrune } from '../../flux/prune.ts'
import { mapAtMost } from '../../lists.ts'
import { at, textOf } from '../../repo/values.ts'
import { isBuilt } from '../build/builder.ts'
import type { BuiltObject } from '../build/output.ts'
import { couldBe } from '../build/unknown.ts'
import { deletesOnRemoval } from '../future.ts'
import { isFlux, type Live, READS_AT_ONCE } from '../live.ts'
import type { Road } from '../outcome.ts'
import { finder, keyIn, staleIn } from '../plan.ts'
import type { Planned } from '../planner.ts'

export interface Removal {
  ref: ObjectRef
  /** The live layer that lets go of it. */
  holder: FluxObject
  /** Id of the layer whose change began it. */
  origin: string
  /** `at-risk`: it is deleted if a race goes the wrong way. */
  action: 'deleted' | 'left-running' | 'at-risk'
  road: Road
  /** Ids of the layers that it is about: those on its road, and the one that would adopt it. */
  concerns: string[]
  /** The base lacks it too. */
  pending: boolean
  /** We can see neither it nor its manifest, which may tell Flux to keep it. */
  unproven: boolean
}

type Sweep = Pick<Removal, 'holder' | 'origin' | 'action'> & Partial<Pick<Removal, 'road' | 'pending' | 'concerns'>>

/** A live object that its layer would let go of is the layer's own, and not on its way out already. */
export const isHeldBy = (holder: FluxObject, object: BuiltObject): boolean =>
  ownerIdOf(object) === objectId(holder) && !object.metadata.deletionTimestamp

export async function removalsOf({ future, layers, firstPasses, waitsFor }: Planned, live: Live): Promise<Removal[]> {
  const removals = new Map<string, Removal>()

  /** The layer that would go on applying an object, other than the one that lets go of it. */
  function adopterOf(id: string, holder: FluxObject): string | undefined {
    const key = keyIn(holder, id)
    const untouched = (future.holders.get(key) ?? []).map(objectId).filter((it) => !future.plans.has(it))
    return [future.declared.get(key)?.plan.id, ...untouched].find(
      (it) => it && it !== objectId(holder) && layers.has(it),
    )
  }

  /** Whether the adopter is sure to have put its labels on an object by the time of the prune, which then leaves it. */
  function isHandedOver(id: string, { holder, origin }: Sweep, adopter: string): boolean {
    const firstBuilds = (layer: string) => {
      const first = firstPasses.get(layer)
      return first && isBuilt(first.next) ? finder(first.next, first.layer)(id) !== undefined : undefined
    }
    const comesFirst = adopter === origin || (waitsFor(origin, adopter) && firstBuilds(adopter) !== false)
    const from = objectId(holder)
    // A layer that is deleted with the object still in its build may take it back first.
    return comesFirst && (from === origin || (firstPasses.has(from) && !firstBuilds(from)))
  }

  async function remove(id: string, sweep: Sweep): Promise<void> {
    const { holder, origin } = sweep
    const ref = parseInventoryId(id)
    const { base } = future.plans.get(objectId(holder)) ?? firstPasses.get(objectId(holder)) ?? {}
    const onBase = isBuilt(base) ? finder(base, holder)(id) : undefined
    const found = holder.spec?.kubeConfig ? 'unreadable' : await live.get(ref)
    if (!found || (found !== 'unreadable' && !isHeldBy(holder, found))) return
    const seen = found === 'unreadable' ? onBase : found
    const isSpared = sweep.action === 'left-running' || (seen !== undefined && isExemptFromPrune(seen.metadata))
    const adopter = adopterOf(id, holder)
    if (adopter && (isSpared || isHandedOver(id, sweep, adopter))) return
    if (isSpared && sweep.action === 'at-risk') return

    const action = isSpared ? 'left-running' : adopter ? 'at-risk' : sweep.action
    const keyOf = (action: Removal['action']) => `${action} ${objectId(holder)} ${id}`
    if (removals.has(keyOf(action)) || removals.has(keyOf('deleted'))) return
    const child = isFlux(ref, 'Kustomization') && found !== 'unreadable' && future.liveLayers.get(idOf(ref))
    const removal: Removal = {
      ref,
      holder,
      origin,
      action,
      road: sweep.road ?? roadOf(ref, sweep, adopter),
      concerns: [...(sweep.concerns ?? [origin]), ...(child ? [idOf(ref)] : []), ...(adopter ? [adopter] : [])],
      pending: sweep.pending ?? (isBuilt(base) && !onBase),
      unproven: !seen,
    }
    removals.set(keyOf(action), removal)
    if (!child || isSpared || (!deletesOnRemoval(child) && action === 'at-risk')) return
    await removeAll(inventoryOf(child), {
      ...removal,
      holder: child,
      action: deletesOnRemoval(child) ? action : 'left-running',
    })
  }

  const removeAll = (ids: string[], sweep: Sweep) => mapAtMost(READS_AT_ONCE, ids, (id) => remove(id, sweep))
  const prunes = ({ spec }: FluxObject) => at(spec, 'prune') === true

  for (const plan of future.plans.values()) {
    const { id: origin, live: holder, layer } = plan
    if (holder) await removeAll(staleIn(plan), { holder, origin, action: prunes(layer) ? 'deleted' : 'left-running' })
  }
  // We can't build a layer of another source, but a new target namespace empties the old one.
  for (const [origin, layer] of layers) {
    const holder = future.liveLayers.get(origin)
    const [from, to] = [holder, layer].map((it) => textOf(at(it?.spec, 'targetNamespace')))
    if (!holder || future.plans.has(origin) || from === to || !to || !prunes(layer)) continue
    const left = inventoryOf(holder).filter((entry) => {
      const { namespace } = parseInventoryId(entry)
      return namespace && !couldBe(to, namespace)
    })
    await removeAll(left, { holder, origin, action: 'deleted' })
  }
  for (const first of firstPasses.values()) {
    const { id: origin, live: holder, layer } = first
    if (holder && prunes(layer)) await removeAll(staleIn(first), { holder, origin, action: 'at-risk' })
  }
  return [...removals.values()]
}

function roadOf(object: ObjectRef, { holder, action }: Sweep, adopter?: string): Road {
  if (adopter) return { how: 'moved', object }
  return action === 'at-risk' ? { how: 'overtaken', object: refOf(holder) } : { how: 'removed', object }
}
