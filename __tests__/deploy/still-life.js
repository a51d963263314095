import { LAYER_WARNINGS } from '../../src/deploy/state/store.ts'
import { objectId } from '../../src/flux/objects.ts'
import { fluxObject, NEW } from '../flux/objects.js'
import { TOKEN } from './virtual-flux.js'
import { engineOf } from './virtual-gate.js'

export const layer = (name, state, spec = {}, metadata = {}) =>
  fluxObject('Kustomization', name, {
    ...state,
    metadata,
    spec: { sourceRef: { kind: 'GitRepository', name: 'repo' }, ...spec },
  })

export const source = (revision = NEW, spec = {}) =>
  fluxObject('GitRepository', 'repo', { spec, conditions: { Ready: ['True'] }, status: { artifact: { revision } } })

export const holding = (state, ...ids) => ({
  ...state,
  status: { ...state.status, inventory: { entries: ids.map((id) => ({ id })) } },
})

export function answered(object, token) {
  const metadata = { ...object.metadata, annotations: { [TOKEN]: token } }
  return { ...object, metadata, status: { ...object.status, lastHandledReconcileAt: token } }
}

/** An Engine in front of a cluster that changes only when a test says so. Lists and lookups are answered at once. */
export function stillLife(initial, options, answers = {}) {
  const engine = engineOf(options)
  const objects = new Map()
  const resets = []
  let version = 0
  let now = 0

  function store(object) {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++version) } }
    objects.set(`${object.kind}/${object.metadata.name}`, stored)
    return stored
  }

  /** `answers.lastChange` says when an object whose metadata is read was last written. */
  function objectsOf({ isFlux, kind, namespace, name }) {
    if (isFlux) return [...objects.values()].filter((object) => object.kind === kind)
    const time = name && answers.lastChange?.({ id: `${kind}/${namespace}/${name}` })
    const managedFields = time && [{ manager: 'kustomize-controller', time: new Date(time).toISOString() }]
    return time ? [{ metadata: { name, managedFields } }] : []
  }

  function list({ lists, tick }) {
    for (const query of lists) {
      engine.observe({ type: 'list', query, objects: objectsOf(query) }, now)
      engine.observe({ type: 'synced', query, tick }, now)
    }
  }

  /** Decides until nothing more is to be listed. */
  function decide(requests = []) {
    const decision = engine.decide(now)
    requests.push(...decision.requests.map(({ id, purpose }) => `${purpose} ${id}`))
    resets.push(...decision.requests.filter(({ reset }) => reset).map(({ id }) => id))
    list(decision)
    for (const lookup of decision.lookups)
      engine.observe({ type: 'result', lookup, result: answers[lookup.about]?.(lookup) ?? [] }, now)
    if (!decision.verdict && decision.lists.length + decision.lookups.length > 0) return decide(requests)
    const problems = decision.verdict?.problems.map(({ code, id }) => `${code} ${id}`)
    return { verdict: problems?.length === 0 ? 'green' : problems, requests, wakeAt: decision.wakeAt }
  }

  initial.forEach(store)
  if (!objects.has('GitRepository/repo')) store(source())
  list(engine.decide(now))
  return {
    engine,
    resets,
    /** Lets time pass, and decides. */
    after(ms) {
      now += ms
      return decide()
    },
    /** Changes objects without telling the Engine, as a watch that lags would. */
    unseen: (...changed) => changed.forEach(store),
    warn: (event) => engine.observe({ type: 'upsert', query: LAYER_WARNINGS, object: { metadata: {}, ...event } }, now),
    see(...changed) {
      for (const object of changed)
        engine.observe(
          { type: 'upsert', query: engine.state.store.queryFor(objectId(object)), object: store(object) },
          now,
        )
      return decide()
    },
  }
}
