/** How the engine's state says when something was seen. */

/** `tick` orders what the gate saw and did; `now` is in milliseconds on a monotonic clock. */
export interface Moment {
  readonly tick: number
  readonly now: number
}

/** Before anything was seen. */
const START: Moment = { tick: 0, now: 0 }

export const latest = (moments: (Moment | undefined)[]): Moment =>
  moments.reduce<Moment>((last, moment) => (moment && moment.tick > last.tick ? moment : last), START)
