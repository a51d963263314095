import { timeOf } from '../flux/objects.ts'
import { conditionIn, type Deployment, isObserved, isOwnedBy } from './objects.ts'
import { isAutoscaled, replicasState } from './pods/replicas.ts'
import { diagnosis, notReady, pending, ready, type Surroundings, UNOBSERVED, type WorkloadState } from './state.ts'
import { currentRevision, REVISION } from './templates.ts'

export function deploymentState(deployment: Deployment, around: Surroundings): WorkloadState {
  const { metadata, spec, status } = deployment
  const wanted = spec?.replicas ?? 1
  if (wanted === 0) return ready('it has no replicas')
  if (!isObserved(deployment)) return UNOBSERVED
  const replicaSets = around.revisions.filter((it) => isOwnedBy(it, deployment))
  const current = currentRevision(deployment, replicaSets)
  const progress = conditionIn(status, 'Progressing')
  // After a revert, the condition goes on speaking of the ReplicaSet that was given up.
  const named = /^ReplicaSet "([^"]+)"/.exec(progress?.message ?? '')?.[1]
  const reason = named && named !== current?.metadata.name ? undefined : progress?.reason
  // A deadline that passed before this change says nothing of it: the change may be the cure.
  const isOld = timeOf(progress?.lastUpdateTime) < around.appliedAt
  const isOverdue = reason === 'ProgressDeadlineExceeded' && !spec?.paused && !isOld
  const overdue = diagnosis('progress-deadline', 'its progress deadline has passed', { evidence: progress?.message })

  // The Deployment controller numbers every revision. Whatever else wrote this status keeps no ReplicaSets.
  if (replicaSets.length === 0 && !metadata.annotations?.[REVISION] && !spec?.paused) {
    const isComplete = [status?.replicas, status?.updatedReplicas, status?.availableReplicas].every(
      (it) => it === wanted,
    )
    return isComplete ? ready('available') : isOverdue ? notReady(overdue) : pending('it has no ReplicaSet yet')
  }

  const state = replicasState(
    {
      workload: deployment,
      pods: around.pods.filter((pod) => replicaSets.some((it) => isOwnedBy(pod, it))),
      isUpdated: (pod) => isOwnedBy(pod, current),
      wanted,
      hold: spec?.paused ? { by: 'paused', rolling: current?.spec?.replicas ?? 0 } : undefined,
      autoscaled: isAutoscaled(deployment),
      minReadySeconds: spec?.minReadySeconds,
      creator: { kind: 'ReplicaSet', name: current?.metadata.name ?? metadata.name },
      // The Deployment's own copy of this condition may be that of an old ReplicaSet.
      refusal: conditionIn(current?.status, 'ReplicaFailure'),
    },
    around,
  )
  if (state.ready || !isOverdue) return state
  const cause = state.diagnosis ?? overdue
  // The deadline is no fault of the change when the infrastructure made it pass.
  if (cause.category === 'infrastructure') return state
  const summary = cause === overdue ? cause.summary : `${cause.summary}, and ${overdue.summary}`
  return {
    ...state,
    ...notReady({
      ...cause,
      summary,
      category: 'permanent',
      cause: cause.category === 'slow' ? overdue.cause : cause.cause,
    }),
  }
}
