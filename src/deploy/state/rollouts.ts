/** What is remembered of each layer's changes, and of each changed object's rollout, between two runs of their rules. */
import type { Change, ObjectRef } from '../../findings.ts'
import type { ApiError } from '../../kube/cluster.ts'
import type { Memory } from '../../workloads/assess.ts'
import type { Diagnosis, WorkloadState } from '../../workloads/state.ts'
import type { SeenLayer } from '../changes/baseline.ts'
import type { LayerChanges } from '../changes/results.ts'

export interface FollowedLayer extends SeenLayer {
  /** It differs whenever the layer may have written its objects again. */
  pass: string
  /** The tick at which `pass` last changed. What was read of the layer's objects before then proves nothing. */
  wroteAt: number
  /** The latest complete result, if there has been one. */
  result?: LayerChanges
  isPending: boolean
  /** The objects whose rollout is judged. One that is deleted meanwhile drops out of `result`, but stays here. */
  judged: ReadonlyMap<string, ObjectRef>
}

/** An object that the deploy created, changed or deleted. */
export interface RolloutSubject {
  ref: ObjectRef
  action: Change['action']
  layer: string
  /** When the deploy reached that layer, by the cluster's clock. */
  since: number
  /** The tick after which it must be read. */
  freshAfter: number
}

export type ContainerLog = { text: string } | { refusal: ApiError }

export interface Rollout extends RolloutSubject {
  /** `unread` is for an object that the account may not read. */
  phase: 'reading' | 'unread' | 'pending' | 'ready' | 'failed'
  state?: WorkloadState
  refusal?: ApiError
  /** What to add to the object's line in the list of changes. */
  change?: Pick<Change, 'versions' | 'notRestarted'>
  /** The failing pod is older than the deploy. */
  alreadyFailing?: boolean
  /** The last diagnosis that was more than slowness. It outlives a recovery or a rollback. */
  fault?: Diagnosis
  log?: ContainerLog
  /** It did not get the retry window, because nothing served and nothing could mend it. */
  failedAtOnce?: boolean
  /** It is ready, but has not yet been so for as long as `observe` says. */
  isBeingObserved?: boolean
  /** Events or a log that would say more are still being read. */
  isLooking?: boolean
  /** It was written again, or deleted, after Flux had finished. */
  wasReplaced?: boolean
  /** This and the other times are on the monotonic clock. */
  failedAt?: number

  memory?: Memory
  /** It changes with each write to the object's spec. */
  version?: string
  readyAt?: number
  mostReady?: number
  window?: RetryWindow
}

/** When each cause was first seen, and the versions of the object and of its layer at the first of them. */
export interface RetryWindow {
  since: Record<string, number>
  version?: string
  generation?: number
}

export const isUnsettled = ({ phase, isBeingObserved }: Rollout): boolean =>
  phase === 'reading' || phase === 'pending' || isBeingObserved === true
