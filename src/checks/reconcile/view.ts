import { isFluxKind, refOfId } from '../../flux/objects.ts'
import type { ExpectedRevision } from '../../flux/revision.ts'
import type { Ancestry, AncestryQuestion } from '../../repo/ancestry.ts'
import type { Settings, Workflow } from '../../settings/settings.ts'
import type { Selector } from './selection.ts'
import type { Moment, Tracked } from './tracked.ts'
import type { Scope, World } from './world.ts'

export interface Rules
  extends Pick<Settings, 'retryWindowMs' | 'retryIntervalMs' | 'retryAlso' | 'requestReconcile'>,
    Pick<Workflow, 'mergeGroup'> {
  source: string
  expected: ExpectedRevision
  kustomizations: Selector
  helmReleases: Selector
  /** When the run began, by the cluster's clock. */
  clusterStart: number
}

/** The Flux revision that is being judged, and the moment when the source was first seen to serve it. */
export interface Target extends Moment {
  revision: string
  /** When the first revision of this deploy arrived, by the cluster's clock. */
  arrivedAt: number
  /** Every Flux revision and commit that counts as this deploy. */
  includes: string[]
  superseded: boolean
}

/** What only I/O can tell. `occasion` makes an old question a new one. */
export type Question = { occasion: string | number } & (
  | ({ about: 'ancestry' } & AncestryQuestion)
  | { about: 'prunedSince'; layer: string; message: string }
  | { about: 'lastChange'; ids: string[] }
)

export interface Answers {
  ancestry: Ancestry
  /** None of the objects that a failed prune names is left. */
  prunedSince: boolean
  /** By the cluster's clock; NaN if unknown. */
  lastChange: number
}

export interface Knowledge {
  rules: Rules
  world: World
  answers: Map<string, Answers[keyof Answers]>
  target?: Target
}

/** kustomize-controller's `--concurrent`. */
const DEFAULT_WORKERS = 4
/** To repeat every such assessment whenever any pass ends would be work that grows with the fleet. */
const RECOUNT_MS = 5000

/** One assessment's window on what is known. It records what was used, so the board knows when to assess again. */
export class View implements Moment {
  readonly reads = new Set<string>()
  readonly unlisted: Scope[] = []
  readonly questions: Question[] = []
  wakeAt = Number.POSITIVE_INFINITY
  readonly rules: Rules
  readonly tick: number
  readonly now: number
  private readonly known: Knowledge

  constructor(known: Knowledge, { tick, now }: Moment) {
    this.known = known
    this.rules = known.rules
    this.tick = tick
    this.now = now
  }

  get target(): Target | undefined {
    this.reads.add(TARGET)
    return this.known.target
  }

  get(id: string): Tracked | undefined {
    this.reads.add(id)
    const { kind, namespace } = refOfId(id)
    if (isFluxKind(kind) && !this.known.world.covers(id)) {
      this.unlisted.push({ kind, namespace })
      this.reads.add(kind)
    }
    return this.known.world.objects.get(id)
  }

  /** Like `get`, but never has a kind listed for the sake of this one object. */
  peek(id: string): Tracked | undefined {
    this.reads.add(id)
    return this.known.world.objects.get(id)
  }

  holdersOf(id: string): string[] {
    this.reads.add(id)
    return [...this.known.world.holdersOf(id)]
  }

  /** Undefined until it has been answered. */
  ask<About extends Question['about']>(question: Question & { about: About }): Answers[About] | undefined {
    const key = JSON.stringify(question)
    this.reads.add(key)
    if (!this.known.answers.has(key)) this.questions.push(question)
    return this.known.answers.get(key) as Answers[About] | undefined
  }

  /** If that time is still to come, the assessment is repeated then. */
  isPast(time: number): boolean {
    if (time > this.now) this.wakeAt = Math.min(this.wakeAt, time)
    return time <= this.now
  }

  /** Every worker of kustomize-controller may be busy, so that an idle layer may just be queued. */
  get isSaturated(): boolean {
    const saturated = this.known.world.running.size >= DEFAULT_WORKERS
    if (saturated) this.isPast(this.now + RECOUNT_MS)
    return saturated
  }

  /** Whether no Flux object has changed for this long. */
  isQuietFor(ms: number): boolean {
    return this.isPast(this.known.world.lastChangeAt + ms)
  }
}

/** The key under which assessments depend on the target. */
export const TARGET = 'target'
