/** Orders of events that a cluster can't be made to show on demand. */
import { describe, expect, test } from 'vitest'
import { selector } from '../../src/settings/selection.ts'
import { blocked, failedAt, fluxObject, NEW, OLD, readyAt, runningAt } from '../flux/objects.js'
import { answered, holding, layer, source, stillLife } from './still-life.js'
import { EPOCH } from './virtual-flux.js'

const TOKEN = 'reconcile.fluxcd.io/requestedAt'
const WEBHOOK_DOWN = 'ConfigMap/ns/a dry-run failed: failed calling webhook "w": context deadline exceeded'
const NO_CRD = 'Widget/ns/a dry-run failed: no matches for kind "Widget" in version "example.com/v1"'
const NO_PATH = 'kustomization path not found: stat /tmp/x: no such file or directory'

const childOf = (name) => ({
  labels: { 'kustomize.toolkit.fluxcd.io/name': name, 'kustomize.toolkit.fluxcd.io/namespace': 'ns' },
})
const needs = (...names) => ({ dependsOn: names.map((name) => ({ name })) })
const only = (...include) => ({ kustomizations: selector({ include, exclude: [] }) })
const applyFailed = (message) => failedAt(NEW, 'ReconciliationFailed', message)

describe('a release', () => {
  const parent = (state) => layer('apps', holding(state, 'ns_web_helm.toolkit.fluxcd.io_HelmRelease'))
  const release = (observedGeneration, generation) =>
    fluxObject('HelmRelease', 'web', {
      metadata: { generation },
      conditions: { Ready: ['True', 'UpgradeSucceeded', '', { observedGeneration }] },
      status: { observedGeneration },
    })

  test('whose watch lags behind its parent is not taken for Ready', () => {
    const cluster = stillLife([parent(readyAt(OLD)), release(1, 1)])
    cluster.after(0)
    cluster.unseen(release(1, 2))
    expect(cluster.see(parent(readyAt(NEW))).verdict).toBeUndefined()
    expect(cluster.see(release(2, 2)).verdict).toBe('green')
  })

  test('that the inventory holds but the cluster lacks has its parent pass again', () => {
    const cluster = stillLife([parent(readyAt(NEW))])
    expect(cluster.after(0).verdict).toBeUndefined()
    expect(cluster.after(1000).requests).toEqual(['wake Kustomization/ns/apps'])
    expect(cluster.see(release(1, 1)).verdict).toBe('green')
  })

  test.each([
    ['before the last release', { values: 1, spec: 1, deployed: 2 }, 'green'],
    ['after it', { values: 5, spec: 2, deployed: 2 }, undefined],
    ['with it, in an earlier deploy', { values: 2, spec: 2, deployed: 2 }, 'green'],
    ['with its spec, in this deploy', { values: 6, spec: 6, deployed: 6 }, 'green'],
    ['with its labels, in this deploy', { values: 6, spec: 6, deployed: 2 }, undefined],
    ['after its spec, while it was rendered', { values: 6, spec: 5, deployed: 7 }, undefined],
    ['in the second of both a release and this revision', { values: 5, spec: 2, deployed: 5 }, undefined],
  ])('with no right to ask, whose values changed %s', (_name, { values, spec, deployed }, verdict) => {
    const time = (second) => new Date(second * 1000).toISOString()
    const [web, repo] = [release(1, 1), source()]
    web.spec.valuesFrom = [{ kind: 'ConfigMap', name: 'values' }]
    web.status.history = [{ lastDeployed: time(deployed) }]
    repo.status.artifact.lastUpdateTime = time(5)
    const apps = layer(
      'apps',
      holding(readyAt(NEW), 'ns_web_helm.toolkit.fluxcd.io_HelmRelease', 'ns_values__ConfigMap'),
    )
    const lastChange = ({ id }) => (id.startsWith('ConfigMap/') ? values : spec) * 1000
    const cluster = stillLife([repo, apps, web], { requestReconcile: false }, { lastChange })
    expect(cluster.after(0).verdict).toBe(verdict)
  })

  test('that its parent does not bring back is red', () => {
    const cluster = stillLife([parent(readyAt(NEW))])
    cluster.after(0)
    cluster.after(1000)
    cluster.see(answered(parent(readyAt(NEW)), '1'))
    expect(cluster.after(1000).verdict).toEqual(['child-missing HelmRelease/ns/web'])
  })
})

