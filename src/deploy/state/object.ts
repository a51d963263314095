/** Makes the next `ObjectState` of a Flux object each time that a watch delivers it. Rules read these states. */
import { unlessAbandoned } from '../../flux/abandoned.ts'
import type { Failure } from '../../flux/conditions.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { type Reading, read } from '../../flux/reading.ts'
import { type Attempts, afterSuccess, NO_ATTEMPTS } from './attempts.ts'
import { type History, historyAfter, historyOf } from './history.ts'
import type { Moment } from './moment.ts'
import { type Passes, passesAfter, passesAt, withGeneration } from './passes.ts'
import { NO_REQUESTS, type PendingRequest, type Requests, settle } from './requests.ts'

/** All that is known of one Flux object. It is never changed: each part's own module makes the next value. */
export type ObjectState = Readonly<{
  id: string
  object: FluxObject
  reading: Reading
  history: History
  passes: Passes
  attempts: Attempts
  requests: Requests
}>

export const unseen = (object: FluxObject, moment: Moment): ObjectState => ({
  id: objectId(object),
  object,
  reading: { phase: 'unseen' },
  history: historyOf(object, moment),
  passes: passesAt(moment),
  attempts: NO_ATTEMPTS,
  requests: NO_REQUESTS,
})

interface Observer {
  /** The gate may ask for passes. */
  mayRequest: boolean
  /** The last pass that an Event says Flux gave up. */
  abandonment?: Failure
}

export function stateAfter(
  before: ObjectState,
  object: FluxObject,
  moment: Moment,
  { mayRequest, abandonment }: Observer,
): ObjectState {
  const { requests, answered } = settle(before.requests, object)
  const claimed = unlessAbandoned(object, read(object), abandonment)
  const passes = withGeneration(before.passes, { object, before: before.reading, reading: claimed, answered })
  const reading: Reading = claimed.phase === 'failed' && passes.endedOnOldSpec ? { phase: 'unseen' } : claimed
  const history = historyAfter(before.history, before, { object, reading, claimed }, moment)
  return {
    id: before.id,
    object,
    reading,
    history: hasReapplied(before, object, answered) ? { ...history, reappliedAt: moment } : history,
    passes: passesAfter(
      passes,
      { object, reading, answered, awaitsAnswer: requests.pending !== undefined, mayRequest },
      moment,
    ),
    attempts: reading.phase === 'ready' ? afterSuccess(before.attempts) : before.attempts,
    requests,
  }
}

/** Without this limit, layers that apply each other's variables would be asked to pass in turn for ever. */
const MOST_REREADS = 3

/** Whether the layer built other manifests from the same revision. Without a history, any reread may have. */
function hasReapplied(before: ObjectState, object: FluxObject, answered: PendingRequest | undefined): boolean {
  const [earlier, latest] = [before.object, object].map(({ status }) => status?.history?.[0])
  if (earlier?.metadata?.revision === latest?.metadata?.revision && earlier?.digest !== latest?.digest) return true
  return answered?.purpose === 'reread' && (before.requests.sent.reread ?? 0) <= MOST_REREADS
}

export const isBusy = ({ reading }: ObjectState): boolean =>
  reading.phase === 'running' || (reading.phase === 'failed' && reading.busy === true)
