import { conditionOf, holds, nameOf } from './types.js'

const POLL_MS = 100

const currentIf = (done) => (done ? 'Current' : 'InProgress')
const allAre = (count, ...others) => others.every((other = 0) => other === count)

/** kstatus's rules for built-in kinds, and Flux's own for a Job. */
const RULES = {
  Deployment(object) {
    const { replicas, updatedReplicas, readyReplicas, availableReplicas } = object.status
    const { reason } = conditionOf(object, 'Progressing') ?? {}
    if (reason === 'ProgressDeadlineExceeded') return 'Failed'
    const counted = allAre(object.spec.replicas, replicas, updatedReplicas, readyReplicas, availableReplicas)
    return currentIf(counted && reason === 'NewReplicaSetAvailable' && holds(object, 'Available'))
  },
  StatefulSet({ spec, status }) {
    if (spec.updateStrategy.type === 'OnDelete') return 'Current'
    const partition = spec.updateStrategy.rollingUpdate?.partition ?? 0
    const updated = (status.updatedReplicas ?? 0) >= spec.replicas - partition
    return currentIf(updated && allAre(spec.replicas, status.replicas, status.readyReplicas))
  },
  DaemonSet({ status }) {
    const counts = [status.currentNumberScheduled, status.updatedNumberScheduled, status.numberAvailable]
    return currentIf(status.observedGeneration && allAre(status.desiredNumberScheduled, ...counts))
  },
  Job: (job) => (holds(job, 'Failed') ? 'Failed' : currentIf(holds(job, 'Complete'))),
  PersistentVolumeClaim: ({ status }) => currentIf(status.phase === 'Bound'),
}

function statusOf(object) {
  if (!object) return 'NotFound'
  const { kind, metadata, status = {} } = object
  if (metadata.deletionTimestamp) return 'Terminating'
  if ((status.observedGeneration ?? metadata.generation) !== metadata.generation) return 'InProgress'
  if (holds(object, 'Reconciling')) return 'InProgress'
  if (holds(object, 'Stalled')) return 'Failed'
  return RULES[kind]?.(object) ?? currentIf(!conditionOf(object, 'Ready') || holds(object, 'Ready'))
}

/** kstatus looks at the pods of an unfinished StatefulSet, though not at a Deployment's. */
async function polledStatus({ client }, reference) {
  const object = await client.get(reference)
  const status = statusOf(object)
  if (status !== 'InProgress' || object.kind !== 'StatefulSet') return status
  const pods = await client.list({ apiVersion: 'v1', kind: 'Pod', metadata: object.metadata })
  const crashing = pods
    .filter(({ metadata }) => metadata.ownerReferences?.[0].uid === object.metadata.uid)
    .flatMap((pod) => pod.status.containerStatuses ?? [])
    .some(({ state }) => state.waiting?.reason === 'CrashLoopBackOff')
  return crashing ? 'Failed' : status
}

/** The wait that health checks and Helm actions share. Returns what went wrong, if anything did. */
export async function awaitHealth(flux, objects, timeoutMs) {
  const deadline = Date.now() + timeoutMs
  for (;;) {
    const states = await Promise.all(objects.map(async (object) => [object, await polledStatus(flux, object)]))
    const unfinished = states.filter(([, state]) => state !== 'Current')
    if (!unfinished.length) return undefined
    const failed = unfinished.filter(([, state]) => state === 'Failed')
    const list = (some) => `[${some.map(([object, state]) => `${nameOf(object)} status: '${state}'`).join(', ')}]`
    if (failed.length) return `failed early due to stalled resources: ${list(failed)}`
    if (Date.now() > deadline) return `timeout waiting for: ${list(unfinished)}`
    await flux.pause(POLL_MS)
  }
}
