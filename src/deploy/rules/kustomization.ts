/**
 * The rule for a Kustomization on the gate's source: whether it has been Ready with the change and, if it has failed,
 * whether that failure belongs to this deploy.
 */
import { conditionOf, type Failure, hasObservedGeneration, progressOf } from '../../flux/conditions.ts'
import { keepsUnpruned } from '../../flux/prune.ts'
import { endedLongWait, hasReadConfig } from '../../flux/reading.ts'
import type { ObjectState } from '../state/object.ts'
import { done, failed, type Standing, waiting, working } from '../state/standing.ts'
import { isOfDeploy } from '../state/target.ts'
import { hasBeenReady, revisionsWithChange } from './applied.ts'
import { awaitConfig } from './config.ts'
import { awaitDependencies, unblock } from './dependencies.ts'
import type { Facts } from './facts.ts'
import {
  assessFailure,
  awaitsAnswer,
  classified,
  failureProblem,
  inProgress,
  suspendedOrTerminating,
} from './failure.ts'
import { followHealthCheck } from './health-check.ts'
import { pendingParents, unlessParentPending } from './parents.ts'
import { askForPass, canRepeat, expectPass, isUnconfirmed } from './requests.ts'
import type { Upstream } from './upstream.ts'

/** How long the rest of a status is awaited: when the history shows that it is behind, and when there is none. */
const LAGGING_HISTORY_MS = 5000
const SECOND_WRITE_MS = 500
/** How long the pass that follows a change of spec takes to show: as a rule, and on a slow controller or watch. */
const NEXT_PASS_MS = 500
const SLOW_NEXT_PASS_MS = 10_000
/** Three of kustomize-controller's looks at health. */
const RECHECK_MS = 15_000

export function assessKustomization(facts: Facts, layer: ObjectState, upstream: Upstream): Standing {
  const { reading } = layer
  const unavailable = suspendedOrTerminating(facts, layer)
  if (unavailable?.activity === 'failed' && facts.target)
    return unlessParentPending(facts, layer, () => unavailable, unavailable.problem)
  if (upstream.pending) {
    const { pending, generator } = upstream
    return generator && pending.problem ? unlessParentPending(facts, generator, () => pending) : pending
  }
  if (unavailable) return unavailable

  if (hasBeenReady(facts, layer, upstream.revision)) {
    const stale = awaitConfig(facts, layer, { since: layer.passes.readyPassAfterTick })
    // The layer was Ready with its old variables, so a failure with the new ones still counts.
    if (!stale || reading.phase !== 'failed') return stale ?? assessReady(facts, layer, upstream.revision)
  }
  if (reading.phase === 'running') {
    const standing = inProgress(layer, reading.detail)
    const hasChange = reading.revision === upstream.revision || isOfDeploy(facts, reading.revision)
    if (!reading.applied) return standing
    if (hasChange) return failsAsBefore(facts, layer) ?? { ...standing, activity: 'checking' }
    const note = healthCheckNote(layer)
    return { ...standing, detail: `still checking the health of ${reading.revision}`, note }
  }
  if (reading.phase === 'failed' && isFailureOfRevision(facts, layer, upstream.revision)) {
    const problem = failureProblem(facts, layer.id, reading.failure)
    const judge = () => assessKustomizationFailure(facts, layer, reading.failure)
    return problem.cause.class === 'real' ? unlessParentPending(facts, layer, judge, problem) : judge()
  }
  const blocked = awaitDependencies(facts, layer)
  if (blocked) return blocked
  if (reading.phase === 'blocked') return unblock(facts, layer)
  if (reading.phase === 'failed' && reading.revision === undefined) {
    const { summary } = classified(facts, reading.failure).cause
    return askForPass(facts, layer, 'wake', `failed at an unknown revision: ${summary}`)
  }
  const last = layer.object.status?.lastAppliedRevision
  const detail = last && last !== upstream.revision ? `still at ${last}` : 'not reconciled yet'
  // A new revision wakes a layer, unless that is the one it attempted last.
  const wakesIt = reading.phase === 'unseen' || layer.object.status?.lastAttemptedRevision !== upstream.revision
  return expectPass(facts, layer, detail, wakesIt)
}

/** A revert often meets this: Flux goes on waiting for the health of the very commit that is being reverted. */
function healthCheckNote({ object, reading }: ObjectState): string {
  const timeout = / with a timeout of (\S+)/.exec(progressOf(object))?.[1] ?? 'its spec.timeout'
  const began = conditionOf(object, 'Reconciling')?.lastTransitionTime
  const howLong = `for up to ${timeout}${began ? ` from ${began}` : ''}`
  return `Flux won't apply this revision while it checks the health of ${reading.revision}, ${howLong}. From Flux 2.7, kustomize-controller's feature gate CancelHealthCheckOnNewRevision ends such a wait when a new revision arrives.`
}

function assessReady(facts: Facts, layer: ObjectState, served: string): Standing {
  // A selected parent is awaited in its own right.
  const unselected = pendingParents(facts, [layer.id]).filter((id) => !facts.options.kustomizations.has(id))
  if (unselected.length > 0) return waiting(unselected)
  // Flux starts a dependant only once this layer has the source's latest revision.
  const isBehind = layer.reading.phase === 'blocked' && layer.object.status?.lastAppliedRevision !== served
  if (!isBehind) return done()
  const { waitsFor, request } = awaitDependencies(facts, layer) ?? unblock(facts, layer)
  return { ...done(), waitsFor, request }
}

