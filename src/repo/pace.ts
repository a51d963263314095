import { setImmediate } from 'node:timers/promises'

const SLICE_MS = 20

/** Awaited between pieces of synchronous work. It rejects once the work should stop. */
export type Pace = () => Promise<void> | undefined

/** Lets watches and signal handlers run every few milliseconds, at next to no cost in between. */
export function pacer(signal: AbortSignal): Pace {
  let sliceStart = Date.now()
  const pause = async () => {
    await setImmediate()
    signal.throwIfAborted()
    sliceStart = Date.now()
  }
  return () => (signal.aborted || Math.abs(Date.now() - sliceStart) >= SLICE_MS ? pause() : undefined)
}
