/** What is particular to each kind. */
import assert from 'node:assert/strict'
import { definition } from '../../support/cluster/kinds.js'
import { finding, passes } from '../../support/stage/expectations.js'
import { daemonSet, gateway, httpRoute, job, role, statefulSet } from '../../support/stage/manifests.js'
import { denies } from '../../support/stage/webhooks.js'
import {
  broken,
  change,
  changesAre,
  fluxFirst,
  pointsAt,
  probed,
  running,
  SHORT_WINDOW,
  web,
  withPods,
} from './common.js'

const db = (version, spec) => probed(statefulSet)('db', version, { replicas: 3, ...spec })
const agent = (version, spec) => probed(daemonSet)('agent', version, spec)
const ON_DELETE = { updateStrategy: { type: 'OnDelete' } }
const NO_BACKEND = { ResolvedRefs: ['BackendNotFound', 'service "web" not found'] }

const held = (...says) => passes({ warnings: [finding('rollout-held', ...says)] })

const widgetRole = (...verbs) => [
  'read-write',
  role({ apiGroups: ['example.com'], resources: ['widgets', 'gadgets'], verbs }),
]

const newCustom = (kind) => async (s) => {
  s.apiVersions[kind] = 'example.com/v1'
  await s.apply(definition({ group: 'example.com', kind }))
  await change([], [{ apiVersion: 'example.com/v1', kind, metadata: { name: 'knob' }, spec: { size: 1 } }])(s)
}
const newWidget = newCustom('Widget')

async function report(s, type, status, reason) {
  await s.reaches('Widget/knob', 'existence', () => true)
  await s.patchStatus('Widget/knob', {
    observedGeneration: 1,
    conditions: [{ type, status, reason, message: 'as it is' }],
  })
}

const becomesReady = async (s) => {
  await report(s, 'Ready', 'False', 'Provisioning')
  await s.undecided()
  await report(s, 'Ready', 'True', 'Done')
}

