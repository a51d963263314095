import type { Layer, Progress } from '../findings.ts'
import { dependencyIds } from '../flux/objects.ts'
import type { Engine } from './engine/index.ts'
import type { Decision } from './engine/messages.ts'
import type { FluxOutcome } from './outcome.ts'

/** More changes than this in one decision are told as counts, where their state is routine. */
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

/** Tells the live log what changes, and remembers when for the report. */
export class LayerProgress {
  readonly #engine: Engine
  readonly #progress: Progress
  readonly #startedAt = performance.now()
  readonly #told = new Map<string, { state: Layer['state']; revision?: string; at: number }>()

  constructor(engine: Engine, progress: Progress) {
    this.#engine = engine
    this.#progress = progress
    progress.awaiting(() =>
      this.unfinished().map(({ id, detail }) => ({
        subject: id,
        detail,
        forMs: performance.now() - (this.#told.get(id)?.at ?? this.#startedAt),
      })),
    )
  }

  tell({ assessed, requests }: Decision): void {
    const news = [...assessed].flatMap((id) => this.#newsOf(id) ?? [])
    const counts = new Map<Layer['state'], number>()
    for (const { id, state, detail, role } of news) {
      const isCounted = news.length > MOST_LINES && role === 'layer' && ROUTINE.includes(state)
      if (isCounted) counts.set(state, (counts.get(state) ?? 0) + 1)
      else this.#progress.changed(id, state, detail)
    }
    for (const [state, many] of counts) this.#progress.note(`${state}: ${many} of the layers`)
    for (const { id, purpose } of requests) this.#progress.note(`${id}: requested ${REQUESTS[purpose]}`)
  }

  #newsOf(id: string) {
    const { target, objects } = this.#engine.state
    const standing = this.#engine.standings.byId.get(id)
    const before = this.#told.get(id)
    if (standing?.role !== 'layer' && standing?.role !== 'source') {
      if (!standing && this.#told.delete(id) && !objects.states.has(id)) this.#progress.note(`${id}: removed`)
      return undefined
    }
    const { state, detail, role, revision } = standing
    const isSame = before?.state === state
    // Within a state, only another revision in the source is news.
    if (isSame && (role !== 'source' || (revision ?? before.revision) === before.revision)) return undefined
    this.#told.set(id, { state, revision, at: isSame ? before.at : performance.now() })
    // Until the source has the revision, every layer would say the same.
    return target || role === 'source' ? { id, state, detail, role } : undefined
  }

  unfinished(): FluxOutcome['unfinished'] {
    const { standings, state } = this.#engine
    return [...standings.byId]
      .filter(
        ([, { role, activity }]) =>
          activity !== 'done' && (role === 'source' || (state.target && role !== 'bystander')),
      )
      .map(([id, { state, detail }]) => ({ id, state, detail }))
  }

  layers(): Layer[] {
    const { states, holders } = this.#engine.state.objects
    const layers = [...this.#engine.standings.byId].filter(([, { role }]) => role === 'layer')
    return layers.map(([id, { state, detail, activity }]) => {
      const { object, attempts } = states.get(id) ?? {}
      const readyAt = activity === 'done' ? this.#told.get(id)?.at : undefined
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
