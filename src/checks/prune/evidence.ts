/** Gathers what is known of refused deletes. No one place is enough: conditions pass, Events get lost, history has no text. */

import type { ObjectState } from '../../deploy/state/object.ts'
import { idOf, type ObjectRef } from '../../findings.ts'
import { pruneFailures, unprunedObjects } from '../../flux/failure-message.ts'
import { type KubeEvent, lastSeenAt, revisionsOf, timeOf } from '../../flux/objects.ts'

/** One sighting of a failed prune. History gives no message. */
export interface Sighting {
  revisions: (string | undefined)[]
  at: number
  message?: string
  retried?: boolean
}

export interface Refusal {
  object: ObjectRef
  /** The API server's. Absent if the Kustomization was deleted without an attempt. */
  error?: string
  thisDeploy: boolean
  /** Flux kept it in the inventory and tried again. */
  retried: boolean
}

interface Evidence {
  refusals: Refusal[]
  /** Failed prunes whose objects nobody can name any more. */
  unnamed: (Sighting & { thisDeploy: boolean })[]
}

/** Flux writes the history and the Event of one failure within moments of each other. */
const SAME_FAILURE_MS = 5000

export const sightingOfEvent = (event: KubeEvent): Sighting => ({
  revisions: revisionsOf(event),
  at: lastSeenAt(event),
  message: event.message ?? '',
})

export function sightingsInStatus({ object, history: { refusedPrunes } }: ObjectState): Sighting[] {
  const conditions = [...refusedPrunes].map(([message, { revision, ...rest }]) => ({
    ...rest,
    revisions: [revision],
    message,
  }))
  const history = (object.status?.history ?? [])
    .filter(({ lastReconciledStatus }) => lastReconciledStatus === 'PruneFailed')
    .map(({ metadata, lastReconciled }) => ({
      revisions: [metadata?.revision, metadata?.originRevision],
      at: timeOf(lastReconciled),
    }))
  return [...conditions, ...history]
}

function objectsIn(message = ''): Pick<Refusal, 'object' | 'error'>[] {
  return [...pruneFailures(message), ...unprunedObjects(message).map((object) => ({ object }))]
}

export function weigh(sightings: Sighting[], isThisDeploy: (sighting: Sighting) => boolean): Evidence {
  const dated = sightings
    .map((sighting) => ({ ...sighting, thisDeploy: isThisDeploy(sighting), objects: objectsIn(sighting.message) }))
    .sort((a, b) => a.at - b.at)
  const refusals = new Map<string, Refusal>()
  for (const { objects, thisDeploy, retried = false } of dated) {
    for (const refused of objects) {
      const known = refusals.get(idOf(refused.object))
      refusals.set(idOf(refused.object), {
        ...refused,
        thisDeploy: thisDeploy || known?.thisDeploy === true,
        retried: retried || known?.retried === true,
      })
    }
  }
  const named = dated.filter(({ objects }) => objects.length > 0)
  const isNamed = ({ revisions: [revision], at, thisDeploy }: (typeof dated)[number]) =>
    named.some(
      (other) =>
        (other.thisDeploy || !thisDeploy) &&
        ((revision && other.revisions[0] === revision) || !(other.at < at - SAME_FAILURE_MS)),
    )
  return { refusals: [...refusals.values()], unnamed: dated.filter((it) => it.objects.length === 0 && !isNamed(it)) }
}
