/** Fills the engine's store: it lists and watches each query that a rule has made, until no rule reads it any more. */
import {
  ApiError,
  type Cluster,
  isForbidden,
  isSecret,
  type KubeObject,
  type Mirror,
  type Resource,
} from '../kube/cluster.ts'
import { type CollectionUpdate, type Query, queryKey } from './state/store.ts'

interface Listener {
  observe(update: CollectionUpdate): void
  /** The run can't go on. */
  fail(error: unknown): void
}

export class Watches {
  readonly #cluster: Cluster
  readonly #listener: Listener
  /** By query, its latest list. A kind that the cluster does not serve has no mirror. */
  readonly #open = new Map<string, { mirror: Promise<Mirror | undefined> }>()
  #rediscoveredAt = 0

  constructor(cluster: Cluster, listener: Listener) {
    this.#cluster = cluster
    this.#listener = listener
  }

  /** `tick` is that of the decision which asked. `mayBeNew` says that the deploy may have brought the kind's CRD. */
  async list(query: Query, tick: number, mayBeNew: boolean): Promise<void> {
    const key = queryKey(query)
    const entry = this.#open.get(key) ?? { mirror: Promise.resolve(undefined) }
    this.#open.set(key, entry)
    const observe = (update: CollectionUpdate) => this.#open.get(key) === entry && this.#listener.observe(update)
    const fail = (error: unknown, hadListed = true) => {
      if (this.#open.get(key) !== entry) return
      const refusal = refusalIn(error, query, hadListed)
      if (refusal) observe({ type: 'refused', query, error: refusal })
      else this.#listener.fail(error)
    }
    entry.mirror = entry.mirror.then(async (running) => {
      if (running) {
        await running.resync()
        return running
      }
      const resource = await this.#resourceOf(query, mayBeNew && !query.isGuess ? tick : 0)
      if (!resource) return void observe({ type: 'list', query, objects: [], isUnserved: true })
      const metadataOnly = query.metadataOnly || isSecret(query)
      const managedFields = query.withFields ? 'fields' : 'managers'
      return this.#cluster.mirror<KubeObject>(
        resource,
        { ...query, metadataOnly, managedFields },
        {
          replace: (objects) => observe({ type: 'list', query, objects, hasStatus: resource.hasStatus }),
          upsert: (object) => observe({ type: 'upsert', query, object }),
          remove: (object) => observe({ type: 'remove', query, object }),
          fail,
        },
      )
    })
    await entry.mirror.then(
      () => observe({ type: 'synced', query, tick }),
      (error) => fail(error, false),
    )
  }

  close(keys: Iterable<string> = this.#open.keys()): void {
    for (const key of keys) {
      this.#open.get(key)?.mirror.then(
        (mirror) => mirror?.stop(),
        () => {},
      )
      this.#open.delete(key)
    }
  }

  /** Discovery is repeated at most once for each decision. */
  async #resourceOf({ group, kind }: Query, rediscoverAt: number): Promise<Resource | undefined> {
    const known = await this.#cluster.resource(group, kind)
    if (known || rediscoverAt === 0) return known
    if (rediscoverAt > this.#rediscoveredAt) this.#cluster.forgetDiscovery()
    this.#rediscoveredAt = Math.max(this.#rediscoveredAt, rediscoverAt)
    return this.#cluster.resource(group, kind)
  }
}

/** The error as an answer that a rule can act on, or undefined if it is the whole run's problem. */
function refusalIn(error: unknown, query: Query, hadListed: boolean): ApiError | undefined {
  if (query.isFlux) return isForbidden(error) && !hadListed ? error : undefined
  if (error instanceof ApiError) return error.status === 401 ? undefined : error
  if (query.kind !== 'Event') return undefined
  // A list of Events can time out on a cluster that otherwise answers, and the verdict can do without them.
  const request = { verb: 'list', resource: 'events', namespace: query.namespace }
  return new ApiError(String(error), { status: 503, missingPermission: false, request })
}
