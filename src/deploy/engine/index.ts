import { objectId } from '../../flux/objects.ts'
import type { DeployOptions } from '../options.ts'
import type { Problem } from '../rules/problem.ts'
import { emptySelections } from '../selection.ts'
import { type Collection, collectionKey } from '../state/collection.ts'
import type { DeployState } from '../state/index.ts'
import { lookupKey } from '../state/lookups.ts'
import type { Moment } from '../state/moment.ts'
import { FluxObjects } from '../state/objects.ts'
import { withRequest } from '../state/requests.ts'
import { Barrier } from './barrier.ts'
import type { Decision, Observation } from './messages.ts'
import { RateLimit } from './rate-limit.ts'
import { Standings } from './standings.ts'
import { resolveStandstill } from './standstill.ts'

/** A standstill is looked for in the whole fleet, so not on every event. */
const STANDSTILL_INTERVAL_MS = 50

/** Keeps the state, runs the rules and decides. It does no I/O and reads no clock. */
export class Engine {
  readonly state: DeployState
  readonly standings: Standings
  readonly #barrier: Barrier
  readonly #rateLimit = new RateLimit()
  readonly #lookedUp = new Set<string>()
  readonly #listing = new Set<string>()
  #tick = 0
  #standstill = { at: -Infinity, current: false, problems: [] as Problem[] }

  constructor(options: DeployOptions) {
    this.state = { options, objects: new FluxObjects(options), lookups: new Map() }
    this.standings = new Standings(this.state)
    this.#barrier = new Barrier(this.state.objects, this.standings.kindsInUse)
  }

  observe(observation: Observation, now: number): void {
    for (const key of this.#absorb(observation, { tick: ++this.#tick, now })) this.standings.invalidate(key)
  }

  #absorb(observation: Observation, moment: Moment): string[] {
    const { objects, lookups } = this.state
    switch (observation.type) {
      case 'list':
        return [observation.collection.kind, ...objects.replace(observation.collection, observation.objects, moment)]
      case 'upsert':
      case 'remove': {
        const id = objectId(observation.object)
        if (!objects.belongs(observation.collection, id)) return []
        return observation.type === 'upsert' ? objects.upsert(observation.object, moment) : objects.remove(id, moment)
      }
      case 'synced': {
        const { collection, since } = observation
        const key = collectionKey(collection)
        this.#listing.delete(key)
        const list = objects.listed.get(key)
        if (list) objects.listed.set(key, { ...list, since })
        return list?.unserved ? [collection.kind] : []
      }
      case 'forbidden':
        this.#listing.delete(collectionKey(observation.collection))
        objects.forbidden.add(collectionKey(observation.collection))
        return [observation.collection.kind]
      case 'warning':
        return objects.noteWarning(observation.event, moment)
      case 'refused':
        return objects.noteRefusal(observation.id, moment)
      case 'result':
        lookups.set(lookupKey(observation.lookup), observation.result)
        return [lookupKey(observation.lookup)]
    }
  }

