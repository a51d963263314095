import { setTimeout as sleep } from 'node:timers/promises'

/** Asks until `check` gives something truthy, and returns that. For states that announce themselves to nobody. */
export async function eventually(what, check, { limitMs = 120_000, everyMs = 25 } = {}) {
  const deadline = Date.now() + limitMs
  for (;;) {
    const result = await check()
    if (result) return result
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`)
    await sleep(everyMs)
  }
}
