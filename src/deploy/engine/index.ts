/**
 * The engine takes observations and makes decisions: what to read, which passes to ask for, and the verdict. It does no
 * I/O and reads no clock. `../index.ts` feeds it, `stages.ts` runs the rules, and `verdict.ts` says when the run is over.
 */
import type { FluxObject } from '../../flux/objects.ts'
import type { ApiError } from '../../kube/cluster.ts'
import type { DeployOptions } from '../options.ts'
import { type DeployState, type FluxEnd, type Lookup, type LookupResults, lookupKey } from '../state/index.ts'
import type { Moment } from '../state/moment.ts'
import { withRequest } from '../state/requests.ts'
import { type Problem, type ReconcileRequest, Standings } from '../state/standing.ts'
import { type CollectionUpdate, Store } from '../state/store.ts'
import { FluxVerdict, problemsOfSnapshot, unrefutedProblems } from './flux-verdict.ts'
import type { Turn } from './recorded-facts.ts'
import type { Reads } from './rule-runner.ts'
import { Stages } from './stages.ts'
import { abandonFluxAt, isFluxEndOutdated, verdictAt } from './verdict.ts'

export type Observation =
  | CollectionUpdate
  /** A reconcile request was not written, because the object had changed. */
  | { type: 'conflict'; id: string }
  | { type: 'result'; lookup: Lookup; result: LookupResults[Lookup['about']] }

export interface Decision extends Reads {
  tick: number
  requests: (ReconcileRequest & { object: FluxObject })[]
  /** The ids of the standings, and the keys of the rollouts, that may have changed. */
  assessed: string[]
  /** The run is over. The rollouts' own verdicts are in the state. */
  verdict?: FluxEnd
  /** The run can't go on without this permission. */
  refusal?: ApiError
  /** When to decide again, if nothing is observed before. */
  wakeAt: number
}

/** Every reconcile request ends in an apply through the cluster's webhooks, so a flood of them would cause timeouts. */
const REQUEST_BURST = 10
const REQUEST_INTERVAL_MS = 100

export class Engine {
  readonly state: DeployState
  readonly stages: Stages
  readonly #fluxVerdict: FluxVerdict
  #tick = 0
  /** When a whole burst of requests is allowed again. Each request moves this on by one interval. */
  #burstAllowedAt = -Infinity
  #stoppedAt?: number

  constructor(options: DeployOptions) {
    const store = new Store(options)
    const standings = new Standings()
    this.state = { options, store, standings, lookups: new Map(), layers: new Map(), rollouts: new Map() }
    this.stages = new Stages(this.state)
    this.#fluxVerdict = new FluxVerdict(this.state, this.stages)
  }

  observe(observation: Observation, now: number): void {
    for (const key of this.#absorb(observation, { tick: ++this.#tick, now })) this.stages.invalidate(key)
  }

  #absorb(observation: Observation, moment: Moment): string[] {
    const { store, lookups } = this.state
    if (observation.type === 'conflict') return store.flux.noteConflict(observation.id, moment)
    if (observation.type !== 'result') return store.take(observation, moment)
    lookups.set(lookupKey(observation.lookup), observation.result)
    return [lookupKey(observation.lookup)]
  }

  /** Time has run out. The next decisions only finish the list of changes. */
  stop(now: number): FluxEnd {
    this.#stoppedAt ??= now
    this.stages.isStopped = true
    return this.state.fluxEnd ?? this.#endFlux('stopped', unrefutedProblems(this.state), now)
  }

  /** Ends a run that does not wait for Flux, once all that it asked for has been read. */
  endSnapshot(now: number): FluxEnd {
    return this.#endFlux('verdict', problemsOfSnapshot(this.state), now)
  }

  decide(now: number, clusterNow = now): Decision {
    const { state, stages } = this
    const turn = (): Turn => ({ tick: this.#tick, now, clusterNow })
    const decision = { requests: [], wakeAt: Infinity } as Pick<Decision, 'requests' | 'wakeAt' | 'verdict'>
    // Asking about a time that is still to come also wakes the engine then.
    const isPast = (time: number) => {
      if (time > now) decision.wakeAt = Math.min(decision.wakeAt, time)
      return time <= now
    }
    this.#tick++
    for (const id of state.store.flux.dropLostRequests(now)) stages.invalidate(id)
    if (stages.refresh(turn()) && !state.options.isSnapshot) {
      if (!stages.isStopped && isFluxEndOutdated(state)) {
        stages.setFluxEnd(undefined)
        stages.refresh(turn())
      }
      if (!state.fluxEnd) decision.requests = this.#followFlux(turn(), isPast)
      if (state.fluxEnd && isPast(verdictAt(state, state.fluxEnd, this.#stoppedAt))) decision.verdict = state.fluxEnd
    }
    const assessed = [...stages.assessed]
    stages.assessed.clear()
    const wakeAt = Math.min(decision.wakeAt, stages.runner.nextExpiry, ...state.store.flux.lostRequests.values())
    return { ...decision, ...stages.runner.takeReads(), tick: this.#tick, assessed, refusal: stages.refusal, wakeAt }
  }

  /** Ends the wait for Flux if that is due, or else returns the requests to send. */
  #followFlux(turn: Turn, isPast: (time: number) => boolean): Decision['requests'] {
    const { proposed, confirmed } = this.#fluxVerdict.find(turn, isPast)
    let requests: Decision['requests'] = []
    if (confirmed) this.#endFlux('verdict', confirmed, turn.now)
    else if (!proposed && isPast(abandonFluxAt(this.state))) this.#endFlux('abandoned', [], turn.now)
    else if (!proposed?.length) requests = this.#takeRequests(turn, isPast)
    this.stages.refresh(turn)
    return requests
  }

  #endFlux(by: FluxEnd['by'], problems: Problem[], now: number): FluxEnd {
    const { states, departed } = this.state.store.flux
    const end = { by, problems, at: { tick: this.#tick, now }, objects: new Map(states), departed: [...departed] }
    this.stages.setFluxEnd(end)
    return end
  }

  #takeRequests({ tick, now }: Turn, isPast: (time: number) => boolean): Decision['requests'] {
    const { standings, store } = this.state
    const requests: Decision['requests'] = []
    let awaited: Set<string> | undefined
    for (const id of standings.requesting) {
      const { request, activity } = standings.byId.get(id) ?? {}
      // A layer that is done needs a later revision only for the sake of one that depends on it.
      if (activity === 'done') awaited ??= standings.awaited()
      if (activity === 'done' && !awaited?.has(id)) continue
      const state = request && store.flux.states.get(request.id)
      // Two releases may want the same chart fetched.
      if (!request || !state || state.requests.pending) continue
      if (!isPast(this.#burstAllowedAt - (REQUEST_BURST - 1) * REQUEST_INTERVAL_MS)) break
      this.#burstAllowedAt = Math.max(this.#burstAllowedAt, now) + REQUEST_INTERVAL_MS
      const sent = withRequest(state.requests, request.purpose, state.object, { tick, now })
      store.flux.amend(state.id, () => ({ requests: sent }))
      requests.push({ ...request, object: state.object })
      this.stages.invalidate(state.id)
    }
    return requests
  }
}
