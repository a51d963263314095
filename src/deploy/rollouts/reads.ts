/** The lists and watches behind the tracker. */
import { setTimeout as sleep } from 'node:timers/promises'
import { ApiError, type Cluster, isForbidden, type KubeObject, type Resource } from '../../kube/cluster.ts'
import type { CollectionQuery, CollectionUpdate } from './collections.ts'

const POLL_MS = 1000

/** Every cluster serves these, so no rollout waits for the core group's discovery. */
const CORE: Record<string, Resource> = {
  Pod: { group: '', version: 'v1', kind: 'Pod', plural: 'pods', namespaced: true },
  Node: { group: '', version: 'v1', kind: 'Node', plural: 'nodes', namespaced: false },
}

export class Reads {
  readonly #cluster: Cluster
  readonly #tell: (update: CollectionUpdate) => void
  readonly #fail: (error: unknown) => void
  readonly #open = new Map<string, AbortController>()

  constructor(cluster: Cluster, tell: (update: CollectionUpdate) => void, fail: (error: unknown) => void) {
    this.#cluster = cluster
    this.#tell = tell
    this.#fail = fail
  }

  open(key: string, query: CollectionQuery): void {
    const stop = new AbortController()
    this.#open.set(key, stop)
    this.#read(key, query, stop.signal).catch((error) => {
      if (stop.signal.aborted) return
      // Rejected credentials are the whole run's problem.
      if (error instanceof ApiError && error.status !== 401) this.#tell({ key, type: 'refused', error })
      else this.#fail(error)
    })
  }

  close(keys: Iterable<string> = this.#open.keys()): void {
    for (const key of keys) {
      this.#open.get(key)?.abort()
      this.#open.delete(key)
    }
  }

  /** Settles when there is nothing more to tell. */
  async #read(key: string, query: CollectionQuery, signal: AbortSignal): Promise<void> {
    const cluster = this.#cluster
    const tell = (update: CollectionUpdate) => signal.aborted || this.#tell(update)
    const resource = await this.#resourceOf(query)
    if (!resource) return void tell({ key, type: 'list', objects: [] })
    const replace = (objects: KubeObject[]) => tell({ key, type: 'list', objects, hasStatus: resource.hasStatus })
    if (query.once) return void replace(await cluster.list(resource, query))
    try {
      await new Promise<void>((resolve, fail) => {
        const upsert = (object: KubeObject) => tell({ key, type: 'upsert', object })
        cluster
          .mirror(resource, query, {
            replace,
            upsert,
            remove: (object) => tell({ key, type: 'remove', object }),
            fail,
          })
          .then((mirror) => {
            const stop = () => resolve(mirror.stop())
            if (signal.aborted) stop()
            else signal.addEventListener('abort', stop)
          }, fail)
      })
    } catch (error) {
      const { orGet: name, namespace, managedFields } = query
      if (!name || !isForbidden(error)) throw error
      for (;;) {
        const object = await cluster.get(resource, { namespace, name }, { managedFields })
        replace(object ? [object] : [])
        await sleep(POLL_MS, undefined, { signal })
      }
    }
  }

  async #resourceOf({ group, kind, isGuess }: CollectionQuery): Promise<Resource | undefined> {
    const known = (group === '' && CORE[kind]) || (await this.#cluster.resource(group, kind))
    if (known || isGuess) return known
    // The deploy may have brought the kind with it.
    this.#cluster.forgetDiscovery()
    return this.#cluster.resource(group, kind)
  }
}
