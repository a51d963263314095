import fc from 'fast-check'
import { expect, test } from 'vitest'
import { failedPrunesInStatus } from '../../src/checks/prune/failed-prunes.ts'
import { timeline } from './timeline.js'
import { NEW, SOURCE, TOKEN, virtualFlux } from './virtual-flux.js'
import { virtualGate } from './virtual-gate.js'

const RUNS = Number(process.env.INTERLEAVINGS ?? 2500)
const TIMEOUT_MS = 30 * 60_000
const HEALTHY = ['ok', 'flaky', 'lucky']

const mostly = (weight, usual, ...others) => fc.constantFrom(...Array(weight).fill(usual), ...others)
const earlier = fc.nat(4)

const release = fc.record({
  before: mostly(3, 'ok', 'denied'),
  after: mostly(5, 'ok', 'flaky', 'flaky', 'lucky', 'lucky', 'denied', 'down'),
  retries: fc.nat(2),
})
const layer = fc.record({
  dependsOn: fc.uniqueArray(earlier, { maxLength: 2 }),
  parent: fc.option(earlier, { nil: undefined, freq: 2 }),
  specChanges: fc.boolean(),
  checksHealth: fc.boolean(),
  before: mostly(6, 'ok', 'path', 'denied', 'flaky', 'unhealthy'),
  withOldSpec: fc.constantFrom('ok', 'path', 'denied'),
  after: mostly(18, 'ok', 'flaky', 'flaky', 'flaky', 'flaky', 'path', 'denied', 'down', 'prune', 'unhealthy'),
  abandonsAt: mostly(8, undefined, 'Fetching', 'Building'),
  release: fc.option(release, { nil: undefined, freq: 2 }),
})
const plans = fc.record({
  seed: fc.nat(),
  layers: fc.array(layer, { minLength: 1, maxLength: 5 }),
  retriesPrune: fc.boolean(),
  namesRevision: mostly(3, true, false),
  requestReconcile: mostly(3, true, false),
  intervalMs: fc.constantFrom(20_000, 600_000),
  retryIntervalMs: fc.constantFrom(8000, 60_000, 3_600_000),
  lossRate: fc.constantFrom(0, 0.02, 0.2),
  fetchedBeforeStart: fc.boolean(),
  startsAfterMs: fc.constantFrom(0, 500, 2000, 5000, 100_000),
  strangers: fc.nat(3),
})

/** Points every reference at an earlier layer, so that there is no cycle, and leaves out what nobody could judge. */
function normalise(plan) {
  const layers = plan.layers.map((it, index) => {
    const parent = index > 0 && it.parent !== undefined ? it.parent % index : undefined
    // With no way to reset it, a release that has stalled stays down however briefly the webhook was.
    const stalls = !plan.requestReconcile && it.release?.after === 'flaky'
    // Left to Flux's own retries, two passing faults in a row do outlast the window.
    const abandonsAt = plan.requestReconcile || it.after !== 'flaky' ? it.abandonsAt : undefined
    return {
      ...it,
      parent,
      abandonsAt,
      dependsOn: index > 0 ? [...new Set(it.dependsOn.map((dependency) => dependency % index))] : [],
      specChanges: it.specChanges && parent !== undefined,
      release: it.release && { ...it.release, after: stalls ? 'down' : it.release.after },
    }
  })
  // Real controllers name the revision. Without that only a missing path is ambiguous, and no status can resolve it.
  const namesRevision = plan.namesRevision || layers.some(({ before }) => before === 'path')
  // Flux must retry inside the timeout if nobody asks it to.
  const retryIntervalMs = plan.requestReconcile ? plan.retryIntervalMs : Math.min(plan.retryIntervalMs, 60_000)
  return { ...plan, layers, namesRevision, retryIntervalMs }
}

const followsRefusedPrune = ({ object }) => object.status.conditions.some(({ reason }) => reason === 'PruneFailed')

