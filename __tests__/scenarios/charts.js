/** Releases that Flux starts by itself, leaves alone, or is told not to touch. */
import assert from 'node:assert/strict'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { chart, configMap, layer, release } from '../support/stage/manifests.js'
import { holds } from '../support/stage/webhooks.js'
import { withCharts } from './common.js'

const WEB = 'HelmRelease/web'
const CANCELS = ['CancelHealthCheckOnNewRevision']
const SUSPENDED = fails('real', finding('suspended', 'HelmRelease/'))
const NOT_RELEASED = finding('chart-not-released', 'chart', '1.0.0', '`version`', 'reconcileStrategy: Revision')

const values = (message) => ({ ...configMap('values'), data: { 'values.yaml': `message: ${message}\n` } })

async function chartInGit(s, fields) {
  const spec = { chart: './chart', sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...fields }
  await s.deployed([layer('apps')], { apps: [release('web', { chart: { spec } })], chart: chart('1.0.0') })
}

const suspend = (s) => s.patch(WEB, { spec: { suspend: true } })

/** Has Flux take the change before the gate starts. */
async function fluxFirst(s) {
  await s.fetch()
  await s.settle()
}

export default [
  {
    name: 'a new release is left to Flux, whose install a request would cancel',
    featureGates: CANCELS,
    model: { finalizerPauseMs: 750, workMs: ({ kind }) => (kind === 'Kustomization' ? 0 : 200) },
    async arrange(s) {
      await withCharts(s, [])
      await s.push({ apps: [release('web')] })
    },
    expect: passes(),
    verify: (s) => assert.deepEqual(s.requestsOf('web', 'helmreleases'), []),
  },
  {
    name: 'a release that a cancellation has stalled is reset',
    featureGates: CANCELS,
    async arrange(s) {
      await withCharts(s, [])
      const hold = holds('web')
      await s.webhook(hold)
      await s.push({ apps: [release('web')] })
      await s.fetch()
      await s.until('the held install', () => hold.reached)
      await s.request(WEB)
      await s.nextSecond()
      hold.release()
      await s.fails(WEB, 'HealthCheckCanceled')
    },
    expect: passes({ retries: 1, warnings: [finding('recovered', 'HelmRelease/')] }),
  },
  ...Object.entries({
    'is not asked to take the old one': async () => {},
    'is not done with the old one': (s) => s.reconcile(WEB).then(() => s.isReady(WEB)),
  }).map(([outcome, meanwhile]) => ({
    name: `a release whose new chart is in the index and fails to download ${outcome}`,
    async arrange(s) {
      await withCharts(s, [release('web')])
      s.remote.charts.publish(chart('2.0.0', 'new'))
      s.remote.charts.downloadOutage = 503
      await s.push({ apps: [release('web', { version: '2.0.0' })] })
      await s.fetch()
      await s.fails(`HelmChart/${s.namespace}-web`, 'InvalidChartReference')
      await s.reconcile('HelmRepository/charts')
      await s.fails(`HelmChart/${s.namespace}-web`, 'ChartPullError')
      await meanwhile(s)
    },
    async during(s) {
      await s.undecided()
      s.remote.charts.downloadOutage = undefined
      await s.reaches('ConfigMap/web', 'the new chart', ({ data }) => data.message === 'new')
    },
    expect: passes({ retries: [0, 20], warnings: [finding('recovered')] }),
    verify: (s) => assert.deepEqual(s.requestsOf('web', 'helmreleases'), []),
  })),
  ...[false, true].flatMap((shallow) =>
    [
      {
        name: 'a chart in Git that is edited without a new version is a warning',
        async arrange(s) {
          await chartInGit(s)
          await s.push({ chart: chart('1.0.0', 'edited') })
        },
        expect: passes({ warnings: [NOT_RELEASED] }),
      },
      {
        name: 'a chart in Git that was edited in vain is a warning on a re-run too',
        async arrange(s) {
          await chartInGit(s)
          await s.push({ chart: chart('1.0.0', 'edited') })
          await fluxFirst(s)
        },
        expect: passes({ warnings: [NOT_RELEASED] }),
      },
      {
        name: 'a chart in Git that is edited with a new version is no warning',
        async arrange(s) {
          await chartInGit(s)
          await s.push({ chart: chart('1.0.1', 'edited') })
        },
        expect: passes(),
      },
      {
        name: 'a chart in Git that is not touched is no warning',
        async arrange(s) {
          await chartInGit(s)
          await s.push({ 'chart-notes.md': 'Words' })
        },
        expect: passes(),
      },
    ].map((row) => ({ ...row, shallow, name: `${row.name}${shallow ? ', in a shallow checkout' : ''}` })),
  ),
  {
    name: 'a chart in Git whose edits nobody can list is said to be unchecked',
    shallow: true,
    aboutTheGate: true,
    inputs: { 'github-token': '' },
    async arrange(s) {
      await chartInGit(s)
      await s.nextSecond()
      await s.push({ chart: chart('1.0.0', 'edited') })
    },
    expect: passes({ warnings: [finding('chart-unchecked', 'github-token')] }),
  },
  ...Object.entries({ 'before Flux': () => {}, 'after Flux': fluxFirst }).flatMap(([when, then]) => [
    {
      name: `a suspended release that a hotfix leaves alone is a warning, ${when}`,
      async arrange(s) {
        await withCharts(s, [release('web'), configMap('settings')])
        await suspend(s)
        await s.nextSecond()
        await s.push({ apps: [release('web'), configMap('settings', 'hotfix')] })
        await then(s)
      },
      expect: passes({ warnings: [finding('release-suspended', 'HelmRelease/', 'flux resume')] }),
    },
    {
      name: `a suspended release whose spec changes is red, ${when}`,
      async arrange(s) {
        await withCharts(s, [release('web')])
        await suspend(s)
        await s.push({ apps: [release('web', { message: 'changed' })] })
        await then(s)
      },
      expect: SUSPENDED,
    },
  ]),
  {
    name: 'a suspended release whose values change is red',
    async arrange(s) {
      const web = release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] })
      await withCharts(s, [values('hello'), web])
      await suspend(s)
      await s.push({ apps: [values('changed'), web] })
    },
    expect: SUSPENDED,
  },
  {
    name: 'a suspended release whose chart in Git changes is red',
    async arrange(s) {
      await chartInGit(s, { reconcileStrategy: 'Revision' })
      await suspend(s)
      await s.push({ chart: chart('1.0.0', 'edited') })
    },
    expect: SUSPENDED,
  },
]
