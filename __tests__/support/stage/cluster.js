import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { BUILT_IN_KINDS, GATEWAY_DEFINITIONS, kindOfDefinition } from '../cluster/kinds.js'
import { apiVersionOf, timestamp } from '../cluster/protocol.js'
import { API_VERSIONS, conditionOf, holds, REQUESTED_AT } from '../flux/types.js'
import { inNamespace, SOURCE, source } from './manifests.js'

const OTHER_KINDS = [...BUILT_IN_KINDS, ...GATEWAY_DEFINITIONS.map(kindOfDefinition)]
const TYPES = {
  ...API_VERSIONS,
  ...Object.fromEntries(OTHER_KINDS.map(({ kind, group }) => [kind, apiVersionOf({ group, version: 'v1' })])),
}
const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet', 'Job']
const EVENT_BUDGET = 25
const BUCKET_KEYS = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'bucket' },
  stringData: { accesskey: 'test', secretkey: 'test' },
}

const ROLLOUTS = {
  ready: { readyReplicas: 1, availableReplicas: 1, available: 'True', progress: ['True', 'NewReplicaSetAvailable'] },
  stalled: {
    readyReplicas: 0,
    availableReplicas: 0,
    available: 'False',
    progress: ['False', 'ProgressDeadlineExceeded'],
  },
}

const isIdle = ({ metadata, status }) => metadata.annotations?.[REQUESTED_AT] === status.lastHandledReconcileAt

