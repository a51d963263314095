/**
 * What the rule for a Flux object returns: where the object stands on its way to the revision, why it is red if it is,
 * and what the engine is to do about it.
 */
import type { Layer } from '../../findings.ts'
import type { ClassifiedFailure } from './attempts.ts'
import type { Purpose } from './requests.ts'

export interface ReconcileRequest {
  id: string
  purpose: Purpose
  /** Clears a stalled release's failure counts. */
  reset?: boolean
}

export interface Standing {
  /**
   * `working` may still change the cluster. `checking` has applied, and awaits health. `waiting` needs `waitsFor`.
   * `deferred` has a problem that counts once nothing that could mend it is working.
   */
  activity: 'done' | 'working' | 'checking' | 'waiting' | 'deferred' | 'failed'
  /** These two are for people. No decision reads them. */
  state: Layer['state']
  detail: string
  /** What a source serves. */
  revision?: string
  waitsFor?: string[]
  /** It is certain if the activity is `failed`. Otherwise it is reported only if the run times out first. */
  problem?: Problem
  /** A deferred problem that gets another pass before it counts. */
  wantsConfirming?: boolean
  /** The problem may not be this change's, or may end as a warning, so the other layers are judged first. */
  letsOthersFinish?: boolean
  /** Something for the live log to say once. */
  note?: string
  warnings?: LayerWarning[]
  /** A request to send. */
  request?: ReconcileRequest
  /** A failed pass to count as an attempt of the object `id`. */
  attempt?: { id: string; failure: ClassifiedFailure }
}

/**
 * - `layer`: a Kustomization or HelmRelease that is judged and reported.
 * - `candidate`: it may become a layer, so green waits for it.
 * - `unselected`: it is on the source but not selected, and may still mend or change a layer.
 */
export type StandingWithRole = Standing & { role: 'source' | 'layer' | 'candidate' | 'unselected' }

export const done = (detail = ''): Standing => ({ activity: 'done', state: 'ready', detail })

export const working = (detail: string, more?: Partial<Standing>): Standing => ({
  activity: 'working',
  state: 'progressing',
  detail,
  ...more,
})

export const waiting = (waitsFor: string[], problem?: Problem): Standing => ({
  activity: 'waiting',
  state: 'blocked',
  detail: `waiting for ${waitsFor.join(', ')}`,
  waitsFor,
  problem,
})

export const deferred = (problem: Problem, detail: string): Standing => ({
  activity: 'deferred',
  state: 'blocked',
  detail,
  problem,
})

export const failed = (problem: Problem, detail: string): Standing => ({
  activity: 'failed',
  state: problem.code === 'suspended' ? 'suspended' : 'failed',
  detail,
  problem,
})

/** A reason for red. `id` is the object at its root, and `code` becomes the finding's. */
export type Problem = { id: string } & (
  | ({ code: 'reconcile-failed' } & ClassifiedFailure)
  | ({ code: 'retries-exhausted'; retries: number; forMs: number } & ClassifiedFailure)
  | ({ code: 'dependency-stuck'; dependant: string } & Partial<ClassifiedFailure>)
  | { code: 'dependency-missing'; dependency: string }
  | { code: 'child-missing'; parent: string }
  | { code: 'source-not-found'; source: string }
  | { code: 'dependency-circular'; cycle: string[] }
  | { code: 'selection-empty'; input: 'kustomizations' | 'helm-releases'; patterns: string[] }
  | { code: 'revision-unmatchable'; why: 'pinned' | 'no-origin' | 'needs-digest' | 'needs-commit' }
  | { code: 'wrong-revision'; ancestryUnknown: boolean }
  | { code: 'queue-tracks-base'; branch: string }
  | { code: 'suspended' | 'deletion-stuck' | 'source-missing' }
)

/** Something about a finished object that its author should know. `code` becomes the warning's. */
export type LayerWarning =
  | { code: 'release-suspended' | 'resourceset-unread' }
  | { code: 'chart-unchecked'; path: string }
  | { code: 'chart-not-released'; path: string; version: string; files: string[] }

export type FailureProblem = Problem & { code: 'reconcile-failed' | 'retries-exhausted' }

export const isFailureProblem = (problem: Problem): problem is FailureProblem =>
  problem.code === 'reconcile-failed' || problem.code === 'retries-exhausted'

/** The latest standing of every Flux object, indexed so that the verdict need not go through a whole fleet. */
export class Standings {
  readonly byId = new Map<string, StandingWithRole>()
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
  /** The objects whose standing asks for a reconcile request, in the order in which they began to. */
  readonly requesting = new Set<string>()
  /** When an object last finished applying. */
  lastProgressTick = 0
  /** It goes up whenever some object stands elsewhere than before. */
  version = 0

  put(id: string, standing: StandingWithRole | undefined, tick: number): void {
    const before = this.byId.get(id)
    if (summaryOf(before) !== summaryOf(standing)) this.version++
    if (before) this.byActivity[before.activity].delete(id)
    this.unfinished.delete(id)
    if (!standing?.request) this.requesting.delete(id)
    if (!standing) return void this.byId.delete(id)

    const { activity, role, request } = standing
    this.byId.set(id, standing)
    this.byActivity[activity].add(id)
    if (activity !== 'done' && (role === 'layer' || role === 'candidate')) this.unfinished.add(id)
    if (request) this.requesting.add(id)
    if (activity !== before?.activity && (activity === 'done' || activity === 'checking')) this.lastProgressTick = tick
  }

  /** All that the unfinished layers wait for, directly or not. */
  awaited(): Set<string> {
    const ids = new Set(this.unfinished)
    for (const id of ids) for (const other of this.byId.get(id)?.waitsFor ?? []) ids.add(other)
    return ids
  }
}

const summaryOf = (it: StandingWithRole | undefined) =>
  it && [it.role, it.activity, it.waitsFor, it.problem?.code, it.problem?.id, it.letsOthersFinish].join()
