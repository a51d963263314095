/**
 * Step 2 of `prune`: which layers failed to delete which objects, and whether in this deploy. No one record is enough:
 * conditions pass, Events get lost, and history has no text.
 */
import type { DeployOutcome } from '../../deploy/outcome.ts'
import type { ObjectState } from '../../deploy/state/object.ts'
import { isOfDeploy } from '../../deploy/state/target.ts'
import { idOf, type ObjectRef } from '../../findings.ts'
import { pruneFailures, unprunedObjects } from '../../flux/failure-message.ts'
import { type KubeEvent, lastSeenAt, revisionsOf, timeOf } from '../../flux/objects.ts'
import { kustomizationsOf, sharesRevisions } from '../deploy-layers.ts'

/** One record of a failed prune: a condition, an Event, or an entry of history, which has no message. */
export interface FailedPrune {
  revisions: (string | undefined)[]
  at: number
  message?: string
  retried?: boolean
}

export interface Refusal {
  object: ObjectRef
  /** The API server's error. It is absent if the Kustomization was deleted without an attempt. */
  error?: string
  thisDeploy: boolean
  /** Flux kept it in the inventory and tried again. */
  retried: boolean
}

interface Evidence {
  refusals: Refusal[]
  /** Failed prunes whose objects nobody can name any more. */
  unnamed: (FailedPrune & { thisDeploy: boolean })[]
}

/** Flux writes the history and the Event of one failure within moments of each other. */
const SAME_FAILURE_MS = 5000

const failedPruneOfEvent = (event: KubeEvent): FailedPrune => ({
  revisions: revisionsOf(event),
  at: lastSeenAt(event),
  message: event.message ?? '',
})

export function failedPrunesInStatus({ object, history: { refusedPrunes } }: ObjectState): FailedPrune[] {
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

export function refusalsIn(failedPrunes: FailedPrune[], isThisDeploy: (failedPrune: FailedPrune) => boolean): Evidence {
  const dated = failedPrunes
    .map((failedPrune) => ({
      ...failedPrune,
      thisDeploy: isThisDeploy(failedPrune),
      objects: objectsIn(failedPrune.message),
    }))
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

/** A layer on the source that has failed to prune at some time. */
export interface LayerPrunes {
  id: string
  /** Absent if it was deleted before the run began. */
  layer?: ObjectState
  failedPrunes: FailedPrune[]
}

export function layersThatFailedToPrune(deploy: DeployOutcome, events: KubeEvent[]): LayerPrunes[] {
  const { options, objects } = deploy
  const layers = kustomizationsOf(deploy)
  const departed = deploy.departed.filter(
    ({ id, object }) =>
      options.kustomizations.has(id) && object.kind === 'Kustomization' && sharesRevisions(deploy, object),
  )
  const byLayer = new Map<string, LayerPrunes>()
  for (const layer of [...departed, ...layers]) {
    const failedPrunes = [...(byLayer.get(layer.id)?.failedPrunes ?? []), ...failedPrunesInStatus(layer)]
    byLayer.set(layer.id, { id: layer.id, layer, failedPrunes })
  }
  const wasServed = (revision: string | undefined) =>
    isOfDeploy(deploy, revision) ||
    (revision !== undefined &&
      layers.some(({ object }) => object.status?.history?.some(({ metadata }) => metadata?.revision === revision)))
  for (const event of events) {
    const id = idOf(event.involvedObject)
    const failedPrune = failedPruneOfEvent(event)
    // A Kustomization that has gone was on this source if its revision was.
    const wasOurs =
      !byLayer.has(id) && !objects.has(id) && options.kustomizations.has(id) && wasServed(failedPrune.revisions[0])
    if (wasOurs) byLayer.set(id, { id, failedPrunes: [] })
    byLayer.get(id)?.failedPrunes.push(failedPrune)
  }
  return [...byLayer.values()].filter(({ failedPrunes }) => failedPrunes.length > 0)
}

/**
 * Gives the test for whether a failed prune is this deploy's.
 * An Event that repeats keeps its first revision, and one that was merged with others has none, so time counts too.
 * Flux's times are whole seconds, which puts the second of arrival inside the deploy.
 */
export function deployTestOf(
  deploy: DeployOutcome,
  all: FailedPrune[],
): (failedPrune: FailedPrune, byRevision: boolean) => boolean {
  const { target } = deploy
  const hasRevision = ({ revisions }: FailedPrune) => revisions.some((revision) => isOfDeploy(deploy, revision))
  // A superseded commit arrived before the artifact that is served now.
  const earlier = target?.superseded ? all.filter((it) => hasRevision(it) && Number.isFinite(it.at)) : []
  const since = target && Math.floor(Math.min(target.arrivedAt, ...earlier.map(({ at }) => at)) / 1000) * 1000
  return (failedPrune, byRevision) =>
    (byRevision && hasRevision(failedPrune)) || (since !== undefined && !(failedPrune.at < since))
}
