import { createRecorder } from '../../cluster/events.js'
import { BUILT_IN_KINDS } from '../../cluster/kinds.js'
import { apiVersionOf, patchBetween, StatusError } from '../../cluster/protocol.js'
import { createClock } from '../clock.js'
import { syncDaemonSet } from './daemon-set.js'
import { syncDeployment } from './deployment.js'
import { syncJob } from './job.js'
import { syncReplicaSet } from './replica-set.js'
import { schedule } from './scheduler.js'
import { syncService } from './service.js'
import { syncStatefulSet } from './stateful-set.js'

const CONTROLLERS = {
  Deployment: syncDeployment,
  ReplicaSet: syncReplicaSet,
  StatefulSet: syncStatefulSet,
  DaemonSet: syncDaemonSet,
  Job: syncJob,
  Pod: schedule,
  Service: syncService,
}
// What is owned is listed before its owner, so that an owner is missing only if it is gone.
const KINDS = [
  'Pod',
  'ControllerRevision',
  'ReplicaSet',
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'Job',
  'EndpointSlice',
  'Service',
  'PersistentVolumeClaim',
  'Node',
  'Namespace',
]

function typeOf(kind) {
  const { group } = BUILT_IN_KINDS.find((each) => each.kind === kind)
  return { apiVersion: apiVersionOf({ group, version: 'v1' }), kind }
}

/** Deletes what has lost its owner or its namespace. Returns the other objects. */
async function collectGarbage(client, objects) {
  const uids = new Set(objects.map(({ metadata }) => metadata.uid))
  const namespaces = new Set(objects.filter(({ kind }) => kind === 'Namespace').map(({ metadata }) => metadata.name))
  const isLost = ({ kind, uid }) => kind in CONTROLLERS && !uids.has(uid)
  const garbage = objects.filter(
    ({ metadata: { namespace, ownerReferences } }) =>
      ownerReferences?.every(isLost) || (namespace && !namespaces.has(namespace)),
  )
  for (const object of garbage) if (!object.metadata.deletionTimestamp) await client.delete(object)
  return objects.filter((object) => !garbage.includes(object))
}

/**
 * A small model of kube-controller-manager and kube-scheduler. After any change it lists everything afresh and takes
 * one step for each object, so that it needs no caches or expectations.
 */
export async function startControllerModel({ client, signal, spawn, backOff }) {
  const clock = createClock()
  const record = createRecorder({ client, signal })
  const pausedUntil = new Map()
  let objects = []
  let syncAt = 0

  const sync = {
    client,
    record,
    all: (kind) => objects.filter((object) => object.kind === kind),
    ownedBy: (owner, kind) =>
      sync.all(kind).filter(({ metadata }) => metadata.ownerReferences?.[0].uid === owner.metadata.uid),
    /** If the time has not come, there will be another sync when it does. */
    isPast(time) {
      if (time > Date.now()) syncAt = Math.min(syncAt, time)
      return time <= Date.now()
    },
    backOffFrom({ metadata }, failures = 1) {
      pausedUntil.set(metadata.uid, Date.now() + backOff(failures))
      sync.isPast(pausedUntil.get(metadata.uid))
    },
    /** Replaces an object's status. */
    async report(object, status, metadata) {
      const patch = patchBetween(object.status, status)
      if (Object.keys(patch).length)
        await client.patchStatus(object, patch, { metadata: { ...metadata, uid: object.metadata.uid } })
    },
  }

  async function syncAll() {
    const lists = []
    for (const kind of KINDS) lists.push(await client.list(typeOf(kind)))
    objects = await collectGarbage(client, lists.flat())
    for (const object of objects) {
      if (!sync.isPast(pausedUntil.get(object.metadata.uid) ?? 0) || object.metadata.deletionTimestamp) continue
      await CONTROLLERS[object.kind]?.(sync, object).catch((error) =>
        error instanceof StatusError ? sync.backOffFrom(object) : Promise.reject(error),
      )
    }
  }

  async function run() {
    for (;;) {
      await clock.until(() => syncAt)
      syncAt = Infinity
      // A refused delete or a cut connection is tried again. Anything else is a defect of the model.
      await syncAll().catch((error) => (error.code ? sync.isPast(Date.now() + backOff(1)) : Promise.reject(error)))
    }
  }

  function changed() {
    syncAt = 0
    clock.wake()
  }

  signal.addEventListener('abort', clock.stop)
  await Promise.all(KINDS.map((kind) => client.watch(typeOf(kind), changed, signal)))
  spawn(run())
}
