const BURST = 10
const INTERVAL_MS = 100

/** Every reconcile request ends in an apply through the cluster's webhooks, so a flood of them would cause timeouts. */
export class RateLimit {
  /** When a whole burst is allowed again. */
  #restedAt = Number.NEGATIVE_INFINITY

  get nextAllowedAt(): number {
    return this.#restedAt - (BURST - 1) * INTERVAL_MS
  }

  spend(now: number): void {
    this.#restedAt = Math.max(this.#restedAt, now) + INTERVAL_MS
  }
}
