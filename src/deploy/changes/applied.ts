/** Step 2: what one layer created and changed, and which objects it may have removed. */

import type { Change, ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, objectsOf, parseInventoryId } from '../../flux/inventory.ts'
import { type FluxObject, type KubeEvent, objectId, refOf, sourceIdOf, timeOf } from '../../flux/objects.ts'
import { CLAIM, HOOK, holdsData, isMarked, prunes } from '../../flux/ownership.ts'
import { read } from '../../flux/reading.ts'
import { chartChange } from '../../flux/release.ts'
import type { ClusterView } from '../../kube/view.ts'
import { at, textOf } from '../../repo/values.ts'
import { WORKLOAD_KINDS } from '../../workloads/index.ts'
import {
  type Baseline,
  hasSettled,
  inventoryTimeOf,
  isUninstalled,
  kustomizationBaseline,
  releaseBaseline,
  type SeenLayer,
} from './baseline.ts'
import { undatedEdits } from './client-side.ts'
import { COMMON_KINDS, type EventLog, eventLogOf } from './event-log.ts'
import { createdAt, type LayerObjects, layerObjects, writtenAt } from './live-objects.ts'
import type { Period } from './period.ts'
import type { LayerChanges, Removal } from './results.ts'

/** Flux sends an Event in the background, so it can come after the status. It may also never come. */
const EVENT_LAG_MS = 250

const UNCHANGED: LayerChanges = { changes: [], toJudge: [], removals: [], gaps: [], refusals: [] }

export function kustomizationChanges(layer: SeenLayer, period: Period, view: ClusterView): LayerChanges {
  const { id, object, seenAt } = layer
  const baseline = kustomizationBaseline(layer, period, view)
  if (!baseline) return UNCHANGED
  const { since, until = Infinity, before, isNew, previousAt } = baseline
  const isLate = !before && !isNew
  // Without pruning Flux logs nothing, so the objects' labels are all that is left of the old inventory.
  const live = layerObjects(view, object, objectsOf(object), isLate && !prunes(object) ? WORKLOAD_KINDS : [])
  const events = view.events<KubeEvent>(refOf(object))
  const includes = sourceIdOf(object) === period.source ? period.includes : undefined
  const dating = { since, until, searchFrom: Math.min(since, period.searchFrom), includes }
  const log = eventLogOf(events.value ?? [], dating, [object, before])

  // A write in a second that two deploys share, or a later one, may not be this deploy's. The log decides, if it can.
  const isTied = previousAt >= since
  // An apply that fails lists what it wrote in its error, so there an empty log is an answer too.
  const { phase, applied } = read(object)
  const logDecides = log.isWhole || log.lines.length > 0 || (phase === 'failed' && !applied)
  const isDoubtful = (time: number) => (isTied && time === since) || time > until
  const isOwnWrite = (time: number) => time >= since && !(logDecides && isDoubtful(time))
  const result = compare(object, baseline, live, log, { isOwnWrite, wasDropped: () => !prunes(object) })

  // To force an apply, Flux deletes the object, and logs only that it created it.
  const mayBeForced = ({ action, object: ref }: Change) =>
    action === 'created' &&
    holdsData(ref) &&
    (at(object.spec, 'force') ||
      isMarked(live.found.get(inventoryId(ref))?.metadata ?? object.metadata, 'force', 'enabled'))
  if (isLate && (!log.isWhole || !prunes(object) || result.changes.some(mayBeForced))) {
    result.gaps.push({ reason: 'removals-unknown', layer: id })
  }
  // A list of Events can be slow, so it is awaited only where the objects and the old inventory leave something open.
  const hasUnseen = result.removals.length > 0 || inventoryOf(object).some((entry) => !live.found.has(entry))
  const needsEvents = isLate || isTied || hasUnseen
  const mayStillCome = events.loading || (!log.hasEnded && !view.isPast(seenAt + EVENT_LAG_MS))
  return needsEvents && mayStillCome ? { ...result, toJudge: isTied ? [] : result.toJudge, pending: true } : result
}

