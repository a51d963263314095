import { condition, createPod, isActive, isAvailable, isReady, nonZero } from './common.js'

export async function syncReplicaSet(sync, set) {
  const pods = sync.ownedBy(set, 'Pod').filter(isActive)
  let refusal
  for (let count = pods.length; count < set.spec.replicas && !refusal; count++) refusal = await createPod(sync, set)
  const surplus = pods.toSorted((a, b) => isReady(b) - isReady(a)).slice(set.spec.replicas)
  for (const pod of surplus) await sync.client.delete(pod)
  await sync.report(set, {
    observedGeneration: set.metadata.generation,
    replicas: pods.length,
    ...nonZero({
      fullyLabeledReplicas: pods.length,
      readyReplicas: pods.filter(isReady).length,
      availableReplicas: pods.filter((pod) => isAvailable(sync, set, pod)).length,
    }),
    ...(refusal && { conditions: [condition(set, 'ReplicaFailure', 'True', 'FailedCreate', refusal)] }),
  })
}