describe('a child', () => {
  const lostPath = failedAt(NEW, 'ArtifactFailed', NO_PATH, 'Fetching manifests')

  test('that is Ready waits for a parent that is not selected, which may give it a new spec', () => {
    const cluster = stillLife(
      [layer('root', runningAt(NEW)), layer('app', readyAt(NEW), {}, childOf('root'))],
      only('ns/app'),
    )
    expect(cluster.after(60_000).verdict).toBeUndefined()
    expect(cluster.see(layer('root', runningAt(NEW, 'Running health checks'))).verdict).toBe('green')
  })

  test.each([
    ['queued behind busy workers', readyAt(OLD), ['a', 'b', 'c', 'd'], undefined],
    ['idle while workers are free', readyAt(OLD), [], 'green'],
    ['stalled', { conditions: { Ready: ['False', 'AccessDenied'], Stalled: ['True'] } }, ['a', 'b', 'c', 'd'], 'green'],
  ])('with an unselected parent that is %s', (_name, state, busy, verdict) => {
    const others = busy.map((name) => layer(name, runningAt(NEW, 'Running health checks')))
    const cluster = stillLife(
      [layer('root', state), layer('app', readyAt(NEW), {}, childOf('root')), ...others],
      only('ns/app'),
    )
    expect(cluster.after(60_000).verdict).toBe(verdict)
  })

  test('is retried, and is no cycle, when its parent depends on it', () => {
    const cluster = stillLife([
      layer('root', blocked, needs('app')),
      layer('app', applyFailed(WEBHOOK_DOWN), {}, childOf('root')),
    ])
    cluster.after(0)
    expect(cluster.after(1000)).toMatchObject({ verdict: undefined, requests: ['retry Kustomization/ns/app'] })
  })

  test('does not wait for an unselected parent that has failed', () => {
    const cluster = stillLife(
      [layer('root', lostPath), layer('app', readyAt(NEW), {}, childOf('root'))],
      only('ns/app'),
    )
    expect(cluster.after(0).verdict).toBe('green')
  })

  test('that fails is the cause when its parent depends on it', () => {
    const cluster = stillLife([layer('root', blocked, needs('app')), layer('app', lostPath, {}, childOf('root'))])
    expect(cluster.after(0).verdict).toEqual(['reconcile-failed Kustomization/ns/app'])
  })

  test('that lacks a CRD is confirmed although its parent is checking its health', () => {
    const root = holding(runningAt(NEW, 'Running health checks'), 'ns_app_kustomize.toolkit.fluxcd.io_Kustomization')
    const cluster = stillLife([
      layer('root', root, { wait: true }),
      layer('later', blocked, needs('root')),
      layer('app', applyFailed(NO_CRD), {}, childOf('root')),
    ])
    expect(cluster.after(0).requests).toEqual(['confirm Kustomization/ns/app'])
  })
})

