/** What a deploy changed through one Kustomization. No one kind of evidence is enough, and the cheapest goes first. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { type FluxObject, sourceIdOf } from '../../flux/objects.ts'
import { read } from '../../flux/reading.ts'
import { append } from '../../lists.ts'
import { compareDigests, type Digests } from './digests.ts'
import { type ChangeLog, changeLogOf } from './events.ts'
import {
  BRIEF_PASS_MS,
  type Evidence,
  type Gap,
  type LayerChanges,
  type LayerSighting,
  type SeenChange,
  UNCHANGED,
} from './evidence.ts'
import { firstOfEach, implied, objectsOf, prunes, without } from './inventories.ts'
import type { Period } from './period.ts'
import { kindsIn, leftRunning, search, workloadKindsIn, writesSince } from './writes.ts'

/** Flux sends an Event in the background, so it can come after the status. It may also never come. */
const EVENT_LAG_MS = 250
/** In a namespace full of Events their list is slow, and the verdict can do without it. */
const SLOW_LIST_MS = 1500

/** Whether the layer has yet to apply the deploy, cannot have, or has left an entry in its history for it. */
export function digestsOf({ object, before, seenAt }: LayerSighting, period: Period, now: number): Digests | number {
  const { lastAttemptedRevision, history } = object.status ?? {}
  const isOnSource = sourceIdOf(object) === period.source
  if (!lastAttemptedRevision || (isOnSource && !period.includes(lastAttemptedRevision))) return Infinity
  const digests = compareDigests(object, before, period)
  const reading = read(object)
  const isRecorded = history?.[0]?.metadata?.revision === lastAttemptedRevision
  const unrecorded = { ...digests, changed: 'maybe', until: Infinity } as const
  if (reading.phase === 'ready' || (isRecorded && digests.changed !== 'no')) return digests
  if (reading.phase === 'failed') {
    return reading.applied || reading.failure.reason === 'ReconciliationFailed' ? unrecorded : Infinity
  }
  if (!reading.applied) return Infinity
  return now < seenAt + BRIEF_PASS_MS ? seenAt + BRIEF_PASS_MS : unrecorded
}

export function kustomizationChanges(sighting: LayerSighting, evidence: Evidence): LayerChanges {
  const { id, object, before, seenAt } = sighting
  const { period, now } = evidence
  const digests = digestsOf(sighting, period, now)
  if (typeof digests === 'number') return { ...UNCHANGED, recheckAt: digests }
  if (digests.changed === 'no') return UNCHANGED
  const { since, until } = digests
  const events = evidence.events()
  if (!events && now < seenAt + SLOW_LIST_MS) return { ...UNCHANGED, pending: true, recheckAt: seenAt + SLOW_LIST_MS }

  const includes = sourceIdOf(object) === period.source ? period.includes : undefined
  const log = changeLogOf(events?.items ?? [], { since, until, includes }, digests.changed === 'yes')
  const [held, heldBefore] = [objectsOf(object), objectsOf(before)]
  const dropped = without(heldBefore, held)
  const hasFailedPrune = object.status?.history?.[0]?.lastReconciledStatus === 'PruneFailed'
  const told = [
    ...loggedChanges(log, id, held, heldBefore),
    ...implied('created', before ? without(held, heldBefore) : [], id),
    ...implied(prunes(object) ? 'deleted' : 'left-running', unlogged(hasFailedPrune ? [] : dropped, log), id),
  ]
  const isQuiet = log.hasEnded && digests.changed === 'maybe'
  const isLogged = (log.hasApplied || log.hasEnded) && (!prunes(object) || unlogged(dropped, log).length === 0)
  if (!isLogged && now < seenAt + EVENT_LAG_MS) {
    return { ...UNCHANGED, changes: firstOfEach(told), since, pending: true, recheckAt: seenAt + EVENT_LAG_MS }
  }

  const isTold = log.hasApplied || isQuiet || (log.hasEnded && told.length > 0)
  const gaps: Gap[] = isTold ? [] : ['no-events']
  if (object.spec?.kubeConfig) return { changes: firstOfEach(told), gaps: [...gaps, 'other-cluster'], refusals: [] }
  const written = search(evidence, (log.hasApplied ? digests.isPiecemeal : !isQuiet) ? kindsIn(held) : [], true)
  const writes = writesSince(written, log.hasApplied ? since + 1000 : since, id)
  // With no pruning there is no Event either, and the objects' own labels are all that is left of the old inventory.
  const mayHaveDropped = !before && !prunes(object) && digests.changed === 'yes' && !isNew(object)
  const strays = search(evidence, mayHaveDropped ? workloadKindsIn() : [], true)
  return {
    changes: firstOfEach([
      ...told,
      ...writes.filter(isAmong(held)),
      ...leftRunning(strays, id).filter(not(isAmong(held))),
    ]),
    gaps: mayHaveDropped ? [...gaps, 'unseen-before'] : gaps,
    refusals: written.refusals,
    since,
    pending: written.pending || strays.pending,
  }
}

const isNew = ({ status }: FluxObject) => status?.history?.length === 1

const unlogged = (objects: ObjectRef[], { deeds }: ChangeLog) => objects.filter((object) => !deeds.has(idOf(object)))

const isAmong = (objects: ObjectRef[]) => {
  const ids = new Set(objects.map(idOf))
  return ({ object }: SeenChange) => ids.has(idOf(object))
}
const not = (test: (change: SeenChange) => boolean) => (change: SeenChange) => !test(change)

/** The inventories, now and before, supply the API groups. A refused delete is the prune check's to tell. */
export function loggedChanges(
  { deeds }: ChangeLog,
  layer: string,
  held: ObjectRef[],
  heldBefore: ObjectRef[],
): SeenChange[] {
  const [now, before] = [byId(held), byId(heldBefore)]
  return [...deeds].flatMap(([id, { object: named, deeds: all }]) => {
    const as = (action: SeenChange['action'], objects = [named]) => objects.map((object) => ({ action, object, layer }))
    const last = all.at(-1)
    const isApplied = all.includes('created') || all.includes('configured')
    if (!isApplied || (!now.has(id) && last !== 'created' && last !== 'configured')) {
      return last === 'refused' ? [] : as(last === 'deleted' ? 'deleted' : 'left-running', before.get(id))
    }
    if (!all.includes('created')) return as('changed', now.get(id))
    const existed =
      all[0] === 'deleted' || without(now.get(id) ?? [], before.get(id) ?? []).length < (now.get(id)?.length ?? 0)
    return as(existed ? 'recreated' : 'created', now.get(id))
  })
}

function byId(objects: ObjectRef[]): Map<string, ObjectRef[]> {
  const groups = new Map<string, ObjectRef[]>()
  for (const object of objects) append(groups, idOf(object), object)
  return groups
}
