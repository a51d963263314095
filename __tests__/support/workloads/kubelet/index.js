import { setTimeout as sleep } from 'node:timers/promises'
import { createRecorder } from '../../cluster/events.js'
import { startPodWorker } from './pod.js'

const RETRY_MS = 100

/**
 * Stands in for the kubelet of every node, for the pods in the namespaces that it `owns`. No container runs: `image`
 * says what one would do. It knows the cluster only through its API.
 */
export async function startKubelet({ client, signal, spawn, owns, backOff, onStatus }) {
  const behaviours = new Map()
  const counts = new Map()
  const workers = new Map()
  const deadNodes = new Set()

  const kubelet = {
    client,
    spawn,
    backOff,
    onStatus,
    record: createRecorder({ client, signal }),
    count: (key) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key),
    behaviourOf(image, pod) {
      const behaviour = behaviours.get(image) ?? {}
      return typeof behaviour === 'function' ? (behaviour(pod) ?? {}) : behaviour
    },
    /** Repeats a write until it succeeds, or its pod is gone or is another of the same name. */
    async insist(write) {
      const isDone = () =>
        write().then(
          () => true,
          ({ code }) => [404, 409, 422].includes(code),
        )
      while (!signal.aborted && !(await isDone())) await sleep(RETRY_MS)
    },
  }

  function onPod(pod, previous) {
    const { metadata, spec } = pod ?? previous
    if (signal.aborted || !spec.nodeName || !owns(metadata.namespace) || deadNodes.has(spec.nodeName)) return
    const known = workers.get(metadata.uid)
    if (!pod) {
      known?.abandon()
      return void workers.delete(metadata.uid)
    }
    if (!known) workers.set(metadata.uid, startPodWorker(kubelet, pod))
    const isNews = !known || !previous.metadata.deletionTimestamp
    if (metadata.deletionTimestamp && isNews) spawn(workers.get(metadata.uid).terminate())
  }

  signal.addEventListener('abort', () => {
    for (const worker of workers.values()) worker.abandon()
  })
  await client.watch({ apiVersion: 'v1', kind: 'Pod' }, onPod, signal)

  return {
    image(image, behaviour) {
      behaviours.set(image, behaviour)
      for (const worker of workers.values()) worker.wake()
    },
    logOf: (pod, container, previous) => workers.get(pod.metadata.uid)?.logOf(container, previous),
    evict: (pod) => workers.get(pod.metadata.uid).evict(),
    stopOn(node) {
      deadNodes.add(node)
      for (const worker of workers.values()) if (worker.node === node) worker.abandon()
    },
  }
}
