import { timestamp } from '../cluster/protocol.js'
import { holds } from '../flux/types.js'

const isLive = ({ metadata, status }) => !metadata.deletionTimestamp && status.phase !== 'Failed'
const containersOf = ({ status }) => [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])]
const imageOf = (name) => (name.includes('/') ? name : `example.com/${name}`)

function hasRolledOut({ kind, metadata, spec, status }) {
  if (kind === 'Job') return holds({ status }, 'Complete')
  const counts =
    kind === 'DaemonSet'
      ? [status.desiredNumberScheduled, status.updatedNumberScheduled, status.numberAvailable]
      : [spec.replicas, status.replicas, status.updatedReplicas, status.availableReplicas]
  return status.observedGeneration === metadata.generation && new Set(counts.map((count) => count ?? 0)).size === 1
}

/** What a scenario with `pods` does to them, and waits for. A workload's pods are found by its name. */
export function podActions(stage, workloads, { ownCluster }) {
  const podsOf = async (name) => (await stage.list('Pod')).filter(({ metadata }) => metadata.labels?.name === name)
  const pod = (name, what, check) =>
    stage.until(`a pod of ${name} to reach ${what}`, async () => (await podsOf(name)).find(check))

  const onNodes =
    (action) =>
    (...parameters) => {
      if (!ownCluster) throw new Error('Scenarios share their nodes, so one that changes them needs `ownCluster`')
      return action(...parameters)
    }

  return {
    podsOf,
    pod,
    /**
     * Says what an image does from now on. With no behaviour, it is healthy again.
     * - `pull`: it is `not-found` or `unauthorized`, or its registry is `throttled` or `down`.
     * - `exit`, `oom`, `times`: it crashes with this code, is OOM-killed, fails only so often.
     * - `unready`, `dead`, `log`: it fails its readiness or liveness probe, prints these lines.
     * - `pullMs`, `readyMs`, `runMs`, `stopMs`: it takes so long to pull, become ready, exit or stop. `Infinity` holds it.
     */
    image: (name, behaviour = {}) => workloads.image(imageOf(name), behaviour),
    rolledOut: (id) => stage.reaches(id, 'the end of its rollout', hasRolledOut),
    /** Waits for a pod with a container that is waiting, or has ended, for this reason. */
    podShows: (name, reason) =>
      pod(name, reason, (each) =>
        containersOf(each).some(({ state }) => (state.waiting ?? state.terminated)?.reason === reason),
      ),
    /** Evicts a running pod, or the first that `check` takes. */
    async evict(name, check = () => true) {
      await workloads.evict(await pod(name, 'a node', (each) => isLive(each) && each.status.startTime && check(each)))
    },
    addNode: onNodes(workloads.addNode),
    killNode: onNodes(workloads.killNode),
  }
}

/** What a Gateway API controller would do. */
export const gatewayActions = (stage) => ({
  /** Writes the status of a Gateway or route at `generation`. `failing` maps a condition's type to `[reason, message]`. */
  async admit(id, failing = {}, generation = 1) {
    const { kind, spec } = await stage.reaches(
      id,
      `generation ${generation}`,
      ({ metadata }) => metadata.generation >= generation,
    )
    const conditions = ['Accepted', kind === 'Gateway' ? 'Programmed' : 'ResolvedRefs'].map((type) => {
      const [reason = type, message = ''] = failing[type] ?? []
      const status = failing[type] ? 'False' : 'True'
      return { type, status, reason, message, observedGeneration: generation, lastTransitionTime: timestamp() }
    })
    const parents = spec.parentRefs?.map((parentRef) => ({
      parentRef,
      controllerName: 'example.com/gateway',
      conditions,
    }))
    await stage.patchStatus(id, kind === 'Gateway' ? { conditions } : { parents })
  },
})
