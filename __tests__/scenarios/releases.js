import assert from 'node:assert/strict'
import { REQUESTED_AT } from '../support/flux/types.js'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { chart, configMap, layer, ociChart, release, source } from '../support/stage/manifests.js'
import { denies, deniesDelete, hangs, holds, onMessage } from '../support/stage/webhooks.js'
import { endHeldPass, LOOKUPS, WITH_LOOKUPS, whileHeld, withCharts } from './common.js'

const WEB = 'HelmRelease/web'
const UPGRADE_DENIED = fails('real', finding('reconcile-failed', /HelmRelease\/\S+\/web/, 'at least 2'))

const retrying = (retries) => ({ upgrade: { remediation: { retries } } })
const valuesOf = (message) => ({ ...configMap('values'), data: { 'values.yaml': `message: ${message}\n` } })
const deniesBad = () => onMessage('bad', denies())

/** The change gives the release `web` the message `bad`, and the webhook has a say. */
async function upgrade(s, review, spec, layerSpec) {
  await withCharts(s, [release('web', spec)], layerSpec)
  s.removeWebhook = await s.webhook(onMessage('bad', review))
  await s.push({ apps: [release('web', { ...spec, message: 'bad' })] })
}

async function upgradeHasFailed(s) {
  await upgrade(s, denies())
  await s.fetch()
  await s.fails(WEB, 'UpgradeFailed')
}

async function newOciChart(s, message) {
  const publish = (version, text) => s.remote.registry.publish('app', version, chart(version, text), { chart: 'app' })
  const objects = (version) => [
    ociChart(s.remote.host, 'app', version),
    release('web', { chartRef: { kind: 'OCIRepository', name: 'app' } }),
  ]
  publish('1.0.0')
  publish('2.0.0', message)
  await s.deployed([layer('apps')], { apps: objects('1.0.0') })
  await s.webhook(deniesBad())
  await s.push({ apps: objects('2.0.0') })
}

async function newValues(s, message) {
  const web = release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] })
  await withCharts(s, [valuesOf('hello'), web])
  await s.webhook(deniesBad())
  await s.push({ apps: [valuesOf(message), web] })
}

async function newChartInGit(s, message) {
  const spec = {
    chart: './chart',
    reconcileStrategy: 'Revision',
    sourceRef: { kind: 'GitRepository', name: 'flux-system' },
  }
  await s.deployed([layer('apps')], { apps: [release('web', { chart: { spec } })], chart: chart('1.0.0') })
  await s.webhook(deniesBad())
  await s.push({ chart: chart('1.0.0', message) })
}

async function intervalComesRound(s) {
  await s.isReady('apps')
  await s.until('a watch on releases', () => s.proxy.matching({ verb: 'watch', resource: 'helmreleases' }).length)
  await s.undecided()
  await s.request(WEB)
}

const SLOW_HELM = { workMs: ({ kind }) => (kind === 'HelmRelease' ? 200 : 0), writeGapMs: 50 }

