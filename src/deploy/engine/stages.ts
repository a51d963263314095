/**
 * Brings the state up to date after something was observed. It runs the rules whose facts have changed, in order: the
 * source, Flux's other objects, what each layer changed, what the whole deploy changed, and each object's rollout.
 */
import { idOf } from '../../findings.ts'
import type { ApiError } from '../../kube/cluster.ts'
import { assess, readFirst } from '../rules/index.ts'
import { allChanges, deployChanges, followLayer, rolloutSubjects, withChanges } from '../rules/layer-changes.ts'
import { assessRollout } from '../rules/rollout.ts'
import { assessSource } from '../rules/source.ts'
import { afterFailure } from '../state/attempts.ts'
import type { DeployState, FluxEnd } from '../state/index.ts'
import type { FollowedLayer, Rollout, RolloutSubject } from '../state/rollouts.ts'
import { type StandingWithRole, working } from '../state/standing.ts'
import { targetAfter } from '../state/target.ts'
import type { RecordedFacts, Turn } from './recorded-facts.ts'
import { RuleRunner } from './rule-runner.ts'

export class Stages {
  readonly runner: RuleRunner
  /** The Flux kinds that some rule has needed. */
  readonly kindsInUse = new Set<string>()
  /** The ids of the standings, and the keys of the rollouts, that were assessed since the caller last cleared it. */
  readonly assessed = new Set<string>()
  /** The account may not list a Flux kind that the verdict needs. */
  refusal?: ApiError
  /** Time has run out, so the rollouts stay as they are. */
  isStopped = false
  readonly #state: DeployState
  #hasStarted = false
  /** The list of changes when the rules that read it were last invalidated. */
  #listed: string[] = []
  #subjects = new Map<string, RolloutSubject>()

  constructor(state: DeployState) {
    this.#state = state
    this.runner = new RuleRunner(state)
    this.runner.stale.standing.add(state.options.source)
  }

  /** `key` is a Flux object's id, or the key of a collection or a lookup. */
  invalidate(key: string): void {
    if (/^(?:Kustomization|HelmRelease|ResourceSet)\//.test(key)) this.runner.stale.standing.add(key)
    this.runner.invalidate(key)
  }

  setFluxEnd(fluxEnd: FluxEnd | undefined): void {
    this.#state.fluxEnd = fluxEnd
    if (this.#state.options.checksRollouts) this.runner.stale.deployChanges.add('')
    this.runner.invalidate('fluxEnd')
  }

  /** Returns false until the source and the layers have been listed. */
  refresh(turn: Turn): boolean {
    const { stale } = this.runner
    this.#hasStarted ||= this.runner.run('start', '', turn, (facts) => {
      readFirst(facts)
      this.refusal ??= facts.refusal
      return !facts.lacksFluxKind
    })
    if (!this.#hasStarted) return false
    this.runner.expire(turn.now)
    // A later stage can change what an earlier one read, as when a pod explains a failed health check.
    do {
      if (!this.#state.fluxEnd) this.#assessFlux(turn)
      this.#findChanges(turn)
      if (!this.isStopped) for (const key of stale.rollout) this.#assessRollout(key, turn)
    } while (!this.#state.fluxEnd && stale.standing.size > 0)
    return true
  }

  #assessFlux(turn: Turn): void {
    const { options, standings } = this.#state
    const { stale } = this.runner
    const { version } = standings
    // The source goes first, since it sets the target that the others are measured by.
    if (stale.standing.has(options.source)) this.#assessObject(options.source, turn)
    stale.standing.delete(options.source)
    for (const id of stale.standing) this.#assessObject(id, turn)
    if (standings.version !== version) this.runner.invalidate('results')
  }

  #assessObject(id: string, turn: Turn): void {
    const { options, standings, store } = this.#state
    const standing = this.runner.run('standing', id, turn, (facts): StandingWithRole | undefined => {
      const found = id === options.source ? this.#assessSource(facts, turn) : assess(facts, id)
      for (const kind of facts.fluxKinds) this.kindsInUse.add(kind)
      this.refusal ??= facts.refusal
      if (!facts.lacksFluxKind || id === options.source) return found
      return { ...working('looking it up'), role: found?.role === 'unselected' ? 'unselected' : 'candidate' }
    })
    standings.put(id, standing, turn.tick)
    this.assessed.add(id)
    const { attempt } = standing ?? {}
    if (attempt) {
      store.flux.amend(attempt.id, ({ attempts, passes }) => ({
        attempts: afterFailure(attempts, passes.count, attempt.failure, turn.now),
      }))
    }
    if (options.checksRollouts && standing?.role === 'layer') this.#followLayer(id, turn)
  }

  /** A new state of a judged layer means that its changes must be looked for again. */
  #followLayer(id: string, turn: Turn): void {
    const { store, layers, target } = this.#state
    const state = store.flux.states.get(id)
    if (!state || !target || layers.get(id)?.object === state.object) return
    layers.set(id, followLayer(layers.get(id), state, target, turn))
    this.runner.stale.layerChanges.add(id)
  }

