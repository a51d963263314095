/** When to ask Flux for a pass. */
import { backoff } from '../../backoff.ts'
import type { Failure } from '../../flux/conditions.ts'
import { isBusy, type ObjectState } from '../state/object.ts'
import type { Purpose } from '../state/requests.ts'
import type { Facts } from './facts.ts'
import { type ReconcileRequest, type Standing, working } from './standing.ts'

/** Flux wakes an object by itself when its source moves, so it is only asked once everything has gone quiet. */
const QUIET_MS = 500
/** On a cluster that is never quiet, it is asked after this long. */
const PATIENCE_MS = 30_000
const FIRST_REPEAT_MS = 100

/** An ExternalArtifact has no controller that would answer. */
export const canRequest = (facts: Facts, { object }: ObjectState): boolean =>
  facts.options.requestReconcile && object.kind !== 'ExternalArtifact'

/** A health check is too slow to repeat on a hunch. */
export const canRepeat = (facts: Facts, state: ObjectState, { reason }: Failure): boolean =>
  canRequest(facts, state) && reason !== 'HealthCheckFailed'

/** A request, unless one is not allowed, is pending, or could cancel a running health check. */
export function request(facts: Facts, state: ObjectState, purpose: Purpose): ReconcileRequest | undefined {
  if (!canRequest(facts, state) || isBusy(state) || state.requests.pending) return undefined
  return { id: state.id, purpose }
}

/** Asks for a pass at once, and ever less often if that changes nothing. */
export function askForPass(facts: Facts, state: ObjectState, purpose: Purpose, detail: string): Standing {
  const sent = state.requests.sent[purpose] ?? 0
  const isDue = () => sent === 0 || facts.isPast(state.passes.endedAt.now + backoff(FIRST_REPEAT_MS, sent - 1))
  const wanted = request(facts, state, purpose)
  return working(detail, { request: wanted && isDue() ? wanted : undefined })
}

/** For an object that Flux should get to unasked. */
export function expectPass(facts: Facts, state: ObjectState, detail: string): Standing {
  const isOverdue = () =>
    facts.isPast(Math.max(state.passes.endedAt.now, facts.target?.now ?? 0) + PATIENCE_MS) && !facts.isSaturated()
  const isIdle = request(facts, state, 'wake') && (facts.isQuietFor(QUIET_MS) || isOverdue())
  return isIdle ? askForPass(facts, state, 'wake', detail) : working(detail)
}
