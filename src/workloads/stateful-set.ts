import { isObserved, isOwnedBy, type Pod, type StatefulSet } from './objects.ts'
import { podDiagnosis } from './pod.ts'
import { isAutoscaled, replicasState } from './pods/replicas.ts'
import { isLive, isReadyPod } from './pods/steady.ts'
import { diagnosis, notReady, ready, type Surroundings, UNOBSERVED, type WorkloadState } from './state.ts'

export function statefulSetState(set: StatefulSet, around: Surroundings): WorkloadState {
  const { metadata, spec, status } = set
  const wanted = spec?.replicas ?? 1
  if (wanted === 0) return ready('it has no replicas')
  if (!isObserved(set)) return UNOBSERVED
  const indexOf = (pod: Pod) => Number(pod.metadata.name.split('-').at(-1)) - (spec?.ordinals?.start ?? 0)
  // Those past the last index are being scaled away.
  const pods = around.pods.filter((pod) => isOwnedBy(pod, set) && indexOf(pod) < wanted)
  const isUpdated = (pod: Pod) => pod.metadata.labels?.['controller-revision-hash'] === status?.updateRevision
  const old = pods.filter((pod) => isLive(pod) && !isUpdated(pod))
  const { type, rollingUpdate } = spec?.updateStrategy ?? {}
  const partition = Math.min(rollingUpdate?.partition ?? 0, wanted)
  const isPartitioned = partition > 0 && status?.currentRevision !== status?.updateRevision
  const isCanary = (pod: Pod) => isUpdated(pod) && indexOf(pod) < partition && isLive(pod)
  const hold =
    type === 'OnDelete'
      ? ({ by: 'OnDelete', rolling: wanted - old.length } as const)
      : isPartitioned
        ? ({ by: 'partition', rolling: wanted - partition + pods.filter(isCanary).length } as const)
        : undefined
  const creator = { kind: 'StatefulSet', name: metadata.name }
  const { minReadySeconds } = spec ?? {}
  const state = replicasState(
    { workload: set, pods, isUpdated, wanted, hold, autoscaled: isAutoscaled(set), minReadySeconds, creator },
    around,
  )
  // The controller replaces no pod while one is down, not even the one that this change would mend.
  const blocker = old.find((pod) => !isReadyPod(pod) && indexOf(pod) >= partition)
  const why = blocker && !state.ready && !state.diagnosis && type !== 'OnDelete' && podDiagnosis(blocker, around)
  if (!why) return state
  const { name } = blocker.metadata
  const summary = `it is stuck behind the old pod ${name}, in which ${why.summary}`
  // An old pod that is only starting, or whose registry is down, may yet make way.
  const category = why.category === 'permanent' ? 'recoverable' : why.category
  const stuck = diagnosis('old-pod-stuck', summary, { category, pod: name, evidence: why.evidence })
  return { ...state, ...notReady(stuck), suspects: [{ kind: 'Pod', name }] }
}
