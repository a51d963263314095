import assert from 'node:assert/strict'
import { definition } from '../support/cluster/kinds.js'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, deployment, layer, role } from '../support/stage/manifests.js'
import { denies, holds, onMessage } from '../support/stage/webhooks.js'
import { CHANGE, chain, changeMeets, endHeldPass, healthyChange, oneLayer, parentOf, whileHeld } from './common.js'

const TWO_MINUTES = 120_000

const widgetKind = (s) => definition({ group: `${s.namespace}.example.com`, kind: 'Widget' })
const widget = (s) => ({ apiVersion: `${s.namespace}.example.com/v1`, kind: 'Widget', metadata: { name: 'one' } })

async function deniedBeforeTheRun(s) {
  const removeWebhook = await changeMeets(s, denies('web'))
  await s.fetch()
  await s.fails('apps', 'ReconciliationFailed')
  await s.reconcile('apps')
  return removeWebhook
}

export default [
  {
    name: 'a healthy change passes',
    arrange: healthyChange,
    expect: passes(),
    verify: (s, run) => assert.equal(run.outputs.revision, `main@sha1:${s.head}`),
  },
  {
    name: 'a change that Flux has already applied passes without a request to the layer',
    async arrange(s) {
      await healthyChange(s)
      await s.fetch()
      await s.settle()
    },
    expect: passes(),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 0),
  },
  {
    name: 'a commit that changes no manifest passes',
    async arrange(s) {
      await oneLayer(s)
      await s.push({ 'README.md': 'Words' })
    },
    expect: passes(),
  },
  {
    name: 'the source defaults to that of flux-system/flux-system',
    ownCluster: true,
    inputs: { source: undefined },
    async arrange(s) {
      await s.deployed([layer('flux-system', { path: './apps' })], { apps: [configMap('web')] })
      await s.push(CHANGE)
    },
    expect: passes(),
  },
  {
    name: "an older revision's success decides nothing",
    async arrange(s) {
      s.hold = holds('web')
      await changeMeets(s, s.hold)
    },
    during: endHeldPass({ deny: 'replicas must be at least 2' }),
    expect: fails('real', finding('reconcile-failed', '/apps', 'replicas must be at least 2')),
  },
  {
    name: "an older revision's failure decides nothing",
    async arrange(s) {
      await oneLayer(s)
      await s.webhook(onMessage('broken', denies()))
      await s.push({ apps: [configMap('web', 'broken')] })
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      await s.push(CHANGE)
    },
    expect: passes(),
  },
  {
    name: 'a pass of the older revision that fails during the run decides nothing',
    async arrange(s) {
      await oneLayer(s)
      s.hold = holds('web')
      await s.webhook(onMessage('broken', s.hold))
      await s.push({ apps: [configMap('web', 'broken')] })
      await s.fetch()
      await s.until('the held pass', () => s.hold.reached)
      await s.push(CHANGE)
    },
    async during(s) {
      await s.undecided()
      s.hold.release({ deny: 'broken' })
    },
    expect: passes(),
  },
  {
    name: "an older revision's missing path decides nothing",
    async arrange(s) {
      await oneLayer(s)
      await s.push({ apps: null, other: [configMap('other')] })
      await s.fetch()
      await s.fails('apps', 'ArtifactFailed')
      await s.push(CHANGE)
    },
    model: { writeGapMs: 100 },
    expect: passes(),
  },
  {
    name: 'a layer that was Ready stays done when its next pass starts',
    async arrange(s) {
      await s.deployed([layer('apps'), layer('slow')], { apps: [configMap('web')], slow: [configMap('slow')] })
      await s.push(CHANGE)
      s.slow = holds('slow')
      await s.webhook(s.slow)
    },
    async during(s) {
      await whileHeld(s, s.slow)
      await s.isReady('apps')
      await s.undecided()
      const nextPass = holds('web')
      await s.webhook(nextPass, { name: 'next.example.com' })
      await s.request('apps')
      await s.until('the next pass', () => nextPass.reached)
      s.slow.release()
    },

    expect: passes(),
  },
  {
    name: 'a layer that was Ready is judged again when its parent gives it a new spec',
    async arrange(s) {
      await parentOf(s, [layer('apps'), configMap('first')], { apps: [configMap('web')] })
      s.hold = holds('first')
      await s.webhook(s.hold)
      await s.push({ cluster: [layer('apps', { path: './moved' }), configMap('first')] })
    },
    async during(s) {
      await s.until('the held pass', () => s.hold.reached)
      await s.isReady('apps')
      await s.undecided()
      s.hold.release()
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'path not found')),
  },
  {
    name: 'a layer that was Ready is judged again when it is replaced',
    async arrange(s) {
      await s.deployed([layer('apps', { prune: false }), layer('slow')], {
        apps: [configMap('web')],
        slow: [configMap('slow')],
      })
      await s.push(CHANGE)
      s.hold = holds('slow')
      await s.webhook(s.hold)
    },
    async during(s) {
      await whileHeld(s, s.hold)
      await s.isReady('apps')
      await s.delete('apps')
      await s.until('the layer to go', async () => !(await s.get('apps')))
      await s.apply(layer('apps', { path: './moved' }))
      s.hold.release()
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'path not found')),
  },
  {
    name: 'a denial is red, with the policy, the object and its file',
    arrange: (s) => changeMeets(s, denies('web')),
    expect: fails('real', finding('reconcile-failed', '/apps', '/web', 'validate.policy.example.com', 'at least 2')),
    verify: (_s, run) => assert.equal(run.errors[0].file, 'apps/configmap-web.yaml'),
  },
  {
    name: 'a denial is real whatever its text quotes',
    arrange: (s) => changeMeets(s, denies('web', 'failed calling webhook "x": context deadline exceeded; i/o timeout')),
    expect: fails('real', finding('reconcile-failed', '/apps', 'denied')),
  },
  {
    name: 'a denial from just before the run is red after one confirming pass',
    arrange: deniedBeforeTheRun,
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2')),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 1),
  },
  {
    name: 'a real failure ends the wait while another layer is still working',
    async arrange(s) {
      await s.deployed([layer('apps'), layer('slow', { wait: true })], { apps: [configMap('web')], slow: [] })
      await s.webhook(denies('web'))
      await s.push({ ...CHANGE, slow: [deployment('slow')] })
    },
    expect: fails('real', finding('reconcile-failed', '/apps')),
  },
  {
    name: 'a failure is one error, with the layers that it blocks under it',
    async arrange(s) {
      await chain(s, ['infra', 'platform', 'apps'])
      await s.webhook(denies('infra'))
      await s.push({ infra: [configMap('infra', 'changed')] })
    },
    expect: fails('real', finding('reconcile-failed', '/infra', '/platform', '/apps')),
  },
  {
    name: 'broken YAML is red',
    async arrange(s) {
      await oneLayer(s)
      await s.push({ apps: { 'web.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: [\n' } })
    },
    inputs: { checks: 'cluster' },
    expect: fails('real', finding('reconcile-failed', '/apps', 'web.yaml')),
  },
  {
    name: 'a missing path is red, though lastAttemptedRevision stays behind',
    async arrange(s) {
      await oneLayer(s)
      await s.push({ apps: null, renamed: [configMap('web')] })
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'path not found')),
  },
  {
    name: 'a missing path from before the run is red',
    async arrange(s) {
      await oneLayer(s)
      await s.push({ apps: null, renamed: [configMap('web')] })
      await s.fetch()
      await s.fails('apps', 'ArtifactFailed')
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'path not found')),
  },
  {
    name: 'a health check is awaited, and no pass is requested meanwhile',
    async arrange(s) {
      await oneLayer(s, { wait: true })
      await s.push({ apps: [deployment('web')] })
      await s.fetch()
      await s.reaches('Deployment/web', 'the cluster', Boolean)
    },
    async during(s) {
      await s.undecided()
      await s.rollOut('web', 'ready')
    },
    expect: passes(),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 0),
  },
  {
    name: "an older revision's health check that fails during the run decides nothing",
    async arrange(s) {
      await oneLayer(s, { wait: true })
      await s.push({ apps: [deployment('broken')] })
      await s.fetch()
      await s.reaches('Deployment/broken', 'the cluster', Boolean)
      await s.push(CHANGE)
    },
    async during(s) {
      // Under that feature gate the new revision ends the old health check at once.
      if (s.featureGates.includes('CancelHealthCheckOnNewRevision')) return
      await s.undecided()
      await s.rollOut('broken', 'stalled')
    },
    expect: passes(),
  },
  {
    name: 'a rollout that stalls is red',
    async arrange(s) {
      await oneLayer(s, { wait: true })
      await s.push({ apps: [deployment('web')] })
    },
    during: (s) => s.rollOut('web', 'stalled'),
    expect: fails('real', finding('reconcile-failed', '/apps', /Deployment\/.*\/web/)),
  },
  {
    name: "a failed health check shows the workload's conditions and its Pods' warnings",
    aboutTheGate: true,
    roles: ['read-write', role({ apiGroups: ['apps'], resources: ['deployments'], verbs: ['get'] })],
    async arrange(s) {
      const warning = (pod, message) => ({
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { name: pod },
        involvedObject: { apiVersion: 'v1', kind: 'Pod', namespace: s.namespace, name: pod },
        type: 'Warning',
        reason: 'Failed',
        message,
      })
      await oneLayer(s, { wait: true })
      await s.apply(warning('web-5d9c7-x2k4q', 'Failed to pull image'), warning('other-5d9c7-x2k4q', 'Not ours'))
      await s.push({ apps: [deployment('web')] })
    },
    during: (s) => s.rollOut('web', 'stalled'),
    expect: fails(
      'real',
      finding('reconcile-failed', 'Progressing=False: ProgressDeadlineExceeded', 'Failed to pull image'),
    ),
    verify(_s, { summary }) {
      assert.match(summary, /Failed to pull image/)
      assert.doesNotMatch(summary, /Not ours/)
    },
  },
  {
    name: 'an old failure gets a confirming pass, and passes if someone has mended it',
    async arrange(s) {
      const removeWebhook = await deniedBeforeTheRun(s)
      await s.backdate('apps', TWO_MINUTES)
      await removeWebhook()
    },
    expect: passes(),
  },
  {
    name: 'an old failure gets only one confirming pass',
    async arrange(s) {
      await deniedBeforeTheRun(s)
      await s.backdate('apps', TWO_MINUTES)
    },
    expect: fails('real', finding('reconcile-failed', '/apps', 'at least 2')),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 1),
  },
  ...[
    { what: 'CRD', provider: widgetKind, user: widget },
    {
      what: 'namespace',
      provider: (s) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${s.namespace}-team` } }),
      user: (s) => configMap('web', 'hello', { namespace: `${s.namespace}-team` }),
    },
  ].flatMap(({ what, provider, user }) => [
    {
      name: `a missing ${what} that another layer is about to apply gets a confirming pass`,
      async arrange(s) {
        await s.deployed([layer('apps'), layer('infra')], { apps: [], infra: [] })
        s.hold = holds()
        await s.webhook(s.hold, { resources: ['namespaces', 'customresourcedefinitions'] })
        await s.push({ apps: [user(s)], infra: [provider(s)] })
      },
      async during(s) {
        await s.fails('apps', 'ReconciliationFailed')
        await whileHeld(s, s.hold)
        s.hold.release()
      },
      expect: passes(),
    },
    {
      name: `a missing ${what} that nothing applies is red after one confirming pass`,
      async arrange(s) {
        await s.deployed([layer('apps')], { apps: [] })
        await s.push({ apps: [user(s)] })
        await s.fetch()
        await s.fails('apps', 'ReconciliationFailed')
      },
      expect: fails('real', finding('reconcile-failed', '/apps', new RegExp(what, 'i'))),
      verify: (s) => assert.equal(s.requestsOf('apps').length, 1),
    },
  ]),
  {
    name: 'a layer that was already failing is red, and the error says so and how to exclude it',
    async arrange(s) {
      await deniedBeforeTheRun(s)
      await s.nextSecond()
      await s.push({ 'README.md': 'Unrelated' })
    },
    expect: fails('real', finding('reconcile-failed', '/apps', /already|before this/i, /!\S+\/apps/)),
  },
  {
    name: 'a new failure is not called an old one',
    arrange: deniedBeforeTheRun,
    expect: fails('real', finding('reconcile-failed', '/apps')),
    verify: (_s, run) => assert.ok(!run.report.findings[0].alreadyFailing),
  },
  {
    name: 'a success written in two halves passes',
    model: { writeGapMs: 200 },
    arrange: healthyChange,
    expect: passes(),
  },
  {
    name: 'the timeout names each unfinished layer and its state',
    async arrange(s) {
      const layers = [layer('infra', { wait: true }), layer('apps', { dependsOn: ['infra'] })]
      await s.deployed(layers, { infra: [], apps: [configMap('web')] })
      await s.push({ infra: [deployment('database')] })
      await s.fetch()
      await s.reaches('infra', 'its health check', ({ status }) => /health/.test(JSON.stringify(status.conditions)))
    },
    inputs: { timeout: '10s' },
    expect: fails('timeout', finding('timeout', '/infra', /health/i, '/apps')),
  },
  {
    name: 'a failed check does not hide that the revision is Ready',
    aboutTheGate: true,
    async arrange(s) {
      await oneLayer(s)
      const gate = 'components:\n  # example.com/rollout-gate-activated: 2020-01-01\n  - canary/\n'
      await s.push({ ...CHANGE, 'overlay/kustomization.yaml': gate })
    },
    expect: fails('overdue', finding('gate-overdue', /\d+ days/), { ready: true }),
  },
  {
    name: 'warn-only turns a failed reconcile into a warning',
    aboutTheGate: true,
    inputs: { 'warn-only': 'reconcile' },
    arrange: (s) => changeMeets(s, denies('web')),
    expect: passes({ ready: false, warnings: [finding('reconcile-failed', '/apps')] }),
  },
  {
    name: 'one missing CRD in two layers is one error',
    async arrange(s) {
      const gadget = (name) => ({ apiVersion: 'missing.example.com/v1', kind: 'Gadget', metadata: { name } })
      await s.deployed([layer('one'), layer('two')], { one: [configMap('one')], two: [configMap('two')] })
      await s.push({ one: [gadget('one')], two: [gadget('two')] })
    },
    expect: fails('real', finding('reconcile-failed', '/one', '/two', 'Gadget')),
  },
]
