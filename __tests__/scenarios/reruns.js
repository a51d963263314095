/** A job that is run again, or that meets a failure from before it. */
import assert from 'node:assert/strict'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, deployment, layer, release, source } from '../support/stage/manifests.js'
import { denies, deniesDelete, holds, onMessage } from '../support/stage/webhooks.js'
import { changeMeets, whileHeld, withCharts } from './common.js'

const WEB = 'HelmRelease/web'
const ONLY_FLUX = { checks: 'reconcile, prune' }

async function uninstallRefused(s, change) {
  s.removeWebhook = await s.webhook(deniesDelete('web'))
  await s.nextSecond()
  await s.push(change)
  await s.fetch()
  await s.fails(WEB, 'UninstallFailed')
}

/** The layer's health check has timed out, some time ago. */
async function healthTimedOut(s, agoMs) {
  await s.deployed([layer('apps', { wait: true, timeout: '30s' })], { apps: [] })
  await s.push({ apps: [deployment('web')] })
  await s.fetch()
  await s.fails('apps', 'HealthCheckFailed')
  await s.backdate('apps', agoMs)
}

/** The layer `old` has been failing since an earlier commit. */
async function oneAlreadyFails(s) {
  await s.deployed([layer('old'), layer('cluster')], { old: [configMap('old')], cluster: [] })
  s.hold = holds('new')
  await s.webhook((request) => s.hold(request) ?? onMessage('bad', denies())(request))
  await s.push({ old: [configMap('old', 'bad')] })
  await s.fetch()
  await s.fails('old', 'ReconciliationFailed')
  await s.nextSecond()
  await s.push({ cluster: [layer('new')], new: [configMap('new')] })
}

const ALREADY_FAILING = finding('reconcile-failed', '/old', 'already failing')

export default [
  {
    name: 'a denial that has just been lifted passes',
    async arrange(s) {
      const lift = await changeMeets(s, denies('web'))
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      await lift()
    },
    expect: passes(),
  },
  {
    name: 'a denial of a delete that has just been lifted passes',
    flux: '2.9',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [configMap('web'), configMap('route')] })
      const lift = await s.webhook(deniesDelete('route'))
      await s.push({ apps: [configMap('web')] })
      await s.fetch()
      await s.fails('apps', 'PruneFailed')
      await s.warnings('apps')
      await lift()
    },
    expect: passes(),
  },
  {
    name: 'a denial of an upgrade that has just been lifted passes',
    async arrange(s) {
      await withCharts(s, [release('web')])
      const lift = await s.webhook(onMessage('new', denies()))
      await s.push({ apps: [release('web', { message: 'new' })] })
      await s.fetch()
      await s.fails(WEB, 'UpgradeFailed')
      await lift()
    },
    expect: passes(),
  },
  {
    name: 'the last release, removed and still stuck, is red again',
    inputs: { 'retry-window': '3s' },
    async arrange(s) {
      await withCharts(s, [release('web')])
      await uninstallRefused(s, { apps: [configMap('settings')] })
    },
    expect: fails('real', finding('deletion-stuck', 'HelmRelease/')),
  },
  {
    name: 'a stuck release is red though its layer has gone too',
    inputs: { 'retry-window': '3s' },
    async arrange(s) {
      await withCharts(s, [])
      await s.push({ apps: [layer('team')], team: [release('web')] })
      await s.fetch()
      await s.settle()
      await uninstallRefused(s, { apps: [configMap('settings')], team: null })
      await s.until('the end of the layer', async () => !(await s.get('team')))
    },
    expect: fails('real', finding('deletion-stuck', 'HelmRelease/')),
  },
  {
    name: 'a stuck release whose layer was on another source is not judged',
    async arrange(s) {
      await withCharts(s, [])
      await s.commit({ team: [release('web')] }, { branch: 'team' })
      await s.apply(source(s.remote.host, 'GitRepository', { name: 'team', ref: { branch: 'team' } }))
      await s.apply(layer('team', { on: 'GitRepository/team' }))
      await s.settle()
      s.hold = holds('settings')
      await s.webhook((request) => s.hold(request) ?? deniesDelete('web')(request))
      await s.push({ apps: [configMap('settings')] })
    },
    async during(s) {
      await whileHeld(s, s.hold)
      await s.delete('team')
      await s.fails(WEB, 'UninstallFailed')
      await s.until('the end of the layer', async () => !(await s.get('team')))
      s.hold.release()
    },
    expect: passes(),
  },
  {
    name: 'a release whose uninstall has just been allowed passes',
    async arrange(s) {
      await withCharts(s, [release('web')])
      await uninstallRefused(s, { apps: [configMap('settings')] })
      await s.removeWebhook()
    },
    expect: passes(),
  },
  {
    name: 'a health check that has just timed out is not repeated',
    inputs: ONLY_FLUX,
    arrange: (s) => healthTimedOut(s, 0),
    expect: fails('real', finding('reconcile-failed', '/apps')),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 0),
  },
  {
    name: 'a health check that timed out long ago passes if the workload has healed',
    inputs: ONLY_FLUX,
    async arrange(s) {
      await healthTimedOut(s, 120_000)
      await s.rollOut('web', 'ready')
    },
    expect: passes(),
  },
  {
    name: 'an old failure does not hide that the commit adds a broken layer',
    arrange: oneAlreadyFails,
    async during(s) {
      await whileHeld(s, s.hold)
      await s.undecided()
      s.hold.release({ deny: 'the new layer is broken' })
    },
    expect: fails('real', [ALREADY_FAILING, finding('reconcile-failed', '/new', 'is broken')]),
    verify: (_s, run) => assert.doesNotMatch(run.summary, /Not caused by this change/),
  },
  {
    name: 'an old failure clears the change once the other layers have passed',
    arrange: oneAlreadyFails,
    async during(s) {
      await whileHeld(s, s.hold)
      s.hold.release()
    },
    expect: fails('real', ALREADY_FAILING),
    verify(_s, run) {
      assert.match(run.summary, /Not caused by this change/)
      assert.deepEqual(run.report.layers.map(({ state }) => state).sort(), ['failed', 'ready', 'ready'])
    },
  },
]
