import type { IncomingMessage } from 'node:http'
import { at } from '../repo/values.ts'
import { parseObject } from './answer.ts'
import type { KubeObject } from './cluster.ts'

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'
  object: T
}

/** `closed` and `quiet` can be resumed. After `lost`, such as a 410, only a new list will do. */
export interface WatchEnd {
  how: 'closed' | 'quiet' | 'lost'
  retryAfterMs?: number
}

interface WatchOptions<T> {
  quietMs: number
  /** Ends the watch as `closed`. No event is delivered afterwards. */
  signal: AbortSignal
  onEvent(event: WatchEvent<T>): void
}

/** Delivers the events of one watch response until it ends. Rejects only with what `onEvent` throws. */
export function readWatch<T extends KubeObject>(stream: IncomingMessage, options: WatchOptions<T>): Promise<WatchEnd> {
  const { quietMs, signal, onEvent } = options
  return new Promise((resolve, reject) => {
    let partial = ''
    let ended = false
    const timer = setTimeout(() => end({ how: 'quiet' }), quietMs)
    const onClose = () => end({ how: 'closed' })

    function end(result: WatchEnd): void {
      ended = true
      clearTimeout(timer)
      signal.removeEventListener('abort', onClose)
      // Closing a connection takes a millisecond or two, and the verdict may be waiting.
      setImmediate(() => stream.destroy())
      resolve(result)
    }

    function readLine(line: string): void {
      const event = parseObject(line)
      if (event?.type !== 'ERROR' && at(event, 'object', 'metadata')) onEvent(event as unknown as WatchEvent<T>)
      else end({ how: 'lost', retryAfterMs: Number(at(event, 'object', 'details', 'retryAfterSeconds')) * 1000 || 0 })
    }

    if (signal.aborted || stream.destroyed) return onClose()
    signal.addEventListener('abort', onClose)
    stream.socket?.setKeepAlive?.(true, 5000)
    stream.setEncoding('utf8').on('close', onClose)
    stream.on('data', (chunk: string) => {
      if (ended) return
      timer.refresh()
      const lines = chunk.split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop() ?? ''
      try {
        for (const line of lines) if (!ended && line.trim()) readLine(line)
      } catch (error) {
        reject(error)
        onClose()
      }
    })
  })
}