/** What a scenario does to its cluster, and waits for in it. An object is `Kind/name`, or a Kustomization's name. */
export function clusterActions(stage) {
  const { cluster, namespace, until } = stage
  const { client } = cluster

  function refer(id) {
    const [kind, name] = id.includes('/') ? id.split('/') : ['Kustomization', id]
    return { apiVersion: stage.apiVersions[kind] ?? TYPES[kind], kind, metadata: { namespace, name } }
  }

  const get = (id) => client.get(refer(id))
  const list = (kind) => client.list(refer(`${kind}/`))
  const patch = (id, change, options) => client.patch(refer(id), change, options)
  const apply = (...manifests) => cluster.apply(...manifests.map((manifest) => inNamespace(namespace, manifest)))
  const sourceId = () => `${stage.sourceKind}/${SOURCE}`

  async function request(id) {
    const token = randomUUID()
    await patch(id, { metadata: { annotations: { [REQUESTED_AT]: token } } })
    return token
  }

  /** Has Flux make one whole pass, and returns the object after it. */
  async function reconcile(id) {
    const token = await request(id)
    return reaches(id, 'the end of a pass', ({ status }) => status?.lastHandledReconcileAt === token)
  }

  async function reaches(id, what, check) {
    let last
    const reached = async () => {
      last = await get(id)
      return last && check(last) && last
    }
    return until(`${id} to reach ${what}`, reached).catch((error) => {
      error.message += `; its status is ${JSON.stringify(last?.status)}`
      throw error
    })
  }

  /** Waits for a pass to end with this Ready reason. */
  const fails = (id, reason) =>
    reaches(id, reason, (object) => conditionOf(object, 'Ready')?.reason === reason && isIdle(object))

  /** Waits until an object is Ready at what its source has. */
  const isReady = (id) =>
    reaches(id, 'Ready', (object) => holds(object, 'Ready') && !holds(object, 'Reconciling')).then(async (object) => {
      if (object.kind !== 'Kustomization') return object
      const { kind, name } = object.spec.sourceRef
      const { revision } = (await get(`${kind}/${name}`)).status.artifact
      return reaches(id, revision, ({ status }) => status.lastAppliedRevision === revision)
    })

  /** Waits until every layer and release is Ready, and spares them Flux's sleep on whatever they wait for. */
  async function settle() {
    const isDone = async (object) => {
      const { kind, metadata, spec, status } = object
      if (spec.suspend) return true
      const ref = spec.sourceRef && (await get(`${spec.sourceRef.kind}/${spec.sourceRef.name}`))
      const current =
        status.observedGeneration === metadata.generation &&
        status.lastAppliedRevision === ref?.status?.artifact?.revision
      if (current && holds(object, 'Ready') && !holds(object, 'Reconciling') && isIdle(object)) return true
      if (conditionOf(object, 'Ready')?.reason === 'DependencyNotReady' && isIdle(object))
        await request(`${kind}/${metadata.name}`)
      return false
    }
    let unfinished = []
    let count
    const allDone = async () => {
      const objects = [...(await list('Kustomization')), ...(await list('HelmRelease'))]
      const done = await Promise.all(objects.map(isDone))
      unfinished = objects.filter((_object, index) => !done[index])
      // A parent that has only just finished may have made children after they were listed.
      const steady = count === objects.length
      count = unfinished.length ? undefined : objects.length
      return steady && !unfinished.length
    }
    await until('every layer to be Ready', allDone, { everyMs: 100 }).catch((error) => {
      error.message += `: ${JSON.stringify(unfinished.map(({ metadata, status }) => [metadata.name, status]))}`
      throw error
    })
  }

  /** Creates the source that the gate is to follow, and waits for its first artifact. */
  async function addSource(kind = 'GitRepository', spec = {}) {
    stage.sourceKind = kind
    if (kind === 'Bucket') await apply(BUCKET_KEYS)
    await apply({ ...source(stage.remote.host, kind, spec), apiVersion: refer(sourceId()).apiVersion })
    await reaches(sourceId(), 'an artifact', ({ status }) => status?.artifact)
  }

  const warningsOf = async (name) =>
    (await list('Event')).filter(({ type, involvedObject }) => type === 'Warning' && involvedObject.name === name)

  return {
    get,
    list,
    patch,
    apply,
    request,
    reconcile,
    reaches,
    fails,
    isReady,
    settle,
    addSource,
    delete: (id) => client.delete(refer(id)),
    patchStatus: (id, status) => client.patchStatus(refer(id), status),
    /** Has Flux fetch, as a push webhook or the source's interval would. */
    fetch: () => reconcile(sourceId()),
    /** The healthy state before the change: this tree committed, and these objects Ready. */
    async deployed(objects, tree, { kind, ...spec } = {}) {
      await stage.push(tree)
      if (kind === 'OCIRepository') stage.publish()
      await addSource(kind, spec)
      await apply(...objects)
      await settle()
    },
    /** Waits for a layer's Warning events, which Flux sends in its own time. */
    warnings: (name) => until(`an event of ${name}`, () => warningsOf(name).then((found) => found.length && found)),
    /** Has a layer make so many passes that Flux drops its further Events. */
    async useUpEvents(name) {
      for (let pass = 0; pass < EVENT_BUDGET; pass++) await reconcile(name)
    },
    /** Flux's times are whole seconds, so this separates one deploy from the next. */
    nextSecond: () => sleep(1050 - (Date.now() % 1000)),
    /** Makes an idle object's state look older. */
    async backdate(id, ms) {
      const earlier = (time) => timestamp(Date.parse(time) - ms)
      const { conditions, history } = (await get(id)).status
      await client.patchStatus(refer(id), {
        conditions: conditions.map((each) => ({ ...each, lastTransitionTime: earlier(each.lastTransitionTime) })),
        history: history?.map((each) => ({
          ...each,
          firstReconciled: earlier(each.firstReconciled),
          lastReconciled: earlier(each.lastReconciled),
        })),
      })
    },
    /** Ends the rollout of a Deployment's `generation` as `ready` or `stalled`. */
    async rollOut(name, outcome, generation = 1) {
      await reaches(
        `Deployment/${name}`,
        `generation ${generation}`,
        ({ metadata }) => metadata.generation >= generation,
      )
      const { available, progress, ...counts } = ROLLOUTS[outcome]
      const conditions = [
        { type: 'Available', status: available },
        { type: 'Progressing', status: progress[0], reason: progress[1] },
      ]
      const status = { observedGeneration: generation, replicas: 1, updatedReplicas: 1, ...counts, conditions }
      await client.patchStatus(refer(`Deployment/${name}`), status)
    },
    /** Leaves nothing for the controllers to work on while later scenarios run. */
    async clear() {
      // Releases go first: one that outlived its layer could be of any source, so another scenario's gate would judge it.
      for (const kind of new Set(['HelmRelease', ...Object.keys(API_VERSIONS), ...WORKLOADS])) {
        for (const object of await list(kind).catch(() => [])) {
          await client.delete(object)
          await client.patch(object, { metadata: { finalizers: null } }).catch(() => {})
        }
      }
    },
  }
}
