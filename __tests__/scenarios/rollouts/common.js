import assert from 'node:assert/strict'
import { fails, finding } from '../../support/stage/expectations.js'
import { deployment, layer, PROBED, release, source, workloadChart } from '../../support/stage/manifests.js'

const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet', 'Job']

export const SHORT_WINDOW = { 'retry-window': '2s' }

export const withPods = (rows) => rows.map((row) => ({ pods: true, ...row }))

/** A workload of this kind whose container has a readiness probe. */
export const probed =
  (kind) =>
  (name, version, { container, ...rest } = {}) =>
    kind(name, version, { container: { ...PROBED, ...container }, ...rest })

export const web = (version, spec) => probed(deployment)('web', version, spec)

/** The layer `apps` holds these objects, and they run. */
export async function running(s, objects, spec) {
  await s.deployed([layer('apps', spec)], { apps: objects })
  for (const { kind, metadata } of objects) if (WORKLOADS.includes(kind)) await s.rolledOut(`${kind}/${metadata.name}`)
  await s.nextSecond()
}

/** The change is from these objects to those. `images` says how each behaves. */
export const change =
  (before, after, images = {}) =>
  async (s) => {
    await running(s, before)
    for (const [image, behaviour] of Object.entries(images)) s.image(image, behaviour)
    await s.push({ apps: after })
  }

/** `web` runs version 1. The change is to version 2, which behaves in this way. */
export const upgrade = (behaviour, spec, layerSpec) => async (s) => {
  await running(s, [web('1', { replicas: spec?.replicas, strategy: spec?.strategy })], layerSpec)
  s.image('web:2', behaviour)
  await s.push({ apps: [web('2', spec)] })
}

/** The release `web` runs chart 1.0.0. The change is to 2.0.0, whose image behaves in this way. */
export const helmUpgrade = (behaviour, spec, manifests) => async (s) => {
  for (const version of ['1.0.0', '2.0.0']) s.remote.charts.publish(workloadChart(version, { manifests }))
  await s.apply(source(s.remote.host, 'HelmRepository', { name: 'charts' }))
  await s.isReady('HelmRepository/charts')
  await running(s, [release('web')])
  await s.rolledOut('Deployment/web')
  s.image('app:2.0.0', behaviour)
  await s.push({ apps: [release('web', { version: '2.0.0', ...spec })] })
}

/** Has Flux apply the change before the gate starts. */
export async function fluxFirst(s) {
  await s.fetch()
  await s.settle()
}

export async function expireEvents(s) {
  await s.nextSecond()
  for (const { metadata } of await s.list('Event')) await s.delete(`Event/${metadata.name}`)
}

/** A red for a rollout, under layers that are all Ready. */
export const broken = (says, failureClass = 'real', fields) =>
  fails(failureClass, finding('rollout-failed', ...says), { ready: true, ...fields })

/** The report's changes, as `action Kind/name from>to`. */
export function changesAre(...wanted) {
  const short = (version = '') => version.split(':').at(-1)
  return (_s, { report }) => {
    const listed = report.changes.map(({ action, object, versions = [] }) =>
      [action, `${object.kind}/${object.name}`, ...versions.map(({ from, to }) => `${short(from)}>${short(to)}`)].join(
        ' ',
      ),
    )
    assert.deepEqual(listed.sort(), wanted.sort())
  }
}

export const isComplete = (_s, { report }) => assert.equal(report.changesIncomplete, undefined)
export const mayBeIncomplete =
  (why) =>
  (_s, { report }) =>
    assert.match(String(report.changesIncomplete), why)
export const runs =
  (what) =>
  (_s, { report }) =>
    assert.equal(report.findings[0].running, what)

/** The first annotation is on a line with this text. */
export const pointsAt = (text) => (s, run) => {
  const { file, line } = run.report.findings[0].location
  assert.match(s.remote.git.files(s.head)[file].split('\n')[line - 1], text)
}

export const all =
  (...checks) =>
  (s, run) => {
    for (const check of checks) check(s, run)
  }
