import { createPod, ensureRevision, hasEnded, isActive, isAvailable, isReady, nonZero } from './common.js'

const revisionOf = ({ metadata }) => metadata.labels['controller-revision-hash']

/** One step. In order, a pod that is not available stops all that comes after it, its own replacement included. */
async function step(sync, set, pods, { currentRevision, updateRevision }) {
  const { replicas, podManagementPolicy, updateStrategy, template } = set.spec
  const partition = updateStrategy.rollingUpdate?.partition ?? 0
  const names = Array.from({ length: replicas }, (_, ordinal) => `${set.metadata.name}-${ordinal}`)
  const members = names.map((name) => pods.find(({ metadata }) => metadata.name === name))
  const isHealthy = (pod) => pod && isActive(pod) && isAvailable(sync, set, pod)

  for (const [ordinal, pod] of members.entries()) {
    if (pod && hasEnded(pod)) await sync.client.delete(pod)
    if (!pod) {
      const [name, revision] = [names[ordinal], ordinal < partition ? currentRevision : updateRevision]
      const stored = sync.ownedBy(set, 'ControllerRevision').find(({ metadata }) => metadata.name === revision)
      const labels = {
        'controller-revision-hash': revision,
        'statefulset.kubernetes.io/pod-name': name,
        'apps.kubernetes.io/pod-index': String(ordinal),
      }
      await createPod(sync, set, { metadata: { name, labels } }, stored?.data.spec.template ?? template)
    }
    if (!isHealthy(pod) && podManagementPolicy === 'OrderedReady') return
  }
  for (const pod of pods) if (!members.includes(pod)) await sync.client.delete(pod)
  if (updateStrategy.type === 'OnDelete') return
  const next = members.slice(partition).findLast((pod) => !isHealthy(pod) || revisionOf(pod) !== updateRevision)
  if (next && revisionOf(next) !== updateRevision) await sync.client.delete(next)
}

export async function syncStatefulSet(sync, set) {
  const pods = sync.ownedBy(set, 'Pod')
  const updateRevision = await ensureRevision(sync, set, 'controller.kubernetes.io/hash')
  const countAt = (revision) => pods.filter((pod) => isActive(pod) && revisionOf(pod) === revision).length
  const readyReplicas = pods.filter(isReady).length
  const isComplete =
    set.spec.updateStrategy.type === 'RollingUpdate' &&
    [countAt(updateRevision), readyReplicas, pods.length].every((count) => count === set.spec.replicas)
  const currentRevision = (!isComplete && set.status.currentRevision) || updateRevision
  await step(sync, set, pods, { currentRevision, updateRevision })
  await sync.report(set, {
    observedGeneration: set.metadata.generation,
    replicas: pods.length,
    availableReplicas: pods.filter((pod) => isAvailable(sync, set, pod)).length,
    ...nonZero({ readyReplicas, currentReplicas: countAt(currentRevision), updatedReplicas: countAt(updateRevision) }),
    currentRevision,
    updateRevision,
  })
}
