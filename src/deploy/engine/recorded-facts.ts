/** The facts for one run of one rule. Each read is recorded, which tells the engine what to fetch and when to run it again. */
import type { Change, ObjectRef } from '../../findings.ts'
import { eventsAbout, isFluxKind, refOfId } from '../../flux/objects.ts'
import type { ApiError } from '../../kube/cluster.ts'
import type { ClusterView, Seen } from '../../kube/view.ts'
import type { Facts } from '../rules/facts.ts'
import { allChanges } from '../rules/layer-changes.ts'
import { type DeployState, type Lookup, type LookupResults, lookupKey } from '../state/index.ts'
import type { Moment } from '../state/moment.ts'
import type { ObjectState } from '../state/object.ts'
import { type Query, queryKey } from '../state/store.ts'

/** While all workers are busy, a rule that asked about them runs again this often, and not after every pass. */
const RECOUNT_MS = 5000

/** The moment of one decision, and the time then by the API server's clock, in epoch milliseconds. */
export type Turn = Moment & { clusterNow: number }

export class RecordedFacts implements Facts {
  /** Object ids, query keys, lookup keys, and the names `target`, `fluxEnd`, `results` and `changes`. */
  readonly reads = new Set<string>()
  readonly fluxKinds = new Set<string>()
  readonly missingLists: { query: Query; freshAfter: number }[] = []
  readonly missingLookups: Lookup[] = []
  /** The account may not list a Flux kind that the rule can't do without. */
  refusal?: ApiError
  /** When the rule must run again, because one of its waits ends then. */
  validUntil = Infinity
  readonly options
  readonly now
  readonly #state: DeployState
  readonly #clusterNow: number

  constructor(state: DeployState, { now, clusterNow }: Turn) {
    this.#state = state
    this.#clusterNow = clusterNow
    this.options = state.options
    this.now = now
  }

  get lacksFluxKind(): boolean {
    return this.missingLists.some(({ query }) => query.isFlux)
  }

  get isLoading(): boolean {
    return this.missingLists.some(({ query }) => query.kind !== 'Event' || query.once)
  }

  /** The stages that read this are run again whenever a layer has changed, so the read need not be recorded. */
  get layers() {
    return this.#state.layers
  }

  get target() {
    return this.#read('target').target
  }

  get fluxEnd() {
    return this.#read('fluxEnd').fluxEnd
  }

  get results() {
    return this.#read('results')
  }

  get(id: string): ObjectState | undefined {
    const refusal = this.#requestListOfKind(id)
    this.refusal ??= refusal
    return this.peek(id)
  }

  getIfAllowed(id: string): ObjectState | 'forbidden' | undefined {
    return this.#requestListOfKind(id) ? 'forbidden' : this.peek(id)
  }

  peek(id: string): ObjectState | undefined {
    return this.#read(id).store.flux.states.get(id)
  }

  departed(id: string): ObjectState | undefined {
    return this.#read(id).store.flux.departed.findLast((state) => state.id === id)
  }

  kustomizationsIn(namespace: string): ObjectState[] {
    const ids = [...this.#state.store.flux.states.keys()].filter((id) => id.startsWith(`Kustomization/${namespace}/`))
    return ids.flatMap((id) => this.peek(id) ?? [])
  }

  holdersOf(id: string): string[] {
    return [...this.#read(id).store.flux.holders.of(id)]
  }

  viewAfter(tick: number): ClusterView {
    return {
      now: this.#clusterNow,
      isPast: (time) => this.isPast(this.now + (time - this.#clusterNow)),
      list: (selection) => this.#list(selection, tick),
      get: <T>({ group = '', kind, namespace, name }: ObjectRef, options = {}) => {
        const seen = this.#list<T>({ ...options, group, kind, namespace, name }, tick)
        return { ...seen, value: seen.value?.[0] }
      },
      // Events only ever add to what is known, so they are listed once. A layer's rule waits for any that are late.
      events: (object) => this.#list({ ...eventsAbout(object), mayLag: object.kind === 'Kustomization' }, 0),
    }
  }

  changesIn(namespace: string | undefined): Change[] {
    return allChanges(this.#read('changes')).filter(({ object }) => object.namespace === namespace)
  }

  lookUp<About extends Lookup['about']>(lookup: Lookup & { about: About }): LookupResults[About] | undefined {
    const key = lookupKey(lookup)
    const result = this.#read(key).lookups.get(key)
    if (result === undefined) this.missingLookups.push(lookup)
    return result as LookupResults[About] | undefined
  }

  isPast(time: number): boolean {
    if (time > this.now) this.#expireAt(time)
    return time <= this.now
  }

  isQuietFor(ms: number): boolean {
    return this.isPast(this.#state.store.flux.lastChangeAt + ms)
  }

  areWorkersBusy(sinceTick = Infinity): boolean {
    // This is a tick, or Infinity while all are busy, so the default asks about now.
    const { workersBusyUntil } = this.#state.store.flux
    if (workersBusyUntil === Infinity) this.#expireAt(this.now + RECOUNT_MS)
    return workersBusyUntil >= sinceTick
  }

  #expireAt(time: number): void {
    this.validUntil = Math.min(this.validUntil, time)
  }

  #read(key: string): DeployState {
    this.reads.add(key)
    return this.#state
  }

  #list<T>(query: Query, freshAfter: number): Seen<T[]> {
    const { refusal, listedAt = -1, objects, hasStatus } = this.#read(queryKey(query)).store.get(query) ?? {}
    if (refusal) return { refusal }
    if (objects && listedAt >= freshAfter) return { value: [...objects.values()] as T[], hasStatus }
    this.missingLists.push({ query, freshAfter })
    return { loading: true }
  }

  /** Asks for a list of the object's kind, if that is missing or stale. Returns the refusal, if it may not be listed. */
  #requestListOfKind(id: string): ApiError | undefined {
    const { store } = this.#state
    const { kind } = refOfId(id)
    if (!isFluxKind(kind)) return undefined
    if (id !== this.options.source) this.fluxKinds.add(kind)
    const query = store.queryFor(id)
    const { refusal, listedAt = -1, isUnserved } = store.get(query) ?? {}
    // Any apply may bring the CRD of a kind that was not served.
    const freshAfter = isUnserved ? store.flux.lastAppliedTick : 0
    if (!refusal && listedAt < freshAfter) this.#list(query, freshAfter)
    return refusal
  }
}
