import { type ClusterNode, conditionIn, type DaemonSet, isObserved, isOwnedBy, type Pod } from './objects.ts'
import { replicasState } from './pods/replicas.ts'
import { isLive, isReadyPod } from './pods/steady.ts'
import { ready, type Surroundings, UNOBSERVED, type WorkloadState } from './state.ts'
import { currentRevision } from './templates.ts'

const MOST_NODES_READ = 20

export function daemonSetState(set: DaemonSet, around: Surroundings): WorkloadState {
  const { metadata, spec, status } = set
  if (!isObserved(set)) return UNOBSERVED
  const desired = status?.desiredNumberScheduled ?? 0
  if (desired === 0) return ready('no node is to run it')
  const own = around.pods.filter((pod) => isOwnedBy(pod, set))
  const dead = around.nodes.filter((node) => isDead(node) && own.some((pod) => nodeOf(pod) === node.metadata.name))
  const pods = own.filter((pod) => !dead.some((node) => node.metadata.name === nodeOf(pod)))
  const wanted = Math.max(desired - dead.filter((node) => isDesired(set, node)).length, 1)

  const hash = currentRevision(set, around.revisions)?.metadata.labels?.['controller-revision-hash']
  const generation = metadata.annotations?.['deprecated.daemonset.template.generation']
  const isUpdated = ({ metadata: { labels } }: Pod) =>
    (hash !== undefined && labels?.['controller-revision-hash'] === hash) ||
    (generation !== undefined && labels?.['pod-template-generation'] === generation)
  const rolling = Math.max(wanted - pods.filter((pod) => isLive(pod) && !isUpdated(pod)).length, 0)
  const hold = spec?.updateStrategy?.type === 'OnDelete' ? ({ by: 'OnDelete', rolling } as const) : undefined
  const creator = { kind: 'DaemonSet', name: metadata.name }
  const state = replicasState(
    { workload: set, pods, isUpdated, wanted, hold, minReadySeconds: spec?.minReadySeconds, creator },
    around,
  )

  const stuck = own.filter((pod) => !isReadyPod(pod) || !isLive(pod)).flatMap((pod) => nodeOf(pod) ?? [])
  const nodes = [...new Set(stuck)].slice(0, MOST_NODES_READ).map((name) => ({ kind: 'Node', name }))
  // A dead node must stay in view, or its pod would count again.
  return state.ready && dead.length === 0 ? state : { ...state, suspects: [...(state.suspects ?? []), ...nodes] }
}

/** The controller pins a pod to its node by affinity, and the scheduler may never bind it. */
const nodeOf = ({ spec }: Pod): string | undefined =>
  spec?.nodeName ??
  spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0]?.matchFields?.[0]
    ?.values?.[0]

const isDead = ({ status }: ClusterNode): boolean => (conditionIn(status, 'Ready')?.status ?? 'True') !== 'True'

/** The controller stops counting a dead node once it has been tainted, unless the pods tolerate that. */
const isDesired = ({ spec }: DaemonSet, node: ClusterNode): boolean =>
  (node.spec?.taints ?? [])
    .filter(
      ({ key, effect }) => effect === 'NoSchedule' && /^node\.kubernetes\.io\/(?:not-ready|unreachable)$/.test(key),
    )
    .every((taint) =>
      spec?.template.spec?.tolerations?.some(
        ({ key, effect }) => (key || taint.key) === taint.key && (effect || taint.effect) === taint.effect,
      ),
    )
