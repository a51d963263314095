import { expect, test } from 'vitest'
import { deploymentState } from '../../src/workloads/deployment.ts'
import { selectorText } from '../../src/workloads/objects.ts'
import { imageChanges, REVISION } from '../../src/workloads/templates.ts'
import {
  around,
  at,
  CRASHING,
  DENIED,
  event,
  gist,
  ms,
  pod,
  RUNNING,
  STARTING,
  template,
  unscheduled,
} from './objects.js'

const deployment = ({ metadata, status, ...spec } = {}) => ({
  metadata: { name: 'web', uid: 'web', generation: 2, annotations: { [REVISION]: '2' }, ...metadata },
  spec: { replicas: 2, template: template(2), ...spec },
  status: { observedGeneration: 2, ...status },
})

function replicaSet(name, version, { seconds = 0, number = version, refusal, refusedAt = 1 } = {}) {
  const { metadata, spec } = template(version)
  return {
    metadata: {
      name,
      uid: name,
      creationTimestamp: at(seconds),
      annotations: { [REVISION]: `${number}` },
      ownerReferences: [{ uid: 'web' }],
    },
    spec: { replicas: 2, template: { metadata: { labels: { ...metadata.labels, 'pod-template-hash': name } }, spec } },
    status: {
      conditions: refusal && [
        { type: 'ReplicaFailure', status: 'True', message: refusal, lastTransitionTime: at(refusedAt) },
      ],
    },
  }
}

const OLD = replicaSet('old', 1, { seconds: -60 })
const NEW = replicaSet('new', 2)
const refused = (refusal, refusedAt) => ({ revisions: [OLD, replicaSet('new', 2, { refusal, refusedAt })] })
const old = (container) => pod(container, { owner: 'old' })
const earlier = (container) => pod(container, { metadata: { creationTimestamp: at(-60) } })
const overdue = (name, seconds = 2) => ({
  status: {
    conditions: [
      {
        type: 'Progressing',
        reason: 'ProgressDeadlineExceeded',
        lastUpdateTime: at(seconds),
        message: `ReplicaSet "${name}" has timed out progressing.`,
      },
    ],
  },
})
const SCALED = {
  replicas: 3,
  metadata: { managedFields: [{ manager: 'kube-controller-manager', subresource: 'scale' }] },
}
const TIMEOUT =
  'Internal error occurred: failed calling webhook "a.example.com": failed to call webhook: context deadline exceeded'
const QUOTA = 'pods "new-a" is forbidden: exceeded quota: pods, requested: pods=1, used: pods=1, limited: pods=1'

