/** A Kustomization's failure: whether it belongs to this deploy, and what the kinds that only it has mean. */
import { idOf } from '../../findings.ts'
import { type Failure, observedGeneration } from '../../flux/conditions.ts'
import { unhealthyObjects } from '../../flux/failure-message.ts'
import { isFluxKind } from '../../flux/objects.ts'
import { keepsUnpruned } from '../../flux/prune.ts'
import { endedLongWait, hasReadConfig } from '../../flux/reading.ts'
import type { ObjectState } from '../state/object.ts'
import { awaitConfig } from './config.ts'
import type { Facts } from './facts.ts'
import { assessFailure, awaitsAnswer, classified } from './failure.ts'
import { isJudged } from './membership.ts'
import { askForPass, canRepeat, isUnconfirmed } from './requests.ts'
import { recordsOf } from './revisions.ts'
import { failed, type Standing, waiting, working } from './standing.ts'

/** How long the rest of a status is awaited: when the history shows that it is behind, and when there is none. */
const LAGGING_HISTORY_MS = 5000
const SECOND_WRITE_MS = 500
/** How long the pass that follows a change of spec takes to show: as a rule, and on a slow controller or watch. */
const NEXT_PASS_MS = 500
const SLOW_NEXT_PASS_MS = 10_000
/** Three of kustomize-controller's looks at health. */
const RECHECK_MS = 15_000

/** A health check that failed before the run is given a moment to pass, and not its whole timeout again. */
export function failsAsBefore(
  facts: Facts,
  { id, history, passes, requests, reading }: ObjectState,
): Standing | undefined {
  const { failure, revision } = history.firstFailure ?? {}
  const isConfirming =
    requests.pending?.purpose === 'confirm' && history.failingSince?.tick === history.firstSeenAt.tick
  if (!isConfirming || !failure || revision !== reading.revision || !endedLongWait(failure)) return undefined
  if (!facts.isPast((passes.checkingSince ?? facts.now) + RECHECK_MS)) return undefined
  const known = classified(facts, failure)
  return failed({ id, code: 'reconcile-failed', ...known }, known.cause.summary)
}

/** Whether the failure in the status provably belongs to this revision. */
export function failedAt(facts: Facts, layer: ObjectState, revision: string): boolean {
  const { reading, passes } = layer
  const { target } = facts
  if (reading.phase !== 'failed' || !target) return false
  if (reading.revision === revision) return true
  // The latest revision may mend it. But a source that keeps moving would never let a slow failure count.
  const failures = recordsOf(facts, layer).filter(({ outcome }) => outcome === 'failed')
  if (reading.revision !== undefined) return failures.length > 1
  if (passes.freshSince >= target.tick) return true
  // Nobody will ask for a fresh pass, so the controller's word has to do. A stall is about the spec alone.
  return !facts.options.requestReconcile && (reading.failure.stalled || reading.failure.at >= target.arrivedAt)
}

export function assessKustomizationFailure(facts: Facts, layer: ObjectState, failure: Failure): Standing {
  if (awaitsAnswer(facts, layer, failure)) return assessFailure(facts, layer, failure)
  if (failure.reason === 'PruneFailed') return assessPruneFailure(facts, layer, failure)
  const isInDoubt = mayBeOfOldSpec(layer, failure)
  const notBefore = isInDoubt && facts.isSaturated(layer.passes.endedAt.tick) ? layer.passes.endedAt : undefined
  return (
    (isInDoubt ? awaitPassOfNewSpec(facts, layer, failure) : undefined) ??
    awaitPassWithVariables(facts, layer, failure) ??
    (failure.reason === 'HealthCheckFailed' ? followChildren(facts, layer, failure) : undefined) ??
    assessFailure(facts, layer, failure, { notBefore })
  )
}

function awaitPassWithVariables(facts: Facts, layer: ObjectState, failure: Failure): Standing | undefined {
  const known = classified(facts, failure)
  if (known.cause.class !== 'real' || !hasReadConfig(layer.reading)) return undefined
  const stale = awaitConfig(facts, layer, { needsEvidence: endedLongWait(failure) })
  return stale && { problem: { id: layer.id, code: 'reconcile-failed', ...known }, ...stale }
}

/** A pass that was not seen to begin may have begun before the spec changed. */
function mayBeOfOldSpec({ object, passes }: ObjectState, failure: Failure): boolean {
  const { generation = 1 } = object.metadata
  return generation > 1 && passes.generation !== generation && !observedGeneration(object) && !failure.stalled
}

/** The next pass follows at once, unless every worker is busy. Silence proves none does only if the failure is old. */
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
  const problem = { id: layer.id, code: 'reconcile-failed', ...known } as const
  const kept = keepsUnpruned(layer.object, failure.message)
  if (kept && !isWhole(facts, layer)) return working(known.cause.summary)
  // Where Flux has forgotten the objects, a retry would pass over the orphans.
  const mayPass = known.cause.class === 'transient' || (isUnconfirmed(layer) && canRepeat(facts, layer, failure))
  if (kept && mayPass) return assessFailure(facts, layer, failure)
  const lookup = {
    about: 'prunedSince',
    occasion: layer.passes.count,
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
function isWhole(facts: Facts, { object, reading, passes }: ObjectState): boolean {
  const latest = object.status?.history?.[0]
  if (latest?.lastReconciledStatus === 'PruneFailed' && latest.metadata?.revision === reading.revision) return true
  return facts.isPast(passes.endedAt.now + (latest ? LAGGING_HISTORY_MS : SECOND_WRITE_MS))
}

/** When only Flux objects failed a health check, their own state says why. */
function followChildren(facts: Facts, layer: ObjectState, failure: Failure): Standing | undefined {
  const named = unhealthyObjects(failure.message).map(({ object }) => object)
  if (layer.object.spec?.kubeConfig || named.length === 0 || !named.every(({ kind }) => isFluxKind(kind)))
    return undefined
  const children = named.map((object) => facts.find(idOf(object))).filter((child) => typeof child === 'object')
  if (children.length < named.length) return undefined
  const unready = children.filter(({ reading }) => reading.phase !== 'ready')
  if (unready.length === 0) {
    // They have recovered since. One more pass shows whether the layer does too.
    const recoveredAt = Math.max(...children.map((child) => child.passes.endedAt.now))
    const isNews = recoveredAt > layer.passes.endedAt.now || layer.passes.freshSince < 0
    return isNews ? askForPass(facts, layer, 'confirm', 'its children are Ready now') : undefined
  }
  for (const { id, reading } of unready) {
    if (!isJudged(facts, id) && reading.phase === 'failed')
      return assessFailure(facts, layer, reading.failure, { root: id })
  }
  const judged = unready.map(({ id }) => id).filter((id) => isJudged(facts, id))
  if (judged.length === 0) return undefined
  return waiting(judged, { id: layer.id, code: 'reconcile-failed', ...classified(facts, failure) })
}