describe('a failure that is stamped with a new generation', () => {
  const failure = { ...failedAt(NEW, 'BuildFailed', 'no'), status: { observedGeneration: 1 } }
  const failing = layer('app', failure, {}, { generation: 2 })
  const busy = ['a', 'b', 'c', 'd'].map((name) => layer(name, runningAt(NEW)))
  const red = ['reconcile-failed Kustomization/ns/app']

  function failedAgo(ms, reason = 'BuildFailed') {
    const Ready = ['False', reason, 'no', { lastTransitionTime: new Date(EPOCH - ms).toISOString() }]
    return layer('app', { ...failure, conditions: { ...failure.conditions, Ready } }, {}, { generation: 2 })
  }

  test('decides nothing if its pass began on the old one', () => {
    const cluster = stillLife([layer('app', runningAt(NEW))])
    cluster.after(0)
    cluster.see(failing)
    expect(cluster.after(60_000).verdict).toBeUndefined()
    cluster.see(layer('app', runningAt(NEW), {}, { generation: 2 }))
    expect(cluster.see(failing).verdict).toEqual(['reconcile-failed Kustomization/ns/app'])
  })

  test('counts at first sight if no other pass has followed for a while', () => {
    const cluster = stillLife([failedAgo(20_000, 'HealthCheckFailed')])
    expect(cluster.after(0).verdict).toBeUndefined()
    expect(cluster.after(500)).toMatchObject({ verdict: red, requests: [] })
  })

  test.each([
    ['is new', failedAgo(1000)],
    ['has no time', failing],
  ])('is confirmed if it %s, since the next pass may be slow to show', (_name, object) => {
    const cluster = stillLife([object])
    cluster.after(0)
    expect(cluster.after(500)).toMatchObject({ verdict: undefined, requests: ['confirm Kustomization/ns/app'] })
    expect(cluster.see(answered(object, '1'))).toMatchObject({ verdict: red, requests: [] })
  })

  test.each([
    ['the gate may not ask', 'BuildFailed', { requestReconcile: false }],
    ['it is a health check', 'HealthCheckFailed', {}],
  ])('is given ten seconds for a next pass if it is new and %s', (_name, reason, options) => {
    const cluster = stillLife([failedAgo(1000, reason)], options)
    cluster.after(0)
    expect(cluster.after(9999)).toMatchObject({ verdict: undefined, requests: [] })
    expect(cluster.after(1)).toMatchObject({ verdict: red, requests: [] })
  })

  test('is confirmed if every worker is too busy for one to follow', () => {
    const cluster = stillLife([failedAgo(20_000, 'HealthCheckFailed'), ...busy])
    cluster.after(0)
    expect(cluster.after(500)).toMatchObject({ verdict: undefined, requests: ['confirm Kustomization/ns/app'] })
  })
})

describe('a missing CRD', () => {
  test('waits for a layer that has yet to apply behind a health check', () => {
    const checking = layer('infra', runningAt(NEW, 'Running health checks'))
    const cluster = stillLife([checking, layer('crds', blocked, needs('infra')), layer('app', applyFailed(NO_CRD))])
    expect(cluster.after(60_000)).toMatchObject({ verdict: undefined, requests: [] })
    cluster.see(layer('infra', readyAt(NEW)))
    cluster.after(100)
    expect(cluster.see(layer('crds', readyAt(NEW))).requests).toEqual(['confirm Kustomization/ns/app'])
  })

  test('is confirmed again if another layer applied during the confirming pass, and only then', () => {
    const [first, second] = ['first', 'second'].map((name) => layer(name, applyFailed(NO_CRD)))
    const cluster = stillLife([first, second])
    expect(cluster.after(0).requests).toHaveLength(2)
    cluster.see(answered(second, '1'), answered(layer('first', readyAt(NEW)), '1'))
    expect(cluster.after(100).requests).toEqual(['confirm Kustomization/ns/second'])
    cluster.see(answered(second, '2'))
    expect(cluster.after(100).verdict).toEqual(['reconcile-failed Kustomization/ns/second'])
  })
})

describe('retries', () => {
  const failing = layer('app', applyFailed(WEBHOOK_DOWN))

  test('double their pause up to a minute, and the last is made as the window closes', () => {
    const cluster = stillLife([failing], { retryIntervalMs: 20_000, retryWindowMs: 200_000 })
    const times = []
    let decision = cluster.after(0)
    for (let now = 0; !decision.verdict; decision = cluster.see(answered(failing, String(now)))) {
      expect(cluster.after(decision.wakeAt - now).requests).toEqual(['retry Kustomization/ns/app'])
      now = decision.wakeAt
      times.push(now / 1000)
    }
    expect(times).toEqual([20, 60, 120, 180, 200])
    expect(decision.verdict).toEqual(['retries-exhausted Kustomization/ns/app'])
  })

  test('do not take the failure from before the request for its answer', () => {
    const cluster = stillLife([failing], { retryWindowMs: 0 })
    expect(cluster.after(0).requests).toEqual(['retry Kustomization/ns/app'])
    cluster.see({ ...failing, metadata: { ...failing.metadata, annotations: { [TOKEN]: 'ours' } } })
    expect(cluster.after(600_000)).toMatchObject({ verdict: undefined, requests: [] })
  })

  test('are asked for again when someone has removed the request', () => {
    const cluster = stillLife([failing], { retryWindowMs: 0 })
    cluster.after(0)
    expect(cluster.see(failing).requests).toEqual([])
    expect(cluster.after(2000).requests).toEqual(['retry Kustomization/ns/app'])
  })
})

