import { isDeepStrictEqual } from 'node:util'
import { createClock } from '../clock.js'
import { createContainer } from './container.js'
import { mountVolumes } from './references.js'
import { podStatus } from './status.js'

const EVICTION = 'The node was low on resource: memory. Threshold quantity: 100Mi, available: 64Mi. '

/**
 * The kubelet's worker for one pod. Each sync first reports the status and then tries to start what is not running,
 * so that, as on a real node, Events tell of a failure one sync before the status does.
 */
export function startPodWorker(kubelet, pod) {
  const { client, backOff } = kubelet
  const { uid, ownerReferences } = pod.metadata
  const clock = createClock()
  const progress = { mounted: false, ending: undefined }
  let published = pod.status
  let publishing = Promise.resolve()
  let syncAt

  const worker = {
    ...clock,
    pod,
    client,
    backOff,
    spawn: kubelet.spawn,
    behaviourOf: (image) => kubelet.behaviourOf(image, pod),
    // A Job that does not restart its containers tries again in a new pod.
    countRun: (name) =>
      kubelet.count(`${pod.spec.restartPolicy === 'Never' ? (ownerReferences?.[0].uid ?? uid) : uid} ${name}`),
    event: (type, reason, message, fieldPath) =>
      kubelet.record(pod, { type, reason, message, fieldPath, component: 'kubelet' }),
    changed() {
      syncAt = 0
      clock.wake()
    },
  }
  const containers = [
    ...(pod.spec.initContainers ?? []).map((spec) => createContainer(worker, spec, { init: true })),
    ...pod.spec.containers.map((spec) => createContainer(worker, spec, { init: false })),
  ]
  const hasEnded = () => ['Succeeded', 'Failed'].includes(published.phase)

  function publish() {
    const write = async () => {
      const status = podStatus(published, containers, progress)
      if (isDeepStrictEqual(status, published)) return
      kubelet.onStatus?.(pod, status)
      await kubelet.insist(() => client.patchStatus(pod, status, { metadata: { uid } }))
      published = status
    }
    publishing = publishing.then(write)
    return publishing
  }

  /** Returns whether a container could not be started. */
  async function startContainers() {
    let hindered = false
    for (const container of containers) {
      hindered = (await container.start()) || hindered
      if (container.init && !container.isInitialized()) break
    }
    return hindered
  }

  async function run() {
    await publish()
    await mountVolumes(worker)
    const number = kubelet.count('addresses')
    Object.assign(progress, { mounted: true, podIP: `10.244.${number >> 8}.${number & 255}` })
    // The new sandbox is noticed within a second, where the back-off is ten. A failed sync is repeated in 10 to 15.
    syncAt = Date.now() + backOff(1) / 10
    while (!hasEnded()) {
      if (await startContainers()) syncAt = Math.min(syncAt, Date.now() + backOff(1) * 1.25)
      await clock.until(() => syncAt)
      syncAt = Infinity
      await publish()
    }
  }

  function end(exitCode, ending) {
    clock.stop()
    if (hasEnded()) return publishing
    for (const container of containers) container.kill(exitCode)
    progress.ending = ending
    return publish()
  }

  kubelet.spawn(run())
  return {
    node: pod.spec.nodeName,
    wake: clock.wake,
    abandon: clock.stop,
    logOf: (name, previous) => containers.find((each) => each.name === name)?.log(previous),
    evict() {
      worker.event('Warning', 'Evicted', EVICTION)
      return end(137, { phase: 'Failed', reason: 'Evicted', message: EVICTION })
    },
    /** Stops a pod that is being deleted, and finishes its deletion. */
    async terminate() {
      await clock.pause(Math.max(...pod.spec.containers.map(({ image }) => worker.behaviourOf(image).stopMs ?? 0)))
      await end(143, { phase: 'Failed' })
      await kubelet.insist(() => client.delete(pod, { gracePeriodSeconds: 0, preconditions: { uid } }))
    },
  }
}
