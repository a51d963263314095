/** The rule that Deployments, StatefulSets and DaemonSets share: enough updated pods run, and none has a fault. */
import type { ObjectRef } from '../../findings.ts'
import { timeOf } from '../../flux/objects.ts'
import { count } from '../../words.ts'
import type { Pod, Workload } from '../objects.ts'
import { podDiagnosis } from '../pod.ts'
import { type Diagnosis, held, mostSevere, type Surroundings, type WorkloadState } from '../state.ts'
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

interface Replicas {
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

const lacksRoom = ({ cause }: Diagnosis) => cause === 'pod-unschedulable' || cause === 'quota-exceeded'

export function replicasState(replicas: Replicas, around: Surroundings): WorkloadState {
  const { wanted, hold, creator } = replicas
  const live = replicas.pods.filter(isLive)
  const updated = live.filter(replicas.isUpdated)
  const old = live.filter((pod) => !replicas.isUpdated(pod))
  const steadyTimeOf = (pod: Pod) => steadyAt(pod, around.records.get(pod.metadata.uid), replicas.minReadySeconds)
  const steadyTimes = updated.map(steadyTimeOf)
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
  const own = unready.filter((pod) => !isInherited(pod)).flatMap((pod) => podDiagnosis(pod, around) ?? [])
  const diagnoses = refusal ? [refusal, ...own] : own

  const needed = Math.min(rolling, around.firstWanted || rolling)
  const isBlameless = diagnoses.every((it) => it.category === 'slow' || lacksRoom(it))
  const isFull =
    replicas.autoscaled && steady > 0 && old.length === 0 && diagnoses.length > 0 && diagnoses.every(lacksRoom)
  const proving = steadyTimes.filter((time) => time > around.now && time < Infinity)
  // Once it has been ready, the pods that replace evicted ones, or that an autoscaler adds, may take their time.
  const isRecovering = (pod: Pod) =>
    steadyTimeOf(pod) > around.now && !isInherited(pod) && statusesOf(pod).some(({ restartCount }) => restartCount > 0)
  const hasEnough = around.wasReady ? !updated.some(isRecovering) : steady + inherited.length >= needed
  const detail = `${steady} of ${count(rolling, 'new pod')} ${rolling === 1 ? 'is' : 'are'} running`
  if (rolling === 0 || (hasEnough && isBlameless) || (isFull && proving.length === 0)) {
    const unproven = livenessState(replicas.workload, updated, around)
    if (unproven) return { ...unproven, pods }
    const diagnosis = mostSevere(inherited.map((pod) => podDiagnosis(pod, around)))
    if (!hold || updated.length >= wanted) return { ready: true, detail, pods, diagnosis }
    const [why, advice, field] = HOLDS[hold.by]
    const progress = `${updated.length} of ${count(wanted, 'pod')} ${updated.length === 1 ? 'is' : 'are'} updated`
    return { ...held(`${why}: ${progress}`, advice, field), pods, diagnosis }
  }

  const diagnosis = mostSevere(diagnoses)
  const suspects = diagnosis?.pod ? [{ kind: 'Pod', name: diagnosis.pod }] : []
  const isProving = !diagnosis && proving.length > 0
  const awaited = isProving ? `, and ${proving.length} must stay Ready for a moment` : ''
  return {
    ready: false,
    detail: diagnosis ? `${detail}: ${diagnosis.summary}` : detail + awaited,
    pods,
    diagnosis,
    isDown: !live.some(isReadyPod) && diagnoses.some(({ endings = 0 }) => endings >= HOPELESS_ENDINGS),
    suspects: updated.length < rolling && !isProving && !diagnosis?.pod ? [creator] : suspects,
    recheckAt: Math.min(...proving),
  }
}

/** All the new pods have the same liveness probe, so the oldest answers for them. Undefined once it has passed. */
function livenessState(workload: Workload, updated: Pod[], around: Surroundings): WorkloadState | undefined {
  const { revisions, since, wasReady, now } = around
  const age = ({ metadata }: Pod) => `${metadata.creationTimestamp} ${metadata.name}`
  // The first `localeCompare` loads Node's collation tables, which would hold the verdict up by 30 ms.
  const [pod] = updated.filter(isReadyPod).sort((a, b) => (age(a) < age(b) ? -1 : 1))
  if (!pod || wasReady || !hasNewTemplate(workload, revisions, since)) return undefined
  const containers = unprovenContainers(workload.spec?.template, previousTemplate(workload, revisions))
  const { passedAt, diagnosis } = livenessOf(pod, containers, around)
  if (passedAt <= now) return undefined
  const detail = diagnosis?.summary ?? 'its pods are Ready, and their new liveness probe has yet to answer'
  return { ready: false, detail, diagnosis, suspects: [{ kind: 'Pod', name: pod.metadata.name }], recheckAt: passedAt }
}

/** Whether the number of replicas was last set by something other than Flux. */
export const isAutoscaled = ({ metadata }: Pick<Pod, 'metadata'>): boolean =>
  metadata.managedFields?.some(({ subresource }) => subresource === 'scale') ?? false
