import { type Condition, type FluxObject, timeOf } from './objects.ts'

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

export const observedGeneration = (object: FluxObject): boolean =>
  object.status?.observedGeneration === object.metadata.generation

/** Ready, as a dependant's controller sees it. */
export const isReady = (object: FluxObject): boolean =>
  currentCondition(object, 'Ready')?.status === 'True' && observedGeneration(object)

/** Between passes Reconciling is gone, or has the reason ProgressingWithRetry. */
export function isReconciling(object: FluxObject): boolean {
  const reconciling = conditionOf(object, 'Reconciling')
  return reconciling?.status === 'True' && reconciling.reason !== 'ProgressingWithRetry'
}

export const progressOf = (object: FluxObject): string =>
  conditionOf(object, 'Reconciling')?.message ?? conditionOf(object, 'Ready')?.message ?? 'Reconciliation in progress'

export function failureOf(object: FluxObject, condition: Condition): Failure {
  return {
    kind: object.kind,
    reason: condition.reason ?? '',
    message: condition.message ?? '',
    at: timeOf(condition.lastTransitionTime),
    stalled: isStalled(object),
  }
}
