/** What one Flux object's status says, whatever revision anyone expects. */
import {
  conditionOf,
  currentCondition,
  type Failure,
  failureOf,
  hasObservedGeneration,
  isReconciling,
  progressOf,
} from './conditions.ts'
import { errorText, ownWords } from './failure-text.ts'
import type { FluxObject } from './objects.ts'

/**
 * An object is `unseen` until its controller has finished reporting on the present spec. A failed release is `busy`
 * during a rollback, and in its next pass.
 */
export type Reading = (
  | { phase: 'unseen' }
  | { phase: 'running' | 'blocked'; detail: string }
  | { phase: 'ready' }
  | { phase: 'failed'; failure: Failure; busy?: boolean }
) & {
  /** The revision of a Kustomization's pass, when its status proves it. */
  revision?: string
  /** That pass has applied and pruned. */
  applied?: boolean
}

export function read(object: FluxObject): Reading {
  if (object.kind === 'Kustomization') return readKustomization(object)
  return object.kind === 'HelmRelease' ? readRelease(object) : readSource(object)
}

const AFTER_APPLY = ['PruneFailed', 'HealthCheckFailed', 'HealthCheckCanceled']
const AFTER_FETCH = ['BuildFailed', 'ReconciliationFailed', ...AFTER_APPLY]

function readKustomization(layer: FluxObject): Reading {
  const ready = currentCondition(layer, 'Ready')
  const { lastAppliedRevision, lastAttemptedRevision } = layer.status ?? {}
  const progress = progressOf(layer)
  // Unlike `lastAttemptedRevision`, this is written together with Ready, and before the path is looked for.
  const named = / for revision (\S+)/.exec(conditionOf(layer, 'Reconciling')?.message ?? '')?.[1]

  if (conditionOf(layer, 'Ready')?.status === 'Unknown' || (ready?.status === 'True' && isReconciling(layer))) {
    const isHealthPending = currentCondition(layer, 'Healthy')?.status === 'Unknown'
    // A cancelled check leaves Healthy as it was, through the first steps of the next pass.
    const checking =
      progress.startsWith('Running health') || (isHealthPending && !/^(?:Fetching|Building|Detecting)/.test(progress))
    if (ready && checking)
      return { phase: 'running', detail: progress, revision: named ?? lastAttemptedRevision, applied: true }
    return { phase: 'running', detail: progress, revision: named }
  }
  if (!ready) return { phase: 'unseen' }
  if (ready.status === 'True') {
    // Conditions are written first. The inventory and history come with `lastAppliedRevision`.
    const revision = /^Applied revision: (\S+)/.exec(ready.message ?? '')?.[1] ?? lastAppliedRevision
    const whole = revision === lastAppliedRevision && hasObservedGeneration(layer)
    return whole
      ? { phase: 'ready', revision, applied: true }
      : { phase: 'running', detail: 'finishing a pass', revision }
  }
  const failure = failureOf(layer, ready)
  if (failure.reason === 'DependencyNotReady') return { phase: 'blocked', detail: failure.message }
  if (AFTER_FETCH.includes(failure.reason)) {
    return {
      phase: 'failed',
      failure,
      revision: named ?? lastAttemptedRevision,
      applied: AFTER_APPLY.includes(failure.reason),
    }
  }
  // A pass that finds no source ends before the fetch, and leaves an earlier pass's Reconciling message in place.
  const beforeFetch = failure.stalled || /^Source (?:artifact|')| not found$/.test(failure.message)
  return { phase: 'failed', failure, revision: !beforeFetch && progress.startsWith('Fetching') ? named : undefined }
}

/** The generation that a running pass began with, by the condition that it wrote first. */
export function generationOfPass(object: FluxObject): number | undefined {
  return conditionOf(object, object.kind === 'Kustomization' ? 'Ready' : 'Reconciling')?.observedGeneration
}

const RELEASE_OUTCOME = /^(?:Install|Upgrade|Test|Rollback|Uninstall)(?:Failed|Succeeded)$/

export const isReleaseOutcome = ({ reason }: Failure): boolean => RELEASE_OUTCOME.test(reason)

/** Whether a pass that has ended got past its dependencies and its source, to its values or variables. */
export const hasReadConfig = (reading: Reading): boolean =>
  reading.phase === 'ready' ||
  (reading.phase === 'failed' && !['ArtifactFailed', 'SourceNotReady'].includes(reading.failure.reason))

const WAITED =
  /timeout waiting|timed out waiting|context deadline exceeded$|not ready|stalled resources|\bhooks? |(?:pre|post)-\w+/m

/** The pass waited for workloads, hooks or tests. Another would wait as long, and a release would roll out again. */
export function endedLongWait({ kind, reason, message }: Failure): boolean {
  if (kind !== 'HelmRelease') return reason === 'HealthCheckFailed' && !message.includes('failed early')
  return reason === 'TestFailed' || (RELEASE_OUTCOME.test(reason) && WAITED.test(ownWords(errorText(message))))
}

/** helm-controller leaves Reconciling on when a pass ends in an error, so Ready=False outranks it. */
function readRelease(release: FluxObject): Reading {
  const ready = currentCondition(release, 'Ready')
  const running = { phase: 'running', detail: progressOf(release) } as const
  if (ready?.status !== 'False') {
    if (isReconciling(release) || ready?.status === 'Unknown') return running
    return ready && hasObservedGeneration(release) ? { phase: 'ready' } : { phase: 'unseen' }
  }
  if (ready.reason === 'DependencyNotReady') return { phase: 'blocked', detail: ready.message ?? '' }
  const isOutcome = RELEASE_OUTCOME.test(ready.reason ?? '')
  // An attempt that ends after its spec has changed has its conditions stamped with the new generation.
  const { generation } = release.metadata
  const isOfOldSpec = (release.status?.lastAttemptedGeneration ?? generation) !== generation
  if (isOfOldSpec && (isOutcome || ready.reason === 'HealthCheckCanceled')) return { phase: 'unseen' }
  if (!isOutcome) return { phase: 'failed', failure: failureOf(release, ready) }

  // After a remediation Ready says "rollback succeeded"; the error is in the step that failed.
  const steps = ['Released', 'TestSuccess'].map((type) => conditionOf(release, type))
  const failure = failureOf(release, steps.find((step) => step?.status === 'False') ?? ready)
  const busy = isReconciling(release) && /^(?:Fulfilling|Running '(?:rollback|uninstall|test)')/.test(running.detail)
  return { phase: 'failed', failure, busy }
}

function readSource(source: FluxObject): Reading {
  const ready = currentCondition(source, 'Ready')
  if (ready?.status === 'Unknown' || isReconciling(source)) return { phase: 'running', detail: progressOf(source) }
  if (ready?.status === 'False') return { phase: 'failed', failure: failureOf(source, ready) }
  // An ArtifactGenerator and an ExternalArtifact have no `status.observedGeneration`.
  const whole = source.status?.observedGeneration === undefined || hasObservedGeneration(source)
  return ready && whole ? { phase: 'ready' } : { phase: 'unseen' }
}
