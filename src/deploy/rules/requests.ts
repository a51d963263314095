/**
 * When a rule may ask Flux for a pass. A request that meets a pass of Flux's own can cancel it, and stall a release.
 */
import { backoff } from '../../backoff.ts'
import type { Failure } from '../../flux/conditions.ts'
import { classify } from '../../flux/failure.ts'
import { refusedBy } from '../../flux/failure-message.ts'
import { hasPendingToken } from '../../flux/objects.ts'
import { endedLongWait, isReleaseOutcome } from '../../flux/reading.ts'
import { isBusy, type ObjectState } from '../state/object.ts'
import type { Purpose } from '../state/requests.ts'
import { type ReconcileRequest, type Standing, working } from '../state/standing.ts'
import { isBeforeDeploy } from './applied.ts'
import type { Facts } from './facts.ts'

/** Flux starts on a new spec or revision at once, so an object still idle after this much quiet was missed. */
export const IDLE_MS = 5000
/** Where nothing is known to wake the object, this much quiet shows that nothing has. */
const QUIET_MS = 500
/** On a cluster that is never quiet, an idle object is asked after this long. */
const LONGEST_IDLE_MS = 30_000
const FIRST_REPEAT_MS = 100

/** An ExternalArtifact has no controller that would answer. */
export const canRequest = (facts: Facts, { object }: ObjectState): boolean =>
  facts.options.requestReconcile && object.kind !== 'ExternalArtifact'

/** Whether a failed pass may be repeated without evidence of a fix. One that ended a long wait may not. */
export const canRepeat = (facts: Facts, state: ObjectState, failure: Failure): boolean =>
  canRequest(facts, state) && !endedLongWait(failure)

/** Whether the object has been failing since before the run, with no fresh pass since. */
export const isUnconfirmed = ({ history, passes }: ObjectState): boolean =>
  history.failingSince?.tick === history.firstSeenAt.tick && passes.freshAfterTick < 0

/** A request, unless one is not allowed, or a pass is running or has been asked for by anyone. */
export function request(facts: Facts, state: ObjectState, purpose: Purpose): ReconcileRequest | undefined {
  const { id, object, reading, requests } = state
  const isAsked = requests.pending || (hasPendingToken(object) && purpose !== 'fetch')
  if (!canRequest(facts, state) || isBusy(state) || isAsked) return undefined
  const failure = object.kind === 'HelmRelease' && reading.phase === 'failed' ? reading.failure : undefined
  return { id, purpose, reset: failure && needsReset(facts, state, purpose, failure) }
}

/** Without a reset, a failed release answers with its old failure. With one it upgrades, and may roll back, again. */
function needsReset(facts: Facts, release: ObjectState, purpose: Purpose, failure: Failure): boolean {
  if (!failure.stalled && !isReleaseOutcome(failure)) return false
  if (purpose === 'retry') return true
  const { policies, webhook } = refusedBy(failure.message)
  const mayBeMended = !isBeforeDeploy(facts, failure.at) || webhook !== undefined || policies.length > 0
  // Helm's tries with pods that don't come up take minutes each, and would only end the same way.
  const waitedForPods = endedLongWait(failure) || classify(failure).cause === 'helm-wait-timeout'
  return isUnconfirmed(release) && !waitedForPods && mayBeMended
}

/** Asks for a pass at once, and ever less often if that changes nothing. */
export function askForPass(facts: Facts, state: ObjectState, purpose: Purpose, detail: string): Standing {
  const sent = state.requests.sent[purpose] ?? 0
  const isDue = () => sent === 0 || facts.isPast(state.passes.endedAt.now + backoff(FIRST_REPEAT_MS, sent - 1))
  const wanted = request(facts, state, purpose)
  return working(detail, { request: wanted && isDue() ? wanted : undefined })
}

/** Waits for a pass that Flux should start by itself, longer if a new spec or revision `wakesIt`, and then asks. */
export function expectPass(facts: Facts, state: ObjectState, detail: string, wakesIt = true): Standing {
  const isOverdue = () =>
    facts.isPast(Math.max(state.passes.endedAt.now, facts.target?.now ?? 0) + LONGEST_IDLE_MS) &&
    !facts.areWorkersBusy()
  const isIdle = request(facts, state, 'wake') && (facts.isQuietFor(wakesIt ? IDLE_MS : QUIET_MS) || isOverdue())
  return isIdle ? askForPass(facts, state, 'wake', detail) : working(detail)
}
