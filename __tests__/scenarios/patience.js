/** How long the gate waits for a workload: no longer than it may still heal, and no shorter than `observe`. */
import assert from 'node:assert/strict'
import { conditionOf } from '../support/flux/types.js'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, deployment, layer } from '../support/stage/manifests.js'
import { holds } from '../support/stage/webhooks.js'
import { broken, helmUpgrade, probed, running, upgrade, web, withPods } from './rollouts/common.js'

const RECREATE = { strategy: { type: 'Recreate' } }
const LONG_WINDOW = { 'retry-window': '10m' }
const db = (version) => probed(deployment)('db', version)
const chartOf = (spec) => [web('', { container: { image: '{{ .Values.image }}' }, ...spec })]
const retries = (count) => ({ timeout: '3s', upgrade: { remediation: { retries: count } } })

/** Waits until the new pod of `web` has crashed often enough for a red, which must not come yet. */
async function crashesOften(s) {
  await s.pod('web', 'five restarts', ({ status }) => status.containerStatuses?.[0].restartCount >= 5)
  await s.undecided()
}

async function crashesBesideSlowDatabase(s) {
  await running(s, [web('1', RECREATE), db('1')])
  s.image('web:2', { exit: 3 })
  s.image('db:2', { readyMs: Infinity })
  await s.push({ apps: [web('2', RECREATE), db('2')] })
}

const DOWN = [
  {
    name: 'a workload that is down is green if the database that was on its way mends it',
    inputs: LONG_WINDOW,
    arrange: crashesBesideSlowDatabase,
    async during(s) {
      await crashesOften(s)
      s.image('web:2')
      await s.rolledOut('Deployment/web')
      s.image('db:2')
    },
    expect: passes(),
  },
  {
    name: 'a workload that is down is red as soon as the last other one is Ready',
    inputs: LONG_WINDOW,
    arrange: crashesBesideSlowDatabase,
    async during(s) {
      await crashesOften(s)
      s.image('db:2')
    },
    expect: broken(['/web', 'exit code 3']),
  },
  {
    name: 'a workload that is down is red only once another layer has applied',
    inputs: LONG_WINDOW,
    async arrange(s) {
      await s.deployed([layer('apps'), layer('other')], { apps: [web('1', RECREATE)], other: [] })
      await s.rolledOut('Deployment/web')
      await s.nextSecond()
      s.image('web:2', { exit: 3 })
      s.hold = holds('settings')
      await s.webhook(s.hold)
      await s.push({ apps: [web('2', RECREATE)], other: [configMap('settings')] })
    },
    async during(s) {
      await crashesOften(s)
      s.hold.release()
    },
    expect: broken(['exit code 3'], 'real', { ready: undefined }),
  },
  {
    name: 'a workload that is down is red at once, though its layer and a dependant wait for it',
    inputs: LONG_WINDOW,
    async arrange(s) {
      await s.deployed([layer('apps', { wait: true, timeout: '25m' }), layer('next', { dependsOn: ['apps'] })], {
        apps: [web('1', RECREATE)],
        next: [configMap('next')],
      })
      await s.nextSecond()
      s.image('web:2', { exit: 3 })
      await s.push({ apps: [web('2', RECREATE)] })
    },
    expect: broken(['exit code 3', '/next'], 'real', { ready: false }),
  },
  {
    name: 'a workload that is down is red at once, though Helm waits for it',
    inputs: LONG_WINDOW,
    arrange: helmUpgrade({ exit: 3 }, { timeout: '25m' }, chartOf(RECREATE)),
    expect: broken(['exit code 3'], 'real', { ready: false }),
  },
]

const HELM_RETRIES = [
  {
    name: "Helm's rollbacks and new tries share one window",
    inputs: { 'retry-window': '10s', timeout: '150s' },
    arrange: helmUpgrade({ exit: 3 }, retries(100), chartOf()),
    expect: broken(['exit code 3', 'lasted 10s'], 'real', { ready: false }),
  },
  {
    name: 'an upgrade whose second try is healthy is green',
    // helm-controller takes about 30 s to try again, and then looks at the pods only every few seconds.
    inputs: { timeout: '150s' },
    arrange: helmUpgrade({ exit: 3 }, { ...retries(100), timeout: '12s' }, chartOf()),
    async during(s) {
      await s.reaches('HelmRelease/web', 'a failed try', ({ status }) => status.upgradeFailures >= 1)
      s.image('app:2.0.0')
    },
    expect: passes(),
  },
  {
    name: 'a re-run does not have Helm try a crashing upgrade again',
    async arrange(s) {
      await helmUpgrade({ exit: 3 }, retries(1), chartOf())(s)
      await s.fetch()
      s.stalled = await s.reaches('HelmRelease/web', 'its last try', (release) => conditionOf(release, 'Stalled'))
    },
    expect: fails('real', finding(['reconcile-failed', 'rollout-failed'], '/web')),
    verify(s) {
      for (const { body } of s.requestsOf('web', 'helmreleases')) {
        assert.deepEqual(Object.keys(body.metadata.annotations), ['reconcile.fluxcd.io/requestedAt'])
      }
    },
  },
]

const OBSERVED = [
  {
    name: 'a healthy workload is green only once it has been observed',
    inputs: { observe: '5s' },
    arrange: upgrade({}),
    async during(s) {
      await s.reaches('Deployment/web', 'the change', ({ metadata }) => metadata.generation > 1)
      await s.rolledOut('Deployment/web')
      await s.undecided()
    },
    expect: passes(),
    verify: (_s, { durationMs }) => assert.ok(durationMs >= 5000, `${durationMs} ms`),
  },
  {
    name: 'a change to no workload is not observed',
    inputs: { observe: '50s', timeout: '55s' },
    async arrange(s) {
      await running(s, [web('1'), configMap('settings')])
      await s.push({ apps: [web('1'), configMap('settings', 'changed')] })
    },
    expect: passes(),
    verify: (_s, { stdout }) => assert.doesNotMatch(stdout, /stays healthy/),
  },
  {
    name: 'a timeout during the observation says so',
    inputs: { observe: '14s', timeout: '15s' },
    arrange: upgrade({ readyMs: 2000 }),
    expect: fails('timeout', finding('timeout', '/web', 'could not be observed'), { ready: true }),
  },
  {
    name: 'a workload that keeps crashing after it is Ready is red, though it recovers each time',
    inputs: { observe: '30s', 'retry-window': '8s' },
    arrange: upgrade({ exit: 5, runMs: 2500, readyMs: 0 }),
    expect: broken(['exit code 5']),
  },
].map((row) => ({ ...row, aboutTheGate: true }))

export default withPods([...DOWN, ...HELM_RETRIES, ...OBSERVED])
