import { Engine } from '../../src/deploy/engine/index.ts'
import { LAYER_WARNINGS } from '../../src/deploy/state/store.ts'
import { parseRevision } from '../../src/flux/revision.ts'
import { selector } from '../../src/settings/selection.ts'
import { EPOCH, NEW, SOURCE, TOKEN } from './virtual-flux.js'

const ALL = selector({ include: [], exclude: [] })

export const engineOf = (options) =>
  new Engine({
    source: SOURCE,
    expected: parseRevision(NEW),
    kustomizations: ALL,
    helmReleases: ALL,
    retryWindowMs: 90_000,
    retryIntervalMs: 1000,
    retryAlso: [],
    requestReconcile: true,
    watchesReleases: true,
    warnOnly: [],
    fluxCheck: 'reconcile',
    clusterStart: EPOCH,
    ...options,
  })

/** Joins an Engine to a virtual Flux by watches that lag, each on its own, and that lose events until they relist. */
export function virtualGate(clock, flux, { requestReconcile, lossRate }) {
  const engine = engineOf({ requestReconcile, clusterStart: EPOCH + clock.now })
  const gate = { engine, verdict: undefined, requests: [] }
  const watches = new Map()
  let turn = 0

  function observe(observation) {
    if (gate.verdict) return
    engine.observe(observation, clock.now)
    decideIn(0)
  }

  function decideIn(ms) {
    const mine = ++turn
    if (Number.isFinite(ms)) clock.after(Math.max(ms, 0), () => mine === turn && !gate.verdict && decide())
  }

  function deliver(watch, observation) {
    watch.busyUntil = Math.max(watch.busyUntil, clock.now + clock.jitter(watch.lagMs))
    clock.after(watch.busyUntil - clock.now, () => observe(observation))
  }

  function list(query, tick) {
    const watch = watches.get(query.kind) ?? { query, busyUntil: 0, lagMs: clock.jitter(4000), open: false }
    if (query.isFlux) watches.set(query.kind, watch)
    clock.after(clock.jitter(200), () => {
      watch.open = true
      const objects = [...flux.objects.values()].filter(({ kind }) => kind === query.kind)
      deliver(watch, { type: 'list', query, objects })
      if (tick) deliver(watch, { type: 'synced', query, tick })
    })
  }

  flux.onWrite((object) => {
    const watch = watches.get(object.kind)
    if (!watch?.open) return
    watch.open = !clock.chance(lossRate)
    if (watch.open) deliver(watch, { type: 'upsert', query: watch.query, object })
    else clock.after(clock.jitter(6000), () => list(watch.query))
  })

  flux.watchWarnings((event) =>
    clock.after(clock.jitter(4000), () =>
      observe({ type: 'upsert', query: LAYER_WARNINGS, object: { metadata: {}, ...event } }),
    ),
  )

  function send({ id, object, purpose, reset }) {
    if (flux.objects.get(id).metadata.resourceVersion !== object.metadata.resourceVersion) {
      clock.after(clock.jitter(200), () => observe({ type: 'conflict', id }))
      return
    }
    const token = `gate ${gate.requests.push({ id, purpose, object, duringHealthCheck: flux.checkingHealth.has(id) })}`
    flux.annotate(id, { [TOKEN]: token, ...(reset && { 'reconcile.fluxcd.io/resetAt': token }) })
  }

  function decide() {
    const { verdict, requests, lookups, lists, tick, wakeAt } = engine.decide(clock.now)
    gate.verdict = verdict
    for (const query of lists) list(query, tick)
    for (const request of requests) clock.after(clock.jitter(200), () => send(request))
    for (const lookup of lookups) {
      const answer = { ancestry: { answer: 'no' }, prunedSince: false }[lookup.about]
      clock.after(clock.jitter(200), () => observe({ type: 'result', lookup, result: answer }))
    }
    decideIn(wakeAt - clock.now)
  }

  decide()
  return gate
}
