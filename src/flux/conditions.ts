import { type Condition, type FluxObject, timeOf } from './objects.ts'
import { withholdValues } from './withhold.ts'

/** What a controller reported of a failed pass. */
export interface Failure {
  kind: string
  reason: string
  message: string
  /** By the controller's clock. */
  at: number
  /** The controller has given up, and won't try again by itself. */
  stalled: boolean
}

export const conditionOf = (object: FluxObject, type: string): Condition | undefined =>
  object.status?.conditions?.find((condition) => condition.type === type)

/**
 * A condition, if it speaks of the present spec. `status.observedGeneration` stays behind on failures, so it is
 * only the fall-back.
 */
export function currentCondition(object: FluxObject, type: string): Condition | undefined {
  const condition = conditionOf(object, type)
  const observed = condition?.observedGeneration ?? object.status?.observedGeneration
  return observed === object.metadata.generation ? condition : undefined
}

const isStalled = (object: FluxObject): boolean => currentCondition(object, 'Stalled')?.status === 'True'

export const hasObservedGeneration = (object: FluxObject): boolean =>
  object.status?.observedGeneration === object.metadata.generation

/** Ready, as a dependant's controller sees it. */
export const isReady = (object: FluxObject): boolean =>
  currentCondition(object, 'Ready')?.status === 'True' && hasObservedGeneration(object)

/** Between passes Reconciling is gone, or has the reason ProgressingWithRetry. */
export function isReconciling(object: FluxObject): boolean {
  const reconciling = conditionOf(object, 'Reconciling')
  return reconciling?.status === 'True' && reconciling.reason !== 'ProgressingWithRetry'
}

export function progressOf(object: FluxObject): string {
  const message = conditionOf(object, 'Reconciling')?.message ?? conditionOf(object, 'Ready')?.message
  if (message === undefined) return 'Reconciliation in progress'
  // Between passes helm-controller repeats the last error here.
  return object.kind === 'HelmRelease' && !isReconciling(object) ? withholdValues(message) : message
}

export function failureOf(object: FluxObject, condition: Condition): Failure {
  return {
    kind: object.kind,
    reason: condition.reason ?? '',
    message: condition.message ?? '',
    at: timeOf(condition.lastTransitionTime),
    stalled: isStalled(object),
  }
}