export default withPods([
  {
    name: 'a StatefulSet is green once every pod is replaced',
    arrange: change([db('1')], [db('2')], {
      'db:2': ({ metadata }) => (metadata.name === 'db-0' ? { readyMs: Infinity } : {}),
    }),
    async during(s) {
      await s.pod(
        'db',
        'the last one',
        ({ metadata, spec }) => metadata.name === 'db-0' && spec.containers[0].image.endsWith('2'),
      )
      await s.undecided()
      s.image('db:2')
    },
    expect: passes(),
    verify: changesAre('changed StatefulSet/db 1>2'),
  },
  {
    name: "a StatefulSet's missing image is red",
    arrange: change([db('1')], [db('2')], { 'db:2': { pull: 'not-found' } }),
    expect: broken(['StatefulSet/', 'db-2', 'was not found']),
  },
  {
    name: 'a partition is green, and counts the updated pods',
    arrange: change(
      [db('1')],
      [db('2', { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 2 } } })],
    ),
    expect: held('partition', '1 of 3 pods'),
  },
  {
    name: 'the pods above a partition are still judged',
    arrange: change(
      [db('1')],
      [db('2', { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 2 } } })],
      {
        'db:2': { pull: 'not-found' },
      },
    ),
    expect: broken(['was not found']),
  },
  {
    name: 'an OnDelete StatefulSet is green, and counts the updated pods',
    arrange: change([db('1', ON_DELETE)], [db('2', ON_DELETE)]),
    expect: held('OnDelete', '0 of 3 pods'),
  },
  {
    name: 'an OnDelete DaemonSet is green, and counts the updated pods',
    needs: 'two-nodes',
    arrange: change([agent('1', ON_DELETE)], [agent('2', ON_DELETE)]),
    expect: held('OnDelete', '0 of 2 pods'),
  },
  {
    name: 'a paused Deployment is green, and counts the updated pods',
    arrange: change([web('1')], [web('2', { paused: true })]),
    expect: held('paused', '0 of 1 pod'),
  },
  {
    name: 'a healthy DaemonSet is green',
    arrange: change([agent('1')], [agent('2')]),
    expect: passes(),
    verify: changesAre('changed DaemonSet/agent 1>2'),
  },
  {
    name: "a DaemonSet's crash is red",
    inputs: SHORT_WINDOW,
    arrange: change([agent('1')], [agent('2')], { 'agent:2': { exit: 9 } }),
    expect: broken(['DaemonSet/', 'exit code 9']),
  },
  ...[undefined, [{ operator: 'Exists' }]].map((tolerations) => ({
    name: `a dead node does not fail a DaemonSet that tolerates ${tolerations ? 'everything' : 'the usual'}`,
    ownCluster: true,
    async arrange(s) {
      await change(
        [agent('1', { pod: { tolerations } })],
        [agent('2', { pod: { tolerations }, updateStrategy: { rollingUpdate: { maxUnavailable: 2 } } })],
      )(s)
      await s.killNode('node-2')
    },
    expect: passes(),
  })),
  ...[db('1'), agent('1'), job('task')].map((workload) => ({
    name: `denied pods of a ${workload.kind} are red at once, by its Events`,
    async arrange(s) {
      await change([], [workload])(s)
      await s.webhook(denies(undefined, 'images must be signed'), { resources: ['pods'] })
    },
    expect: broken(['admission-denied', 'images must be signed']),
  })),
  {
    name: 'a Job is green once it is complete, and not before',
    arrange: change([], [job('task')], { 'task:1': { runMs: Infinity } }),
    async during(s) {
      await s.pod('task', 'Running', ({ status }) => status.phase === 'Running')
      await s.undecided()
      s.image('task:1')
    },
    expect: passes(),
  },
  {
    name: 'a failed Job is red at once',
    arrange: change([], [job('task', '1', { backoffLimit: 0 })], { 'task:1': { exit: 4 } }),
    expect: broken(['job-failed', 'BackoffLimitExceeded', 'exit code 4', 'kubectl logs task-']),
  },
  ...[
    ['success', {}, passes()],
    ['a failure', { exit: 1 }, broken(['job-failed'])],
  ].map(([end, behaviour, expect]) => ({
    name: `a Job that was cleaned up after ${end} is judged by that`,
    async arrange(s) {
      await change([], [job('task', '1', { backoffLimit: 0, ttlSecondsAfterFinished: 0 })], { 'task:1': behaviour })(s)
      await fluxFirst(s)
      await s.until('the clean-up', async () => !(await s.get('Job/task')))
    },
    expect,
  })),
  {
    name: 'no replicas and a suspended Job are green',
    arrange: change(
      [web('1')],
      [web('2', { replicas: 0 }), db('2', { replicas: 0 }), job('task', '1', { suspend: true })],
      {
        'web:2': { pull: 'not-found' },
      },
    ),
    expect: passes({ warnings: [finding('rollout-skipped', '/web')] }),
  },
  {
    name: 'a route and its Gateway are green once accepted, and not before',
    gatewayApi: true,
    arrange: change([], [gateway('public'), httpRoute('web')]),
    async during(s) {
      await s.admit('Gateway/public')
      await s.undecided()
      await s.admit('HTTPRoute/web', NO_BACKEND)
      await s.undecided()
      await s.admit('HTTPRoute/web')
    },
    expect: passes(),
  },
  {
    name: 'a route that names no listener is green once one accepts it',
    gatewayApi: true,
    arrange: change([], [httpRoute('web')]),
    async during(s) {
      await s.reaches('HTTPRoute/web', 'existence', () => true)
      const answer = (sectionName, status) => ({
        parentRef: { name: 'public', sectionName },
        conditions: [{ type: 'Accepted', status, observedGeneration: 1 }],
      })
      await s.patchStatus('HTTPRoute/web', { parents: [answer('admin', 'False'), answer('http', 'True')] })
    },
    expect: passes(),
  },
  {
    name: "a route's missing backend is red after the window",
    gatewayApi: true,
    inputs: SHORT_WINDOW,
    async arrange(s) {
      await running(s, [httpRoute('web')])
      await s.admit('HTTPRoute/web')
      await s.push({ apps: [httpRoute('web', { backend: 'typo' })] })
    },
    async during(s) {
      await s.reaches('HTTPRoute/web', 'the change', ({ metadata }) => metadata.generation === 2)
      await s.undecided()
      await s.admit('HTTPRoute/web', NO_BACKEND, 2)
    },
    expect: broken(['HTTPRoute/', 'BackendNotFound']),
    verify: pointsAt(/name: typo/),
  },
  {
    name: 'a Gateway that is not programmed is red after the window',
    gatewayApi: true,
    inputs: SHORT_WINDOW,
    arrange: change([], [gateway('public')]),
    during: (s) => s.admit('Gateway/public', { Programmed: ['Invalid', 'no such certificate'] }),
    expect: broken(['Gateway/', 'no such certificate']),
  },
  {
    name: 'a custom kind is green once it is Ready',
    roles: widgetRole('get', 'list', 'watch'),
    arrange: newWidget,
    during: becomesReady,
    expect: passes(),
  },
  {
    name: 'a custom kind that the account may only get is judged too',
    roles: widgetRole('get'),
    arrange: newWidget,
    async during(s) {
      await report(s, 'Stalled', 'True', 'InvalidSize')
    },
    expect: broken(['Widget/', 'InvalidSize']),
  },
  {
    name: 'a custom kind that never gets a status is green',
    roles: widgetRole('get', 'list', 'watch'),
    // Rows may share a cluster, and the Widgets of the others have a status.
    arrange: newCustom('Gadget'),
    expect: passes(),
  },
  {
    name: 'a custom kind that the account may not read is green, and says so',
    aboutTheGate: true,
    arrange: newWidget,
    expect: passes(),
    verify: (_s, { stdout }) => assert.match(stdout, /knob: not checked.*resources: \[widgets\]/),
  },
])
