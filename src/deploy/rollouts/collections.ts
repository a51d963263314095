/** What has been read of the cluster for the rollouts, and who depends on it. A collection is read while a rule asks for it. */
import { idOf } from '../../findings.ts'
import { type KubeEvent, ownerIdOf } from '../../flux/objects.ts'
import type { ApiError, KubeObject, Query } from '../../kube/cluster.ts'
import type { Listed } from '../changes/evidence.ts'

export interface CollectionQuery extends Query {
  group: string
  kind: string
  /** The cluster may well not serve the kind. */
  isGuess?: boolean
  /** One list will do. */
  once?: boolean
  /** For an account that may get this one object, and not list its kind. */
  orGet?: string
  /** A list from before Flux wrote proves nothing, so each occasion has its own. */
  occasion?: string
  /** Many layers share it, and each reads its own part. */
  isShared?: boolean
}

export type CollectionUpdate = { key: string } & (
  | { type: 'list'; objects: KubeObject[]; hasStatus?: boolean }
  | { type: 'upsert' | 'remove'; object: KubeObject }
  | { type: 'refused'; error: ApiError }
)

interface Collected {
  query: CollectionQuery
  /** By part, then by object. */
  parts?: Map<string, Map<string, KubeObject>>
  refusal?: ApiError
  hasStatus?: boolean

  readers: Set<string>
}

const isEvent = (object: KubeObject): object is KubeEvent => 'involvedObject' in object

function layerOf(object: KubeObject): string {
  if (isEvent(object)) return idOf({ ...object.involvedObject, namespace: object.metadata.namespace })
  return ownerIdOf(object) ?? ''
}

/** An Event that is overwritten, or expires, is still evidence. */
const slotOf = (object: KubeObject) =>
  [object.metadata.namespace, object.metadata.name, isEvent(object) ? object.message : ''].join('/')

export class Collections {
  readonly #byKey = new Map<string, Collected>()
  readonly #keysOf = new Map<string, Set<string>>()
  #opened = new Map<string, CollectionQuery>()
  #left = new Set<string>()

  /** Forgets what a reader asked for before. */
  begin(reader: string): void {
    for (const key of this.#keysOf.get(reader) ?? []) {
      this.#byKey.get(key)?.readers.delete(reader)
      this.#left.add(key)
    }
    this.#keysOf.set(reader, new Set())
  }

  read<T extends KubeObject>(
    reader: string,
    query: CollectionQuery,
  ): (Listed<T> & { hasStatus?: boolean }) | undefined {
    const key = JSON.stringify(query)
    const collected: Collected = this.#byKey.get(key) ?? { query, readers: new Set() }
    if (!this.#byKey.has(key)) this.#opened.set(key, query)
    this.#byKey.set(key, collected)
    const { readers, parts, refusal, hasStatus } = collected
    const part = query.isShared ? reader : ''
    readers.add(reader)
    this.#keysOf.get(reader)?.add(key)
    return parts && { items: [...(parts.get(part)?.values() ?? [])] as T[], refusal, hasStatus }
  }

  /** Returns the readers that it concerns. */
  take(update: CollectionUpdate): string[] {
    const collected = this.#byKey.get(update.key)
    if (!collected) return []
    const { query, readers } = collected
    const isKept = query.kind === 'Event'
    const parts = (collected.parts && (isKept || 'object' in update) ? collected.parts : undefined) ?? new Map()
    collected.parts = parts
    const partOf = (object: KubeObject) => (query.isShared ? layerOf(object) : '')
    const put = (object: KubeObject) =>
      parts.set(partOf(object), (parts.get(partOf(object)) ?? new Map()).set(slotOf(object), object))

    if ('object' in update) {
      const { type, object } = update
      if (type === 'upsert') put(object)
      else if (!isKept) parts.get(partOf(object))?.delete(slotOf(object))
      return query.isShared ? [partOf(object)].filter((it) => readers.has(it)) : [...readers]
    }
    if (update.type === 'refused') collected.refusal = update.error
    else {
      collected.hasStatus = update.hasStatus
      update.objects.forEach(put)
    }
    return [...readers]
  }

  /** What to start and stop reading since the last call. */
  settle(): { open: Map<string, CollectionQuery>; close: string[] } {
    const close = [...this.#left].filter((key) => this.#byKey.get(key)?.readers.size === 0)
    const open = this.#opened
    for (const key of close) {
      this.#byKey.delete(key)
      open.delete(key)
    }
    this.#opened = new Map()
    this.#left = new Set()
    return { open, close }
  }
}
