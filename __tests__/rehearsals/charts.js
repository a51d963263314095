import { finding, green, red } from '../support/rehearsal/expectations.js'
import { chart, layer, release, secret, workloadChart } from '../support/stage/manifests.js'
import { claim, EITHER_WAY, UNWATCHED, variable } from './common.js'

const STATEFUL = workloadChart('1.0.0', { manifests: [claim('data')] })

const gitRelease = (spec, fields) =>
  release('web', {
    chart: { spec: { chart: './charts/app', sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...spec } },
    ...UNWATCHED,
    ...fields,
  })
const from = (files, change, spec) => async (s) => {
  await s.deployed([layer('apps')], { apps: [gitRelease(spec)], 'charts/app': files })
  await s.push(change)
}
const chartEdit = (files, spec) => from(chart('1.0.0'), { 'charts/app': files }, spec)
const movedTo = (files) => ({
  apps: [gitRelease({ chart: './charts/shop' })],
  'charts/app': null,
  'charts/shop': files,
})
const renamed = (version) => ({
  ...STATEFUL,
  'Chart.yaml': `apiVersion: v2\nname: shop\nversion: ${version}\n`,
})

export default [
  {
    name: 'a chart in Git that is edited without a new version is a warning',
    arrange: chartEdit(chart('1.0.0', 'changed')),
    expect: green([], {
      warnings: [finding('chart-not-released', 'charts/app').on('charts/app/Chart.yaml', 'version: 1.0.0')],
    }),
  },
  {
    name: "a values file outside the chart's folder that is edited without a new version is a warning",
    needs: 'controllers',
    async arrange(s) {
      const apps = [gitRelease({ valuesFiles: ['values/web.yaml'] })]
      await s.deployed([layer('apps')], { apps, 'charts/app': chart('1.0.0'), 'values/web.yaml': 'message: one\n' })
      await s.push({ 'values/web.yaml': 'message: two\n' })
    },
    expect: green([], { warnings: [finding('chart-not-released').on('charts/app/Chart.yaml', 'version: 1.0.0')] }),
  },
  {
    name: 'a chart in Git with a new version changes its release',
    arrange: chartEdit(chart('1.1.0', 'changed')),
    expect: green(['changed HelmRelease/web', 'changed ConfigMap/web']),
  },
  {
    name: 'a chart that is released at every revision needs no new version',
    arrange: chartEdit(chart('1.0.0', 'changed'), { reconcileStrategy: 'Revision' }),
    expect: green(['changed HelmRelease/web', 'changed ConfigMap/web']),
  },
  {
    name: 'removing the chart of a release is red',
    arrange: chartEdit(null),
    expect: red(finding('chart-missing').on('apps/helmrelease-web.yaml', './charts/app')),
  },
  {
    name: 'moving a chart without its release is red, though its folder stays',
    arrange: from(chart('1.0.0'), { 'charts/app': { 'README.md': 'moved' }, 'charts/shop': chart('1.0.0') }),
    expect: red(finding('chart-missing').on('apps/helmrelease-web.yaml', './charts/app')),
  },
  {
    name: 'moving a chart without its values file is red',
    needs: 'controllers',
    arrange: from(
      chart('1.0.0'),
      {
        ...movedTo(chart('1.0.0')),
        apps: [gitRelease({ chart: 'charts/shop', valuesFiles: ['charts/app/values.yaml'] })],
      },
      { valuesFiles: ['charts/app/values.yaml'] },
    ),
    expect: red(finding('chart-missing', 'charts/app/values.yaml').on('apps/helmrelease-web.yaml', 'valuesFiles')),
  },
  {
    name: 'moving a chart with its release loses nothing',
    arrange: from(STATEFUL, movedTo(STATEFUL)),
    expect: green(['changed HelmRelease/web']),
  },
  {
    name: 'a chart that is moved and edited needs a new version too',
    arrange: from(chart('1.0.0'), movedTo(chart('1.0.0', 'changed'))),
    expect: green(['changed HelmRelease/web'], {
      warnings: [finding('chart-not-released').on('charts/shop/Chart.yaml', 'version: 1.0.0')],
    }),
  },
  {
    name: 'a new name in Chart.yaml loses the claims of the release',
    history: EITHER_WAY,
    arrange: from(STATEFUL, { 'charts/app': renamed('1.1.0') }),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', 'uninstalls'), {
      changes: ['recreated HelmRelease/web', 'recreated PersistentVolumeClaim/data'],
    }),
  },
  {
    name: 'a chart that is moved and renamed loses the claims of the release',
    arrange: from(STATEFUL, movedTo(renamed('1.0.0'))),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', 'uninstalls')),
  },
  {
    name: 'a release whose name and namespace come from a Secret is not taken for reinstalled',
    async arrange(s) {
      await s.apply(secret('vars', { TEAM: 'shop', PLACE: s.namespace }))
      const named = { releaseName: `db-${variable('TEAM')}`, targetNamespace: variable('PLACE') }
      const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'vars' }] }
      await s.deployed([layer('apps', { postBuild })], { apps: [gitRelease({}, named)], 'charts/app': STATEFUL })
      await s.push({ apps: [gitRelease({}, { ...named, commonMetadata: { labels: { team: 'shop' } } })] })
    },
    expect: green(['changed HelmRelease/web: variable', 'changed PersistentVolumeClaim/data: variable']),
  },
]
