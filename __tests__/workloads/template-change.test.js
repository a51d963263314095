import { expect, test } from 'vitest'
import { assessed, deployed, object, podTemplate, writtenBy } from './cluster.js'
import { at, CRASHING, ended, event, gist, RUNNING, STARTING } from './objects.js'

const WEB = 'changed Deployment/web'
const version = (number, more) => podTemplate({ image: `example.com/web:${number}`, ...more })
const upgraded = (more) => deployed(version(2), { before: version(1), ...more })

const get = (path, more) => ({ httpGet: { path, port: 8080 }, ...more })
const probed = (number, livenessProbe) => version(number, { readinessProbe: get('/ready'), livenessProbe })
const failure = (seconds) => event('Unhealthy', 'Liveness probe failed: statuscode: 404', { seconds })
const KILL = event('Killing', 'Container web failed liveness probe, will be restarted', { seconds: 31 })

test.each([
  ['is unchanged', get('/live'), get('/live'), {}, 'ready'],
  ['asks what readiness has asked', undefined, get('/ready'), {}, 'ready'],
  ['opens the port that readiness has opened', undefined, { tcpSocket: { port: 8080 } }, {}, 'ready'],
  ['opens another port', undefined, { tcpSocket: { port: 81 } }, {}, 'pending'],
  ['is new', undefined, get('/live'), { seconds: 16 }, 'pending'],
  ['is changed', get('/alive'), get('/live'), { seconds: 16 }, 'pending'],
  ['has had a period without failing', undefined, get('/live'), { seconds: 17 }, 'ready'],
  ['has yet to begin', undefined, get('/live', { initialDelaySeconds: 60 }), { seconds: 70 }, 'pending'],
  ['begins too late to wait for', undefined, get('/live', { initialDelaySeconds: 900 }), {}, 'ready'],
  ['is failing', undefined, get('/live'), { seconds: 20, events: [failure(11)] }, 'slow probe-failing'],
  ['failed once, a period ago', undefined, get('/live'), { seconds: 24, events: [failure(11)] }, 'slow probe-failing'],
  ['failed once, and not again', undefined, get('/live'), { seconds: 50, events: [failure(11)] }, 'ready'],
  [
    'failed in an earlier pod of the same name',
    undefined,
    get('/live'),
    { seconds: 17, events: [{ ...failure(11), involvedObject: { uid: 'earlier' } }] },
    'ready',
  ],
  [
    'is killing a container that stays Ready',
    undefined,
    get('/live'),
    { seconds: 55, events: [failure(31), KILL] },
    'recoverable container-crashed',
  ],
  ['may be failing unseen', undefined, get('/live'), { seconds: 60, unread: { Event: 'refused' } }, 'pending'],
  [
    'may be failing after the kubelet has fallen silent',
    undefined,
    get('/live'),
    { seconds: 60, events: [event('Unhealthy', 'Readiness probe failed', { count: 25 })] },
    'pending',
  ],
  ['would have killed by now', undefined, get('/live'), { seconds: 73, unread: { Event: 'refused' } }, 'ready'],
])('a liveness probe that %s', (_name, before, after, seen, wanted) => {
  expect(gist(assessed(WEB, deployed(probed(2, after), { before: probed(1, before) }), seen).state)).toBe(wanted)
})

const canary = (status, reason, seconds = 2) =>
  object('Canary', 'web', {
    spec: { targetRef: { kind: 'Deployment', name: 'web' } },
    status: { conditions: [{ type: 'Promoted', status, reason, lastUpdateTime: at(seconds) }] },
  })
const primary = (number) => deployed(version(number), { name: 'web-primary' })
const IDLE = upgraded({ replicas: 0 })

test.each([
  ['has no replicas', [IDLE], 'ready, rollout-skipped'],
  ['has none, and no new template', [deployed(version(1), { replicas: 0 })], 'ready'],
  ['has none, and is new', [deployed(version(1), { replicas: 0, isNew: true })], 'ready'],
  ['Flagger has yet to notice', [IDLE, primary(1), canary('True', 'Succeeded', -60)], 'slow canary-running'],
  [
    'Flagger has yet to notice, after a failure',
    [IDLE, primary(1), canary('False', 'Failed', -60)],
    'slow canary-running',
  ],
  ['is Ready, and being analysed', [upgraded(), primary(1), canary('Unknown', 'Progressing')], 'slow canary-running'],
  [
    'crashes while it is analysed',
    [upgraded({ status: CRASHING }), canary('Unknown', 'Progressing')],
    'recoverable container-crashed',
  ],
  ['failed its analysis', [IDLE, primary(1), canary('False', 'Failed')], 'permanent canary-failed'],
  ['was promoted', [IDLE, primary(2), canary('True', 'Succeeded')], 'ready'],
  ["saw an earlier commit's promotion", [IDLE, primary(1), canary('True', 'Succeeded')], 'slow canary-running'],
  ['went back to what was last promoted', [IDLE, primary(2), canary('False', 'Failed', -60)], 'ready'],
  ['waits for approval', [IDLE, primary(1), canary('Unknown', 'Waiting')], 'ready, rollout-held'],
])('a Deployment that %s', (_name, objects, wanted) => {
  expect(gist(assessed(WEB, objects.flat()).state)).toBe(wanted)
})

