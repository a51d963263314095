/**
 * Step 4: what can be wrong with a deploy's changes while Flux is Ready. A declared object is gone, two layers declare
 * the same one, or data is lost.
 */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, objectsOf, parseInventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxObject, objectId, timeOf } from '../../flux/objects.ts'
import { holdsData, isMarked, isSkippedOnApply } from '../../flux/ownership.ts'
import type { Metadata } from '../../kube/cluster.ts'
import type { ClusterView } from '../../kube/view.ts'
import { append } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { ruleOf } from '../../workloads/index.ts'
import { ROLLING_KINDS } from '../../workloads/neighbours.ts'
import { appliedAt, type PodTemplate } from '../../workloads/objects.ts'
import { currentRevision, hasNewTemplate, previousTemplate, type Templated } from '../../workloads/templates.ts'
import { hasSettled } from './baseline.ts'
import { confirmChanges } from './index.ts'
import {
  createdAt,
  isAppliedBy,
  type LookedUp,
  layerObjects,
  lookUp,
  readRevisions,
  writtenAt,
} from './live-objects.ts'
import type { Period } from './period.ts'
import type { Layers } from './removed.ts'
import type { ChangeFault, DeployChanges, LayerChanges, SeenChange } from './results.ts'

interface FinishedDeploy {
  /** What `layerChanges` gave for each judged layer, by id. */
  results: ReadonlyMap<string, LayerChanges>
  layers: Layers['present']
  removed: Layers['removed']
}

/** Confirms the deploy's changes, and finds their faults. It runs once Flux has finished. */
export function judgeChanges(deploy: FinishedDeploy, period: Period, view: ClusterView): DeployChanges {
  const changed = new Map([...deploy.results].filter(([, result]) => result.since !== undefined))
  const since = Math.min(period.since, ...[...changed.values()].map((result) => result.since ?? Infinity))
  const holders = new Map<string, string[]>()
  for (const [id, layer] of changed.size > 0 ? deploy.layers : []) {
    if (layer.spec?.kubeConfig || layer.metadata.deletionTimestamp) continue
    for (const entry of inventoryOf(layer)) append(holders, entry, id)
  }
  const holdersOf = (object: ObjectRef) => holders.get(inventoryId(object)) ?? []
  const layers = { present: deploy.layers, removed: deploy.removed, holdersOf }
  const list = confirmChanges([...changed.values()], layers, since, view)
  if (period.searchFrom < period.since) list.gaps.push({ reason: 'undated', layer: period.source })

  const deleted = list.changes.filter(({ action, notConfirmed }) => action === 'deleted' && !notConfirmed)
  const deletedBy = new Map(deleted.map(({ object, layer }) => [inventoryId(object), layer]))
  // The layer that still declares a deleted object may be one that this deploy left alone.
  const concerned = new Set([...changed.keys(), ...deleted.flatMap(({ object }) => holdersOf(object))])
  // Each object that several layers declare is looked up once, however many they are.
  const shared = new Map<string, SharedObject>()
  for (const [entry, ids] of holders) {
    const layer = ids.length > 1 && deploy.layers.get(ids.find((id) => changed.has(id)) ?? '')
    const found = layer && sharedObject(parseInventoryId(entry), layer, view)
    if (found) shared.set(entry, found)
  }
  const faults = [...concerned].flatMap((id) => {
    const layer = deploy.layers.get(id)
    if (!layer || !hasSettled(layer) || layer.spec?.kubeConfig) return []
    return [
      ...missingObjects(layer, changed.get(id), deletedBy, since, view),
      ...objectsDeclaredTwice(layer, changed, shared, layers, view),
    ]
  })
  const missing = new Set(
    faults.flatMap(({ fault, object }) => (fault === 'object-missing' ? inventoryId(object) : [])),
  )
  const changes = list.changes.map((it) =>
    missing.has(inventoryId(it.object)) ? { ...it, action: 'deleted' as const } : it,
  )
  const lost = changes
    .filter((it) => !missing.has(inventoryId(it.object)))
    .flatMap((it) => lostClaim(it, layers, since, view))
  return { ...list, changes, faults: [...faults, ...lost] }
}

/** A Job or a Pod ends, and may be cleaned up. A chart's CRDs are in the inventory even if Helm skipped them. */
const MAY_BE_ABSENT = ['Job', 'Pod', 'CustomResourceDefinition']

/** The objects of a layer's inventory that must exist, and don't. */
function missingObjects(
  layer: FluxObject,
  result: LayerChanges | undefined,
  deletedBy: ReadonlyMap<string, string>,
  since: number,
  view: ClusterView,
): ChangeFault[] {
  // A manifest that is marked `ssa: Ignore` is in a Kustomization's inventory, and may never have been created.
  const applied = new Set(result?.changes.map(({ object }) => inventoryId(object)))
  if (applied.size + deletedBy.size === 0) return []
  const wasApplied = (object: ObjectRef) => (result && layer.kind === 'HelmRelease') || applied.has(inventoryId(object))
  // An operator may delete a custom object once it has acted on it.
  const mayBeAbsent = (object: ObjectRef) => MAY_BE_ABSENT.includes(object.kind) || ruleOf(object)?.optional
  const expected = objectsOf(layer).filter(
    (it) => deletedBy.has(inventoryId(it)) || (wasApplied(it) && !mayBeAbsent(it)),
  )
  const live = layerObjects(view, layer, expected, [])
  return expected.flatMap((object): ChangeFault[] => {
    if (live.unread.has(object.kind) || object.kind === 'Job') return []
    const key = inventoryId(object)
    const { metadata, unread }: LookedUp = live.found.get(key) ?? lookUp(view, object, layer)
    const isGone = metadata ? timeOf(metadata.deletionTimestamp) >= since : !unread
    return isGone ? [{ fault: 'object-missing', object, layer: objectId(layer), deletedBy: deletedBy.get(key) }] : []
  })
}

