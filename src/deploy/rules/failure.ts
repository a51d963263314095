/**
 * What all Flux kinds have in common when they are not Ready: a failed pass is retried, confirmed or red, and a
 * suspended or terminating object makes no pass.
 */
import { backoff } from '../../backoff.ts'
import type { Failure } from '../../flux/conditions.ts'
import { classify } from '../../flux/failure.ts'
import { isLayerKind, isSuspended, ownerIdOf } from '../../flux/objects.ts'
import { afterFailure, type ClassifiedFailure, type TransientFailures } from '../state/attempts.ts'
import { latest, type Moment } from '../state/moment.ts'
import type { ObjectState } from '../state/object.ts'
import { deferred, type FailureProblem, failed, type Standing, working } from '../state/standing.ts'
import { ancestorsOf, appliedAt } from './applied.ts'
import type { Facts } from './facts.ts'
import { canRepeat, canRequest, expectPass, isUnconfirmed, request } from './requests.ts'

/** A failure this much older than the run is worth confirming even where that takes long. */
const STALE_MS = 60_000

/** Classifications are cached, because a message can be 32 kB and its object is assessed many times. */
const classifications = new WeakMap<Failure, ClassifiedFailure>()

export function classified(facts: Facts, failure: Failure): ClassifiedFailure {
  const known = classifications.get(failure) ?? { failure, cause: classify(failure, facts.options.retryAlso) }
  classifications.set(failure, known)
  return known
}

/** The problem of an object whose pass has failed. */
export const failureProblem = (facts: Facts, id: string, failure: Failure): FailureProblem => ({
  id,
  code: 'reconcile-failed',
  ...classified(facts, failure),
})

/** The standing of an object whose pass is running, or has been asked for. */
export function inProgress({ attempts: { transient } }: ObjectState, detail: string): Standing {
  return transient
    ? working(`${detail}; before that, ${transient.cause.summary}`, { state: 'retrying' })
    : working(detail)
}

/** Whether the failure must wait for a pending request. A real one need not, if the request only woke the object. */
export function awaitsAnswer(facts: Facts, { requests: { pending }, reading }: ObjectState, failure: Failure): boolean {
  if (!pending) return false
  const wasOnlyWoken = pending.purpose === 'wake' || pending.purpose === 'unblock'
  return !(wasOnlyWoken && reading.revision !== undefined && classified(facts, failure).cause.class === 'real')
}

interface Circumstances {
  /** The object that the failure came from, if it is not the one that must pass again. */
  root?: string
  /** A real failure counts only from a pass that began after this. */
  notBefore?: Moment
  /** The cause, if more is known of it than the message says. */
  known?: ClassifiedFailure
}

/** Retries a transient failure, and confirms a real one where it may be outdated. Either is red in the end. */
export function assessFailure(
  facts: Facts,
  state: ObjectState,
  failure: Failure,
  { root = state.id, notBefore, known = classified(facts, failure) }: Circumstances = {},
): Standing {
  const problem = { id: root, code: 'reconcile-failed', ...known } as const
  if (awaitsAnswer(facts, state, failure)) {
    const standing = inProgress(state, 'a fresh pass was requested')
    return known.cause.class === 'real' ? { ...standing, problem } : standing
  }
  if (known.cause.class === 'waiting')
    return expectPass(facts, state, known.cause.summary, failure.reason === 'HealthCheckCanceled')
  const { transient } = afterFailure(state.attempts, state.passes.count, known, facts.now)
  const standing = transient ? retry(facts, state, transient, root) : confirm(facts, state, problem, notBefore)
  return { ...standing, attempt: { id: state.id, failure: known } }
}

