/** What a deploy changed through one Kustomization. No one kind of evidence is enough, and the cheapest goes first. */
import { idOf } from '../../findings.ts'
import { type FluxObject, sourceIdOf } from '../../flux/objects.ts'
import { read } from '../../flux/reading.ts'
import { compareDigests, type Digests } from './digests.ts'
import { changeLogOf, isThrottled } from './events.ts'
import {
  BRIEF_PASS_MS,
  type Gap,
  type LayerChanges,
  type LayerEvidence,
  type LayerSighting,
  type SeenChange,
  UNCHANGED,
} from './evidence.ts'
import { firstOfEach, implied, objectsOf, prunes, without } from './inventories.ts'
import { loggedChanges, unlogged } from './logged.ts'
import type { Period } from './period.ts'
import { kindsIn, leftRunning, search, workloadKindsIn, writesSince } from './writes.ts'

/** Flux sends an Event in the background, so it can come after the status. It may also never come. */
const EVENT_LAG_MS = 250
/** In a namespace full of Events their list is slow, and the verdict can do without it. */
const SLOW_LIST_MS = 1500

/** What the history says, as far as it has been written. A number is the time to ask again, at the latest. */
export function digestsOf({ object, before, seenAt }: LayerSighting, period: Period, now: number): Digests | number {
  const { lastAttemptedRevision, history } = object.status ?? {}
  const isOwn = (revision?: string) => (sourceIdOf(object) === period.source ? period.includes(revision) : !!revision)
  const recorded = history?.[0]?.metadata?.revision
  if (!isOwn(lastAttemptedRevision) && !isOwn(recorded)) return Infinity
  const digests = compareDigests(object, before, period)
  const { applied, ...reading } = read(object)
  if (reading.phase === 'ready') return digests
  const hasFailed = reading.phase === 'failed' && (applied || reading.failure.reason === 'ReconciliationFailed')
  const isChanged = isOwn(recorded) && digests.changed === 'yes'
  // A pass leaves its entry when it ends, and writes that after its conditions.
  if (hasFailed || (applied && now >= seenAt + BRIEF_PASS_MS)) {
    return isChanged && recorded === lastAttemptedRevision ? digests : { ...digests, changed: 'maybe', until: Infinity }
  }
  if (isOwn(recorded) && digests.changed !== 'no') return digests
  return applied ? seenAt + BRIEF_PASS_MS : Infinity
}

export function kustomizationChanges(sighting: LayerSighting, evidence: LayerEvidence): LayerChanges {
  const { id, object, before, seenAt } = sighting
  const { period, now } = evidence
  const digests = digestsOf(sighting, period, now)
  if (typeof digests === 'number') return { ...UNCHANGED, isSilent: true, recheckAt: digests }
  if (digests.changed === 'no') return UNCHANGED
  const { since, until } = digests
  const events = evidence.events()
  if (!events && now < seenAt + SLOW_LIST_MS)
    return { ...UNCHANGED, isSilent: true, pending: true, recheckAt: seenAt + SLOW_LIST_MS }

  const includes = sourceIdOf(object) === period.source ? period.includes : undefined
  const earliest = Math.min(since, period.earliest)
  const log = changeLogOf(events?.items ?? [], { since, earliest, until, includes })
  const [held, heldBefore] = [objectsOf(object), objectsOf(before)]
  const dropped = without(heldBefore, held)
  const hasFailedPrune = object.status?.history?.[0]?.lastReconciledStatus === 'PruneFailed'
  const told = [
    ...loggedChanges(log, id, held, heldBefore),
    ...implied('created', before ? without(held, heldBefore) : [], id),
    ...implied(prunes(object) ? 'deleted' : 'left-running', unlogged(hasFailedPrune ? [] : dropped, log), id),
  ]
  const isQuiet = log.hasEnded && digests.changed === 'maybe'
  const isLogged = (log.applied !== 'no' || log.hasEnded) && (!prunes(object) || unlogged(dropped, log).length === 0)
  if (!isLogged && now < seenAt + EVENT_LAG_MS && !isThrottled(events?.items ?? [], object, now)) {
    return { ...UNCHANGED, changes: firstOfEach(told), since, pending: true, recheckAt: seenAt + EVENT_LAG_MS }
  }

  const isTold = log.applied !== 'no' || isQuiet || (log.hasEnded && told.length > 0)
  const gaps: Gap[] = isTold ? [] : ['no-events']
  if (object.spec?.kubeConfig) return { changes: firstOfEach(told), gaps: [...gaps, 'other-cluster'], refusals: [] }
  const written = search(evidence, log.applied === 'proven' && !digests.isPiecemeal ? [] : kindsIn(held), true)
  const writes = [
    ...writesSince(written, since + 1000, id),
    ...writesSince(written, since, id).filter(({ object: ref }) => !log.foreign.has(idOf(ref))),
  ]
  // With no pruning there is no Event either, and the objects' own labels are all that is left of the old inventory.
  const mayHaveDropped = !before && !prunes(object) && digests.changed === 'yes' && !isNew(object)
  const strays = search(evidence, mayHaveDropped ? workloadKindsIn() : [], true)
  const heldIds = new Set(held.map(idOf))
  const isHeld = (change: SeenChange) => heldIds.has(idOf(change.object))
  return {
    changes: firstOfEach([...told, ...writes.filter(isHeld), ...leftRunning(strays, id).filter((it) => !isHeld(it))]),
    mayHaveChanged: isTold ? [] : held,
    gaps: mayHaveDropped ? [...gaps, 'unseen-before'] : gaps,
    refusals: written.refusals,
    since,
    pending: written.pending || strays.pending,
  }
}

const isNew = ({ status }: FluxObject) => status?.history?.length === 1
