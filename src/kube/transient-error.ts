/** The error for an attempt that `client.ts` will repeat, and the pause before it does. */

interface Details {
  /** `broken`: the connection failed. `silent`: nothing came in time. `throttled`: a 429. */
  kind?: 'broken' | 'silent' | 'throttled'
  retryAfterMs?: number
}

/** A failed attempt that may succeed when repeated. It never leaves the client. */
export class TransientError extends Error {
  readonly kind: Details['kind']
  readonly retryAfterMs: number

  constructor(message: string, { kind, retryAfterMs }: Details = {}) {
    super(message)
    this.kind = kind
    this.retryAfterMs = retryAfterMs || 0
  }
}

const FIRST_PAUSE_MS = 50
const LONGEST_PAUSE_MS = 3000

/** The pause after so many failures in a row. Jitter keeps the watches of a run from returning all at once. */
export const backoffMs = (failures: number): number =>
  Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS) * (0.75 + Math.random() / 4)
