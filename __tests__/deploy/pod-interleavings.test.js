import fc from 'fast-check'
import { expect, test } from 'vitest'
import { queryKey } from '../../src/deploy/state/store.ts'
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
  checksRollouts: true,
  observeMs: 0,
  logLines: 0,
}
const CATEGORIES = { missing: ['permanent', 'recoverable'], crashing: ['recoverable'], down: ['infrastructure'] }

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
    ...Object.keys(CATEGORIES),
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

/** Runs the engine against a played deploy, through lists and watches that each lag on their own. */
function judge(plan) {
  const clock = timeline(plan.seed)
  const deploy = playDeploy(plan, clock.jitter)
  const engine = engineOf(OPTIONS)
  const startAt = FETCHED_AT + plan.startsAfterMs
  /** By query, its latest list. The watch of an earlier one delivers nothing more. */
  const latest = new Map()
  let endedAt
  let turn = 0

  function observe(observation) {
    engine.observe(observation, clock.now)
    decideIn(0)
  }

  function list(query, tick) {
    if (query.kind === 'Pod') expect(query.labelSelector).toMatch(/^app=/)
    latest.set(queryKey(query), tick)
    const deliver = (update) => latest.get(queryKey(query)) === tick && observe({ ...update, query })
    const lagMs = clock.jitter(1500)
    const matching = deploy.script.filter(({ object }) => selects(query, object))
    clock.after(clock.jitter(100), () => {
      const past = matching.filter(({ at }) => at <= clock.now)
      deliver({
        type: 'list',
        objects: [...new Map(past.map(({ object }) => [object.metadata.name, object])).values()],
      })
      deliver({ type: 'synced', tick })
      let due = clock.now
      for (const { at, object } of query.once ? [] : matching.slice(past.length)) {
        due = Math.max(due + 1, at + clock.jitter(lagMs))
        clock.after(due - clock.now, () => deliver({ type: 'upsert', object }))
      }
    })
  }

  function decideIn(ms) {
    const mine = ++turn
    if (Number.isFinite(ms)) clock.after(Math.max(ms, 0), () => mine === turn && !endedAt && decide())
  }

  function decide() {
    const { verdict, lists, closes, lookups, tick, wakeAt } = engine.decide(clock.now, EPOCH + clock.now)
    if (verdict) endedAt = clock.now
    decideIn(wakeAt - clock.now)
    for (const query of closes) latest.delete(queryKey(query))
    for (const query of lists) list(query, tick)
    for (const lookup of lookups) observe({ type: 'result', lookup, result: 'unknown' })
  }

  decideIn(startAt)
  clock.runUntil(() => endedAt !== undefined || clock.now > startAt + TIMEOUT_MS)
  return { ...deploy, endedAt, rollouts: [...engine.state.rollouts.values()] }
}

test('with pods: a green needs every changed workload to run, and a red blames one that never will', () => {
  const verdicts = { green: 0, red: 0, none: 0 }
  const property = fc.property(plans, (plan) => {
    const { endedAt, rollouts, runsFrom, fluxFinishes } = judge(plan)
    const failed = rollouts.filter(({ phase }) => phase === 'failed')
    const isHealthy = [...runsFrom.values()].every(Number.isFinite)
    verdicts[endedAt === undefined ? 'none' : failed.length > 0 ? 'red' : 'green']++

    for (const { ref, fault } of failed)
      expect(CATEGORIES[plan.workloads[ref.name.slice(1)].after]).toContain(fault.category)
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