test.each([
  ['all new pods are Ready', {}, { pods: [pod(), pod()] }, 'ready'],
  ['one is not', {}, { pods: [pod(), pod(STARTING)] }, 'slow probe-failing'],
  ['one is yet to be made', {}, { pods: [pod(), old()] }, 'pending'],
  ['the change is not observed', { status: { observedGeneration: 1 } }, { pods: [pod(), pod()] }, 'pending'],
  ['Recreate has made no ReplicaSet yet', {}, { revisions: [OLD], pods: [old(), old()] }, 'pending'],
  ['an old pod crashes', {}, { pods: [pod(), pod(), old(CRASHING)] }, 'ready'],
  ["another workload's pod crashes", {}, { pods: [pod(), pod(), pod(CRASHING, { owner: 'other' })] }, 'ready'],
  ['a pod was evicted', {}, { pods: [pod(), pod(), pod(CRASHING, { status: { phase: 'Failed' } })] }, 'ready'],
  [
    'a Ready pod is terminating',
    {},
    { pods: [pod(), pod(RUNNING, { metadata: { deletionTimestamp: at(2) } })] },
    'pending',
  ],
  ['minReadySeconds has not passed', { minReadySeconds: 5 }, { pods: [pod(), pod()] }, 'pending'],
  ['a new pod crashes', {}, { pods: [pod(), pod(CRASHING)] }, 'recoverable container-crashed'],
  ['an earlier pod of the same template crashes', {}, { pods: [earlier(), earlier(CRASHING)] }, 'ready, degraded'],
  ['they all do', {}, { pods: [earlier(CRASHING), earlier(CRASHING)] }, 'recoverable container-crashed'],
  ['no replicas', { replicas: 0 }, {}, 'ready'],
  ['paused', { paused: true }, { revisions: [OLD], pods: [old(), old()] }, 'ready, rollout-held'],
  ['paused, with every pod updated', { paused: true }, { pods: [pod(), pod()] }, 'ready'],
  ['pods are denied', {}, refused(DENIED), 'permanent admission-denied'],
  ['they were denied before the change', {}, refused(DENIED, -5), 'recoverable admission-denied'],
  [
    'they were, and have been since',
    {},
    { ...refused(DENIED, -5), events: { new: [event('FailedCreate', DENIED)] } },
    'permanent admission-denied',
  ],
  ['a quota is full', {}, refused(QUOTA), 'recoverable quota-exceeded'],
  ['a webhook times out', {}, refused(TIMEOUT), 'infrastructure webhook-timeout'],
  [
    'it timed out, and now denies',
    {},
    { ...refused(TIMEOUT), events: { new: [event('FailedCreate', DENIED)] } },
    'permanent admission-denied',
  ],
  ['an earlier spec was denied', {}, { events: { new: [event('FailedCreate', DENIED, { seconds: -5 })] } }, 'pending'],
  ['the deadline has passed', overdue('new'), { pods: [pod(STARTING)] }, 'permanent progress-deadline'],
  ['it passed before the change', overdue('new', -5), { pods: [pod(CRASHING)] }, 'recoverable container-crashed'],
  ['a crash made it pass', overdue('new'), { pods: [pod(CRASHING)] }, 'permanent container-crashed'],
  ['a webhook made it pass', overdue('new'), refused(TIMEOUT), 'infrastructure webhook-timeout'],
  ["the deadline was the old ReplicaSet's", overdue('old'), { pods: [pod(STARTING)] }, 'slow probe-failing'],
  ['replicas were added since', { replicas: 3 }, { firstWanted: 2, pods: [pod(), pod(), pod(STARTING)] }, 'ready'],
  [
    'an added replica crashes',
    { replicas: 3 },
    { firstWanted: 2, pods: [pod(), pod(), pod(CRASHING)] },
    'recoverable container-crashed',
  ],
  ["there is no room for an autoscaler's replicas", SCALED, { pods: [pod(), pod(), unscheduled()] }, 'ready'],
  ["there is no room for Git's", { replicas: 3 }, { pods: [pod(), pod(), unscheduled()] }, 'slow pod-unschedulable'],
  [
    "an autoscaler's replicas have no room, and old pods remain",
    SCALED,
    { pods: [pod(), old(), unscheduled()] },
    'slow pod-unschedulable',
  ],
])('%s', (_name, spec, seen, wanted) => {
  expect(gist(deploymentState(deployment(spec), around({ revisions: [OLD, NEW], ...seen })))).toBe(wanted)
})

const written = (set, seconds) => ({ ...set, metadata: { ...set.metadata, managedFields: [{ time: at(seconds) }] } })
const REVIVED = written(replicaSet('new', 2, { seconds: -90 }), 1)
const replaced = (seconds) => written({ ...OLD, spec: { ...OLD.spec, replicas: 0 } }, seconds)

test.each([
  ['serviceaccount "shop" not found', 'the ServiceAccount shop does not exist'],
  ['no PriorityClass with name high was found', 'the PriorityClass high does not exist'],
  ['pod rejected: RuntimeClass "gvisor" not found', 'the RuntimeClass gvisor does not exist'],
])('a refusal that says %s names the object', (why, wanted) => {
  const { diagnosis } = deploymentState(deployment(), around(refused(`pods "new-" is forbidden: ${why}`)))
  expect(diagnosis.summary).toContain(wanted)
})

test.each([
  ['a new image', [OLD, NEW], [{ from: 'example.com/web:1', to: 'example.com/web:2' }]],
  ['before its ReplicaSet is made', [OLD], [{ from: 'example.com/web:1', to: 'example.com/web:2' }]],
  ['a first one', [NEW], [{ to: 'example.com/web:2' }]],
  ['a revert', [replaced(2), REVIVED], [{ from: 'example.com/web:1', to: 'example.com/web:2' }]],
  ['an earlier revert that is now scaled', [replaced(-30), REVIVED], []],
  ['an earlier rollout', [OLD, replicaSet('new', 2, { seconds: -30 })], []],
])('the images of %s', (_name, revisions, wanted) => {
  expect(imageChanges(deployment(), revisions, ms(0))).toEqual(
    wanted.map((it) => ({ of: 'image', name: 'web', ...it })),
  )
})

test('a selector is written as a request takes it', () => {
  const matchExpressions = [
    { key: 'a', operator: 'In', values: ['x', 'y'] },
    { key: 'b', operator: 'NotIn', values: ['z'] },
    { key: 'c', operator: 'Exists' },
    { key: 'd', operator: 'DoesNotExist' },
  ]
  expect(selectorText({ matchLabels: { app: 'web' }, matchExpressions })).toBe('app=web,a in (x,y),b notin (z),c,!d')
})
