/** Values, variables and late sources, in orders of events that a cluster can't be made to show on demand. */
import { expect, test } from 'vitest'
import { blocked, failedAt, fluxObject, NEW, OLD, readyAt, runningAt, sha } from '../flux/objects.js'
import { answered, holding, layer, source, stillLife } from './still-life.js'

const LATER = `main@sha1:${sha('c')}`
const VARIABLES = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] } }
const DESCENDS = () => ({ answer: 'yes', between: [] })
const CHANGED = { lastChange: () => 6000, ancestry: DESCENDS }

const time = (second) => new Date(second * 1000).toISOString()
const entry = (name, kind, group = '') => `ns_${name}_${group}_${kind}`
const child = (name) => entry(name, 'Kustomization', 'kustomize.toolkit.fluxcd.io')
const root = (revision = NEW, ...more) => layer('root', holding(readyAt(revision), entry('vars', 'ConfigMap'), ...more))

/** The source, whose artifact arrived in second 5. */
function repo(revision) {
  const object = source(revision)
  object.status.artifact.lastUpdateTime = time(5)
  return object
}

const release = (name, Ready, spec, more) =>
  fluxObject('HelmRelease', name, {
    spec,
    conditions: { Ready, ...more },
    status: { history: [{ lastDeployed: time(1) }] },
  })
const held = (...names) => names.map((name) => entry(name, 'HelmRelease', 'helm.toolkit.fluxcd.io'))

test('a layer that answers with DependencyNotReady has not read its variables', () => {
  const spec = { ...VARIABLES, dependsOn: [{ name: 'infra' }] }
  const cluster = stillLife(
    [repo(), root(), layer('infra', readyAt(NEW), VARIABLES), layer('apps', readyAt(NEW), spec)],
    {},
    CHANGED,
  )
  cluster.after(0)
  cluster.see(layer('infra', runningAt(NEW), VARIABLES))
  cluster.see(answered(layer('apps', { ...readyAt(NEW), ...blocked }, spec), '1'))
  expect(cluster.see(answered(layer('infra', readyAt(NEW), VARIABLES), '1')).verdict).toBeUndefined()
  expect(cluster.after(100).requests).toEqual(['reread Kustomization/ns/apps'])
  expect(cluster.see(answered(layer('apps', readyAt(NEW), spec), '2')).verdict).toBe('green')
})

test('a release is asked to read its values only once its dependency is Ready', () => {
  const spec = { valuesFrom: [{ kind: 'ConfigMap', name: 'vars' }], dependsOn: [{ name: 'db' }] }
  const [web, db] = [release('web', ['True'], spec), release('db', ['Unknown', 'Progressing'])]
  const cluster = stillLife([repo(), root(NEW, ...held('web', 'db')), web, db], {}, CHANGED)
  expect(cluster.after(0).requests).toEqual([])
  expect(cluster.see(release('db', ['True']))).toMatchObject({
    verdict: undefined,
    requests: ['reread HelmRelease/ns/web'],
  })
  expect(cluster.see(answered(web, '1')).verdict).toBe('green')
})

test('Ready with old variables does not excuse a failure with the new ones at a later commit', () => {
  const cluster = stillLife([repo(), root(), layer('apps', readyAt(NEW), VARIABLES)], {}, CHANGED)
  cluster.after(0)
  cluster.see(repo(LATER))
  cluster.see(answered(repo(LATER), '1'))
  const failed = answered(layer('apps', failedAt(LATER, 'BuildFailed', 'post build failed: no'), VARIABLES), '1')
  expect(cluster.see(failed).verdict).toEqual(['reconcile-failed Kustomization/ns/apps'])
})

test("layers that apply each other's variables come to an end", () => {
  const each = (name, other) =>
    layer(name, holding(readyAt(NEW), entry(name, 'ConfigMap')), {
      postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: other }] },
    })
  const layers = { a: each('a', 'b'), b: each('b', 'a') }
  const cluster = stillLife([repo(), layers.a, layers.b], {}, CHANGED)
  const asked = []
  let decision
  for (let token = 0; token < 40 && !decision?.verdict; token++) {
    decision = asked.length > 0 ? cluster.see(answered(layers[asked.shift().at(-1)], `${token}`)) : cluster.after(1000)
    asked.push(...decision.requests)
  }
  expect(decision.verdict).toBe('green')
})

