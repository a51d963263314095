/** What the report says was changed, lost or left behind, and what runs after a failure. */
import assert from 'node:assert/strict'
import { fails, finding, passes } from '../../support/stage/expectations.js'
import { claim, configMap, deployment, layer, release, role } from '../../support/stage/manifests.js'
import { denies, onMessage } from '../../support/stage/webhooks.js'
import { parentOf, withCharts } from '../common.js'
import { earlyAndLate } from './changes-common.js'
import faults from './changes-faults.js'
import listed from './changes-listed.js'
import {
  all,
  broken,
  changesAre,
  helmUpgrade,
  isComplete,
  pointsAt,
  probed,
  running,
  runs,
  upgrade,
  web,
  withPods,
} from './common.js'

const DATA = claim('data')

/** The roles as they were before there was a rollout check. */
const FLUX_ONLY = [
  role(
    {
      apiGroups: ['kustomize', 'helm', 'source'].map((it) => `${it}.toolkit.fluxcd.io`),
      resources: ['*'],
      verbs: ['get', 'list', 'watch', 'patch'],
    },
    { apiGroups: [''], resources: ['events'], verbs: ['list', 'watch'] },
  ),
]

export default withPods([
  ...listed,
  ...faults,
  ...[
    {
      name: 'the list has what was created, changed and deleted, and nothing else',
      async arrange(s) {
        await running(s, [web('1'), configMap('same'), configMap('edited'), configMap('old')])
        await s.push({ apps: [web('2'), configMap('same'), configMap('edited', 'changed'), configMap('new')] })
      },
      expect: passes(),
      verify: all(
        changesAre(
          'changed Deployment/web 1>2',
          'changed ConfigMap/edited',
          'created ConfigMap/new',
          'deleted ConfigMap/old',
        ),
        isComplete,
        (_s, { stdout, summary }) => {
          for (const text of [stdout, summary]) assert.match(text, /edited/)
        },
      ),
    },
    {
      name: 'a deleted claim is a warning',
      async arrange(s) {
        await running(s, [DATA, configMap('settings')])
        await s.push({ apps: [configMap('settings')] })
      },
      expect: passes({ warnings: [finding('data-deleted', 'PersistentVolumeClaim/', 'was deleted')] }),
    },
    {
      name: 'a renamed layer that destroys its claim is a warning',
      async arrange(s) {
        await parentOf(s, [layer('old', { path: './data' })], { data: [DATA], slow: [configMap('slow')] })
        await s.nextSecond()
        // The dependency keeps the new layer from adopting the claim first.
        await s.push({
          cluster: [layer('new', { path: './data', dependsOn: ['slow'] }), layer('slow', { dependsOn: ['cluster'] })],
        })
      },
      expect: passes({ warnings: [finding('data-deleted', 'PersistentVolumeClaim/', 'deleted and recreated')] }),
    },
    {
      name: 'what is removed under prune: false is a warning',
      async arrange(s) {
        await running(s, [web('1'), configMap('settings')], { prune: false })
        await s.push({ apps: [configMap('settings')] })
      },
      expect: passes({ warnings: [finding('left-running', 'Deployment/')] }),
      verify: changesAre('left-running Deployment/web'),
    },
    {
      name: 'what a suspended release leaves when it is removed is a warning',
      async arrange(s) {
        await helmUpgrade({})(s)
        await s.patch('HelmRelease/web', { spec: { suspend: true } })
        await s.push({ apps: [configMap('settings')] })
      },
      expect: passes({ warnings: [finding('left-running', 'Deployment/')] }),
    },
  ].flatMap(earlyAndLate),
  {
    name: 'an object that moves to another layer is not said to be lost',
    async arrange(s) {
      await s.deployed([layer('to'), layer('from', { dependsOn: ['to'] })], { from: [DATA], to: [] })
      await s.nextSecond()
      await s.push({ from: [], to: [DATA] })
    },
    expect: passes(),
    verify: changesAre('moved PersistentVolumeClaim/data'),
  },
  {
    name: 'a workload that is deleted under its health check is said to be deleted',
    inputs: { 'retry-window': '1s' },
    arrange: upgrade({ readyMs: Infinity }, {}, { wait: true }),
    async during(s) {
      await s.pod('web', 'version 2', ({ spec }) => spec.containers[0].image.endsWith(':2'))
      await s.delete('Deployment/web')
    },
    expect: broken(['was deleted'], 'real', { ready: false }),
    verify: (_s, { stdout }) => assert.doesNotMatch(stdout, /spec\.timeout/),
  },
  {
    name: 'a build error is on its line, and the old version runs',
    async arrange(s) {
      await running(s, [configMap('settings')])
      await s.push({ apps: { 'settings.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a: b\n' } })
    },
    expect: fails('real', finding('reconcile-failed', 'build-error')),
    verify: all(pointsAt(/name: a: b/), runs('old')),
  },
  {
    name: 'a release that was refused and rolled back says so',
    async arrange(s) {
      await withCharts(s, [release('web')])
      await s.webhook(onMessage('new', denies('web')))
      await s.push({
        apps: [release('web', { message: 'new', upgrade: { remediation: { remediateLastFailure: true } } })],
      })
    },
    expect: fails('real', finding('reconcile-failed')),
    verify: all(runs('rollback'), (_s, { summary }) => assert.match(summary, /was rolled back/)),
  },
  {
    name: 'a release that failed its test says that it is live',
    needs: 'controllers',
    async arrange(s) {
      const test = {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: 'smoke', annotations: { 'helm.sh/hook': 'test' } },
        spec: { restartPolicy: 'Never', containers: [{ name: 'smoke', image: 'example.com/smoke:1' }] },
      }
      s.image('smoke:1', { exit: 1 })
      await helmUpgrade({}, { test: { enable: true } }, [
        probed(deployment)('web', '1', { container: { image: '{{ .Values.image }}' } }),
        test,
      ])(s)
    },
    expect: fails('real', finding('reconcile-failed', 'helm-test-failed')),
    verify: all(runs('new'), (_s, { summary }) => assert.match(summary, /is live, but failing/)),
  },
  {
    name: 'without the permission a deploy passes, with one warning',
    aboutTheGate: true,
    roles: FLUX_ONLY,
    async arrange(s) {
      await running(s, [web('1')])
      await s.push({ apps: [web('2'), probed(deployment)('other')] })
    },
    expect: passes({ warnings: [finding('rollout-unchecked', '/web', '/other', 'rbac/read-write.yaml')] }),
  },
  {
    name: 'naming the check without the permission is a usage error',
    roles: FLUX_ONLY,
    inputs: { checks: 'reconcile, rollout' },
    arrange: upgrade({}),
    expect: fails('usage', finding('permission-missing', 'deployments'), { ready: true }),
  },
  {
    name: 'the read-only role is enough',
    roles: 'read-only',
    inputs: { 'request-reconcile': 'false' },
    async arrange(s) {
      await upgrade({ pull: 'not-found' })(s)
      await s.fetch()
    },
    expect: broken(['was not found']),
  },
  {
    name: 'the check can be chosen alone',
    inputs: { checks: 'rollout' },
    arrange: upgrade({ pull: 'not-found' }),
    expect: broken(['was not found']),
  },
  {
    name: 'reconcile and prune alone look at no workload',
    aboutTheGate: true,
    inputs: { checks: 'reconcile, prune' },
    arrange: upgrade({ pull: 'not-found' }),
    expect: passes(),
    verify({ proxy }, { report }) {
      assert.equal(report.changes, undefined)
      assert.deepEqual(proxy.matching({ resource: 'deployments' }), [])
    },
  },
])
