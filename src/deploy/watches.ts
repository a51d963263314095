import { FLUX_GROUPS, type FluxObject } from '../flux/objects.ts'
import { type Cluster, isForbidden, type Mirror } from '../kube/cluster.ts'
import type { Observation } from './engine/messages.ts'
import { type Collection, collectionKey } from './state/collection.ts'

interface Listener {
  observe(observation: Observation): void
  fail(error: unknown): void
}

/** The watches behind the engine: one a kind, or one a namespace where RBAC allows no more. */
export class Watches {
  readonly #cluster: Cluster
  readonly #listener: Listener
  /** Undefined for a kind that the cluster does not serve. */
  readonly #started = new Map<string, Promise<Mirror | undefined>>()

  constructor(cluster: Cluster, listener: Listener) {
    this.#cluster = cluster
    this.#listener = listener
  }

  /** Lists a collection and keeps watching it. `since` is the tick of the decision that asked. */
  async list(collection: Collection, since: number): Promise<void> {
    const running = this.#started.get(collectionKey(collection))
    if (running) await (await running)?.resync()
    else if (collection.name || !collection.namespace) await this.#start(collection, since)
    else {
      await this.#start({ kind: collection.kind }, since).catch((error) => {
        if (!isForbidden(error)) throw error
        return this.#start(collection, since)
      })
    }
    this.#listener.observe({ type: 'synced', collection, since })
  }

  #start(collection: Collection, since: number): Promise<Mirror | undefined> {
    const mirror = this.#started.get(collectionKey(collection)) ?? this.#open(collection, since)
    this.#started.set(collectionKey(collection), mirror)
    return mirror
  }

  async #open(collection: Collection, since: number): Promise<Mirror | undefined> {
    const { observe, fail } = this.#listener
    const replace = (objects: FluxObject[]) => observe({ type: 'list', collection, objects })
    const resource = await this.#cluster.resource(FLUX_GROUPS[collection.kind], collection.kind)
    const query = {
      namespace: collection.namespace,
      fieldSelector: collection.name && `metadata.name=${collection.name}`,
    }
    const mirror =
      resource &&
      (await this.#cluster.mirror<FluxObject>(resource, query, {
        replace,
        upsert: (object) => observe({ type: 'upsert', collection, object }),
        remove: (object) => observe({ type: 'remove', collection, object }),
        fail,
      }))
    if (!mirror) replace([])
    observe({ type: 'synced', collection, since })
    return mirror
  }
}
