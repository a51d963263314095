/** Whether Flux has finished with the deploy, or has failed, going by the standings of all its objects. */
import { checksHealthOf, isKind } from '../../flux/objects.ts'
import { cyclesAmong } from '../../graph.ts'
import { append } from '../../lists.ts'
import type { DeployState } from '../state/index.ts'
import type { Problem } from '../state/standing.ts'
import type { Turn } from './recorded-facts.ts'
import type { Stages } from './stages.ts'

/** The search for a standstill goes through the whole fleet, so it runs at most this often. */
const STANDSTILL_INTERVAL_MS = 50

const keyOf = ({ code, id }: Problem) => `${code} ${id}`

/** Throughout, no problems means green, and undefined means that it is too early to say. */
export class FluxVerdict {
  readonly #state: DeployState
  readonly #stages: Stages
  /** The tick at which each proposed verdict that still stands was first reached. */
  #proposedAt = new Map<string, number>()
  #standstill = { at: -Infinity, version: -1, problems: [] as Problem[] }

  constructor(state: DeployState, stages: Stages) {
    this.#state = state
    this.#stages = stages
  }

  find(turn: Turn, isPast: (time: number) => boolean): { proposed?: Problem[]; confirmed?: Problem[] } {
    const proposed = this.#propose(turn, isPast)
    return { proposed, confirmed: this.#confirm(proposed, turn.tick) }
  }

  #propose(turn: Turn, isPast: (time: number) => boolean): Problem[] | undefined {
    const { target, options, standings } = this.#state
    const { byId, byActivity, unfinished } = standings
    const isApplying = byActivity.working.size > Number(byActivity.working.has(options.source))
    // Once every layer has been Ready at the revision, it did deploy, whatever the source has done since.
    if (target && unfinished.size === 0) {
      const problems = emptySelections(this.#state)
      // A layer that is not selected may yet create one that is.
      return problems.length > 0 && isApplying ? undefined : problems
    }
    const failures = [...byActivity.failed].flatMap((id) => byId.get(id) ?? [])
    if (!failures.every((it) => it.letsOthersFinish)) return failures.flatMap(({ problem }) => problem ?? [])
    if (!target || isApplying) return undefined
    if (this.#standstill.version !== standings.version) {
      if (!isPast(this.#standstill.at + STANDSTILL_INTERVAL_MS)) return undefined
      this.#resolveStandstill(turn, isPast)
    }
    return this.#standstill.problems.length > 0 ? this.#standstill.problems : undefined
  }

  #resolveStandstill(turn: Turn, isPast: (time: number) => boolean): void {
    const { tick, now } = turn
    const { problems = [], confirm = [] } = standstillOf(this.#state)
    this.#standstill = { at: now, version: confirm.length > 0 ? -1 : this.#state.standings.version, problems }
    for (const id of confirm) {
      this.#state.store.flux.amend(id, ({ attempts }) => ({ attempts: { ...attempts, confirmAfter: { tick, now } } }))
      this.#stages.invalidate(id)
    }
    // This wakes the engine for the next search.
    if (confirm.length > 0) isPast(now + STANDSTILL_INTERVAL_MS)
    this.#stages.refresh(turn)
  }

  /**
   * Separate watches keep no order between them: a layer can be seen Ready before the release that it has just
   * changed. So a verdict must survive a fresh list of every Flux kind that is not on the Kustomizations' own watch.
   */
  #confirm(problems: Problem[] | undefined, tick: number): Problem[] | undefined {
    const keys = problems?.length === 0 ? ['green'] : (problems ?? []).map(keyOf)
    this.#proposedAt = new Map(keys.map((key) => [key, this.#proposedAt.get(key) ?? tick]))
    if (!problems) return undefined

    const { kindsInUse, runner } = this.#stages
    const { collections, flux } = this.#state.store
    const lists = [...collections.values()].filter(
      ({ query: { isFlux, kind, name }, refusal }) =>
        isFlux && !name && !refusal && (kind === 'Kustomization' || kindsInUse.has(kind)),
    )
    const layerLists = lists.filter(({ query }) => query.kind === 'Kustomization')
    const areInOrder = layerLists.length === 1 && !kindsInUse.has('ResourceSet')
    const others = areInOrder ? lists.filter((list) => !layerLists.includes(list)) : lists
    const listedAt = Math.min(...others.map((list) => list.listedAt))
    const survived = (key: string) => listedAt >= Math.min(this.#proposedAt.get(key) ?? tick, flux.lastAppliedTick)
    if (keys.some(survived)) return problems.filter((it) => survived(keyOf(it)))
    for (const { query } of others) runner.list(query, flux.lastAppliedTick, tick)
    return undefined
  }
}

/**
 * Nothing is being applied, yet some layers are not done. This gives the problems that nothing can mend any more, or
 * else the objects that deserve another pass first.
 */
function standstillOf({ standings, store: { flux } }: DeployState): { problems?: Problem[]; confirm?: string[] } {
  const { byId, byActivity } = standings
  const waitsFor = (id: string) => (byId.get(id)?.waitsFor ?? []).filter((it) => byId.has(it))
  const cycles = cyclesAmong(byActivity.waiting, waitsFor)
  const red = [...byActivity.failed, ...byActivity.deferred]
  const stuck = new Set([...red, ...cycles.flat()])
  if (stuck.size === 0) return {}

  const waiters = new Map<string, string[]>()
  for (const id of byActivity.waiting) for (const awaited of waitsFor(id)) append(waiters, awaited, id)
  for (const id of stuck) {
    for (const waiter of waiters.get(id) ?? []) stuck.add(waiter)
    for (const parent of flux.holders.of(id)) {
      const layer = byActivity.checking.has(parent) ? flux.states.get(parent)?.object : undefined
      if (layer && checksHealthOf(layer, id)) stuck.add(parent)
    }
  }
  // A layer that only awaits a healthy one has still to apply, and may bring what is missing.
  if ([...byActivity.waiting].some((id) => !stuck.has(id))) return {}

  const reds = red.flatMap((id) => byId.get(id) ?? [])
  const confirm = reds.flatMap(({ problem, wantsConfirming }) => {
    const state = problem && wantsConfirming ? flux.states.get(problem.id) : undefined
    return state && (state.attempts.confirmAfter?.tick ?? -1) < standings.lastProgressTick ? state.id : []
  })
  if (confirm.length > 0) return { confirm }
  const letOthersFinish = cycles.length === 0 && reds.every((it) => it.letsOthersFinish)
  if (letOthersFinish && [...byActivity.checking].some((id) => !stuck.has(id))) return {}
  // A failure that was held back for a parent which itself waits for it is the cause, rather than the circle.
  const ofCycles = cycles.flatMap((cycle): Problem[] => {
    const held = cycle.flatMap((id) => byId.get(id)?.problem ?? [])
    return held.length > 0 ? held : [{ id: cycle[0] as string, code: 'dependency-circular', cycle }]
  })
  return { problems: [...reds.flatMap(({ problem }) => problem ?? []), ...ofCycles] }
}

/** Having no releases is fine, but there must be a Kustomization, and every pattern must match something. */
function emptySelections({ options, standings }: DeployState): Problem[] {
  const { source: id, kustomizations, helmReleases } = options
  const code = 'selection-empty'
  const layers = [...standings.byId].filter(([, { role }]) => role === 'layer').map(([layer]) => layer)
  const selected = layers.filter((layer) => isKind(layer, 'Kustomization'))
  const unmatched = kustomizations.unmatched(selected)
  if (selected.length === 0 || unmatched.length > 0) return [{ id, code, input: 'kustomizations', patterns: unmatched }]
  const patterns = helmReleases.unmatched(layers.filter((layer) => isKind(layer, 'HelmRelease')))
  return patterns.length > 0 ? [{ id, code, input: 'helm-releases', patterns }] : []
}

/** For a run that doesn't wait for Flux: whatever leaves it unclear which deploy is meant. */
export function problemsOfSnapshot(state: DeployState): Problem[] {
  const { source } = state.options
  if (state.target) return emptySelections(state)
  return [state.standings.byId.get(source)?.problem ?? { id: source, code: 'wrong-revision', ancestryUnknown: false }]
}

/** For a run that is out of time: a real failure that no pass has refuted says more than the timeout does. */
export const unrefutedProblems = ({ standings }: DeployState): Problem[] =>
  [...standings.byId.values()].flatMap(
    ({ problem, activity }) => (activity !== 'waiting' && activity !== 'deferred' && problem) || [],
  )
