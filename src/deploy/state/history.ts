/**
 * Part of an `ObjectState`: what the object's earlier states proved, since its status says only how the latest pass is
 * going. A field that speaks of "this spec" must be reset in `historyAfter` when the generation changes.
 */
import type { Failure } from '../../flux/conditions.ts'
import { type FluxObject, isSuspended } from '../../flux/objects.ts'
import { keepsUnpruned } from '../../flux/prune.ts'
import type { Reading } from '../../flux/reading.ts'
import type { Moment } from './moment.ts'

interface RefusedPrune {
  revision?: string
  at: number
  /** A later pass began with the objects still in the inventory, so Flux tried them again. */
  retried: boolean
}

/** What one spec of a Kustomization did at one revision. */
export type RevisionRecord = Readonly<{ revision: string; applied?: Moment; outcome?: 'ready' | 'failed' }>

export type History = Readonly<{
  firstSeen: FluxObject
  firstSeenAt: Moment
  /** It was Ready at some time in this run. */
  wasEverReady?: boolean
  /** The revisions that this spec has begun on, in order. */
  revisions: readonly RevisionRecord[]
  /** When the layer last applied again, with newer variables. */
  reappliedAt?: Moment
  /** The last Ready state of this spec, unless it has failed or begun on another revision since. */
  lastReady?: FluxObject
  /** When this spec was first seen to fail at its present revision, unless it has been Ready since. */
  failingSince?: Moment & { revision?: string }
  /** The first failure of any spec and revision, unless the object has been Ready since. */
  firstFailure?: { failure: Failure; revision?: string; generation?: number }
  /** Every refused prune that the status has shown, by its message. */
  refusedPrunes: ReadonlyMap<string, RefusedPrune>
  /** What a source has served, in order. */
  artifacts: readonly { revision: string; builtFrom?: string; since: number }[]
  terminatingSince?: number
}>

interface State {
  object: FluxObject
  reading: Reading
}

export const historyOf = (firstSeen: FluxObject, firstSeenAt: Moment): History => ({
  firstSeen,
  firstSeenAt,
  revisions: [],
  refusedPrunes: new Map(),
  artifacts: [],
})

/** `claimed` is what the status says, even of an older spec, since a refused prune counts whichever spec it was of. */
export function historyAfter(
  history: History,
  before: State,
  state: State & { claimed: Reading },
  moment: Moment,
): History {
  const { metadata, status } = state.object
  const isNewSpec = metadata.generation !== before.object.metadata.generation
  const kept = isNewSpec ? { ...history, revisions: [], lastReady: undefined, failingSince: undefined } : history
  const revision = status?.artifact?.revision
  const builtFrom = status?.observedSourceArtifactRevision
  const isNewArtifact = revision !== undefined && revision !== history.artifacts.at(-1)?.revision
  return {
    // A suspended object's status moves on without a pass.
    ...(isSuspended(state.object) ? kept : withOutcome(withRevision(kept, state.reading, moment), state, moment)),
    refusedPrunes: refusedPrunesAfter(history, before.reading, { object: state.object, reading: state.claimed }),
    artifacts: isNewArtifact ? [...history.artifacts, { revision, builtFrom, since: moment.now }] : history.artifacts,
    terminatingSince: history.terminatingSince ?? (metadata.deletionTimestamp ? moment.now : undefined),
  }
}

function withRevision(history: History, reading: Reading, moment: Moment): History {
  const last = history.revisions.at(-1)
  const revision = reading.revision ?? last?.revision
  if (!revision) return history
  const known = last?.revision === revision ? last : undefined
  const applied = known?.applied ?? (reading.applied ? moment : undefined)
  const outcome = reading.phase === 'ready' ? 'ready' : hasFailed(reading) ? 'failed' : known?.outcome
  return {
    ...history,
    revisions: [...history.revisions.slice(0, known ? -1 : undefined), { revision, applied, outcome }],
    lastReady: known && history.lastReady,
  }
}

/** A cancelled health check is no failure, because another follows it. */
const hasFailed = (reading: Reading): reading is Reading & { phase: 'failed' } =>
  reading.phase === 'failed' && (reading.failure.reason !== 'HealthCheckCanceled' || reading.failure.stalled)

function withOutcome(history: History, { object, reading }: State, moment: Moment): History {
  const { revision } = reading
  if (reading.phase === 'ready') {
    return {
      ...history,
      wasEverReady: true,
      lastReady: object,
      failingSince: undefined,
      firstFailure: undefined,
    }
  }
  if (!hasFailed(reading)) return history
  const { failingSince, firstFailure } = history
  return {
    ...history,
    lastReady: undefined,
    failingSince: failingSince && failingSince.revision === revision ? failingSince : { ...moment, revision },
    firstFailure: firstFailure ?? { failure: reading.failure, revision, generation: object.metadata.generation },
  }
}

function refusedPrunesAfter({ refusedPrunes }: History, before: Reading, { object, reading }: State) {
  if (reading.phase === 'failed' && reading.failure.reason === 'PruneFailed') {
    const { message, at } = reading.failure
    return new Map(refusedPrunes).set(message, { revision: reading.revision, at, retried: false })
  }
  const message = reading.phase === 'running' && before.phase === 'failed' ? before.failure.message : ''
  const refused = refusedPrunes.get(message)
  if (!refused) return refusedPrunes
  return new Map(refusedPrunes).set(message, { ...refused, retried: keepsUnpruned(object, message) })
}
