/** What Flux would delete, or stop managing: what layers no longer build, and what that takes with it. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { dependencyIds, type FluxObject, objectId, ownerIdOf, sourceIdOf } from '../../flux/objects.ts'
import { isExemptFromPrune } from '../../flux/prune.ts'
import type { Metadata } from '../../kube/cluster.ts'
import { mapAtMost } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { isBuilt } from '../build/builder.ts'
import { deletesOnRemoval } from '../future.ts'
import { isFlux, type Live, READS_AT_ONCE } from '../live.ts'
import type { Road } from '../outcome.ts'
import { finder, keyIn, type LayerPlan, staleIn } from '../plan.ts'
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
  /** Absent if we may not read it. */
  metadata?: Metadata
  /** The base lacks it too. */
  pending: boolean
}

type Sweep = Pick<Removal, 'holder' | 'origin' | 'action'> & Partial<Pick<Removal, 'road' | 'pending'>>

export async function removalsOf({ future, layers }: Planned, live: Live): Promise<Removal[]> {
  const removals: Removal[] = []
  const emptied = new Set<string>()
  const waitsFor = (id: string, other?: string) => dependenciesOf(id, layers).has(other ?? '')

  /** The layer that would go on applying an object, other than the one that lets go of it. */
  function adopterOf(id: string, holder: FluxObject): string | undefined {
    const key = keyIn(holder, id)
    const untouched = (future.holders.get(key) ?? []).map(objectId).filter((it) => !future.plans.has(it))
    return [future.declared.get(key)?.plan.id, ...untouched].find(
      (it) => it && it !== objectId(holder) && layers.has(it),
    )
  }

  async function remove(id: string, sweep: Sweep): Promise<void> {
    const { holder } = sweep
    const ref = parseInventoryId(id)
    const base = future.plans.get(objectId(holder))?.base
    const onBase = isBuilt(base) ? finder(base, holder)(id) : undefined
    const found = holder.spec?.kubeConfig ? 'unreadable' : await live.get(ref)
    if (
      !found ||
      (found !== 'unreadable' && (ownerIdOf(found) !== objectId(holder) || found.metadata.deletionTimestamp))
    )
      return
    const metadata = found === 'unreadable' ? undefined : found.metadata
    const isSpared = sweep.action === 'left-running' || isExemptFromPrune(metadata ?? onBase?.metadata ?? { name: '' })
    const adopter = adopterOf(id, holder)
    // A layer that waits for the adopter finds the object relabelled, and leaves it.
    if (adopter && (isSpared || waitsFor(objectId(holder), adopter))) return
    if (isSpared && sweep.action === 'at-risk') return

    const action = isSpared ? 'left-running' : adopter ? 'at-risk' : sweep.action
    const road = sweep.road ?? { how: adopter ? 'moved' : 'removed', object: ref }
    const removal = { ...sweep, ref, action, road, metadata, pending: sweep.pending ?? (isBuilt(base) && !onBase) }
    removals.push(removal)
    const child = isFlux(ref, 'Kustomization') && metadata && future.liveLayers.get(idOf(ref))
    if (!child || isSpared || emptied.has(idOf(ref))) return
    emptied.add(idOf(ref))
    if (!deletesOnRemoval(child) && action === 'at-risk') return
    await removeAll(inventoryOf(child), {
      ...removal,
      holder: child,
      action: deletesOnRemoval(child) ? action : 'left-running',
    })
  }

  const removeAll = (ids: string[], sweep: Sweep) => mapAtMost(READS_AT_ONCE, ids, (id) => remove(id, sweep))

  for (const plan of future.plans.values()) {
    const { id, live: holder, layer } = plan
    if (!holder) continue
    const parentComesFirst = () => waitsFor(id, ownerIdOf(holder))
    const prunes = at(layer.spec, 'prune') === true
    const stale = staleIn(plan)
    await removeAll(stale, { holder, origin: id, action: prunes ? 'deleted' : 'left-running' })
    if (!prunes && oldSpecPrunes(plan) && !parentComesFirst())
      await removeAll(stale, { holder, origin: id, action: 'at-risk' })
  }
  // We can't build a layer of another source, but a new target namespace empties the old one.
  for (const [id, layer] of layers) {
    const holder = future.liveLayers.get(id)
    const [from, to] = [holder, layer].map((it) => at(it?.spec, 'targetNamespace'))
    if (!holder || future.plans.has(id) || from === to || !to || !at(layer.spec, 'prune')) continue
    const left = inventoryOf(holder).filter((entry) => ![undefined, to].includes(parseInventoryId(entry).namespace))
    await removeAll(left, { holder, origin: id, action: 'deleted' })
  }
  return [...new Map(removals.map((it) => [`${it.action} ${keyIn(it.holder, inventoryId(it.ref))}`, it])).values()]
}

/** A layer sees the new commit at the same moment as its parent, so its first pass is made with the old spec. */
const oldSpecPrunes = ({ live, layer, recipe, baseRecipe }: LayerPlan): boolean =>
  live !== undefined &&
  at(live.spec, 'prune') === true &&
  !live.spec?.suspend &&
  sourceIdOf(live) === sourceIdOf(layer) &&
  live.spec?.path === layer.spec?.path &&
  JSON.stringify(recipe.spec) === JSON.stringify(baseRecipe?.spec ?? recipe.spec)

/** The layers that must have applied the same commit first. Flux compares revisions within one source only. */
function dependenciesOf(id: string, layers: Map<string, FluxObject>): Set<string> {
  const found = new Set([id])
  for (const each of found) {
    const layer = layers.get(each)
    const sharesSource = (other?: FluxObject) => layer && other && sourceIdOf(other) === sourceIdOf(layer)
    for (const next of layer ? dependencyIds(layer) : []) if (sharesSource(layers.get(next))) found.add(next)
  }
  found.delete(id)
  return found
}
