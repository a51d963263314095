/** The client's time limits, which `connect.ts` derives from `timeout` and `retry-window`. */

export interface Limits {
  /** How long a request may get no byte. It doubles each time that it is hit. */
  answerMs: number
  /** How long a quiet watch is trusted at first, and at most. The limit doubles while it stays quiet. */
  firstQuietMs: number
  longestQuietMs: number
  pluginMs: number
  /** How long a server may refuse what it granted before, as it does just after a restart. */
  warmUpMs: number
  retryWindowMs: number
}

// The API server sends a bookmark about once a minute, so a sound watch of a cached kind is never this quiet.
const PAST_NEXT_BOOKMARK_MS = 75_000

const within = (least: number, value: number, most: number) => Math.round(Math.min(Math.max(value, least), most))

/** A short run cannot afford to wait long on a silence, and a long one has no need to poll. */
export function limitsOf(timeoutMs: number, retryWindowMs: number): Limits {
  const longestQuietMs = within(2000, timeoutMs / 4, 300_000)
  return {
    answerMs: within(2000, timeoutMs / 8, 10_000),
    firstQuietMs: Math.min(longestQuietMs, PAST_NEXT_BOOKMARK_MS),
    longestQuietMs,
    pluginMs: within(2000, timeoutMs / 2, 30_000),
    warmUpMs: within(2000, timeoutMs / 4, 15_000),
    // Even with no window, one dropped connection is not an outage.
    retryWindowMs: Math.max(retryWindowMs, 1000),
  }
}