  #assessSource(facts: RecordedFacts, turn: Turn): StandingWithRole {
    const { serves, ...standing } = assessSource(facts)
    const { target } = this.#state
    if (serves && serves.artifact.revision !== target?.revision) {
      this.#state.target = targetAfter(target, serves, { tick: turn.tick, now: turn.now })
      this.runner.invalidate('target')
    }
    return { ...standing, role: 'source' }
  }

  #findChanges(turn: Turn): void {
    const state = this.#state
    const { stale } = this.runner
    if (stale.layerChanges.size + stale.deployChanges.size === 0) return
    this.runner.invalidate('results')
    let isNews = stale.deployChanges.size > 0 || state.fluxEnd !== undefined
    for (const id of stale.layerChanges) {
      const before = state.layers.get(id) as FollowedLayer
      const layer = this.runner.run('layerChanges', id, turn, (facts) => withChanges(facts, before))
      state.layers.set(id, layer)
      isNews ||= before.judged.size > 0 || layer.result?.since !== undefined
    }
    // Most layers of a fleet are left alone, and what follows goes through them all.
    if (!isNews) return
    state.changes = this.runner.run('deployChanges', '', turn, deployChanges)
    const listed = allChanges(state).map(({ action, object }) => `${action} ${idOf(object)}`)
    if (`${listed}` !== `${this.#listed}`) this.runner.invalidate('changes')
    this.#listed = listed
    this.#updateSubjects()
  }

  /** Forgets the rollouts that are no longer judged, and marks the new and changed ones for their rule. */
  #updateSubjects(): void {
    const state = this.#state
    const { stale } = this.runner
    const subjects = rolloutSubjects(state)
    for (const key of this.#subjects.keys()) {
      if (subjects.has(key)) continue
      state.rollouts.delete(key)
      this.runner.forget('rollout', key)
    }
    for (const [key, { action, freshAfter, since }] of subjects) {
      const known = this.#subjects.get(key)
      if (known?.action !== action || known.freshAfter !== freshAfter || known.since !== since) stale.rollout.add(key)
    }
    this.#subjects = subjects
  }

  #assessRollout(key: string, turn: Turn): void {
    const { rollouts } = this.#state
    const subject = this.#subjects.get(key) as RolloutSubject
    const before = rollouts.get(key)
    const rollout = this.runner.run('rollout', key, turn, (facts) => assessRollout(facts, subject, before))
    rollouts.set(key, rollout)
    this.assessed.add(key)
    if (summaryOf(before) !== summaryOf(rollout)) this.runner.invalidate('results')
  }
}

const summaryOf = (it: Rollout | undefined) =>
  it && [it.phase, it.isLooking, it.fault?.category, it.state?.isDown].join()
