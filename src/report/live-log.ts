import type { Progress } from '../findings.ts'
import { elapsed, logLine, shorten, someOf } from './text.ts'

export type Awaited = ReturnType<Parameters<Progress['awaiting']>[0]>

export interface LiveProgress extends Progress {
  /** Ends the heartbeat, and ignores whatever a check still says afterwards. */
  stop(): void
}

const HEARTBEAT_MS = 30_000
const MAX_LINE = 1000

/** A line for each change of state, and a heartbeat that says what is still awaited. */
export function liveLog(write: (line: string) => void): LiveProgress {
  const startedAt = performance.now()
  let heartbeat: NodeJS.Timeout | undefined
  let stopped = false

  function log(text: string): void {
    if (!stopped) write(`${elapsed(performance.now() - startedAt).padStart(6)}  ${shorten(logLine(text), MAX_LINE)}`)
  }

  return {
    changed: (subject, state, detail) => log(`${subject}: ${state}${detail ? `, ${detail}` : ''}`),
    note: log,
    awaiting(list) {
      clearInterval(heartbeat)
      heartbeat = setInterval(() => {
        const awaited = list()
        if (awaited.length > 0) log(`Still waiting for ${describeAwaited(awaited, 5)}`)
      }, HEARTBEAT_MS).unref()
    },
    stop() {
      stopped = true
      clearInterval(heartbeat)
    },
  }
}

export function describeAwaited(awaited: Awaited, limit: number): string {
  const longestFirst = awaited.toSorted((a, b) => b.forMs - a.forMs)
  return someOf(
    longestFirst.map(({ subject, detail, forMs }) => `${subject} (${shorten(detail, 100)}, ${elapsed(forMs)})`),
    limit,
  )
}
