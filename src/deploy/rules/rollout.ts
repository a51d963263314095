/**
 * The rule for one object that the deploy changed. `workloads/` says how the object stands now. This adds time: how
 * long a failure may last before it is red, and how long a workload must stay healthy before it is green.
 */
import { idOf } from '../../findings.ts'
import { isRetried } from '../../flux/failure.ts'
import { unhealthyObjects } from '../../flux/failure-message.ts'
import { type FluxObject, isKind } from '../../flux/objects.ts'
import { read } from '../../flux/reading.ts'
import { remediationOf } from '../../flux/release.ts'
import { type Assessed, assess } from '../../workloads/assess.ts'
import { type Diagnosis, isFault } from '../../workloads/state.ts'
import type { RetryWindow, Rollout, RolloutSubject } from '../state/rollouts.ts'
import { isFailureProblem, type Problem } from '../state/standing.ts'
import { ancestorsOf } from './applied.ts'
import type { Facts } from './facts.ts'

export function assessRollout(facts: Facts, subject: RolloutSubject, earlier: Rollout | undefined): Rollout {
  const { ref, action, since, freshAfter } = subject
  // An object that the deploy turns out to have deleted is judged by other rules, so it starts afresh.
  const kept = (earlier?.action === 'deleted') === (action === 'deleted') ? earlier : undefined
  const before: Rollout = { ...kept, ...subject, phase: 'reading' }
  const { fluxEnd } = facts
  const layer = facts.layers.get(subject.layer)?.object
  const isFluxRed = fluxEnd && (fluxEnd.by !== 'verdict' || fluxEnd.problems.length > 0)
  const isEnding = isFluxRed || (layer !== undefined && read(layer).phase === 'failed')
  const view = facts.viewAfter(freshAfter)
  const context = { since, isEnding, changesIn: (namespace?: string) => facts.changesIn(namespace) }
  const seen = assess({ action, object: ref }, view, context, before.memory)
  const { memory } = seen
  if (seen.phase === 'reading') return { ...before, memory }
  if (seen.phase === 'unread') return { ...before, ...seen, isLooking: false, isBeingObserved: false }

  // Asking about a time makes the engine run this rule again when it comes.
  view.isPast(seen.state.recheckAt ?? Infinity)
  const isRewritten = (before.version ?? seen.version) !== seen.version
  const rollout = withVerdict(facts, isRewritten ? { ...before, readyAt: undefined } : before, seen, layer)
  const { version, alreadyFailing, isLooking } = seen
  // After a rollback the object shows the way back, which is not what the commit changed.
  const change = mayBeRollback(before.window, seen, layer) ? before.change : seen.change
  const wasReplaced = before.wasReplaced || (isRewritten && fluxEnd !== undefined)
  return withLog(facts, { ...rollout, memory, version, alreadyFailing, change, isLooking, wasReplaced }, before)
}

/** Sets the phase. A failure is red once it can't heal, has outlasted its window, or has left nothing serving. */
function withVerdict(facts: Facts, before: Rollout, seen: Assessed, layer: FluxObject | undefined): Rollout {
  const { now, options } = facts
  const diagnosis = diagnosisAfter(before, seen.state.diagnosis, layer, options.retryAlso)
  const state = { ...seen.state, diagnosis }
  const fault = !state.ready && isFault(diagnosis) ? diagnosis : undefined
  const readyAt = state.ready ? (before.readyAt ?? now) : undefined
  const isBeingObserved =
    readyAt !== undefined && Boolean(state.pods?.wanted) && !facts.isPast(readyAt + options.observeMs)

  // In a long rollout each pod may stumble once, and each deserves the whole window.
  const mostReady = Math.max(before.mostReady ?? 0, state.pods?.ready ?? 0)
  const gotFurther = (state.ready && !isBeingObserved) || mostReady > (before.mostReady ?? 0)
  const open = gotFurther && !mayBeRollback(before.window, seen, layer) ? undefined : before.window
  const opened = open ?? { version: seen.version, generation: layer?.metadata.generation }
  const window = fault ? { ...opened, since: { [fault.cause]: now, ...open?.since } } : open

  const hasLasted = fault && facts.isPast((window?.since[fault.cause] ?? now) + options.retryWindowMs)
  const isCertain = hasLasted || fault?.category === 'permanent'
  const failedAtOnce = !isCertain && state.isDown && fault?.category === 'recoverable' && !isAnythingUnderWay(facts)
  const hasFailed = isCertain || failedAtOnce
  const phase = state.ready ? 'ready' : hasFailed ? 'failed' : 'pending'
  const failedAt = hasFailed ? (before.failedAt ?? now) : undefined
  return {
    ...before,
    phase,
    state,
    fault: fault ?? before.fault,
    readyAt,
    failedAt,
    failedAtOnce,
    isBeingObserved,
    mostReady,
    window,
  }
}