describe('a pass that looks as if it were running since second 10', () => {
  const RETRY = ['retry Kustomization/ns/app']
  const GAVE_UP = 'failed to update status: timed out waiting for the condition'
  const time = (second) => new Date(second * 1000).toISOString()
  const warning = ({ second = 10, uid = 'app', message = GAVE_UP }) => ({
    involvedObject: { kind: 'Kustomization', namespace: 'ns', name: 'app', uid },
    reason: 'Progressing',
    message,
    lastTimestamp: time(second),
  })
  function running(step) {
    const state = runningAt(NEW, step)
    state.conditions.Reconciling.push({ lastTransitionTime: time(10) })
    return layer('app', state)
  }

  test.each([
    ['is retried if Flux gave up in that second', [{}], RETRY],
    ['is retried if Flux gave up later', [{ second: 11 }], RETRY],
    ['is retried if Flux gave up two seconds before its last write', [{ second: 8 }], RETRY],
    ['is retried on a combined Event', [{ message: `(combined from similar events): ${GAVE_UP}` }], RETRY],
    ['is retried whatever the order of the Events', [{ second: 11 }, { second: 7 }], RETRY],
    ['is left alone however long it takes', [], []],
    ['is left alone if Flux gave up an earlier one', [{ second: 7 }], []],
    ['is left alone if Flux gave up on a namesake', [{ uid: 'earlier' }], []],
    ['is left alone on any other warning', [{ message: 'failed to update something' }], []],
    ['is left alone in its health check', [{}], [], 'Running health checks'],
  ])('%s', (_name, events, requests, step) => {
    const cluster = stillLife([running(step)])
    for (const event of events) cluster.warn(warning(event))
    cluster.after(0)
    expect(cluster.after(3_600_000)).toMatchObject({ verdict: undefined, requests })
  })
})

describe('a layer that was Ready at the revision', () => {
  const other = (state) => layer('other', state)
  const start = () => stillLife([layer('app', readyAt(NEW)), other(runningAt(NEW))])

  test.each([
    ['stays done in its next pass', layer('app', runningAt(NEW)), 'green'],
    ['stays done while a dependency is in its next pass', layer('app', blocked), 'green'],
    ['stays done when the source has moved on', source(`main@sha1:${'c'.repeat(40)}`), 'green'],
    ['starts over when a late pass applies another revision', layer('app', runningAt(OLD)), undefined],
    ['starts over with a new spec', layer('app', runningAt(NEW), {}, { generation: 2 }), undefined],
    ['starts over when it is recreated', layer('app', runningAt(NEW), {}, { uid: 'new' }), undefined],
    [
      'is red if it then fails there',
      layer('app', failedAt(NEW, 'BuildFailed', 'no')),
      ['reconcile-failed Kustomization/ns/app'],
    ],
  ])('%s', (_name, change, verdict) => {
    const cluster = start()
    cluster.after(0)
    expect(cluster.see(change, other(readyAt(NEW))).verdict).toEqual(verdict)
  })
})

test.each([
  ['is suspended', layer('base', readyAt(OLD), { suspend: true }), ['dependency-stuck Kustomization/ns/base']],
  ['has failed', layer('base', failedAt(NEW, 'BuildFailed', 'no')), ['dependency-stuck Kustomization/ns/base']],
  ['lacks one of its own', layer('base', blocked, needs('nothing')), ['dependency-missing Kustomization/ns/base']],
  ['depends on it in turn', layer('base', blocked, needs('app')), ['dependency-circular Kustomization/ns/app']],
  ['is applying', layer('base', runningAt(NEW)), undefined],
  ['failed for a moment', layer('base', applyFailed(WEBHOOK_DOWN)), undefined],
])('a layer whose unselected dependency %s', (_name, dependency, verdict) => {
  const cluster = stillLife([dependency, layer('app', blocked, needs('base'))], only('ns/app'))
  expect(cluster.after(0)).toMatchObject({ verdict, requests: [] })
})
