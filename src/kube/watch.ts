/** One watch: a connection that delivers changes, and is opened again where it ended for as long as that is possible. */
import type { IncomingMessage } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { at } from '../repo/values.ts'
import { parseObject } from './answer.ts'
import type { Client } from './client.ts'
import type { KubeObject, ObjectName, Query, Resource } from './cluster.ts'
import type { Limits } from './limits.ts'
import { callFor, tidy } from './objects.ts'
import { backoffMs, TransientError } from './transient-error.ts'

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'
  object: KubeObject
}

/** `closed` and `quiet` can be resumed. After `lost`, such as a 410, only a new list will do. */
interface WatchEnd {
  how: 'closed' | 'quiet' | 'lost'
  retryAfterMs?: number
}

interface ReadOptions {
  quietMs: number
  /** Ends the watch as `closed`. No event is delivered afterwards. */
  signal: AbortSignal
  onEvent(event: WatchEvent): void
}

export interface WatchOptions {
  client: Client
  resource: Resource
  limits: Limits
  /** The watch has been quiet for so long that its connection may be dead. */
  onQuiet(): void
}

interface WatchHandlers {
  onEvent(event: WatchEvent): void
  /** Changes may have been missed, so the watch has stopped until it is given the version of a new list. */
  onLost(): void
  onError(error: unknown): void
}

/** A watch that ends sooner than this, with nothing delivered, is reopened after a pause. */
const SOUND_WATCH_MS = 1000
/** After so many of those in a row, only a list can show what has changed. */
const FAILURES_BEFORE_LIST = 4

export class Watch {
  /** The `performance.now()` of the last list or event. */
  heardAt = 0
  /** Its query covers those of several mirrors. */
  isShared = false
  readonly #options: WatchOptions & WatchHandlers
  #query: Query = {}
  #resourceVersion?: string
  /** Ends the present connection, or the pause before the next. */
  #turn = new AbortController()
  #failures = 0
  #quietMs: number

  constructor(options: WatchOptions & WatchHandlers) {
    this.#options = options
    this.#quietMs = options.limits.firstQuietMs
  }

  /** Watches `query` from the version of a list, in place of whatever was watched before. */
  follow(query: Query, resourceVersion: string | undefined, isShared: boolean): void {
    this.isShared = isShared
    this.#query = query
    this.#resourceVersion = resourceVersion
    this.heardAt = performance.now()
    this.reopen()
  }

  reopen(): void {
    this.stop()
    this.#turn = new AbortController()
    const { signal } = this.#turn
    this.#run(signal).catch((error) => signal.aborted || this.#options.onError(error))
  }

  stop(): void {
    this.#turn.abort()
  }

  /** Whether a write to this object is sure to show up here. */
  covers({ group, kind }: Resource, { namespace, name }: ObjectName): boolean {
    const { resource } = this.#options
    const query = this.#query
    return (
      !query.labelSelector &&
      resource.group === group &&
      resource.kind === kind &&
      (!query.namespace || query.namespace === namespace) &&
      (!query.fieldSelector || query.fieldSelector === `metadata.name=${name}`)
    )
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { limits, onQuiet, onLost } = this.#options
    for (;;) {
      const openedAt = performance.now()
      const { how, retryAfterMs = 0 } = await this.#read(signal)
      signal.throwIfAborted()
      if (how === 'quiet') {
        this.#quietMs = Math.min(this.#quietMs * 2, limits.longestQuietMs)
        onQuiet()
      }
      const isSound = (how !== 'lost' && this.heardAt > openedAt) || performance.now() - openedAt > SOUND_WATCH_MS
      this.#failures = isSound ? 0 : this.#failures + 1
      const pauseMs = Math.max(this.#failures && backoffMs(this.#failures), Math.min(retryAfterMs, this.#quietMs))
      if (pauseMs > 0) await sleep(pauseMs, undefined, { signal })
      if (how === 'lost' || this.#failures >= FAILURES_BEFORE_LIST) return onLost()
    }
  }

  async #read(signal: AbortSignal): Promise<WatchEnd> {
    const { client, resource } = this.#options
    const parameters = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion: this.#resourceVersion }
    const call = { ...callFor('watch', resource, this.#query, parameters), stream: true, expected: [404, 410], signal }
    const opened = await client.call(call).catch((error) => {
      if (!(error instanceof TransientError)) throw error
    })
    if (!opened?.stream) return { how: 'lost' }
    return readWatch(opened.stream, { quietMs: this.#quietMs, signal, onEvent: (event) => this.#hear(event) })
  }

  #hear({ type, object }: WatchEvent): void {
    const { resource, limits, onEvent } = this.#options
    this.heardAt = performance.now()
    this.#quietMs = limits.firstQuietMs
    this.#resourceVersion = object.metadata.resourceVersion ?? this.#resourceVersion
    onEvent({ type, object: tidy(object, resource, this.#query) })
  }
}

/** Delivers the events of one watch response until it ends. Rejects only with what `onEvent` throws. */
function readWatch(stream: IncomingMessage, options: ReadOptions): Promise<WatchEnd> {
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
      if (event?.type !== 'ERROR' && at(event, 'object', 'metadata')) onEvent(event as unknown as WatchEvent)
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
