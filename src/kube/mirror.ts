import { setTimeout as sleep } from 'node:timers/promises'
import type { Client } from './client.ts'
import type { KubeObject, Mirror, MirrorHandlers, ObjectName, Query, Resource } from './cluster.ts'
import { backoffMs, Fault } from './fault.ts'
import type { Limits } from './limits.ts'
import { callFor, listObjects, tidy } from './objects.ts'
import { readWatch, type WatchEnd, type WatchEvent } from './watch.ts'

interface MirrorOptions<T> {
  client: Client
  resource: Resource
  query: Query
  handlers: MirrorHandlers<T>
  limits: Limits
  /** A watch has been quiet for so long that its connection may be dead. */
  onQuiet(): void
  onStop(): void
}

interface Waiter {
  resolve(): void
  reject(reason: unknown): void
}

/** A watch that ends sooner than this, with nothing delivered, is reopened after a pause. */
const SOUND_WATCH_MS = 1000
/** After so many of those in a row, only a list can show what has changed. */
const FAILURES_BEFORE_LIST = 4

/** Keeps handlers up to date with a collection: a list, then watches that each resume where the last ended. */
export class WatchedList<T extends KubeObject> implements Mirror {
  /** The `performance.now()` of the last list or event. */
  heardAt = 0
  readonly #options: MirrorOptions<T>
  readonly #stopped = new AbortController()
  /** Ends the present watch, or the pause before the next. */
  #turn = new AbortController()
  #waiters: Waiter[] = []
  #resourceVersion?: string
  #listed = false
  #stale = true
  #quietMs: number

  constructor(options: MirrorOptions<T>) {
    this.#options = options
    this.#quietMs = options.limits.firstQuietMs
  }

  /** Resolves after the first list. */
  start(): Promise<void> {
    const listed = this.resync()
    this.#run().catch((error) => {
      if (this.#stopped.signal.aborted) return
      this.stop(error)
      if (this.#listed) this.#options.handlers.fail(error)
    })
    return listed
  }

  resync(): Promise<void> {
    const { signal } = this.#stopped
    if (signal.aborted) return Promise.reject(signal.reason)
    this.#stale = true
    this.reopen()
    return new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }))
  }

  reopen(): void {
    this.#turn.abort()
  }

  stop(reason?: unknown): void {
    this.#stopped.abort(reason)
    this.#options.onStop()
    this.reopen()
    for (const waiter of this.#waiters.splice(0)) waiter.reject(this.#stopped.signal.reason)
  }

  /** Whether a write to this object is sure to show up here. */
  covers({ group, kind }: Resource, { namespace, name }: ObjectName): boolean {
    const { resource, query } = this.#options
    return (
      !query.labelSelector &&
      resource.group === group &&
      resource.kind === kind &&
      (!query.namespace || query.namespace === namespace) &&
      (!query.fieldSelector || query.fieldSelector === `metadata.name=${name}`)
    )
  }

  async #run(): Promise<void> {
    let failures = 0
    while (!this.#stopped.signal.aborted) {
      if (this.#stale) {
        await this.#list()
        continue
      }
      this.#turn = new AbortController()
      const { signal } = this.#turn
      const openedAt = performance.now()
      const { how, retryAfterMs = 0 } = await this.#watch(signal)
      if (how === 'quiet') {
        this.#quietMs = Math.min(this.#quietMs * 2, this.#options.limits.longestQuietMs)
        this.#options.onQuiet()
      }
      const sound = (how !== 'lost' && this.heardAt > openedAt) || performance.now() - openedAt > SOUND_WATCH_MS
      failures = sound || signal.aborted ? 0 : failures + 1
      if (how === 'lost' || failures >= FAILURES_BEFORE_LIST) this.#stale = true
      const pauseMs = Math.max(failures && backoffMs(failures), Math.min(retryAfterMs, this.#quietMs))
      if (pauseMs > 0) await sleep(pauseMs, undefined, { signal }).catch(() => {})
    }
  }

  async #list(): Promise<void> {
    const { client, resource, query, handlers } = this.#options
    const { signal } = this.#stopped
    // Whoever asks while this list is under way needs the next one.
    const served = this.#waiters.length
    this.#stale = false
    const { items, resourceVersion } = await listObjects<T>(client, resource, query, signal)
    signal.throwIfAborted()
    this.#resourceVersion = resourceVersion
    this.heardAt = performance.now()
    handlers.replace(items)
    this.#listed = true
    for (const waiter of this.#waiters.splice(0, served)) waiter.resolve()
  }

  async #watch(signal: AbortSignal): Promise<WatchEnd> {
    const { client, resource, query } = this.#options
    const parameters = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion: this.#resourceVersion }
    const call = { ...callFor('watch', resource, query, parameters), stream: true, expected: [404, 410], signal }
    const opened = await client.call(call).catch((error) => {
      if (!signal.aborted && !(error instanceof Fault)) throw error
    })
    if (!opened?.stream) return { how: signal.aborted ? 'closed' : 'lost' }
    return readWatch<T>(opened.stream, { quietMs: this.#quietMs, signal, onEvent: (event) => this.#apply(event) })
  }

  #apply({ type, object }: WatchEvent<T>): void {
    const { resource, query, handlers, limits } = this.#options
    this.heardAt = performance.now()
    this.#quietMs = limits.firstQuietMs
    this.#resourceVersion = object.metadata.resourceVersion ?? this.#resourceVersion
    if (type === 'DELETED') handlers.remove(tidy(object, resource, query))
    else if (type !== 'BOOKMARK') handlers.upsert(tidy(object, resource, query))
  }
}