function play(plan) {
  const clock = timeline(plan.seed)
  const flux = virtualFlux(clock, plan)
  const ids = [...flux.objects.keys()]
  let gate
  const pushedAt = 150_000 + clock.jitter(20_000)
  const stranger = (id, token) => () => flux.annotate(id, { [TOKEN]: token })
  const anyObject = () => ids[Math.floor(clock.random() * ids.length)]
  // A pass at the old revision that is still running when the new one arrives.
  clock.after(pushedAt - clock.jitter(3000), stranger(anyObject(), 'stale'))
  clock.after(pushedAt, () => {
    flux.push()
    if (plan.fetchedBeforeStart) flux.annotate(SOURCE, { [TOKEN]: 'receiver' })
    clock.after(plan.startsAfterMs, () => {
      gate = virtualGate(clock, flux, plan)
      for (let n = 0; n < plan.strangers; n++) clock.after(clock.jitter(15_000), stranger(anyObject(), `stranger ${n}`))
    })
  })
  clock.runUntil(() => gate?.verdict || clock.now > pushedAt + TIMEOUT_MS)
  return { flux, gate }
}

test(`${RUNS} random interleavings give no false green and no false red`, { timeout: 600_000 }, () => {
  const seen = new Set()
  fc.assert(
    fc.property(plans.map(normalise), (given) => {
      const plan = structuredClone(given)
      const { flux, gate } = play(plan)
      const subjects = plan.layers.flatMap((it, index) => [
        [`Kustomization/ns/l${index}`, it.after],
        ...(it.release ? [[`HelmRelease/ns/r${index}`, it.release.after]] : []),
      ])
      const truth = new Map(subjects)
      expect(gate.verdict, `no verdict: ${JSON.stringify([...gate.engine.state.standings.byId])}`).toBeDefined()

      for (const { id, code } of gate.verdict.problems) {
        expect(HEALTHY, `${id} was blamed`).not.toContain(truth.get(id) ?? 'ok')
        expect(code).toBe(truth.get(id) === 'down' ? 'retries-exhausted' : 'reconcile-failed')
        seen.add(`${id.split('/')[0]} ${truth.get(id)}`)
      }
      if (gate.verdict.problems.length === 0) {
        for (const [id, outcome] of truth) {
          expect(flux.deployed, `${id} had not deployed`).toContain(id)
          const failedPrunes = failedPrunesInStatus(gate.engine.state.store.flux.states.get(id))
          const leftEvidence = failedPrunes.some(({ revisions }) => revisions.includes(NEW))
          expect(leftEvidence, `${id} came to ${outcome}`).toBe(outcome === 'prune')
          seen.add(`green ${outcome}`)
        }
      }
      expect(gate.requests.filter(({ duringHealthCheck }) => duringHealthCheck)).toEqual([])
      if (!plan.requestReconcile) expect(gate.requests).toEqual([])
      for (const { id, object, purpose } of gate.requests.filter(followsRefusedPrune)) {
        // Where Flux keeps the object and tries again, a refusal from before the run is confirmed.
        if (plan.retriesPrune && purpose === 'confirm') continue
        // A pass masks the refusal, so one is asked for only to try a spec that the refused pass may not have had.
        expect(['wake', 'unblock']).toContain(purpose)
        expect([object.metadata.generation, object.status.observedGeneration < 2]).toEqual([2, true])
        expect(gate.engine.state.store.flux.states.get(id).history.refusedPrunes.size).toBeGreaterThan(0)
      }
    }),
    { seed: Number(process.env.SEED ?? 20_260_101), numRuns: RUNS },
  )
  // Every kind of ending came up, so none of the checks above was vacuous.
  expect([...seen].sort()).toEqual([
    'HelmRelease denied',
    'HelmRelease down',
    'Kustomization denied',
    'Kustomization down',
    'Kustomization path',
    'Kustomization prune',
    'Kustomization unhealthy',
    'green flaky',
    'green lucky',
    'green ok',
    'green prune',
  ])
})
