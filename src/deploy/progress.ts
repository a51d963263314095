/** Tells the live log what the engine has decided, and remembers when each layer became Ready, for the report. */
import { idOf, type Layer, type Progress } from '../findings.ts'
import { dependencyIds } from '../flux/objects.ts'
import { ruleToAdd } from '../kube/permission.ts'
import type { Decision } from './engine/index.ts'
import { unfinishedIn } from './outcome.ts'
import type { DeployState, FluxEnd } from './state/index.ts'
import { isUnsettled, type Rollout } from './state/rollouts.ts'

/** More changes than this in one decision are logged as counts, where their state is routine. */
const MOST_LINES = 40
const ROUTINE: Layer['state'][] = ['ready', 'progressing', 'blocked']

const REQUESTS = {
  fetch: 'a fresh fetch',
  wake: 'a pass',
  unblock: 'a pass, since what it waited for is Ready',
  reread: 'a pass, to read its values or variables',
  confirm: 'a confirming pass',
  retry: 'a retry',
}

export class DeployProgress {
  readonly #state: DeployState
  readonly #progress: Progress
  readonly #startedAt = performance.now()
  /** By id, the state that was logged last, and since when the object has been in it. */
  readonly #logged = new Map<string, { state: string; revision?: string; at: number }>()
  /** A crash loop would say the same two things for minutes, so each is logged once. */
  readonly #once = new Set<string>()

  constructor(state: DeployState, progress: Progress) {
    this.#state = state
    this.#progress = progress
    progress.awaiting(() => {
      const rollouts = [...state.rollouts.values()].filter((it) => it.state && isUnsettled(it))
      const awaited = [...unfinishedIn(state), ...rollouts.map((it) => ({ id: idOf(it.ref), detail: detailOf(it) }))]
      const since = (id: string) => this.#logged.get(id)?.at ?? this.#startedAt
      return awaited.map(({ id, detail }) => ({ subject: id, detail, forMs: performance.now() - since(id) }))
    })
  }

  log({ assessed, requests }: Decision): void {
    const news = assessed.flatMap((id) => this.#newsOf(id) ?? [])
    const counts = new Map<Layer['state'], number>()
    for (const { id, state, detail, role } of news) {
      const isCounted = news.length > MOST_LINES && role === 'layer' && ROUTINE.includes(state)
      if (isCounted) counts.set(state, (counts.get(state) ?? 0) + 1)
      else this.#progress.changed(id, state, detail)
    }
    for (const [state, many] of counts) this.#progress.note(`${state}: ${many} of the layers`)
    for (const { id, purpose } of requests) this.#progress.note(`${id}: requested ${REQUESTS[purpose]}`)
    for (const id of assessed) {
      const note = this.#state.standings.byId.get(id)?.note
      const rollout = this.#state.rollouts.get(id)
      if (note && this.#isNew([id, 'note'])) this.#progress.note(`${id}: ${note}`)
      if (rollout && rollout.phase !== 'reading') this.#logRollout(rollout)
    }
  }

  #logRollout(rollout: Rollout): void {
    const { ref, version, phase, state, refusal, isBeingObserved } = rollout
    const id = idOf(ref)
    // A ConfigMap or a Service that is in order had nothing to roll out.
    if (phase === 'ready' && !version && !this.#logged.has(id)) return
    if (!this.#isNew([id, version, phase, isBeingObserved, state?.diagnosis?.summary])) return
    if (!this.#logged.has(id)) this.#logged.set(id, { state: phase, at: performance.now() })
    const shown = isUnsettled(rollout) ? 'progressing' : phase === 'failed' ? 'failed' : 'ready'
    if (refusal) this.#progress.note(`${id}: not checked, as it may not be read. ${ruleToAdd(refusal.request)}`)
    else this.#progress.changed(id, shown, detailOf(rollout))
  }

  #isNew(news: unknown[]): boolean {
    const key = news.join()
    if (this.#once.has(key)) return false
    this.#once.add(key)
    return true
  }

  #newsOf(id: string) {
    const { target, store, standings } = this.#state
    const standing = standings.byId.get(id)
    const before = this.#logged.get(id)
    if (standing?.role !== 'layer' && standing?.role !== 'source') {
      if (!standing && this.#logged.delete(id) && !store.flux.states.has(id)) this.#progress.note(`${id}: removed`)
      return undefined
    }
    const { state, detail, role, revision } = standing
    const isSame = before?.state === state
    // Within a state, only another revision in the source is news.
    if (isSame && (role !== 'source' || (revision ?? before.revision) === before.revision)) return undefined
    this.#logged.set(id, { state, revision, at: isSame ? before.at : performance.now() })
    // Until the source has the revision, every layer would say the same.
    return target || role === 'source' ? { id, state, detail, role } : undefined
  }

  layers({ objects }: FluxEnd): Layer[] {
    const { holders } = this.#state.store.flux
    const layers = [...this.#state.standings.byId].filter(([, { role }]) => role === 'layer')
    return layers.map(([id, { state, detail, activity }]) => {
      const { object, attempts } = objects.get(id) ?? {}
      const readyAt = activity === 'done' ? this.#logged.get(id)?.at : undefined
      return {
        id,
        state,
        detail,
        dependsOn: object ? dependencyIds(object) : [],
        parent: [...holders.of(id)].find((holder) => holder !== id),
        readyAfterMs: readyAt && Math.round(readyAt - this.#startedAt),
        attempts: (attempts?.failed ?? 0) + Number(activity === 'done'),
      }
    })
  }
}

const detailOf = ({ state, isBeingObserved }: Rollout) =>
  `${state?.detail ?? ''}${isBeingObserved ? '; watching that it stays healthy (observe)' : ''}`
