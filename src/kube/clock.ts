/** Keeps the API server's time, by which Flux's timestamps are compared with the present. */

/** The API server's time: the runner's, moved just as far as `Date` headers prove it wrong. */
export class ServerClock {
  #offset = Date.now() - performance.now()

  now(): number {
    return Math.round(performance.now() + this.#offset)
  }

  /** `date` is in whole seconds, and was read between `sentAt`, a `performance.now()`, and now. */
  observe(date: string | undefined, sentAt: number): void {
    const time = Date.parse(date ?? '')
    if (Number.isNaN(time)) return
    this.#offset = Math.min(Math.max(this.#offset, time - performance.now()), time + 1000 - sentAt)
  }
}
