import { assess } from '../rules/index.ts'
import { assessSource } from '../rules/source.ts'
import { type Assessment, type Standing, working } from '../rules/standing.ts'
import { afterFailure } from '../state/attempts.ts'
import type { Collection } from '../state/collection.ts'
import type { DeployState } from '../state/index.ts'
import type { Lookup } from '../state/lookups.ts'
import type { Moment } from '../state/moment.ts'
import { Relation } from '../state/relation.ts'
import { targetAfter } from '../state/target.ts'
import { RecordedFacts, TARGET } from './recorded-facts.ts'

interface Refreshed {
  /** Every id that was assessed again, and whether any of them stands elsewhere now. */
  assessed: string[]
  moved: boolean
  unlisted: Collection[]
  lookups: Lookup[]
}

/** Where every object stands. A change costs only the assessments that read what changed, whatever the fleet's size. */
export class Standings {
  readonly byId = new Map<string, Assessment>()
  readonly byActivity: Record<Standing['activity'], Set<string>> = {
    done: new Set(),
    working: new Set(),
    checking: new Set(),
    waiting: new Set(),
    deferred: new Set(),
    failed: new Set(),
  }
  /** The layers and candidates that are not done. */
  readonly unfinished = new Set<string>()
  readonly requesting = new Set<string>()
  /** The kinds that some rule has needed. */
  readonly kindsInUse = new Set<string>()
  /** When an object last finished applying. */
  lastProgressTick = 0
  /** How many assessments have been made: the measure of the engine's work. */
  assessments = 0
  nextExpiry = Infinity

  readonly #state: DeployState
  readonly #stale = new Set<string>()
  readonly #reads = new Relation()
  readonly #expiries = new Map<string, number>()

  constructor(state: DeployState) {
    this.#state = state
    this.#stale.add(state.options.source)
  }

  /** `key` is an object's id, a kind, a lookup's key or the target. */
  invalidate(key: string): void {
    if (/^(?:Kustomization|HelmRelease|ResourceSet)\//.test(key)) this.#stale.add(key)
    for (const reader of this.#reads.ownersOf(key)) this.#stale.add(reader)
  }

  /** Runs the rules whose facts have changed. */
  refresh(moment: Moment): Refreshed {
    if (moment.now >= this.nextExpiry) this.#expire(moment.now)
    const result: Refreshed = { assessed: [], moved: false, unlisted: [], lookups: [] }
    const { source } = this.#state.options
    const update = (id: string) => {
      this.#stale.delete(id)
      const facts = new RecordedFacts(this.#state, moment.now)
      const standing = id === source ? this.#assessSource(facts, moment) : assess(facts, id)
      const isVoid = facts.unlisted.length > 0 && id !== source
      if (this.#put(id, isVoid ? lookingUp(standing) : standing, moment)) result.moved = true
      result.assessed.push(id)
      result.unlisted.push(...facts.unlisted)
      if (!isVoid) result.lookups.push(...facts.lookups)
      for (const kind of facts.kinds) this.kindsInUse.add(kind)
      this.#reads.set(id, facts.reads)
      this.#setExpiry(id, facts.validUntil)
      this.assessments++
    }
    // The source goes first, since it sets the target that the others are measured by.
    if (this.#stale.has(source)) update(source)
    this.#stale.delete(source)
    for (const id of this.#stale) update(id)
    return result
  }

  /** All that the unfinished layers wait for, directly or not. */
  awaited(): Set<string> {
    const ids = new Set(this.unfinished)
    for (const id of ids) for (const other of this.byId.get(id)?.waitsFor ?? []) ids.add(other)
    return ids
  }

  #assessSource(facts: RecordedFacts, moment: Moment): Assessment {
    const { serves, ...standing } = assessSource(facts)
    const { target } = this.#state
    if (serves && serves.artifact.revision !== target?.revision) {
      this.#state.target = targetAfter(target, serves, moment)
      this.invalidate(TARGET)
    }
    return { ...standing, role: 'source' }
  }

  /** Returns whether the object stands elsewhere now. */
  #put(id: string, standing: Assessment | undefined, { tick, now }: Moment): boolean {
    const before = this.byId.get(id)
    if (before) this.byActivity[before.activity].delete(id)
    this.unfinished.delete(id)
    // An object keeps its place in the queue for as long as it wants a request.
    if (!standing?.request) this.requesting.delete(id)
    if (!standing) return this.byId.delete(id)

    const { activity, role, request, attempt } = standing
    this.byId.set(id, standing)
    this.byActivity[activity].add(id)
    if (activity !== 'done' && (role === 'layer' || role === 'candidate')) this.unfinished.add(id)
    if (request) this.requesting.add(id)
    if (activity !== before?.activity && (activity === 'done' || activity === 'checking')) this.lastProgressTick = tick
    if (attempt) {
      this.#state.objects.amend(attempt.id, ({ attempts, passes }) => ({
        attempts: afterFailure(attempts, passes.count, attempt.failure, now),
      }))
    }
    return !before || keyOf(before) !== keyOf(standing)
  }

  #setExpiry(id: string, at: number): void {
    if (Number.isFinite(at)) this.#expiries.set(id, at)
    else this.#expiries.delete(id)
    this.nextExpiry = Math.min(this.nextExpiry, at)
  }

  #expire(now: number): void {
    this.nextExpiry = Infinity
    for (const [id, at] of this.#expiries) {
      if (at <= now) this.#stale.add(id)
      else this.nextExpiry = Math.min(this.nextExpiry, at)
    }
  }
}

const keyOf = ({ role, activity, waitsFor, problem, mayBeUnrelated }: Assessment) =>
  [role, activity, waitsFor, problem?.code, problem?.id, mayBeUnrelated].join()

/** Whatever was concluded without a kind that it needed is void. */
const lookingUp = (standing: Assessment | undefined): Assessment => ({
  ...working('looking it up'),
  role: standing?.role === 'bystander' ? 'bystander' : 'candidate',
})
