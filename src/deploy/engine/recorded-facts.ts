import { isFluxKind, refOfId } from '../../flux/objects.ts'
import type { DeployOptions } from '../options.ts'
import type { Facts } from '../rules/facts.ts'
import type { Collection } from '../state/collection.ts'
import type { DeployState } from '../state/index.ts'
import { type Lookup, type LookupResults, lookupKey } from '../state/lookups.ts'
import type { ObjectState } from '../state/object.ts'
import type { Target } from '../state/target.ts'

/** To repeat every assessment that counted workers whenever any pass ends would be work that grows with the fleet. */
const RECOUNT_MS = 5000

/** The key under which assessments depend on the target. */
export const TARGET = 'target'

/** The facts of one assessment, with a record of what it read: that says what to fetch, and when to assess again. */
export class RecordedFacts implements Facts {
  readonly reads = new Set<string>()
  readonly kinds = new Set<string>()
  readonly unlisted: Collection[] = []
  readonly lookups: Lookup[] = []
  /** The earliest time to come that was compared with the clock. */
  validUntil = Infinity
  readonly options: DeployOptions
  readonly now: number
  readonly #state: DeployState

  constructor(state: DeployState, now: number) {
    this.#state = state
    this.options = state.options
    this.now = now
  }

  get target(): Target | undefined {
    this.reads.add(TARGET)
    return this.#state.target
  }

  get(id: string): ObjectState | undefined {
    this.#needKindOf(id)
    return this.peek(id)
  }

  find(id: string): ObjectState | 'forbidden' | undefined {
    const { kind, namespace } = refOfId(id)
    if (this.#state.objects.forbidden.has(`${kind}/${namespace}`)) return 'forbidden'
    this.#needKindOf(id, true)
    return this.peek(id)
  }

  peek(id: string): ObjectState | undefined {
    this.reads.add(id)
    return this.#state.objects.states.get(id)
  }

  departed(id: string): ObjectState | undefined {
    this.reads.add(id)
    return this.#state.objects.departed.findLast((state) => state.id === id)
  }

  kustomizationsIn(namespace: string): ObjectState[] {
    const ids = [...this.#state.objects.states.keys()].filter((id) => id.startsWith(`Kustomization/${namespace}/`))
    return ids.flatMap((id) => this.peek(id) ?? [])
  }

  holdersOf(id: string, among?: Collection): string[] {
    if (among) this.#needKindOf(`${among.kind}/${among.namespace}/`)
    this.reads.add(id)
    return [...this.#state.objects.holders.of(id)]
  }

  lookUp<About extends Lookup['about']>(lookup: Lookup & { about: About }): LookupResults[About] | undefined {
    const key = lookupKey(lookup)
    this.reads.add(key)
    if (!this.#state.lookups.has(key)) this.lookups.push(lookup)
    return this.#state.lookups.get(key) as LookupResults[About] | undefined
  }

  isPast(time: number): boolean {
    if (time > this.now) this.validUntil = Math.min(this.validUntil, time)
    return time <= this.now
  }

  isQuietFor(ms: number): boolean {
    return this.isPast(this.#state.objects.lastChangeAt + ms)
  }

  isSaturated(since = Infinity): boolean {
    const { saturatedUntil } = this.#state.objects
    if (saturatedUntil === Infinity) this.isPast(this.now + RECOUNT_MS)
    return saturatedUntil >= since
  }

  #needKindOf(id: string, optional?: true): void {
    const { kind, namespace } = refOfId(id)
    if (!isFluxKind(kind)) return
    if (id !== this.options.source) this.kinds.add(kind)
    if (this.#state.objects.covers(id)) return
    this.unlisted.push({ kind, namespace, optional })
    this.reads.add(kind)
  }
}