/** Helm logs no objects, so a release has only its inventory and its objects to go by. */
export function releaseChanges(layer: SeenLayer, period: Period, view: ClusterView): LayerChanges {
  const { id, object } = layer
  const baseline = releaseBaseline(layer, period, view)
  if (!baseline) return UNCHANGED
  const { since, before, isNew, previous, previousAt } = baseline
  const isLate = !isNew && (!before || inventoryTimeOf(before) === undefined)

  // The inventory came with Flux 2.8. It is written when a release ends, and lacks whatever Helm failed to delete.
  const lacksInventory = hasSettled(object) && !object.status?.inventory
  const namespace = textOf(at(object.spec, 'targetNamespace')) ?? object.metadata.namespace
  const nearby = [...WORKLOAD_KINDS, CLAIM].map((it) => ({ ...it, namespace }))
  const guesses = lacksInventory ? COMMON_KINDS : isLate || !hasSettled(object) ? nearby : []
  const live = layerObjects(view, object, objectsOf(object), guesses)
  const rules: WriteRules = { isOwnWrite: (time) => time >= since, wasDropped: (time) => time >= previousAt }
  const result = compare(object, baseline, live, { lines: [], isWhole: false }, rules)

  const { rolledOut, doubtful } = undatedEdits(object, baseline, live, view)
  result.changes.push(...rolledOut.map((it) => ({ action: 'changed' as const, object: it, layer: id })))
  result.toJudge.push(...rolledOut)
  if (doubtful.length > 0) result.gaps.push({ reason: 'edits-undated', layer: id, objects: doubtful })

  const versions = chartChange(object, previous)
  result.changes.unshift({ action: isNew ? 'created' : 'changed', object: refOf(object), layer: id, versions })
  if (isLate) result.gaps.push({ reason: 'removals-unknown', layer: id })
  if (lacksInventory && !isNew) result.gaps.push({ reason: 'edits-unread', layer: id, kinds: ['uncommon kinds'] })
  return result
}

/** What the time of Flux's last write says of an object. */
interface WriteRules {
  isOwnWrite(time: number): boolean
  /** Whether this deploy may have dropped an object that is in no inventory, where the old inventory is unknown. */
  wasDropped(time: number): boolean
}

/** Sets the live objects beside the inventories, old and new, and beside the log. */
function compare(
  layer: FluxObject,
  { since, before, isNew }: Baseline,
  live: LayerObjects,
  log: Pick<EventLog, 'lines' | 'isWhole'>,
  { isOwnWrite, wasDropped }: WriteRules,
): LayerChanges {
  const id = objectId(layer)
  const [held, heldBefore] = [new Set(inventoryOf(layer)), new Set(inventoryOf(before ?? {}))]
  const existedAt = before && inventoryTimeOf(before)
  const changes = new Map<string, Change>()
  const removals = new Map<string, Removal>()
  const mayBeRemoved = (object: ObjectRef, known: Partial<Removal> = { existedAt: since - 1 }) =>
    removals.set(inventoryId(object), { object, layer, ...known })
  const wasApplied = (object: ObjectRef, action: Change['action']) =>
    changes.has(inventoryId(object)) ||
    changes.set(inventoryId(object), { action, object, layer: id, notConfirmed: live.unread.get(object.kind) })

  const kept = isUninstalled(layer) ? new Set() : held
  for (const entry of heldBefore) if (!kept.has(entry)) mayBeRemoved(parseInventoryId(entry), { existedAt })
  const mayHaveStrays = !before && layer.status?.inventory && hasSettled(layer)
  for (const [key, { object, metadata }] of live.found) {
    const isOld = createdAt(metadata) < since || (heldBefore.has(key) && createdAt(metadata) <= (existedAt ?? 0))
    const time = writtenAt(metadata, layer.kind)
    const isWritten = !metadata.deletionTimestamp && isOwnWrite(time)
    const isStray = mayHaveStrays && !held.has(key) && !metadata.deletionTimestamp && wasDropped(time)
    if (isWritten) wasApplied(object, isOld ? 'changed' : heldBefore.has(key) && existedAt ? 'recreated' : 'created')
    else if (isOld && !metadata.annotations?.[HOOK] && (isStray || timeOf(metadata.deletionTimestamp) >= since)) {
      mayBeRemoved(object)
    }
  }
  for (const { object, action } of log.lines) {
    if (action === 'deleted' || action === 'skipped') mayBeRemoved(object, { logged: action, existedAt: since - 1 })
    else
      wasApplied(
        object,
        action === 'configured' ? 'changed' : heldBefore.has(inventoryId(object)) ? 'recreated' : 'created',
      )
  }
  // What is new in the inventory was created, even if it can't be read or, like a Job, has been cleaned up since.
  const added = (before || isNew) && !live.isLoading ? [...held].filter((entry) => !heldBefore.has(entry)) : []
  for (const kind of [...live.unread.keys(), 'Job']) {
    for (const entry of added) if (entry.endsWith(`_${kind}`)) wasApplied(parseInventoryId(entry), 'created')
  }

  const result = {
    changes: [...changes.values()],
    removals: [...removals.values()],
    refusals: live.refusals,
    since,
    before,
  }
  if (layer.spec?.kubeConfig) return { ...result, toJudge: [], gaps: [{ reason: 'other-cluster', layer: id }] }
  const kinds = log.isWhole || (isNew && !live.isLoading) ? [] : [...live.unread.keys()]
  const toJudge = result.changes.map(({ object }) => object)
  return { ...result, toJudge, gaps: kinds.length > 0 ? [{ reason: 'edits-unread', layer: id, kinds }] : [] }
}
