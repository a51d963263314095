/**
 * Runs rules, and remembers what each run read. So a change repeats only the rules that it affects, whatever the size
 * of the fleet, and a collection is watched only while some rule reads it.
 */
import { Relation } from '../../relation.ts'
import { type DeployState, type Lookup, lookupKey } from '../state/index.ts'
import { type Query, queryKey } from '../state/store.ts'
import { RecordedFacts, type Turn } from './recorded-facts.ts'

/** The kinds of rule, in the order in which they run. Each is run for many ids. */
const STAGES = ['start', 'standing', 'layerChanges', 'deployChanges', 'rollout'] as const
type Stage = (typeof STAGES)[number]

/** What the rules have asked for, or no longer read, since the last decision. */
export interface Reads {
  /** To be listed and watched, or listed again. */
  lists: Query[]
  closes: Query[]
  lookups: Lookup[]
}

export class RuleRunner {
  /** By stage, the ids whose facts have changed since their rule last ran. */
  readonly stale = Object.fromEntries(STAGES.map((stage) => [stage, new Set()])) as Record<Stage, Set<string>>
  /** How many rules have been run: the measure of the engine's work. */
  runs = 0
  nextExpiry = Infinity

  readonly #state: DeployState
  /** From each run, named `stage id`, to the keys that it read. */
  readonly #reads = new Relation()
  readonly #expiries = new Map<string, number>()
  readonly #askedLookups = new Set<string>()
  readonly #dropped = new Set<string>()
  #lists: Query[] = []
  #lookups: Lookup[] = []

  constructor(state: DeployState) {
    this.#state = state
  }

  run<Result>(stage: Stage, id: string, turn: Turn, rule: (facts: RecordedFacts) => Result): Result {
    const name = `${stage} ${id}`
    const facts = new RecordedFacts(this.#state, turn)
    this.stale[stage].delete(id)
    this.runs++
    const result = rule(facts)
    // What a rule asks for while it lacks one of Flux's kinds may rest on an object that only seems to be absent.
    const isPremature = facts.lacksFluxKind && stage === 'standing'
    for (const { query, freshAfter } of facts.missingLists) {
      if (query.isFlux || !isPremature) this.list(query, freshAfter, turn.tick)
    }
    for (const lookup of isPremature ? [] : facts.missingLookups) {
      if (!this.#askedLookups.has(lookupKey(lookup))) this.#lookups.push(lookup)
      this.#askedLookups.add(lookupKey(lookup))
    }
    // A rule that waits for one list may not have got as far as the others, which it will want again.
    const kept = facts.missingLists.length > 0 ? this.#reads.membersOf(name) : []
    this.#setReads(name, [...facts.reads, ...kept], facts.validUntil)
    return result
  }

  /** The rule is not to be run for this id again. */
  forget(stage: Stage, id: string): void {
    this.stale[stage].delete(id)
    this.#setReads(`${stage} ${id}`, [], Infinity)
  }

  list(query: Query, freshAfter: number, tick: number): void {
    if (this.#state.store.ask(query, freshAfter, tick)) this.#lists.push(query)
  }

  /** `key` is one of the things in `RecordedFacts.reads`. */
  invalidate(key: string): void {
    for (const name of this.#reads.ownersOf(key)) this.#markStale(name)
  }

  /** Marks the runs that compared the clock with a time which has now come. */
  expire(now: number): void {
    if (now < this.nextExpiry) return
    this.nextExpiry = Infinity
    for (const [name, at] of this.#expiries) {
      if (at > now) this.nextExpiry = Math.min(this.nextExpiry, at)
      else if (this.#expiries.delete(name)) this.#markStale(name)
    }
  }

  takeReads(): Reads {
    const { collections } = this.#state.store
    const unread = [...this.#dropped].filter((key) => this.#reads.ownersOf(key).size === 0)
    const closes = unread.flatMap((key) => collections.get(key)?.query ?? []).filter((it) => !it.isFlux && !it.once)
    for (const query of closes) collections.delete(queryKey(query))
    const reads = { lists: this.#lists.filter((it) => collections.has(queryKey(it))), closes, lookups: this.#lookups }
    this.#dropped.clear()
    this.#lists = []
    this.#lookups = []
    return reads
  }

  #markStale(name: string): void {
    const end = name.indexOf(' ')
    this.stale[name.slice(0, end) as Stage].add(name.slice(end + 1))
  }

  #setReads(name: string, keys: string[], validUntil: number): void {
    for (const key of this.#reads.set(name, keys)) this.#dropped.add(key)
    if (Number.isFinite(validUntil)) this.#expiries.set(name, validUntil)
    else this.#expiries.delete(name)
    this.nextExpiry = Math.min(this.nextExpiry, validUntil)
  }
}