interface SharedObject {
  object: ObjectRef
  metadata: Metadata
}

/** Undefined if it does the object no harm that several layers declare it, as with a Namespace or a source. */
function sharedObject(object: ObjectRef, layer: FluxObject, view: ClusterView): SharedObject | undefined {
  if (object.kind === 'Namespace' || object.group === FLUX_GROUPS.GitRepository) return undefined
  const { metadata } = lookUp(view, object, layer)
  if (!metadata || isSkippedOnApply(metadata, metadata) || isMarked(metadata, 'ssa', 'merge')) return undefined
  return { object, metadata }
}

/** The objects of a changed layer that another layer declares too. Each of the two undoes the other's writes. */
function objectsDeclaredTwice(
  layer: FluxObject,
  changed: ReadonlyMap<string, LayerChanges>,
  shared: ReadonlyMap<string, SharedObject>,
  { present, holdersOf }: Layers,
  view: ClusterView,
): ChangeFault[] {
  const result = changed.get(objectId(layer))
  const ownShared = inventoryOf(layer)
    .map((entry) => shared.get(entry))
    .filter((it) => it !== undefined)
  if (!result || ownShared.length === 0) return []
  const { changes, removals, gaps, before, since = 0 } = result
  const isRival = (other?: FluxObject) => other && other !== layer && hasSettled(other) && !other.spec?.suspend
  const rivalOf = (object: ObjectRef) => present.get(holdersOf(object).find((id) => isRival(present.get(id))) ?? '')
  // If the layer's manifests changed, and it holds what it held and wrote nothing else, the edit was to a shared object.
  const editedOnlySharedObjects =
    before?.status?.history?.[0]?.digest !== layer.status?.history?.[0]?.digest &&
    inventoryOf(before ?? {}).length === inventoryOf(layer).length &&
    removals.length + gaps.length === 0 &&
    changes.every(({ object }) => rivalOf(object))

  return ownShared.flatMap(({ object, metadata }): ChangeFault[] => {
    const rival = rivalOf(object)
    if (!rival) return []
    const otherLayer = objectId(rival)
    const rivalWins = isAppliedBy(metadata, rival) && writtenAt(metadata, rival.kind) >= writtenAt(metadata, layer.kind)
    // The two manifests may be the same, as in the middle of a move. So an error needs proof that a change was lost.
    const isOverwritten =
      rivalWins && ((editedOnlySharedObjects && !changed.has(otherLayer)) || lostItsNewTemplate(object, since, view))
    return [{ fault: 'declared-twice', object, layer: objectId(layer), otherLayer, isOverwritten }]
  })
}

/** Whether the deploy gave a workload a pod template that it no longer has. */
function lostItsNewTemplate(object: ObjectRef, since: number, view: ClusterView): boolean {
  const workload = ruleOf(object)?.revisions && view.get<Templated>(object, { once: true }).value
  if (!workload) return false
  const revisions = readRevisions(object, workload, view)
  const current = currentRevision(workload, revisions)
  return revisions.some((it) => it !== current && createdAt(it.metadata) >= since)
}

/** A claim that was deleted or recreated while its release, or a workload that used it, stays. */
function lostClaim(change: SeenChange, { present }: Layers, since: number, view: ClusterView): ChangeFault[] {
  const { action, object, layer, notConfirmed } = change
  if (object.kind !== 'PersistentVolumeClaim' || !holdsData(object) || notConfirmed) return []
  if (action !== 'deleted' && action !== 'recreated') return []
  const holder = present.get(layer)
  const releaseStays = holder?.kind === 'HelmRelease' && !holder.metadata.deletionTimestamp
  const [neededBy] = releaseStays ? [layer] : workloadsMounting(object, since, view)
  return neededBy ? [{ fault: 'claim-lost', object, layer, neededBy }] : []
}

const MOUNTING_KINDS = [...ROLLING_KINDS, { group: 'batch', kind: 'CronJob' }]

/** The ids of the workloads that mount a claim, or did until this deploy. */
function workloadsMounting({ namespace, name }: ObjectRef, since: number, view: ClusterView): string[] {
  const mounts = (template: PodTemplate | undefined) =>
    template?.spec?.volumes?.some(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === name)
  return MOUNTING_KINDS.flatMap((kind) =>
    (view.list<Templated>({ ...kind, namespace, once: true }).value ?? []).flatMap((workload) => {
      const { metadata, spec } = workload
      const object = { ...kind, namespace, name: metadata.name }
      if (metadata.deletionTimestamp) return []
      if (mounts(spec?.template ?? (at(spec, 'jobTemplate', 'spec', 'template') as PodTemplate))) return [idOf(object)]
      if (appliedAt(workload) < since) return []
      const revisions = readRevisions(object, workload, view)
      return hasNewTemplate(workload, revisions, since) && mounts(previousTemplate(workload, revisions))
        ? [idOf(object)]
        : []
    }),
  )
}