const owning = (manager, seconds, template) =>
  writtenBy(manager, seconds, { fieldsV1: { 'f:spec': { 'f:template': template } } })
const IMAGE = { 'f:spec': { 'f:containers': { 'k:{"name":"web"}': { 'f:image': {} } } } }
const RESTART = { 'f:metadata': { 'f:annotations': {} } }
const written = (...entries) => ({ metadata: { managedFields: [writtenBy('kustomize-controller', 0), ...entries] } })
const FLUX_REVISION = { ...upgraded()[1], metadata: { ...upgraded()[1].metadata, uid: 'flux' } }

test.each([
  ['was undone', deployed(version(1), written(owning('kubectl', 2, IMAGE))), 'permanent rollout-undone'],
  [
    'was undone without a trace in its fields',
    [...deployed(version(1), written()), FLUX_REVISION],
    'permanent rollout-undone',
  ],
  ['had its image set by hand', upgraded(written(owning('kubectl-set', 2, IMAGE))), 'permanent rollout-undone'],
  ['had it set before the deploy', upgraded(written(owning('kubectl-set', -5, IMAGE))), 'ready'],
  ['was restarted by hand', upgraded(written(owning('kubectl-rollout', 2, RESTART))), 'ready'],
  ['was changed by an operator', upgraded(written(owning('Reloader', 2, IMAGE))), 'ready'],
])('a Deployment that %s', (_name, objects, wanted) => {
  expect(gist(assessed(WEB, objects).state)).toBe(wanted)
})

const DISRUPTED = { status: { conditions: [{ type: 'DisruptionTarget', status: 'True' }] } }
const RESTARTED = { ...RUNNING, restartCount: 1, lastState: ended(1) }

test.each([
  ['crashes', upgraded({ status: { state: ended(1) } }), 'recoverable container-crashed'],
  [
    'is stopped by its liveness probe, with exit code 0',
    upgraded({ status: { state: ended(0) } }),
    'recoverable container-crashed',
  ],
  ['has only just restarted', upgraded({ status: RESTARTED }), 'pending'],
  ['stops being Ready', upgraded({ status: STARTING }), 'recoverable readiness-lost'],
  ['is being evicted', upgraded({ status: { state: ended(137) }, pods: DISRUPTED }), 'ready'],
  [
    'is on a node that has died',
    upgraded({ pods: { status: { conditions: [{ type: 'Ready', status: 'False' }] } } }),
    'ready',
  ],
  ['is gone', upgraded().slice(0, -1), 'ready'],
  [
    'is joined by one that starts',
    [...upgraded({ replicas: 2 }).slice(0, -1), upgraded({ replicas: 2, status: STARTING }).at(-1)],
    'ready',
  ],
  ['is scaled away', IDLE, 'ready'],
])('after Ready, a pod that %s', (_name, objects, wanted) => {
  const { memory } = assessed(WEB, upgraded())
  expect(gist(assessed(WEB, objects, { memory, seconds: 5 }).state)).toBe(wanted)
})

test.each([
  ['three times', [1, 1, 1], [], false],
  ['four times', [1, 1, 1, 1], [], true],
  ['four times, in two ways', [2, 1, 1, 1], [], false],
  ['four times alike, after another way', [2, 1, 1, 1, 1], [], true],
  ['four times, while an old pod serves', [1, 1, 1, 1], [{ ownerReferences: [{ uid: 'web-a' }], uid: 'old' }], false],
])('whether a workload is down when its container has ended %s', (_name, codes, others, wanted) => {
  const serving = upgraded().at(-1)
  const old = others.map((metadata) => ({ ...serving, metadata: { ...serving.metadata, ...metadata } }))
  const last = codes.reduce(({ memory }, code, restartCount) => {
    const status = { ...CRASHING, restartCount, lastState: ended(code) }
    return assessed(WEB, [...upgraded({ status }), ...old], { memory })
  }, {})
  expect(last.state.isDown).toBe(wanted)
})

const CLAIMS = version(2, { pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] } })
const UNBOUND = 'pod has unbound immediate PersistentVolumeClaims'
const claim = (spec) => object('PersistentVolumeClaim', 'data', { spec })
const FAST = object('StorageClass', 'fast', { metadata: { namespace: undefined } })

test.each([
  ['does not exist', 'persistentvolumeclaim "data" not found', [], 'recoverable volume-missing'],
  [
    'names a class that does not exist',
    UNBOUND,
    [claim({ storageClassName: 'fast' })],
    'recoverable storage-class-missing',
  ],
  ['is being provisioned', UNBOUND, [claim({ storageClassName: 'fast' }), FAST], 'slow pod-unschedulable'],
  ['names its volume', UNBOUND, [claim({ storageClassName: 'manual', volumeName: 'disk' })], 'slow pod-unschedulable'],
])('a claim that %s', (_name, message, objects, wanted) => {
  const pods = { status: { containerStatuses: [], conditions: [{ type: 'PodScheduled', status: 'False', message }] } }
  expect(gist(assessed(WEB, [...deployed(CLAIMS, { before: version(1), pods }), ...objects]).state)).toBe(wanted)
})