export default [
  {
    name: 'an upgrade is awaited, though its layer is Ready',
    async arrange(s) {
      s.hold = holds()
      await upgrade(s, s.hold)
    },
    during: endHeldPass(),
    expect: passes(),
  },
  {
    name: 'a failed upgrade is red, though its layer is Ready',
    arrange: (s) => upgrade(s, denies()),
    expect: UPGRADE_DENIED,
  },
  {
    name: 'a failed first install is red',
    async arrange(s) {
      await withCharts(s, [])
      await s.webhook(deniesBad())
      await s.push({ apps: [release('web', { message: 'bad' })] })
    },
    expect: UPGRADE_DENIED,
  },
  {
    name: 'a first install passes',
    async arrange(s) {
      await withCharts(s, [])
      await s.push({ apps: [release('web')] })
    },
    expect: passes(),
    verify: (_s, run) => assert.equal(run.report.layers.length, 2),
  },
  {
    name: 'an untouched release passes',
    async arrange(s) {
      await withCharts(s, [release('web')])
      await s.push({ 'README.md': 'Words' })
    },
    expect: passes(),
  },
  {
    name: "a rolled-back upgrade is reported with the upgrade's own error",
    arrange: (s) => upgrade(s, denies(), retrying(1)),
    expect: UPGRADE_DENIED,
    verify: (_s, run) => assert.doesNotMatch(run.errors[0].title, /rollback.*succeeded/i),
  },
  {
    name: 'an upgrade is awaited while helm-controller has retries left',
    model: { writeGapMs: 500 },
    async arrange(s) {
      await upgrade(s, (request) => (s.rolledBack ? undefined : denies()(request)), retrying(5))
    },
    async during(s) {
      await s.reaches(WEB, 'a failure', ({ status }) => status.upgradeFailures)
      await s.undecided()
      s.rolledBack = true
    },
    expect: passes({ warnings: 'any', retries: [0, 5] }),
  },
  {
    name: 'unlimited retries are not awaited',
    arrange: (s) => upgrade(s, denies(), retrying(-1)),
    expect: UPGRADE_DENIED,
  },
  {
    name: 'RetryOnFailure is not awaited',
    arrange: (s) => upgrade(s, denies(), { upgrade: { strategy: { name: 'RetryOnFailure', retryInterval: '1h' } } }),
    expect: UPGRADE_DENIED,
  },
  {
    name: 'a release that stalled on a webhook timeout is retried with resetAt',
    async arrange(s) {
      await upgrade(s, hangs())
      await s.fetch()
      await s.reaches(WEB, 'Stalled', ({ status }) => status.conditions.some(({ type }) => type === 'Stalled'))
      await s.removeWebhook()
    },
    expect: passes({ retries: 1, warnings: [finding('recovered', 'HelmRelease/')] }),
    verify(s) {
      const { annotations } = s.requestsOf('web', 'helmreleases').at(-1).body.metadata
      assert.equal(annotations['reconcile.fluxcd.io/resetAt'], annotations[REQUESTED_AT])
    },
  },
  {
    name: 'a release whose webhook stays down is infrastructure',
    inputs: { 'retry-window': '2s' },
    arrange: (s) => upgrade(s, hangs()),
    expect: fails('infrastructure', finding('retries-exhausted', 'HelmRelease/'), { retries: [1, 10] }),
  },
  {
    name: 'a release that the change mends passes',
    async arrange(s) {
      await upgradeHasFailed(s)
      await s.push({ apps: [release('web', { message: 'mended' })] })
    },
    model: SLOW_HELM,
    expect: passes(),
  },
  {
    name: 'an upgrade that fails while its spec changes decides nothing',
    model: SLOW_HELM,
    async arrange(s) {
      s.hold = holds()
      await upgrade(s, s.hold)
      await s.fetch()
      await s.until('the held upgrade', () => s.hold.reached)
      await s.push({ apps: [release('web', { message: 'mended' })] })
    },
    async during(s) {
      await s.reaches(WEB, 'the new spec', ({ spec }) => spec.values.message === 'mended')
      await s.undecided()
      s.hold.release({ deny: 'only the old values are bad' })
    },
    expect: passes(),
  },
  {
    name: 'a release that was already failing is red, and the error says so',
    async arrange(s) {
      await upgradeHasFailed(s)
      await s.nextSecond()
      await s.nextSecond()
      await s.push({ 'README.md': 'Words' })
    },
    expect: fails('real', finding('reconcile-failed', 'HelmRelease/', /already|before this/i, 'helm-releases')),
  },
  ...Object.entries({ chartRef: newOciChart, valuesFrom: newValues, 'chart in Git': newChartInGit }).flatMap(
    ([what, change]) => [
      {
        name: `an old Ready proves nothing when only the ${what} changed`,
        model: SLOW_HELM,
        arrange: (s) => change(s, 'bad'),
        expect: UPGRADE_DENIED,
      },
      {
        name: `a healthy change to only the ${what} passes`,
        model: SLOW_HELM,
        arrange: (s) => change(s, 'fine'),
        expect: passes(),
      },
    ],
  ),
  {
    name: 'values that a slower layer applies are awaited',
    async arrange(s) {
      await s.apply(valuesOf('hello'))
      await withCharts(s, [release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] })])
      await s.push({ settings: [valuesOf('hello')] })
      await s.fetch()
      await s.apply(layer('settings'))
      await s.settle()
      s.hold = holds('values')
      await s.webhook((request) => s.hold(request) ?? deniesBad()(request))
      await s.push({ settings: [valuesOf('bad')] })
    },
    during: endHeldPass(),
    expect: UPGRADE_DENIED,
  },
  {
    name: "read-only: an old Ready proves nothing until Flux's own pass has read the new values",
    roles: 'read-only',
    inputs: { 'request-reconcile': false },
    async arrange(s) {
      await newValues(s, 'bad')
      await s.fetch()
    },
    during: intervalComesRound,
    expect: UPGRADE_DENIED,
  },
  {
    name: 'changed values in a Secret are noticed from its metadata alone',
    roles: WITH_LOOKUPS,
    async arrange(s) {
      const secret = (message) => ({
        ...valuesOf(message),
        kind: 'Secret',
        data: { 'values.yaml': btoa(`message: ${message}`) },
      })
      const web = release('web', { valuesFrom: [{ kind: 'Secret', name: 'values' }] })
      await withCharts(s, [secret('hello'), web])
      await s.webhook(deniesBad())
      await s.push({ apps: [secret('bad'), web] })
    },
    expect: UPGRADE_DENIED,
  },
  {
    name: 'read-only: values that may be looked up and have not changed hold nothing up',
    roles: ['read-only', LOOKUPS],
    inputs: { 'request-reconcile': false },
    async arrange(s) {
      await withCharts(s, [valuesOf('hello'), release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] })])
      await s.nextSecond()
      await s.nextSecond()
      await s.push({ 'README.md': 'Words' })
      await s.fetch()
    },
    expect: passes(),
  },
  {
    name: 'read-only: values that may be looked up and have changed are awaited',
    roles: ['read-only', LOOKUPS],
    inputs: { 'request-reconcile': false },
    async arrange(s) {
      await newValues(s, 'bad')
      await s.fetch()
    },
    during: intervalComesRound,
    expect: UPGRADE_DENIED,
  },
  {
    name: 'a removed release passes',
    async arrange(s) {
      await withCharts(s, [release('web')])
      await s.push({ apps: [configMap('settings')] })
    },
    expect: passes(),
  },
  {
    name: 'a removed release that cannot be uninstalled is red',
    inputs: { 'retry-window': '3s' },
    async arrange(s) {
      await withCharts(s, [release('web')])
      await s.webhook(deniesDelete('web'))
      await s.push({ apps: [configMap('settings')] })
    },
    expect: fails('real', finding('deletion-stuck', 'HelmRelease/')),
  },
  {
    name: 'a chart repository that is down for a while is ridden out',
    async arrange(s) {
      await withCharts(s, [])
      await s.push({
        apps: [source(s.remote.host, 'HelmRepository', { name: 'more' }), release('web', { from: 'more' })],
      })
      s.remote.charts.outage = 503
    },
    async during(s) {
      await s.fails('HelmRepository/more', 'Failed')
      await s.fails(`HelmChart/${s.namespace}-web`, 'NoSourceArtifact')
      await s.fails(WEB, 'SourceNotReady')
      await s.undecided()
      s.remote.charts.outage = undefined
    },
    expect: passes({ retries: [0, 20], warnings: [finding('recovered')] }),
  },
  {
    name: 'SourceNotReady is followed to the chart',
    async arrange(s) {
      await withCharts(s, [release('web')])
      await s.push({ apps: [release('web', { version: '9.9.9' })] })
    },
    expect: fails('real', finding('reconcile-failed', '9.9.9', /no 'app' chart|no chart version/)),
  },
  {
    name: 'a chart version that the index does not have yet is fetched',
    async arrange(s) {
      await withCharts(s, [release('web')])
      s.remote.charts.publish(chart('2.0.0'))
      await s.push({ apps: [release('web', { version: '2.0.0' })] })
    },
    expect: passes(),
  },
  {
    name: 'missing values are red',
    async arrange(s) {
      await withCharts(s, [release('web')])
      await s.push({ apps: [release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'absent' }] })] })
    },
    expect: fails('real', finding('reconcile-failed', 'HelmRelease/', 'absent')),
  },
  {
    name: "a health check that fails on a release gives the release's cause",
    arrange: (s) => upgrade(s, denies(), {}, { wait: true }),
    expect: UPGRADE_DENIED,
  },
  {
    name: "a health check that failed on a release before the run gives the release's cause",
    async arrange(s) {
      await upgrade(s, denies(), {}, { wait: true })
      await s.fetch()
      await s.fails('apps', 'HealthCheckFailed')
    },
    expect: UPGRADE_DENIED,
  },
  {
    name: 'a health check that failed on a release with a transient cause recovers with it',
    async arrange(s) {
      await upgrade(s, hangs(), {}, { wait: true })
      await s.fetch()
      await s.fails('apps', 'HealthCheckFailed')
      await s.removeWebhook()
    },
    expect: passes({ retries: [1, 2], warnings: [finding('recovered', 'HelmRelease/')] }),
  },
  {
    name: 'releases that depend on each other pass without sleeping',
    model: { ...SLOW_HELM, dependencySleepMs: 3_600_000 },

    async arrange(s) {
      await withCharts(s, [])
      await s.push({ apps: [release('database'), release('web', { dependsOn: [{ name: 'database' }] })] })
    },
    expect: passes(),
  },
  {
    name: 'a suspended release is red',
    async arrange(s) {
      await withCharts(s, [release('web')])
      await s.push({ apps: [release('web', { suspend: true, message: 'changed' })] })
    },
    expect: fails('real', finding('suspended', 'HelmRelease/', 'helm-releases')),
  },
  ...['none', '!*/web'].map((selection) => ({
    name: `\`helm-releases: ${selection}\` leaves a failing release out`,
    aboutTheGate: true,
    inputs: { 'helm-releases': selection },
    arrange: upgradeHasFailed,
    expect: passes(),
  })),
  {
    name: 'a failing release that no layer of ours applies is not judged',
    async arrange(s) {
      await withCharts(s, [configMap('settings')])
      await s.webhook(deniesBad())
      await s.apply(release('web', { message: 'bad' }))
      await s.fails(WEB, 'InstallFailed')
      await s.push({ apps: [configMap('settings', 'changed')] })
    },
    expect: passes(),
  },
  {
    name: 'the commit that mends its values is not blamed for them',
    async arrange(s) {
      const web = release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] })
      await withCharts(s, [valuesOf('hello'), web])
      await s.push({ apps: [web] })
      await s.fetch()
      await s.isReady('apps')
      await s.request(WEB)
      await s.fails(WEB, 'ValuesError')
      await s.push({ apps: [valuesOf('mended'), web] })
    },
    expect: passes(),
  },
  {
    name: 'a missing chart waits for the layer that changes its repository',
    async arrange(s) {
      const repository = (spec) => source(s.remote.host, 'HelmRepository', { name: 'charts', ...spec })
      s.remote.charts.publish(chart('1.0.0'))
      await s.deployed([layer('repos'), layer('apps')], {
        repos: [repository(), configMap('slow')],
        apps: [release('web')],
      })
      s.hold = holds('slow')
      await s.webhook(s.hold)
      await s.push({
        repos: [repository({ timeout: '30s' }), configMap('slow', 'changed')],
        apps: [release('web', { version: '2.0.0' })],
      })
    },
    async during(s) {
      await s.fails(WEB, 'SourceNotReady')
      await whileHeld(s, s.hold)
      s.remote.charts.publish(chart('2.0.0'))
      s.hold.release()
    },
    expect: passes(),
  },
]
