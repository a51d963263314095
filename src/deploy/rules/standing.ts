/** What a rule returns: where one object stands on its way to the revision, and what the engine is to do about it. */
import type { Layer } from '../../findings.ts'
import type { ClassifiedFailure } from '../state/attempts.ts'
import type { Purpose } from '../state/requests.ts'
import type { Caveat, Problem } from './problem.ts'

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
  /** Proven if the activity is `failed`. Otherwise it stands unless something refutes it. */
  problem?: Problem
  /** A deferred problem that gets another pass before it counts. */
  wantsConfirming?: boolean
  /** The report may say that the problem is not this change's. */
  mayBeUnrelated?: boolean
  caveats?: Caveat[]
  /** A request to send. */
  request?: ReconcileRequest
  /** A failed pass to count as an attempt of the object `id`. */
  attempt?: { id: string; failure: ClassifiedFailure }
}

/**
 * A `layer` is judged and reported. A `candidate` may turn out to be one, so green waits for it. A `bystander` is
 * on the source but not selected: it may still mend or change a layer.
 */
export type Assessment = Standing & { role: 'source' | 'layer' | 'candidate' | 'bystander' }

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
