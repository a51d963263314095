/**
 * Part of an `ObjectState`: the failed passes that were counted for this deploy, and the retries that followed them.
 */
import type { Failure } from '../../flux/conditions.ts'
import type { Classification } from '../../flux/failure.ts'
import type { Moment } from './moment.ts'

export interface ClassifiedFailure {
  readonly failure: Failure
  readonly cause: Classification
}

/** Transient failures in a row, and the latest of them. */
export interface TransientFailures extends ClassifiedFailure {
  readonly firstAt: number
  readonly lastAt: number
  readonly retries: number
}

export interface Attempts {
  readonly failed: number
  /** Passes that followed a transient failure. */
  readonly retries: number
  /** The number of the pass that was counted last, so that none counts twice. */
  readonly countedPass?: number
  readonly transient?: TransientFailures
  /** The runs of transient failures that ended in success. */
  readonly recoveries: readonly TransientFailures[]
  /** When the engine last granted a deferred failure one more pass. */
  readonly confirmAfter?: Moment
}

export const NO_ATTEMPTS: Attempts = { failed: 0, retries: 0, recoveries: [] }

export function afterFailure(attempts: Attempts, pass: number, failure: ClassifiedFailure, now: number): Attempts {
  const isNew = attempts.countedPass !== pass
  const retry = Number(isNew && attempts.transient !== undefined)
  const { firstAt = now, lastAt = now, retries = 0 } = attempts.transient ?? {}
  const transient = { ...failure, firstAt, lastAt: isNew ? now : lastAt, retries: retries + retry }
  return {
    ...attempts,
    failed: attempts.failed + Number(isNew),
    retries: attempts.retries + retry,
    countedPass: pass,
    transient: failure.cause.class === 'transient' ? transient : undefined,
  }
}

export function afterSuccess({ failed, retries, transient, recoveries }: Attempts): Attempts {
  if (!transient) return { failed, retries, recoveries }
  return { failed, retries: retries + 1, recoveries: [...recoveries, { ...transient, retries: transient.retries + 1 }] }
}
