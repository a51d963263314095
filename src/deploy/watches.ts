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
  /** The latest list of each collection. A kind that the cluster does not serve has no mirror. */
  readonly #lists = new Map<string, { since: number; mirror: Promise<Mirror | undefined> }>()

  constructor(cluster: Cluster, listener: Listener) {
    this.#cluster = cluster
    this.#listener = listener
  }

  /** Lists a collection and keeps watching it. `since` is the tick of the decision that asked. */
  async list(collection: Collection, since: number): Promise<void> {
    try {
      const widest = collection.name ? collection : { kind: collection.kind }
      await this.#sync(widest, since).catch((error) => {
        if (!isForbidden(error) || !collection.namespace || collection.name) throw error
        return this.#sync(collection, since)
      })
      this.#listener.observe({ type: 'synced', collection, since })
    } catch (error) {
      if (!collection.optional || !isForbidden(error)) throw error
      this.#listener.observe({ type: 'forbidden', collection })
    }
  }

  /** One list after a decision serves every caller. */
  #sync(collection: Collection, since: number): Promise<Mirror | undefined> {
    const key = collectionKey(collection)
    const last = this.#lists.get(key)
    if (last && last.since >= since) return last.mirror
    const mirror = (last?.mirror ?? Promise.resolve(undefined)).then(async (running) => {
      await running?.resync()
      const result = running ?? (await this.#open(collection, since))
      this.#listener.observe({ type: 'synced', collection, since })
      return result
    })
    this.#lists.set(key, { since, mirror })
    return mirror
  }

  async #open(collection: Collection, since: number): Promise<Mirror | undefined> {
    const { observe, fail } = this.#listener
    const { kind, namespace, name } = collection
    const discover = () => this.#cluster.resource(FLUX_GROUPS[kind], kind)
    // The deploy may have brought the CRD since the kinds were discovered.
    if (since > 0 && !(await discover())) this.#cluster.forgetDiscovery()
    const resource = await discover()
    if (!resource) return void observe({ type: 'list', collection })
    return this.#cluster.mirror<FluxObject>(
      resource,
      { namespace, fieldSelector: name && `metadata.name=${name}` },
      {
        replace: (objects) => observe({ type: 'list', collection, objects }),
        upsert: (object) => observe({ type: 'upsert', collection, object }),
        remove: (object) => observe({ type: 'remove', collection, object }),
        fail,
      },
    )
  }
}
