const LONGEST_PAUSE_MS = 60_000

/** The pause before a retry: it doubles with each repeat, up to a minute. */
export const backoff = (firstMs: number, repeats: number): number =>
  Math.min(firstMs * 2 ** Math.min(repeats, 30), LONGEST_PAUSE_MS)