function diagnosisAfter(
  { fault }: Rollout,
  diagnosis: Diagnosis | undefined,
  layer: FluxObject | undefined,
  retryAlso: string[],
): Diagnosis | undefined {
  // Helm may uninstall a release that has failed, and then the earlier fault is the one to report.
  if (diagnosis?.cause === 'object-deleted' && fault && layer && remediationOf(layer) === 'uninstall') return fault
  // A deadline that the infrastructure made pass is still in the status when the pods begin to come.
  if (diagnosis?.cause === 'progress-deadline' && fault?.category === 'infrastructure') return fault
  if (!diagnosis || diagnosis.category === 'slow') return diagnosis
  const text = `${diagnosis.summary}\n${diagnosis.evidence ?? ''}`
  return isRetried(retryAlso, diagnosis.cause, text) ? { ...diagnosis, category: 'infrastructure' } : diagnosis
}

/** Helm rolls back between its tries, which makes the object ready. That must not give each try a window of its own. */
const mayBeRollback = (window: RetryWindow | undefined, { version }: Assessed, layer: FluxObject | undefined) =>
  layer?.kind === 'HelmRelease' &&
  read(layer).phase !== 'ready' &&
  window?.generation === layer.metadata.generation &&
  window?.version !== version

/** Whether some part of the deploy, such as a database or a migration, may yet mend the workloads that are down. */
function isAnythingUnderWay(facts: Facts): boolean {
  const { standings, layers, rollouts } = facts.results
  const all = [...rollouts.values()]
  // A Service that has lost its endpoints only waits for the same pods.
  const mayMend = ({ phase, state, ref }: Rollout) =>
    phase === 'reading' || (phase === 'pending' && !state?.isDown && ref.kind !== 'Service')
  if (all.some(mayMend) || [...layers.values()].some(({ isPending }) => isPending)) return true
  if (facts.fluxEnd) return false
  const own = all.filter(({ state }) => state?.isDown).map(({ layer }) => layer)
  const heldUp = new Set([...own, ...ancestorsOf(facts, own)])
  const { working, checking } = standings.byActivity
  const isApplying = (id: string) => id !== facts.options.source && !(isKind(id, 'HelmRelease') && heldUp.has(id))
  return [...working].some(isApplying) || [...checking].some((id) => !heldUp.has(id))
}

/** The log is read as soon as the crash is seen, since a rollback or a Job's clean-up deletes the pod. */
function withLog(facts: Facts, rollout: Rollout, before: Rollout): Rollout {
  const { pod, container } = rollout.fault ?? {}
  if (facts.options.logLines === 0 || !pod || !container?.hasLog) return { ...rollout, log: undefined }
  const where = { namespace: rollout.ref.namespace, pod, container: container.name, previous: container.restarted }
  const log = facts.lookUp({ about: 'log', round: container.restarts, ...where })
  const earlier = before.fault?.container?.name === container.name ? before.log : undefined
  return { ...rollout, log: typeof log === 'object' ? log : earlier, isLooking: rollout.isLooking || !log }
}

/** The rollouts that a failed layer waited for in vain. None if it also waited for something else. */
export function rolloutsBehind(problem: Problem, rollouts: Rollout[]): Rollout[] {
  if (!isFailureProblem(problem)) return []
  const own = rollouts.filter(({ layer, action }) => layer === problem.id && action !== 'deleted')
  const { cause } = problem.cause
  if (cause === 'helm-hook-failed') return own.filter(({ ref }) => ref.kind === 'Job')
  if (cause !== 'health-check-failed' && cause !== 'helm-wait-timeout') return []
  const named = new Set(unhealthyObjects(problem.failure.message).map(({ object }) => idOf(object)))
  const behind = rollouts.filter(({ ref, phase }) => named.has(idOf(ref)) && phase !== 'unread')
  return named.size === 0 ? own : behind.length < named.size ? [] : behind
}

/** Flux knows nothing of pods, so it can only say that an object is stalled or late. */
export function explainsMoreThanFlux({ fault, state }: Rollout): boolean {
  const diagnosis = fault ?? state?.diagnosis
  if (!diagnosis) return false
  return (
    diagnosis.pod !== undefined || (diagnosis.cause !== 'progress-deadline' && diagnosis.cause !== 'object-stalled')
  )
}
