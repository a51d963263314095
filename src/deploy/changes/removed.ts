/** Step 3: looks at each object that left a layer, to see whether it was deleted, recreated, moved or left running. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, objectsOf } from '../../flux/inventory.ts'
import { eventsAbout, type FluxObject, type KubeEvent, objectId } from '../../flux/objects.ts'
import { applierIdOf, deletesOnRemoval, isExemptFromPrune, isKeptByHelm, prunes } from '../../flux/ownership.ts'
import type { ClusterView } from '../../kube/view.ts'
import { WORKLOAD_KINDS } from '../../workloads/index.ts'
import { hasSettled, inventoryTimeOf } from './baseline.ts'
import { eventLogOf } from './event-log.ts'
import { createdAt, layerObjects, lookUp } from './live-objects.ts'
import type { Gap, Removal, SeenChange } from './results.ts'

/** The cluster's Kustomizations and HelmReleases, judged or not, once Flux has finished. */
export interface Layers {
  present: ReadonlyMap<string, FluxObject>
  /** Those that went during the run, as the gate first saw them: an uninstall clears the inventory. */
  removed: ReadonlyMap<string, FluxObject>
  /** The ids of the present layers whose inventories hold an object. */
  holdersOf(object: ObjectRef): string[]
}

/** Undefined if nothing happened to the object, or it may never have existed. */
export function fateOf(
  removal: Removal,
  layers: Layers,
  since: number,
  view: ClusterView,
): SeenChange | Gap | undefined {
  const { object, layer, existedAt, logged } = removal
  const id = objectId(layer)
  const { metadata, unread } = lookUp(view, object, layer)
  const as = (action: SeenChange['action'], by = id): SeenChange => ({
    action,
    object,
    layer: by,
    notConfirmed: unread,
  })
  // Before Flux 2.8 a release keeps no inventory, so only the object's labels show that it has adopted it.
  const release = layers.present.get((metadata && applierIdOf(metadata, 'HelmRelease')) ?? '')
  const adopters = release && !release.status?.inventory ? [objectId(release)] : []
  const holders = layer.spec?.kubeConfig ? [] : [...layers.holdersOf(object), ...adopters]
  const holder = holders.find((it) => it !== id) ?? holders[0]

  if (unread && logged === 'deleted') return holder ? as('recreated', holder) : as('deleted')
  if (!unread && (!metadata || metadata.deletionTimestamp)) return existedAt === undefined ? undefined : as('deleted')
  const bornAt = metadata ? createdAt(metadata) : 0
  if (bornAt >= since && bornAt > (existedAt ?? Infinity)) return as('recreated', holder)
  if (holder) return holder === id ? undefined : as('moved', holder)

  const isRelease = layer.kind === 'HelmRelease'
  const isPresent = layers.present.has(id)
  // A failed upgrade drops from the inventory what Helm never got to delete, and the next one takes it up again.
  if (isRelease && isPresent && !hasSettled(layer)) return undefined
  const left = (leftBecause: SeenChange['leftBecause']) => ({ ...as('left-running'), leftBecause })
  // Helm never deletes the CRDs that a chart ships.
  if (logged === 'skipped' || (isRelease && object.kind === 'CustomResourceDefinition')) return left('marked')
  if (metadata && (isRelease ? isKeptByHelm(metadata) : isExemptFromPrune(metadata))) return left('marked')
  if (isPresent ? !isRelease && !prunes(layer) : !deletesOnRemoval(layer)) return left('not-pruned')
  if (unread) return { reason: 'removal-unread', layer: id, object, why: unread }
  if (!isRelease) return left('delete-failed')
  return left(isPresent ? 'failed-upgrade' : 'not-uninstalled')
}

/** What a deleted Kustomization or HelmRelease held. The gate may never have seen the layer itself. */
export function contentsOf(
  ref: ObjectRef,
  layers: Layers,
  since: number,
  view: ClusterView,
): { removals: Removal[]; gaps: Gap[] } {
  const unseen = { kind: ref.kind, metadata: { namespace: ref.namespace, name: ref.name } } as FluxObject
  const layer = layers.removed.get(idOf(ref)) ?? layers.present.get(idOf(ref)) ?? unseen
  const existedAt = inventoryTimeOf(layer)
  const removals = new Map<string, Removal>(
    objectsOf(layer).map((object) => [inventoryId(object), { object, layer, existedAt }]),
  )
  // The layer's last Event bears the last revision that it applied, which is not this deploy's.
  const events = view.list<KubeEvent>({ ...eventsAbout(ref), once: true })
  for (const { object, action } of eventLogOf(events.value ?? [], { since }, [layer]).lines) {
    if (action === 'deleted' || action === 'skipped')
      removals.set(inventoryId(object), { object, layer, logged: action, existedAt: since - 1 })
  }
  if (removals.size > 0 || layer.status?.inventory) return { removals: [...removals.values()], gaps: [] }
  const strays = [...layerObjects(view, layer, [], WORKLOAD_KINDS).found.values()]
  return {
    removals: strays.map(({ object }) => ({ object, layer, existedAt: since - 1 })),
    gaps: [{ reason: 'removals-unknown', layer: idOf(ref) }],
  }
}