  /** The source and the Kustomizations must have been listed. */
  decide(now: number): Decision {
    const { objects } = this.state
    const moment = { tick: ++this.#tick, now }
    const decision: Decision = {
      tick: moment.tick,
      requests: [],
      lookups: [],
      lists: [],
      assessed: new Set(),
      wakeAt: Infinity,
    }
    for (const id of objects.dropLostRequests(now)) this.standings.invalidate(id)
    this.#refresh(decision, moment)
    const problems = this.#findProblems(decision, moment)
    const { verdict, lists } = this.#barrier.pass(problems, moment.tick)
    for (const collection of lists) this.#list(collection, decision)
    decision.verdict = verdict
    if (!problems?.length) this.#sendRequests(decision, moment)
    decision.wakeAt = Math.min(decision.wakeAt, this.standings.nextExpiry, ...objects.lostRequests.values())
    return decision
  }

  /** For a run that doesn't wait for Flux: whatever leaves it unclear which deploy is meant. */
  problemsOfSnapshot(): Problem[] {
    const { source } = this.state.options
    if (this.state.target) return this.#emptySelections()
    return [this.standings.byId.get(source)?.problem ?? { id: source, code: 'wrong-revision', ancestryUnknown: false }]
  }

  /** For a run that is out of time: a real failure that no pass has refuted says more than the timeout does. */
  unrefutedProblems(): Problem[] {
    return [...this.standings.byId.values()].flatMap(
      ({ problem, activity }) => (activity !== 'waiting' && activity !== 'deferred' && problem) || [],
    )
  }

  #refresh(decision: Decision, moment: Moment): void {
    const { assessed, moved, unlisted, lookups } = this.standings.refresh(moment)
    for (const id of assessed) decision.assessed.add(id)
    if (moved) this.#standstill.current = false
    for (const collection of unlisted) this.#list(collection, decision)
    for (const lookup of lookups) {
      if (!this.#lookedUp.has(lookupKey(lookup))) decision.lookups.push(lookup)
      this.#lookedUp.add(lookupKey(lookup))
    }
  }

  #list(collection: Collection, decision: Decision): void {
    if (!this.#listing.has(collectionKey(collection))) decision.lists.push(collection)
    this.#listing.add(collectionKey(collection))
  }

  /** None if all is well, and undefined if it is too early to say. */
  #findProblems(decision: Decision, moment: Moment): Problem[] | undefined {
    const { byId, byActivity, unfinished } = this.standings
    const { target, options } = this.state
    const isApplying = byActivity.working.size > Number(byActivity.working.has(options.source))
    // Once every layer has been Ready at the revision, it did deploy, whatever the source has done since.
    if (target && unfinished.size === 0) {
      const problems = this.#emptySelections()
      // A layer that is not selected may yet create one that is.
      return problems.length > 0 && isApplying ? undefined : problems
    }
    const failures = [...byActivity.failed].flatMap((id) => byId.get(id) ?? [])
    // "Not caused by this change" must wait for the layers that could prove it wrong.
    if (!failures.every((it) => it.mayBeUnrelated)) return failures.flatMap(({ problem }) => problem ?? [])
    return target && !isApplying ? this.#problemsOfStandstill(decision, moment) : undefined
  }

  #problemsOfStandstill(decision: Decision, moment: Moment): Problem[] | undefined {
    const { objects } = this.state
    if (!this.#standstill.current) {
      const dueAt = this.#standstill.at + STANDSTILL_INTERVAL_MS
      if (moment.now < dueAt) {
        decision.wakeAt = dueAt
        return undefined
      }
      const { problems, confirm } = resolveStandstill(this.standings, objects)
      this.#standstill = { at: moment.now, current: confirm.length === 0, problems }
      for (const id of confirm) {
        objects.amend(id, ({ attempts }) => ({ attempts: { ...attempts, confirmAfter: moment } }))
        this.standings.invalidate(id)
        decision.wakeAt = moment.now + STANDSTILL_INTERVAL_MS
      }
      this.#refresh(decision, moment)
    }
    return this.#standstill.problems.length > 0 ? this.#standstill.problems : undefined
  }

  #emptySelections(): Problem[] {
    const layers = [...this.standings.byId].filter(([, { role }]) => role === 'layer').map(([id]) => id)
    return emptySelections(this.state.options, layers)
  }

  #sendRequests(decision: Decision, moment: Moment): void {
    const { objects } = this.state
    let awaited: Set<string> | undefined
    for (const id of this.standings.requesting) {
      const { request, activity } = this.standings.byId.get(id) ?? {}
      // A layer that is done needs a later revision only for the sake of one that depends on it.
      if (activity === 'done') awaited ??= this.standings.awaited()
      if (activity === 'done' && !awaited?.has(id)) continue
      const state = request && objects.states.get(request.id)
      // Two releases may want the same chart fetched.
      if (!request || !state || state.requests.pending) continue
      const allowedAt = this.#rateLimit.nextAllowedAt
      if (allowedAt > moment.now) {
        decision.wakeAt = Math.min(decision.wakeAt, allowedAt)
        break
      }
      this.#rateLimit.spend(moment.now)
      objects.amend(state.id, () => ({ requests: withRequest(state.requests, request.purpose, state.object, moment) }))
      decision.requests.push({ ...request, object: state.object })
      this.standings.invalidate(state.id)
    }
    if (decision.requests.length > 0) this.#refresh(decision, moment)
  }
}
