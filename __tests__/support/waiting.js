import { setTimeout as sleep } from 'node:timers/promises'

const SLOWEST_MS = 100

/**
 * Asks until `check` gives something truthy, and returns that. For states that announce themselves to nobody. The
 * longer it waits the less often it asks, which leaves a busy machine to the work that is awaited.
 */
export async function eventually(what, check, { limitMs = 120_000, everyMs = 25 } = {}) {
  const startedAt = Date.now()
  for (;;) {
    const result = await check()
    if (result) return result
    const waitedMs = Date.now() - startedAt
    if (waitedMs > limitMs) throw new Error(`Gave up waiting for ${what}`)
    await sleep(Math.max(everyMs, Math.min(waitedMs / 10, SLOWEST_MS)))
  }
}
