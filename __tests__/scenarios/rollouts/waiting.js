/** While Flux or Helm waits for the same pods. One cause stays one error. */
import assert from 'node:assert/strict'
import { fails, finding, passes } from '../../support/stage/expectations.js'
import { configMap, layer } from '../../support/stage/manifests.js'
import { hangs } from '../../support/stage/webhooks.js'
import { all, broken, changesAre, helmUpgrade, pointsAt, runs, upgrade, web, withPods } from './common.js'

const WAITS = { wait: true, timeout: '25m' }
const unready = (says, failureClass) => broken(says, failureClass, { ready: false })
const holdsUp =
  (...names) =>
  (_s, { report }) =>
    assert.deepEqual(
      report.findings[0].blocked.map((id) => id.split('/')[2]),
      names,
    )

/** The progress deadline fails the layer's health check early. */
async function stalledByWebhook(s) {
  await upgrade({}, { progressDeadlineSeconds: 5 }, WAITS)(s)
  s.mend = await s.webhook(hangs(), { resources: ['pods'] })
}

export default withPods([
  { name: 'a healthy rollout under wait is green', arrange: upgrade({ readyMs: 1000 }, {}, WAITS), expect: passes() },
  {
    name: "a health check that fails on the last version's deadline is repeated once the pods are Ready",
    async arrange(s) {
      await upgrade({ readyMs: Infinity }, { progressDeadlineSeconds: 2 }, WAITS)(s)
      await s.fetch()
      await s.fails('apps', 'HealthCheckFailed')
      await s.nextSecond()
      await s.push({ apps: [web('2', { progressDeadlineSeconds: 600 })] })
    },
    async during(s) {
      await s.reaches('Kustomization/apps', 'a failure at the change', ({ status }) =>
        status.history[0].metadata.revision.endsWith(s.head),
      )
      await s.undecided()
      s.image('web:2')
    },
    expect: passes(),
  },
  {
    name: 'a missing image under wait is red at once, with the layers under it',
    async arrange(s) {
      await s.deployed([layer('apps', WAITS), layer('next', { dependsOn: ['apps'] })], {
        apps: [web('1')],
        next: [configMap('next')],
      })
      await s.nextSecond()
      s.image('web:2', { pull: 'not-found' })
      await s.push({ apps: [web('2')] })
    },
    expect: unready(['was not found']),
    verify: all(holdsUp('apps', 'next'), changesAre('changed Deployment/web 1>2')),
  },
  {
    name: "a failed health check is one error, with the pod's reason",
    arrange: upgrade({ exit: 7 }, { progressDeadlineSeconds: 12 }, WAITS),
    expect: unready(['exit code 7']),
    verify: holdsUp('apps'),
  },
  {
    name: "a timeout under wait is one error, with the pod's reason",
    inputs: { timeout: '15s' },
    arrange: upgrade({ readyMs: Infinity }, {}, WAITS),
    expect: fails('timeout', finding('timeout', 'readiness probe')),
    verify: holdsUp('apps'),
  },
  {
    name: 'a Pod webhook timeout behind a failed health check is not blamed on the author',
    inputs: { 'retry-window': '14s' },
    arrange: stalledByWebhook,
    expect: unready(['webhook-timeout'], 'infrastructure'),
    verify: (_s, { summary }) => assert.match(summary, /Not caused by this change/),
  },
  {
    name: 'a Pod webhook timeout behind a failed health check is green if it passes',
    arrange: stalledByWebhook,
    async during(s) {
      await s.fails('apps', 'HealthCheckFailed')
      await s.undecided()
      await s.mend()
    },
    expect: passes({ retries: 1, warnings: [finding('recovered')] }),
  },
  {
    name: "under warn-only: rollout, the layer's own failure stands",
    inputs: { 'warn-only': 'rollout' },
    arrange: upgrade({ pull: 'not-found' }, { progressDeadlineSeconds: 12 }, WAITS),
    expect: fails('real', finding('reconcile-failed', '/apps'), {
      warnings: [finding('rollout-failed', 'was not found')],
    }),
  },
  {
    name: 'a healthy upgrade of a release is green, with its chart and image',
    arrange: helmUpgrade({}),
    expect: passes(),
    verify: changesAre('changed HelmRelease/web 1.0.0>2.0.0', 'changed Deployment/web 1.0.0>2.0.0'),
  },
  {
    name: 'a missing image is red while Helm waits, on the line of its value',
    async arrange(s) {
      await helmUpgrade({}, { timeout: '25m', values: { image: 'example.com/app:typo' } })(s)
      s.image('app:typo', { pull: 'not-found' })
    },
    expect: unready(['app:typo was not found', 'HelmRelease/']),
    verify: all(holdsUp('web'), pointsAt(/image: example.com\/app:typo/), runs('old')),
  },
  {
    name: 'a missing image is red under a release that does not wait',
    arrange: helmUpgrade({ pull: 'not-found' }, { upgrade: { disableWait: true } }),
    expect: broken(['was not found']),
  },
  {
    name: "a release that was rolled back says so, with the pod's reason",
    arrange: helmUpgrade(
      { pull: 'unauthorized' },
      { timeout: '12s', upgrade: { remediation: { remediateLastFailure: true } } },
    ),
    expect: unready(['image-pull-denied']),
    verify: runs('rollback'),
  },
])