function retry(facts: Facts, state: ObjectState, transient: TransientFailures, root: string): Standing {
  const { retryWindowMs, retryIntervalMs } = facts.options
  const { failure, cause, firstAt, lastAt, retries } = transient
  const closesAt = firstAt + retryWindowMs
  const standing = working(cause.summary, { state: 'retrying' })

  // Unasked, a source's repeated failures leave no trace, and a stalled object makes no attempt at all.
  const showsAttempts = isLayerKind(state.object.kind) && !failure.stalled
  const isExhausted = canRequest(facts, state)
    ? retries > 0 && lastAt >= closesAt
    : (retries > 0 || !showsAttempts) && facts.isPast(closesAt)
  if (isExhausted) {
    const forMs = facts.now - firstAt
    return failed({ id: root, code: 'retries-exhausted', failure, cause, retries, forMs }, cause.summary)
  }
  // The last attempt is made as the window closes, so that red never rests on an old result.
  const wanted = request(facts, state, 'retry')
  const isDue = wanted && facts.isPast(Math.min(lastAt + backoff(retryIntervalMs, retries), closesAt))
  return isDue ? { ...standing, request: wanted } : standing
}

/** A real failure counts unless its pass began before something that may have mended it. */
function confirm(facts: Facts, state: ObjectState, problem: FailureProblem, notBefore?: Moment): Standing {
  const { failure, cause } = problem
  const late = mayArriveLate(state, problem) && state.id !== facts.options.source
  const doubts = [notBefore, state.attempts.confirmAfter, ...(late ? [] : mendedAt(facts, state, failure))]
  const open = doubts.filter((moment) => moment && state.passes.freshAfterTick < moment.tick)
  if (open.length > 0) {
    const closesAt = latest([...open, state.history.failingSince]).now + facts.options.retryWindowMs
    if (canRequest(facts, state) || (!failure.stalled && !facts.isPast(closesAt))) {
      return working(`confirming that ${cause.summary}`, { problem, request: request(facts, state, 'confirm') })
    }
  }
  return late ? { ...deferred(problem, cause.summary), wantsConfirming: true } : failed(problem, cause.summary)
}

/** When a failure may have been mended: by hand before the run, or by what a parent has applied since. */
function mendedAt(facts: Facts, state: ObjectState, failure: Failure): Moment[] {
  const { failingSince, firstSeenAt } = state.history
  const isCheap = canRepeat(facts, state, failure)
  const isStale = isUnconfirmed(state) && (isCheap || failure.at < facts.options.clusterStart - STALE_MS)
  const applied = appliedAt(facts, ancestorsOf(facts, [state.id]))
  const isOvertaken = isCheap && failingSince && failingSince.tick < applied.tick
  return [...(isStale ? [firstSeenAt] : []), ...(isOvertaken ? [applied] : [])]
}

/** Whether the pass missed something that another layer of this deploy may be about to create. */
function mayArriveLate({ id, object }: ObjectState, { cause }: ClassifiedFailure): boolean {
  if (cause.cause === 'missing-crd' || cause.cause === 'missing-namespace') return true
  const hasNeighbours = object.kind !== 'Kustomization' || (ownerIdOf(object) ?? id) !== id
  return hasNeighbours && (cause.cause === 'missing-source' || cause.cause === 'missing-reference')
}

/** A suspended object acknowledges requests without acting, and a terminating one can stay Ready. */
export function suspendedOrTerminating(facts: Facts, state: ObjectState): Standing | undefined {
  const { id, object, history } = state
  const { terminatingSince } = history
  if (terminatingSince === undefined) {
    return isSuspended(object) ? failed({ id, code: 'suspended' }, 'suspended') : undefined
  }
  const boundedByFlux = object.spec?.deletionPolicy === 'WaitForTermination'
  if (boundedByFlux || !facts.isPast(terminatingSince + facts.options.retryWindowMs)) {
    // What refused the delete before the run may have been lifted, and Flux's own retries are far apart by now.
    const isStale = history.firstSeen.metadata.deletionTimestamp && !boundedByFlux && !state.requests.sent.confirm
    return working('being deleted', {
      state: 'terminating',
      request: isStale ? request(facts, state, 'confirm') : undefined,
    })
  }
  return { ...failed({ id, code: 'deletion-stuck' }, 'its deletion does not finish'), state: 'terminating' }
}
