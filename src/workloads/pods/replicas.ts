/** The rule that Deployments, StatefulSets and DaemonSets share: enough updated pods run, and none is ailing. */
import type { ObjectRef } from '../../findings.ts'
import { timeOf } from '../../flux/objects.ts'
import { count } from '../../words.ts'
import type { Pod } from '../objects.ts'
import { podSymptom } from '../pod.ts'
import { gravest, type Surroundings, type Symptom, type WorkloadState } from '../state.ts'
import { lastRefusal, type ReplicaFailure, standingRefusal } from './refusal.ts'
import { isLive, isReadyPod, steadyAt } from './steady.ts'

export interface Replicas {
  /** The workload's own pods. */
  pods: Pod[]
  isUpdated(pod: Pod): boolean
  wanted: number
  /** How many of those the controller will update by itself, if not all, and why. */
  held?: { by: WorkloadState['heldBy']; rolling: number }
  /** Something other than Flux sets the number, and may ask for more than the cluster has room for. */
  autoscaled?: boolean
  minReadySeconds?: number
  /** What creates the pods, and the refusal in its status. */
  creator: ObjectRef
  refusal?: ReplicaFailure
}

const lacksRoom = ({ cause }: Symptom) => cause === 'pod-unschedulable' || cause === 'quota-exceeded'

export function replicasState(replicas: Replicas, around: Surroundings): WorkloadState {
  const { wanted, held, creator } = replicas
  const live = replicas.pods.filter(isLive)
  const updated = live.filter(replicas.isUpdated)
  const old = live.filter((pod) => !replicas.isUpdated(pod))
  const timeOfPod = (pod: Pod) => steadyAt(pod, around.records.get(pod.metadata.uid), replicas.minReadySeconds)
  const steadyTimes = updated.map(timeOfPod)
  const steady = steadyTimes.filter((time) => time <= around.now).length
  const pods = { wanted, updated: updated.length, ready: steady, oldReady: old.filter(isReadyPod).length }

  // A change that replaces no pod is not to blame for a sick one among the healthy.
  const isInherited = (pod: Pod) => steady > 0 && timeOf(pod.metadata.creationTimestamp) < around.since
  const unready = updated.filter((pod) => !isReadyPod(pod))
  const inherited = unready.filter(isInherited)
  const rolling = held?.rolling ?? wanted
  const refusal =
    updated.length < rolling &&
    (lastRefusal(around.events.get(creator.name), updated, around.appliedAt) ??
      standingRefusal(replicas.refusal, around.appliedAt))
  const own = unready.filter((pod) => !isInherited(pod)).flatMap((pod) => podSymptom(pod, around) ?? [])
  const symptoms = refusal ? [refusal, ...own] : own

  const needed = Math.min(rolling, around.firstWanted || rolling)
  const isBlameless = symptoms.every((it) => it.outlook === 'slow' || lacksRoom(it))
  const isFull =
    replicas.autoscaled && steady > 0 && old.length === 0 && symptoms.length > 0 && symptoms.every(lacksRoom)
  const proving = steadyTimes.filter((time) => time > around.now && time < Infinity)
  const detail = `${steady} of ${count(rolling, 'new pod')} ${rolling === 1 ? 'is' : 'are'} running`
  if (rolling === 0 || (steady + inherited.length >= needed && isBlameless) || (isFull && proving.length === 0)) {
    const symptom = gravest(inherited.map((pod) => podSymptom(pod, around)))
    return { ready: true, detail, pods, symptom, heldBy: updated.length < wanted ? held?.by : undefined }
  }

  const symptom = gravest(symptoms)
  const suspects = symptom?.pod ? [{ kind: 'Pod', name: symptom.pod }] : []
  const isProving = !symptom && proving.length > 0
  return {
    ready: false,
    detail: `${detail}${symptom ? `: ${symptom.summary}` : isProving ? `, and ${proving.length} must stay Ready for a moment` : ''}`,
    pods,
    symptom,
    suspects: updated.length < rolling && !isProving && !symptom?.pod ? [creator] : suspects,
    recheckAt: Math.min(...proving),
  }
}

/** Whether the number of replicas was last set by something other than Flux. */
export const isAutoscaled = ({ metadata }: Pick<Pod, 'metadata'>): boolean =>
  metadata.managedFields?.some(({ subresource }) => subresource === 'scale') ?? false