/** A health check that failed before the run is given a moment to pass, and not its whole timeout again. */
function failsAsBefore(facts: Facts, { id, history, passes, requests, reading }: ObjectState): Standing | undefined {
  const { failure, revision } = history.firstFailure ?? {}
  const isConfirming =
    requests.pending?.purpose === 'confirm' && history.failingSince?.tick === history.firstSeenAt.tick
  if (!isConfirming || !failure || revision !== reading.revision || !endedLongWait(failure)) return undefined
  if (!facts.isPast((passes.checkingSinceMs ?? facts.now) + RECHECK_MS)) return undefined
  const problem = failureProblem(facts, id, failure)
  return failed(problem, problem.cause.summary)
}

/** Whether the failure in the status provably belongs to this revision. */
function isFailureOfRevision(facts: Facts, layer: ObjectState, revision: string): boolean {
  const { reading, passes } = layer
  const { target } = facts
  if (reading.phase !== 'failed' || !target) return false
  if (reading.revision === revision) return true
  // The latest revision may mend it. But a source that keeps moving would never let a slow failure count.
  const failures = revisionsWithChange(facts, layer).filter(({ outcome }) => outcome === 'failed')
  if (reading.revision !== undefined) return failures.length > 1
  if (passes.freshAfterTick >= target.tick) return true
  // Without requests no fresh pass comes, so the failure's time decides. A stall holds at every revision.
  return !facts.options.requestReconcile && (reading.failure.stalled || reading.failure.at >= target.arrivedAt)
}

function assessKustomizationFailure(facts: Facts, layer: ObjectState, failure: Failure): Standing {
  if (awaitsAnswer(facts, layer, failure)) return assessFailure(facts, layer, failure)
  if (failure.reason === 'PruneFailed') return assessPruneFailure(facts, layer, failure)
  const isInDoubt = mayBeOfOldSpec(layer, failure)
  const notBefore = isInDoubt && facts.areWorkersBusy(layer.passes.endedAt.tick) ? layer.passes.endedAt : undefined
  return (
    (isInDoubt ? awaitPassOfNewSpec(facts, layer, failure) : undefined) ??
    awaitPassWithVariables(facts, layer, failure) ??
    followHealthCheck(facts, layer, failure) ??
    assessFailure(facts, layer, failure, { notBefore })
  )
}

function awaitPassWithVariables(facts: Facts, layer: ObjectState, failure: Failure): Standing | undefined {
  const problem = failureProblem(facts, layer.id, failure)
  if (problem.cause.class !== 'real' || !hasReadConfig(layer.reading)) return undefined
  const stale = awaitConfig(facts, layer, { needsEvidence: endedLongWait(failure) })
  return stale && { problem, ...stale }
}

/** If the gate did not see the pass begin, it may have begun before the spec changed. */
function mayBeOfOldSpec({ object, passes }: ObjectState, failure: Failure): boolean {
  const { generation = 1 } = object.metadata
  return generation > 1 && passes.generation !== generation && !hasObservedGeneration(object) && !failure.stalled
}

/** The next pass follows at once, unless every worker is busy. Only an old failure shows that none will. */
function awaitPassOfNewSpec(facts: Facts, layer: ObjectState, failure: Failure): Standing | undefined {
  const endedAt = layer.passes.endedAt.now
  const { summary } = classified(facts, failure).cause
  if (!facts.isPast(endedAt + NEXT_PASS_MS)) return working(summary)
  if (failure.at < facts.options.clusterStart - SLOW_NEXT_PASS_MS) return undefined
  if (canRepeat(facts, layer, failure)) return askForPass(facts, layer, 'confirm', summary)
  return facts.isPast(endedAt + SLOW_NEXT_PASS_MS) ? undefined : working(summary)
}

function assessPruneFailure(facts: Facts, layer: ObjectState, failure: Failure): Standing {
  const known = classified(facts, failure)
  const problem = failureProblem(facts, layer.id, failure)
  const kept = keepsUnpruned(layer.object, failure.message)
  if (kept && !hasCurrentInventory(facts, layer)) return working(known.cause.summary)
  // Once Flux has dropped the objects from its inventory, a retry would succeed and leave them behind.
  const mayPass = known.cause.class === 'transient' || (isUnconfirmed(layer) && canRepeat(facts, layer, failure))
  if (kept && mayPass) return assessFailure(facts, layer, failure)
  const lookup = {
    about: 'prunedSince',
    round: layer.passes.count,
    layer: layer.id,
    message: failure.message,
  } as const
  const pruned = !layer.object.spec?.kubeConfig && facts.lookUp(lookup)
  if (pruned === undefined) return working(known.cause.summary, { problem })
  if (pruned && !layer.requests.sent.confirm)
    return askForPass(facts, layer, 'confirm', 'what it could not prune has gone')
  return { ...failed(problem, known.cause.summary), attempt: { id: layer.id, failure: known } }
}

/** Conditions are written first, so PruneFailed can stand beside the inventory from before the pass. */
function hasCurrentInventory(facts: Facts, { object, reading, passes }: ObjectState): boolean {
  const latest = object.status?.history?.[0]
  if (latest?.lastReconciledStatus === 'PruneFailed' && latest.metadata?.revision === reading.revision) return true
  return facts.isPast(passes.endedAt.now + (latest ? LAGGING_HISTORY_MS : SECOND_WRITE_MS))
}
