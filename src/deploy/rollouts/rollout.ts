/** Where one changed object stands, and for how long it has. The rule of its kind knows only the present. */
import type { ObjectRef, VersionChange } from '../../findings.ts'
import { isRetried } from '../../flux/failure.ts'
import type { ApiError, KubeObject } from '../../kube/cluster.ts'
import type { Surroundings, Symptom, WorkloadState } from '../../workloads/state.ts'
import type { DeployOptions } from '../options.ts'

/** An object that the deploy created or changed. */
export interface ChangedObject {
  ref: ObjectRef
  layer: string
  /** When the deploy reached that layer. */
  since: number
  /** It changes when the layer may have written the object again. */
  occasion: string
}

export interface Rollout extends ChangedObject {
  /** `unread` is an object that the account may not read. */
  phase: 'reading' | 'unread' | 'pending' | 'ready' | 'failed'
  state?: WorkloadState
  refusal?: ApiError
  versions?: VersionChange[]
  /** The pod at fault is older than the deploy. */
  alreadyFailing?: boolean
  /** The last fault, which outlives a recovery or a rollback. */
  fault?: Symptom
  /** When each cause was first seen, since the rollout last got further. */
  faultsSince: Record<string, number>
  mostReady: number
  firstSeenAt: number
  /** What the rule is to be told next time. */
  memory: Pick<Surroundings, 'records' | 'firstWanted' | 'appliedAt'> & { lastSeen?: KubeObject; version?: string }
  /** When it was last seen to be written again, or deleted. */
  rewrittenAt?: number
  /** Something that the rule asked for has not been read yet. */
  isLooking?: boolean
  recheckAt?: number
}

export const unread = (subject: ChangedObject, now: number): Rollout => ({
  ...subject,
  phase: 'reading',
  faultsSince: {},
  mostReady: 0,
  firstSeenAt: now,
  memory: { records: new Map(), appliedAt: subject.since },
})

/** `retry-also` makes any fault the infrastructure's. */
function retried(symptom: Symptom | undefined, retryAlso: string[]): Symptom | undefined {
  if (!symptom || symptom.outlook === 'slow') return symptom
  const text = `${symptom.summary}\n${symptom.evidence ?? ''}`
  return isRetried(retryAlso, symptom.cause, text) ? { ...symptom, outlook: 'passing' } : symptom
}

export function withState(
  rollout: Rollout,
  found: WorkloadState,
  { retryAlso, retryWindowMs }: Pick<DeployOptions, 'retryAlso' | 'retryWindowMs'>,
  now: number,
): Rollout {
  // A deadline that the infrastructure made pass is still in the status when the pods begin to come.
  const isAftermath = found.symptom?.cause === 'progress-deadline' && rollout.fault?.outlook === 'passing'
  const symptom = isAftermath ? rollout.fault : retried(found.symptom, retryAlso)
  const state = { ...found, symptom }
  const fault = !state.ready && symptom?.outlook !== 'slow' ? symptom : undefined
  // In a long rollout each pod may stumble once, and each deserves the whole window.
  const mostReady = Math.max(rollout.mostReady, state.pods?.ready ?? 0)
  const earlier = state.ready || mostReady > rollout.mostReady ? {} : rollout.faultsSince
  const faultsSince = fault ? { [fault.cause]: now, ...earlier } : earlier
  const failsAt = !fault
    ? Infinity
    : fault.outlook === 'lasting'
      ? now
      : (faultsSince[fault.cause] ?? now) + retryWindowMs
  return {
    ...rollout,
    phase: state.ready ? 'ready' : failsAt <= now ? 'failed' : 'pending',
    state,
    fault: fault ?? rollout.fault,
    faultsSince,
    mostReady,
    recheckAt: Math.min(state.recheckAt ?? Infinity, failsAt > now ? failsAt : Infinity),
  }
}
