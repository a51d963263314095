import fc from 'fast-check'
import { expect, test } from 'vitest'
import { RolloutTracker } from '../../src/deploy/rollouts/tracker.ts'
import { collectionKey } from '../../src/deploy/state/collection.ts'
import { parseRevision } from '../../src/flux/revision.ts'
import { NEW } from '../flux/objects.js'
import { timeline } from './timeline.js'
import { engineOf } from './virtual-gate.js'
import { EPOCH, FETCHED_AT, playDeploy } from './virtual-pods.js'

const RUNS = Number(process.env.INTERLEAVINGS ?? 500)
const TIMEOUT_MS = 800_000
const OPTIONS = {
  source: 'GitRepository/ns/repo',
  expected: parseRevision(NEW),
  requestReconcile: false,
  retryWindowMs: 120_000,
  retryAlso: [],
}
const OUTLOOKS = { missing: ['lasting', 'mendable'], crashing: ['mendable'], down: ['passing'] }

const workload = fc.record({
  replicas: fc.integer({ min: 1, max: 3 }),
  probed: fc.boolean(),
  runMs: fc.integer({ min: 1, max: 5000 }),
  before: fc.constantFrom('ok', 'ok', 'ok', 'missing', 'crashing'),
  after: fc.constantFrom(
    undefined,
    undefined,
    'ok',
    'ok',
    'slow',
    'late',
    'stumbling',
    'throttled',
    ...Object.keys(OUTLOOKS),
  ),
})
const plans = fc.record({
  seed: fc.nat(),
  workloads: fc.array(workload, { minLength: 1, maxLength: 3 }),
  waits: fc.boolean(),
  keepsEvents: fc.boolean(),
  hasHistory: fc.boolean(),
  startsAfterMs: fc.constantFrom(-3000, 0, 1500, 20_000, 100_000),
})

function selects({ kind, name, fieldSelector, labelSelector }, object) {
  const fields = (fieldSelector?.split(',') ?? []).map((term) => term.split('='))
  const labels = (labelSelector?.split(',') ?? []).map((term) => term.split('='))
  return (
    object.kind === kind &&
    object.metadata.name === (name ?? object.metadata.name) &&
    fields.every(([path, value]) => path.split('.').reduce((part, key) => part[key], object) === value) &&
    labels.every(([key, value]) => object.metadata.labels?.[key] === value)
  )
}

/** Runs the engine and the tracker against a played deploy, through lists and watches that each lag on their own. */
function judge(plan) {
  const clock = timeline(plan.seed)
  const deploy = playDeploy(plan, clock.jitter)
  const engine = engineOf(OPTIONS)
  const tracker = new RolloutTracker(OPTIONS)
  const startAt = FETCHED_AT + plan.startsAfterMs
  const now = () => EPOCH + clock.now
  const listed = new Set()
  let flux
  let endedAt
  let turn = 0

  function watch(selection, deliver) {
    const lagMs = clock.jitter(1500)
    const matching = deploy.script.filter(({ object }) => selects(selection, object))
    clock.after(clock.jitter(100), () => {
      const past = matching.filter(({ at }) => at <= clock.now)
      deliver({
        type: 'list',
        objects: [...new Map(past.map(({ object }) => [object.metadata.name, object])).values()],
      })
      decideIn(0)
      let due = clock.now
      for (const { at, object } of selection.once ? [] : matching.slice(past.length)) {
        due = Math.max(due + 1, at + clock.jitter(lagMs))
        clock.after(due - clock.now, () => {
          deliver({ type: 'upsert', object })
          decideIn(0)
        })
      }
    })
  }

  function list(collection, since) {
    const key = collectionKey(collection)
    if (listed.has(key)) return clock.after(1, () => sync(collection, since))
    watch(collection, (report) => {
      engine.observe({ ...report, collection }, clock.now)
      listed.add(key)
      if (report.type === 'list') sync(collection, since)
    })
  }

  function sync(collection, since) {
    engine.observe({ type: 'synced', collection, since }, clock.now)
    decideIn(0)
  }

  function decideIn(ms) {
    const mine = ++turn
    if (Number.isFinite(ms))
      clock.after(Math.max(ms, 0), () => mine === turn && !endedAt && listed.size >= 2 && decide())
  }

  function endFlux(by) {
    const { objects, target } = engine.state
    const standings = engine.standings.byId
    flux = { ending: { by }, problems: [], target, standings, objects: objects.states, departed: [], unfinished: [] }
    tracker.seeFluxEnd({ ...flux, endedAt: now() })
  }

  function decideOnFlux() {
    const { verdict, lists, assessed, tick, wakeAt } = engine.decide(clock.now)
    const { objects, target } = engine.state
    const layers = [...assessed].filter((id) => id.startsWith('Kustomization/'))
    const updates = layers.map((id) => ({ ...objects.states.get(id), standing: engine.standings.byId.get(id) }))
    if (target) tracker.seeLayers(updates, target, undefined, now())
    for (const collection of lists) list(collection, tick)
    if (verdict) endFlux('verdict')
    return wakeAt - clock.now
  }

  function decide() {
    const fluxWaitMs = flux ? Infinity : decideOnFlux()
    const { open, abandonsFlux, isOver, followsAgain, wakeAt } = tracker.decide(now())
    expect(followsAgain).toBeUndefined()
    for (const [key, selection] of open) {
      if (selection.kind === 'Pod') expect(selection.labelSelector).toMatch(/^app=/)
      watch(selection, (report) => tracker.see({ ...report, key }))
    }
    if (abandonsFlux) endFlux('abandoned')
    if (isOver) endedAt = clock.now
    decideIn(abandonsFlux ? 0 : Math.min(fluxWaitMs, wakeAt - now()))
  }

  clock.after(startAt, () => {
    list({ kind: 'GitRepository', namespace: 'ns', name: 'repo' }, 0)
    list({ kind: 'Kustomization' }, 0)
  })
  clock.runUntil(() => endedAt !== undefined || clock.now > startAt + TIMEOUT_MS)
  return { ...deploy, endedAt, rollouts: [...tracker.rollouts.values()] }
}

test('with pods: a green needs every changed workload to run, and a red blames one that never will', () => {
  const verdicts = { green: 0, red: 0, none: 0 }
  const property = fc.property(plans, (plan) => {
    const { endedAt, rollouts, runsFrom, fluxFinishes } = judge(plan)
    const failed = rollouts.filter(({ phase }) => phase === 'failed')
    const isHealthy = [...runsFrom.values()].every(Number.isFinite)
    verdicts[endedAt === undefined ? 'none' : failed.length > 0 ? 'red' : 'green']++

    for (const { ref, fault } of failed)
      expect(OUTLOOKS[plan.workloads[ref.name.slice(1)].after]).toContain(fault.outlook)
    // Flux's own health check may wait for ever on what was broken before.
    if (endedAt === undefined) expect([isHealthy, fluxFinishes]).toEqual([true, false])
    else if (failed.length === 0) {
      expect(endedAt).toBeGreaterThanOrEqual(Math.max(...runsFrom.values()))
      expect(rollouts.map(({ ref }) => ref.name).sort()).toEqual([...runsFrom.keys()])
    }
  })
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: RUNS })
  expect(Math.min(verdicts.green, verdicts.red)).toBeGreaterThan(RUNS / 5)
})
