import { randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { StatusError, timestamp } from './protocol.js'

const KEPT_CHANGES = 20_000

export const qualified = ({ plural, group }) => (group ? `${plural}.${group}` : plural)

const keyOf = ({ namespace, name }) => `${namespace ?? ''}/${name}`
const writtenNow = () => ({ managedFields: [{ manager: 'any', operation: 'Update', time: timestamp() }] })
const contentOf = ({ apiVersion, metadata, status, ...content }) => content

/** The simulated API server's etcd: versioned objects that are never changed in place, and their recent changes. */
export function createStore() {
  const tables = new Map()
  const listeners = new Set()
  let changes = []
  let version = 0
  let compacted = 0

  const table = (kind) => tables.get(qualified(kind)) ?? tables.set(qualified(kind), new Map()).get(qualified(kind))

  function commit(kind, type, draft) {
    const object = { ...draft, metadata: { ...draft.metadata, resourceVersion: String(++version) } }
    if (type === 'DELETED') table(kind).delete(keyOf(object.metadata))
    else table(kind).set(keyOf(object.metadata), object)
    const change = { table: qualified(kind), version, type, object }
    changes.push(change)
    if (changes.length > 2 * KEPT_CHANGES) compact(version - KEPT_CHANGES)
    for (const listener of listeners) listener(change)
    return object
  }

  function compact(through = version) {
    compacted = through
    changes = changes.filter((change) => change.version > through)
  }

  return {
    version: () => version,
    compact,
    isCompacted: (since) => since < compacted,
    get: (kind, name) => table(kind).get(keyOf(name)),
    list: (kind) => [...table(kind).keys()].sort().map((key) => table(kind).get(key)),

    create(kind, { status, ...object }) {
      if (table(kind).has(keyOf(object.metadata))) {
        const message = `${qualified(kind)} "${object.metadata.name}" already exists`
        throw new StatusError(409, message, { reason: 'AlreadyExists' })
      }
      const generation = kind.custom || object.spec ? { generation: 1 } : {}
      const metadata = {
        ...object.metadata,
        uid: randomUUID(),
        creationTimestamp: timestamp(),
        ...generation,
        ...writtenNow(),
      }
      return commit(kind, 'ADDED', { ...object, metadata, ...(kind.defaultStatus && { status: kind.defaultStatus }) })
    },

    update(kind, current, next) {
      if (isDeepStrictEqual(current, next)) return current
      const edited = !isDeepStrictEqual(contentOf(current), contentOf(next))
      const metadata = { ...next.metadata, ...(edited && writtenNow()) }
      if (edited && metadata.generation) metadata.generation++
      const released = metadata.deletionTimestamp && !metadata.finalizers?.length
      return commit(kind, released ? 'DELETED' : 'MODIFIED', { ...next, metadata })
    },

    delete(kind, current) {
      const { finalizers, deletionTimestamp, generation } = current.metadata
      if (!finalizers?.length) return commit(kind, 'DELETED', current)
      if (deletionTimestamp) return current
      const marks = { deletionTimestamp: timestamp(), ...(generation && { generation: generation + 1 }) }
      return commit(kind, 'MODIFIED', { ...current, metadata: { ...current.metadata, ...marks } })
    },

    /** Replays the changes after `since`, then follows new ones. Returns the function that stops it. */
    follow(kind, since, onChange) {
      const listener = (change) => change.table === qualified(kind) && change.version > since && onChange(change)
      changes.forEach(listener)
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
  }
}
