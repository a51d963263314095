/** Repeats what fails for a passing cause, by the same table and settings as after a deploy. */
import { setTimeout as sleep } from 'node:timers/promises'
import { backoff } from '../backoff.ts'
import type { RunContext } from '../context.ts'
import { type Classification, classify } from '../flux/failure.ts'
import type { ReportedFailure } from '../flux/failure-errors.ts'

/** The share of `timeout` that retries may use up, so that there is time left to say what failed. */
const LAST_RETRY_AT = 0.9

export interface Recovery {
  subject: string
  failure: ReportedFailure
  cause: Classification
}

export class Retrier {
  retries = 0
  readonly recoveries: Recovery[] = []
  readonly #context: RunContext
  readonly #startedAt = performance.now()
  /** The window is kept by cause, so that the objects which one webhook holds up share it. */
  readonly #failingSince = new Map<string, number>()

  constructor(context: RunContext) {
    this.#context = context
  }

  classify(failure: ReportedFailure): Classification {
    return classify(failure, this.#context.settings.retryAlso)
  }

  /** Repeats `attempt` while `failureOf` finds a transient failure in its result, and gives the last result. */
  async repeat<T>(
    subject: string,
    attempt: () => Promise<T>,
    failureOf: (result: T) => ReportedFailure | undefined,
  ): Promise<T> {
    const { settings, signal, progress } = this.#context
    let last: Recovery | undefined
    for (let repeats = 0; ; repeats++) {
      const triedAt = performance.now()
      const result = await attempt()
      const failure = failureOf(result)
      const cause = failure && this.classify(failure)
      if (!failure || cause?.class !== 'transient') {
        if (last) this.#failingSince.delete(last.cause.cause)
        if (last && !failure) this.recoveries.push(last)
        return result
      }
      const now = performance.now()
      const since = this.#failingSince.get(cause.cause) ?? now
      this.#failingSince.set(cause.cause, since)
      const lastChance = this.#startedAt + settings.timeoutMs * LAST_RETRY_AT - (now - triedAt)
      const leftMs = Math.min(since + settings.retryWindowMs, lastChance) - now
      if (leftMs <= 0) return result
      progress.changed(subject, 'retrying', cause.summary)
      await sleep(Math.min(backoff(settings.retryIntervalMs, repeats), leftMs), undefined, { signal })
      last = { subject, failure, cause }
      this.retries++
    }
  }
}
