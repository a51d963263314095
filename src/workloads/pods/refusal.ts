/** Why a controller can't create its pods: admission, a quota or a webhook. */
import { classify } from '../../flux/failure.ts'
import { missingObject } from '../../flux/failure-message.ts'
import { type KubeEvent, lastSeenAt, newestFirst, timeOf } from '../../flux/objects.ts'
import type { Pod } from '../objects.ts'
import type { Diagnosis } from '../state.ts'

const DENIALS = ['admission-denied', 'admission-policy-denied', 'pod-security', 'invalid-field']

export type ReplicaFailure = { message?: string; lastTransitionTime?: string }

function refusalDiagnosis(message = ''): Diagnosis {
  const { cause, summary, advice, class: kind } = classify({ kind: 'ReplicaSet', reason: 'FailedCreate', message })
  const category = kind === 'transient' ? 'infrastructure' : DENIALS.includes(cause) ? 'permanent' : 'recoverable'
  const value = cause === 'missing-reference' ? missingObject(message)?.name : undefined
  return { category, cause, summary: `its pods can't be created, because ${summary}`, advice, evidence: message, value }
}

/** The controller's last refusal, unless it was of an earlier spec, or a pod has been created since. */
export function lastRefusal(events: KubeEvent[] = [], pods: Pod[], appliedAt: number): Diagnosis | undefined {
  const [last] = events.filter(({ reason }) => reason === 'FailedCreate').sort(newestFirst)
  if (!last || lastSeenAt(last) < appliedAt) return undefined
  return pods.some(({ metadata }) => timeOf(metadata.creationTimestamp) >= lastSeenAt(last))
    ? undefined
    : refusalDiagnosis(last.message)
}

/** A denial from before the change stays in the status until the controller's next try, which may succeed. */
export function standingRefusal(condition: ReplicaFailure | undefined, appliedAt: number): Diagnosis | undefined {
  const found = condition && refusalDiagnosis(condition.message)
  const isOld = timeOf(condition?.lastTransitionTime) < appliedAt
  return found?.category === 'permanent' && isOld ? { ...found, category: 'recoverable' } : found
}
