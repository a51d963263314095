import { afterAll, test } from 'vitest'
import { conditionOf, holds } from '../flux/types.js'
import { createStage } from '../stage/index.js'
import { daemonSet, deployment, job, PROBED, secret, statefulSet } from '../stage/manifests.js'
import { denies } from '../stage/webhooks.js'

const container = ({ status }) => status.containerStatuses?.[0] ?? {}
const reports = (s, id, type, reason) => s.reaches(id, reason, (object) => conditionOf(object, type)?.reason === reason)
const event = (s, reason, count = 1) =>
  s.until(reason, async () =>
    (await s.list('Event')).find((each) => each.reason === reason && (each.count ?? 1) >= count),
  )

async function updated(s, before, after) {
  await s.apply(before)
  await s.rolledOut(`${before.kind}/${before.metadata.name}`)
  await s.apply(after)
}

const CASES = {
  async 'a Deployment keeps its old pods until new ones are Ready, and its pods go with it'(s, expect) {
    const web = (version) => deployment('web', version, { replicas: 2, container: PROBED })
    s.image('web:2', { readyMs: Infinity })
    await updated(s, web('1'), web('2'))
    expect((await event(s, 'Unhealthy', 2)).involvedObject.fieldPath).toBe('spec.containers{web}')
    await s.reaches('Deployment/web', 'a surge', ({ status }) => status.replicas === 3)
    expect((await s.get('Deployment/web')).status).toMatchObject({ updatedReplicas: 1, availableReplicas: 2 })
    s.image('web:2')
    const { metadata } = await s.rolledOut('Deployment/web')
    expect([metadata.generation, metadata.annotations['deployment.kubernetes.io/revision']]).toEqual([2, '2'])
    await s.delete('Deployment/web')
    await s.until('no pods', async () => !(await s.podsOf('web')).length)
  },

  async 'a missing image is pulled again, until the progress deadline'(s, expect) {
    s.image('web:1', { pull: 'not-found' })
    await s.apply(deployment('web', '1', { progressDeadlineSeconds: 1 }))
    const { message } = container(await s.podShows('web', 'ImagePullBackOff')).state.waiting
    expect(message).toMatch(/^Back-off pulling image "example.com\/web:1": ErrImagePull: rpc error: .*: not found$/)
    await event(s, 'Pulling', 2)
    await reports(s, 'Deployment/web', 'Progressing', 'ProgressDeadlineExceeded')
  },

  async 'what fails only for a while heals'(s, expect) {
    s.image('pulls:1', { pull: 'throttled', times: 1 })
    s.image('crashes:1', { oom: true, times: 2 })
    const pod = { volumes: [{ name: 'keys', secret: { secretName: 'keys' } }] }
    const env = { envFrom: [{ secretRef: { name: 'keys' } }] }
    await s.apply(
      deployment('pulls'),
      deployment('crashes'),
      deployment('mounts', '1', { pod, container: { volumeMounts: [{ name: 'keys', mountPath: '/keys' }] } }),
      deployment('reads', '1', { container: env }),
    )
    expect((await event(s, 'FailedMount')).message).toBe(
      'MountVolume.SetUp failed for volume "keys" : secret "keys" not found',
    )
    await s.podShows('reads', 'CreateContainerConfigError')
    await s.apply(secret('keys'))
    const healed = await s.pod('crashes', 'a third run', (each) => container(each).restartCount === 2)
    expect(container(healed).lastState.terminated).toMatchObject({ exitCode: 137, reason: 'OOMKilled' })
    for (const name of ['pulls', 'crashes', 'mounts', 'reads']) await s.rolledOut(`Deployment/${name}`)
  },

  async 'a pod waits for its init container, a valid image name and a node'(s, expect) {
    s.image('migrate:1', { exit: 3 })
    await s.apply(
      deployment('web', '1', { pod: { initContainers: [{ name: 'migrate', image: 'example.com/migrate:1' }] } }),
      deployment('typo', '1', { container: { image: 'example.com/Typo:1' } }),
      deployment('picky', '1', { pod: { nodeSelector: { disk: 'fast' } } }),
    )
    const pod = await s.podShows('web', 'CrashLoopBackOff')
    expect([pod.status.phase, container(pod).state.waiting.reason]).toEqual(['Pending', 'PodInitializing'])
    await s.podShows('typo', 'InvalidImageName')
    const picky = await s.pod('picky', 'Unschedulable', (each) => conditionOf(each, 'PodScheduled'))
    expect(conditionOf(picky, 'PodScheduled').message).toMatch(
      /^0\/2 nodes are available: 2 node\(s\) didn't match Pod's node/,
    )
    s.image('migrate:1')
    await s.rolledOut('Deployment/web')
  },

  async 'refused pods are a condition of a Deployment, and only an Event of a Job'(s, expect) {
    const remove = await s.webhook(denies(undefined, 'no'), { resources: ['pods'] })
    await s.apply(deployment('web'), job('task'))
    await reports(s, 'Deployment/web', 'ReplicaFailure', 'FailedCreate')
    const isRefusal = ({ involvedObject, message }) => involvedObject.kind === 'Job' && message.includes('denied')
    const refusal = await s.until('a refusal', async () => (await s.list('Event')).find(isRefusal))
    expect(refusal.message).toBe(
      'Error creating: admission webhook "validate.policy.example.com" denied the request: no',
    )
    await remove()
    await s.rolledOut('Deployment/web')
  },

  async "a Service's slice follows its pods, and stays when it is empty"(s, expect) {
    const service = (name) => ({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'web', labels: { team: 'shop' } },
      spec: { selector: { name }, ports: [{ port: 80 }] },
    })
    const slice = (what, check) => s.until(what, async () => (await s.list('EndpointSlice')).find(check))
    await s.apply(deployment('web'), service('web'))
    await slice('a ready endpoint', ({ endpoints }) => endpoints?.[0]?.conditions.ready)
    await s.apply(service('typo'))
    const { metadata } = await slice('no endpoint', ({ endpoints }) => !endpoints?.length)
    expect(metadata.labels).toMatchObject({ team: 'shop', 'kubernetes.io/service-name': 'web' })
  },

  async 'an evicted pod stays beside its replacement'(s, expect) {
    await updated(s, deployment('web'), deployment('web'))
    await s.evict('web')
    await s.pod('web', 'Ready', (pod) => holds(pod, 'Ready'))
    expect((await s.podsOf('web')).map(({ status }) => status.reason).sort()).toEqual(['Evicted', undefined])
  },

  async 'a StatefulSet updates down to its partition'(s, expect) {
    const db = (version) =>
      statefulSet('db', version, { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } })
    await updated(s, db('1'), db('2'))
    const isHalfway = ({ status }) =>
      status.observedGeneration === 2 && status.updatedReplicas === 1 && status.readyReplicas === 2
    const { status } = await s.reaches('StatefulSet/db', 'its partition', isHalfway)
    const revisions = (await s.podsOf('db')).map(({ metadata }) => metadata.labels['controller-revision-hash'])
    expect(revisions).toEqual([status.currentRevision, status.updateRevision])
  },

  async 'a DaemonSet replaces its pods, unless it is OnDelete'(s, expect) {
    await updated(s, daemonSet('agent'), daemonSet('agent', '2'))
    await s.rolledOut('DaemonSet/agent')
    await s.apply(daemonSet('agent', '3', { updateStrategy: { type: 'OnDelete' } }))
    const { status } = await s.reaches('DaemonSet/agent', 'generation 3', (set) => set.status.observedGeneration === 3)
    expect([status.numberReady, status.updatedNumberScheduled]).toEqual([2, undefined])
    expect((await s.list('ControllerRevision')).map(({ revision }) => revision).sort()).toEqual([1, 2, 3])
  },

  async 'a Job completes, fails, stays suspended or is cleaned up'(s, expect) {
    s.image('bad:1', { exit: 2 })
    await s.apply(
      job('good'),
      job('bad', '1', { backoffLimit: 0 }),
      job('later', '1', { suspend: true }),
      job('brief', '1', { ttlSecondsAfterFinished: 0 }),
    )
    expect((await s.rolledOut('Job/good')).status.succeeded).toBe(1)
    expect((await reports(s, 'Job/bad', 'Failed', 'BackoffLimitExceeded')).status.failed).toBe(1)
    await reports(s, 'Job/later', 'Suspended', 'JobSuspended')
    await s.until('the clean-up', async () => !(await s.get('Job/brief')))
  },

  async 'own nodes: a dead one is no longer wanted by a DaemonSet, and a new one is'(s, expect) {
    await updated(s, daemonSet('agent'), daemonSet('agent'))
    await s.killNode('node-2')
    const { status } = await s.reaches('DaemonSet/agent', 'one node', (set) => set.status.desiredNumberScheduled === 1)
    expect(status.numberMisscheduled).toBe(1)
    await s.addNode('node-3')
    await s.reaches('DaemonSet/agent', 'two nodes', (set) => set.status.numberReady === 2)
  },
}

/** What the scenarios rely on in pods. The real controllers run it too, which keeps their model honest. */
export function testWorkloads(backend) {
  afterAll(() => backend.stop())
  for (const [name, play] of Object.entries(CASES)) {
    test(name, { timeout: 180_000 }, async ({ expect }) => {
      const stage = await createStage(backend, { pods: true, flux: false, ownCluster: name.startsWith('own nodes') })
      await play(stage, expect).finally(stage.stop)
    })
  }
}
