/**
 * The one store of what has been read from the cluster, as a collection for each query that some rule has made. The
 * watches write to it and the rules read it. Flux's own objects are passed on to `FluxObjects`, which keeps their past.
 */
import { FLUX_GROUPS, type FluxKind, type FluxObject, type KubeEvent, objectId, refOfId } from '../../flux/objects.ts'
import type { ApiError, KubeObject } from '../../kube/cluster.ts'
import type { Selection } from '../../kube/view.ts'
import type { DeployOptions } from '../options.ts'
import { FluxObjects } from './flux-objects.ts'
import type { Moment } from './moment.ts'

export interface Query extends Selection {
  name?: string
  mayLag?: boolean
  /** Its objects go to `FluxObjects`, and it is watched until the run ends. */
  isFlux?: true
}

interface Collection {
  query: Query
  objects: Map<string, KubeObject>
  /** The ticks of the decisions that asked for the latest list, and for the latest that has arrived. */
  askedAt: number
  listedAt: number
  refusal?: ApiError
  isUnserved?: boolean
  hasStatus?: boolean
}

export type CollectionUpdate = { query: Query } & (
  | { type: 'list'; objects: KubeObject[]; isUnserved?: boolean; hasStatus?: boolean }
  | { type: 'upsert' | 'remove'; object: KubeObject }
  /** The last list began after the decision that had this tick. */
  | { type: 'synced'; tick: number }
  | { type: 'refused'; error: ApiError }
)

export const queryKey = (it: Query): string =>
  [it.group, it.kind, it.namespace, it.name, it.labelSelector, it.fieldSelector]
    .concat([it.metadataOnly, it.once, it.withFields, it.isFlux].map((flag) => (flag ? 'yes' : '')))
    .join('|')

const fluxQuery = (kind: FluxKind, namespace?: string, name?: string): Query => ({
  group: FLUX_GROUPS[kind],
  kind,
  namespace,
  name,
  isFlux: true,
})

/** These Events say what a Kustomization's status may not: that a prune failed, or that Flux abandoned a pass. */
export const LAYER_WARNINGS: Query = {
  group: '',
  kind: 'Event',
  fieldSelector: 'involvedObject.kind=Kustomization,type=Warning',
}

/** An Event that is overwritten is still evidence, so each of its messages has a slot. */
export const slotOf = (object: KubeObject) =>
  [object.metadata.namespace, object.metadata.name, (object as KubeEvent).message].join('/')

export class Store {
  readonly collections = new Map<string, Collection>()
  readonly flux: FluxObjects
  readonly #source: string

  constructor(options: DeployOptions) {
    this.flux = new FluxObjects(options)
    this.#source = options.source
  }

  get(query: Query): Collection | undefined {
    return this.collections.get(queryKey(query))
  }

  /** The source has a watch of its own. Any other Flux object is watched across the cluster, unless that is forbidden. */
  queryFor(id: string): Query {
    const { kind, namespace, name } = refOfId(id)
    if (id === this.#source) return fluxQuery(kind as FluxKind, namespace, name)
    const everywhere = fluxQuery(kind as FluxKind)
    return namespace && this.get(everywhere)?.refusal ? fluxQuery(kind as FluxKind, namespace) : everywhere
  }

  /** Records that a list is asked for at `tick`. Returns false if one since `freshAfter` already has been. */
  ask(query: Query, freshAfter: number, tick: number): boolean {
    const collection = this.get(query) ?? { query, objects: new Map(), askedAt: -1, listedAt: -1 }
    if (collection.askedAt >= freshAfter) return false
    collection.askedAt = tick
    this.collections.set(queryKey(query), collection)
    return true
  }

  /** Returns the keys of the collections, and the ids of the Flux objects, that have changed. */
  take(update: CollectionUpdate, moment: Moment): string[] {
    const { query } = update
    const collection = this.get(query)
    if (!collection) return []
    if (update.type === 'synced' || update.type === 'refused') {
      if (update.type === 'synced') collection.listedAt = update.tick
      else collection.refusal = update.error
      return [queryKey(query)]
    }
    if (update.type === 'list') {
      collection.isUnserved = update.isUnserved
      collection.hasStatus = update.hasStatus
    }
    if (query.isFlux) return this.#takeFlux(update, moment)

    const objects = update.type === 'list' ? update.objects : [update.object]
    const areEvents = query.kind === 'Event'
    if (update.type === 'list' && !areEvents) collection.objects.clear()
    for (const object of objects) {
      if (update.type === 'remove' && !areEvents) collection.objects.delete(slotOf(object))
      else collection.objects.set(slotOf(object), object)
    }
    const warnings = queryKey(query) === queryKey(LAYER_WARNINGS) ? (objects as KubeEvent[]) : []
    return [queryKey(query), ...warnings.flatMap((event) => this.flux.noteWarning(event, moment))]
  }

  #takeFlux(update: CollectionUpdate & { type: 'list' | 'upsert' | 'remove' }, moment: Moment): string[] {
    const { kind, namespace, name } = update.query
    const prefix = namespace ? `${kind}/${namespace}/` : `${kind}/`
    // A second watch on the source could deliver its states out of order.
    const isCovered = (id: string) => (name ? id === this.#source : id !== this.#source && id.startsWith(prefix))
    if (update.type === 'list') return this.flux.replace(update.objects as FluxObject[], isCovered, moment)
    const object = update.object as FluxObject
    const id = objectId(object)
    if (!isCovered(id)) return []
    return update.type === 'upsert' ? this.flux.upsert(object, moment) : this.flux.remove(id, moment)
  }
}
