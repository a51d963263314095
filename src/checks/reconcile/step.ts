/** Where one object stands on its way to the revision, and what the gate wants done about it. */
import type { Layer } from '../../findings.ts'
import type { Failure } from '../../flux/conditions.ts'
import type { Classification } from '../../flux/failure.ts'

export interface Explained {
  failure: Failure
  cause: Classification
}

/** A reason for red. `id` is the object at its root. */
export type Problem = { id: string } & (
  | ({ code: 'reconcile-failed' } & Explained)
  | ({ code: 'retries-exhausted'; retries: number; forMs: number } & Explained)
  | ({ code: 'dependency-stuck'; dependant: string } & Partial<Explained>)
  | { code: 'dependency-missing'; dependency: string }
  | { code: 'child-missing'; parent: string }
  | { code: 'dependency-circular'; cycle: string[] }
  | { code: 'selection-empty'; input: 'kustomizations' | 'helm-releases'; patterns: string[] }
  | { code: 'revision-unmatchable'; why: 'pinned' | 'no-origin' | 'needs-digest' | 'needs-commit' }
  | { code: 'wrong-revision'; ancestryUnknown: boolean }
  | { code: 'queue-tracks-base'; branch: string }
  | { code: 'suspended' | 'deletion-stuck' | 'source-missing' }
)

export interface Request {
  id: string
  purpose: 'wake' | 'unblock' | 'confirm' | 'retry' | 'fetch'
  /** Clears a stalled release's failure counts. */
  reset?: boolean
}

export interface Step {
  /**
   * `working` may still change the cluster. `checking` has applied, and awaits health. `waiting` needs `waitsFor`.
   * `deferred` has a problem that counts once nothing that could mend it is working.
   */
  motion: 'done' | 'working' | 'checking' | 'waiting' | 'deferred' | 'failed'
  state: Layer['state']
  detail: string
  waitsFor?: string[]
  request?: Request
  /** Proven if the motion is `failed`. Otherwise it stands unless something refutes it. */
  problem?: Problem
  /** A deferred problem that gets another pass before it counts. */
  wantsConfirming?: boolean
}

export const done = (detail = ''): Step => ({ motion: 'done', state: 'ready', detail })

export const working = (detail: string, more?: Partial<Step>): Step => ({
  motion: 'working',
  state: 'progressing',
  detail,
  ...more,
})

export const waiting = (waitsFor: string[], problem?: Problem): Step => ({
  motion: 'waiting',
  state: 'blocked',
  detail: `waiting for ${waitsFor.join(', ')}`,
  waitsFor,
  problem,
})

export const deferred = (problem: Problem, detail: string): Step => ({
  motion: 'deferred',
  state: 'blocked',
  detail,
  problem,
})

export const failed = (problem: Problem, detail: string): Step => ({
  motion: 'failed',
  state: problem.code === 'suspended' ? 'suspended' : 'failed',
  detail,
  problem,
})
