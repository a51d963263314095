/** What the rows about a deploy's changes share. */
import assert from 'node:assert/strict'
import { layer, release, role, source, workloadChart } from '../../support/stage/manifests.js'
import { fluxFirst } from './common.js'

const READ = ['get', 'list', 'watch']
const ROLLING = ['Deployment', 'StatefulSet']

/** A role that can read Flux's objects, Events and workloads, but no claims, ConfigMaps or Services. */
export const WORKLOADS_ONLY = [
  role(
    {
      apiGroups: ['kustomize', 'helm', 'source'].map((it) => `${it}.toolkit.fluxcd.io`),
      resources: ['*'],
      verbs: [...READ, 'patch'],
    },
    { apiGroups: ['apps'], resources: ['*'], verbs: READ },
    { apiGroups: ['batch'], resources: ['jobs'], verbs: READ },
    { apiGroups: [''], resources: ['events', 'pods', 'nodes'], verbs: READ },
  ),
]

export const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } }
export const marked = (key, value) => ({ annotations: { [`kustomize.toolkit.fluxcd.io/${key}`]: value } })

/** No volume is ever bound here, so a workload that mounts a claim has no replicas. */
export const mounting = (claimName) => ({
  replicas: 0,
  pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] },
})

/** The row as it is, and once more with a gate that starts after Flux has finished. `late` overrides fields for that. */
export const earlyAndLate = ({ name, arrange, late, ...row }) => [
  { ...row, name, arrange },
  {
    ...row,
    ...late,
    name: `${name}, when Flux finished first`,
    async arrange(s) {
      await arrange(s)
      await fluxFirst(s)
      await s.nextSecond()
    },
  },
]

/** A release of the chart with this version. Helm does not wait, since no claim is ever bound. */
export const releaseOf = (name, version, { upgrade, ...spec } = {}) =>
  release(name, {
    version,
    install: { disableWait: true },
    upgrade: { disableWait: true, ...upgrade },
    rollback: { disableWait: true },
    ...spec,
  })

/** Publishes a chart for each version, from its manifests, and deploys the tree, with a layer for each of its folders. */
export async function withReleases(s, charts, tree, layers = Object.keys(tree).map((name) => layer(name))) {
  for (const [version, manifests] of Object.entries(charts))
    s.remote.charts.publish(workloadChart(version, { manifests }))
  await s.apply(source(s.remote.host, 'HelmRepository', { name: 'charts' }))
  await s.isReady('HelmRepository/charts')
  await s.deployed(layers, tree)
  await s.nextSecond()
}

export const CLIENT_SIDE = { install: { serverSideApply: false, disableWait: true } }

/** The release `web` runs a chart of these manifests. The change is to a chart of those, and `meanwhile` comes before it. */
export const chartUpgrade = (before, after, spec, meanwhile) => async (s) => {
  await withReleases(s, { '1.0.0': before, '2.0.0': after }, { apps: [releaseOf('web', '1.0.0', spec)] })
  for (const { kind, metadata } of before) if (ROLLING.includes(kind)) await s.rolledOut(`${kind}/${metadata.name}`)
  await meanwhile?.(s)
  await s.nextSecond()
  await s.push({ apps: [releaseOf('web', '2.0.0', spec)] })
}

/** Deploys a change before the one that the gate judges. */
export async function deploy(s, change) {
  await s.push(change)
  await fluxFirst(s)
  await s.nextSecond()
}

export const listsNoDelete = (_s, { report }) =>
  assert.deepEqual(
    report.changes.filter(({ action }) => action === 'deleted' || action === 'recreated'),
    [],
  )