test('with no right to ask, old variables do not hold up a commit that was superseded before the run', () => {
  const lastChange = ({ id }) => (id.startsWith('ConfigMap/') ? 2000 : 1000)
  const objects = [repo(LATER), root(LATER), layer('apps', readyAt(LATER), VARIABLES)]
  expect(stillLife(objects, { requestReconcile: false }, { lastChange, ancestry: DESCENDS }).after(0).verdict).toBe(
    'green',
  )
})

test.each([
  ['one pass', 2, 'green'],
  ['two passes', 6, undefined],
])('with no right to ask, a spec and values that were written in the same second by %s', (_name, earlier, verdict) => {
  const parent = root(NEW, ...held('web'))
  parent.status.history = [6, earlier].map((second, index) => ({ digest: `${index}`, firstReconciled: time(second) }))
  const web = release('web', ['True'], { valuesFrom: [{ kind: 'ConfigMap', name: 'vars' }] })
  web.status.history = [{ lastDeployed: time(6) }]
  expect(stillLife([repo(), parent, web], { requestReconcile: false }, CHANGED).after(0).verdict).toBe(verdict)
})

test.each([
  ['may have changed', Number.NaN, { verdict: ['reconcile-failed Kustomization/ns/apps'], requests: [] }],
  ['have changed', 6000, { verdict: undefined, requests: ['reread Kustomization/ns/apps'] }],
])('a health check that timed out, with variables that %s', (_name, changed, expected) => {
  const failure = failedAt(NEW, 'HealthCheckFailed', "timeout waiting for: [Deployment/ns/a status: 'InProgress']")
  const cluster = stillLife([repo(), root(), layer('apps', failure, VARIABLES)], {}, { lastChange: () => changed })
  expect(cluster.after(0)).toMatchObject(expected)
})

test.each([
  ['in this deploy', 6, 'field is immutable', true],
  ['before it', 1, 'field is immutable', false],
  ['before it, on a denial', 1, 'admission webhook "w" denied the request: no', true],
  ['in this deploy, on a timeout', 6, "timeout waiting for: [Deployment/ns/a status: 'InProgress']", false],
])('a release that stalled %s: reset', (_name, second, error, reset) => {
  const Ready = ['False', 'UpgradeFailed', `Helm upgrade failed: ${error}`, { lastTransitionTime: time(second) }]
  const cluster = stillLife([repo(), root(NEW, ...held('web')), release('web', Ready, {}, { Stalled: ['True'] })])
  cluster.after(0)
  expect(cluster.resets).toEqual(reset ? ['HelmRelease/ns/web'] : [])
})

test.each([
  ['is on our source', 'ns', 'repo', undefined],
  ['is on another', 'team', 'team', 'green'],
  ['is missing', 'elsewhere', 'team', undefined],
])('a terminating release whose layer has gone, where a layer beside that %s', (_name, namespace, name, verdict) => {
  const owner = namespace === 'ns' ? 'ns' : 'team'
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'gone', 'kustomize.toolkit.fluxcd.io/namespace': owner }
  const stuck = fluxObject('HelmRelease', 'web', { metadata: { labels, deletionTimestamp: time(6) } })
  const beside = layer('beside', readyAt(NEW), { sourceRef: { kind: 'GitRepository', name } })
  beside.metadata.namespace = namespace
  expect(stillLife([repo(), root(), beside]).see(stuck).verdict).toBe(verdict)
})

test("a ResourceSet's new child is judged though its own watch lags", () => {
  const set = fluxObject('ResourceSet', 'set', holding({ conditions: { Ready: ['True'] } }, child('new')))
  const cluster = stillLife([repo(), root(NEW, entry('set', 'ResourceSet', 'fluxcd.controlplane.io')), set])
  cluster.unseen(layer('new', runningAt(NEW)))
  expect(cluster.after(0).verdict).toBeUndefined()
  expect(cluster.see(layer('new', readyAt(NEW))).verdict).toBe('green')
})

test('a missing source is awaited while a tenant that may bring it is applying', () => {
  const on = (name) => ({ sourceRef: { kind: 'GitRepository', name } })
  const parent = root(NEW, child('first'), child('second'))
  const other = fluxObject('GitRepository', 'other')
  const cluster = stillLife([
    repo(),
    other,
    parent,
    layer('first', runningAt(OLD), on('other')),
    layer('second', {}, on('late')),
  ])
  cluster.after(0)
  expect(cluster.after(60_000).verdict).toBeUndefined()
  expect(cluster.see(layer('first', readyAt(OLD), on('other'))).verdict).toEqual([
    'source-not-found Kustomization/ns/second',
  ])
})
