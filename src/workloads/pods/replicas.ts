/** The rule that Deployments, StatefulSets and DaemonSets share: enough updated pods run, and none has a fault. */
import type { ObjectRef } from '../../findings.ts'
import { timeOf } from '../../flux/objects.ts'
import { count } from '../../words.ts'
import type { Pod, Workload } from '../objects.ts'
import { podSymptom } from '../pod.ts'
import { held, mostSevere, type Surroundings, type Symptom, type WorkloadState } from '../state.ts'
import { hasNewTemplate, previousTemplate } from '../templates.ts'
import { livenessOf, unprovenContainers } from './liveness.ts'
import { statusesOf } from './record.ts'
import { lastRefusal, type ReplicaFailure, standingRefusal } from './refusal.ts'
import { isLive, isReadyPod, steadyAt } from './steady.ts'

/** Why a controller leaves old pods as they are, what to do about it, and the field that says so. */
const HOLDS = {
  paused: ['it is paused', 'Remove spec.paused to roll it out.', 'paused'],
  OnDelete: [
    'its update strategy is OnDelete',
    'Delete its old pods to replace them, or use RollingUpdate.',
    'updateStrategy',
  ],
  partition: ['it has a partition', 'Lower the partition to update the rest.', 'updateStrategy'],
} as const

/** By the fourth ending the kubelet has waited 30 s in all, and waits ever longer. */
const HOPELESS_ENDINGS = 4

export interface Replicas {
  workload: Workload
  /** The workload's own pods. */
  pods: Pod[]
  isUpdated(pod: Pod): boolean
  wanted: number
  /** How many of those the controller will update by itself, if not all, and why. */
  hold?: { by: keyof typeof HOLDS; rolling: number }
  /** Something other than Flux sets the number, and may ask for more than the cluster has room for. */
  autoscaled?: boolean
  minReadySeconds?: number
  /** What creates the pods, and the refusal in its status. */
  creator: ObjectRef
  refusal?: ReplicaFailure
}

const lacksRoom = ({ cause }: Symptom) => cause === 'pod-unschedulable' || cause === 'quota-exceeded'

export function replicasState(replicas: Replicas, around: Surroundings): WorkloadState {
  const { wanted, hold, creator } = replicas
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
  const rolling = hold?.rolling ?? wanted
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
  // Once it has been ready, the pods that replace evicted ones, or that an autoscaler adds, may take their time.
  const isRecovering = (pod: Pod) =>
    timeOfPod(pod) > around.now && !isInherited(pod) && statusesOf(pod).some(({ restartCount }) => restartCount > 0)
  const hasEnough = around.wasReady ? !updated.some(isRecovering) : steady + inherited.length >= needed
  const detail = `${steady} of ${count(rolling, 'new pod')} ${rolling === 1 ? 'is' : 'are'} running`
  if (rolling === 0 || (hasEnough && isBlameless) || (isFull && proving.length === 0)) {
    const unproven = livenessState(replicas.workload, updated, around)
    if (unproven) return { ...unproven, pods }
    const symptom = mostSevere(inherited.map((pod) => podSymptom(pod, around)))
    if (!hold || updated.length >= wanted) return { ready: true, detail, pods, symptom }
    const [why, advice, field] = HOLDS[hold.by]
    const progress = `${updated.length} of ${count(wanted, 'pod')} ${updated.length === 1 ? 'is' : 'are'} updated`
    return { ...held(`${why}: ${progress}`, advice, field), pods, symptom }
  }

  const symptom = mostSevere(symptoms)
  const suspects = symptom?.pod ? [{ kind: 'Pod', name: symptom.pod }] : []
  const isProving = !symptom && proving.length > 0
  return {
    ready: false,
    detail: `${detail}${symptom ? `: ${symptom.summary}` : isProving ? `, and ${proving.length} must stay Ready for a moment` : ''}`,
    pods,
    symptom,
    isDown: !live.some(isReadyPod) && symptoms.some(({ endings = 0 }) => endings >= HOPELESS_ENDINGS),
    suspects: updated.length < rolling && !isProving && !symptom?.pod ? [creator] : suspects,
    recheckAt: Math.min(...proving),
  }
}

/** All the new pods have the same liveness probe, so the oldest answers for them. Undefined once it has passed. */
function livenessState(workload: Workload, updated: Pod[], around: Surroundings): WorkloadState | undefined {
  const { revisions, since, wasReady, now } = around
  const age = ({ metadata }: Pod) => `${metadata.creationTimestamp} ${metadata.name}`
  const [pod] = updated.filter(isReadyPod).sort((a, b) => age(a).localeCompare(age(b)))
  if (!pod || wasReady || !hasNewTemplate(workload, revisions, since)) return undefined
  const containers = unprovenContainers(workload.spec?.template, previousTemplate(workload, revisions))
  const { passedAt, symptom } = livenessOf(pod, containers, around)
  if (passedAt <= now) return undefined
  const detail = symptom?.summary ?? 'its pods are Ready, and their new liveness probe has yet to answer'
  return { ready: false, detail, symptom, suspects: [{ kind: 'Pod', name: pod.metadata.name }], recheckAt: passedAt }
}

/** Whether the number of replicas was last set by something other than Flux. */
export const isAutoscaled = ({ metadata }: Pick<Pod, 'metadata'>): boolean =>
  metadata.managedFields?.some(({ subresource }) => subresource === 'scale') ?? false
