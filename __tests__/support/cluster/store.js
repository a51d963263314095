import { isDeepStrictEqual } from 'node:util'
import { StatusError, timestamp } from './protocol.js'

const KEPT_CHANGES = 20_000

export const qualified = ({ plural, group }) => (group ? `${plural}.${group}` : plural)

const keyOf = ({ namespace, name }) => `${namespace ?? ''}/${name}`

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
    const previous = table(kind).get(keyOf(object.metadata))
    if (type === 'DELETED') table(kind).delete(keyOf(object.metadata))
    else table(kind).set(keyOf(object.metadata), object)
    const change = { table: qualified(kind), version, type, object, previous }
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

    create(kind, object) {
      if (table(kind).has(keyOf(object.metadata))) {
        const message = `${qualified(kind)} "${object.metadata.name}" already exists`
        throw new StatusError(409, message, { reason: 'AlreadyExists' })
      }
      return commit(kind, 'ADDED', object)
    },

    update(kind, current, next) {
      if (isDeepStrictEqual(current, next)) return current
      const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = next.metadata
      const released = deletionTimestamp && !deletionGracePeriodSeconds && !finalizers?.length
      return commit(kind, released ? 'DELETED' : 'MODIFIED', next)
    },

    /** An object outlives its deletion while it has finalizers, or seconds of `grace` that nobody has cut short. */
    delete(kind, current, grace = 0) {
      const { finalizers, deletionTimestamp, generation } = current.metadata
      if (!finalizers?.length && !grace) return commit(kind, 'DELETED', current)
      if (deletionTimestamp) return current
      const marks = {
        deletionTimestamp: timestamp(Date.now() + grace * 1000),
        deletionGracePeriodSeconds: grace,
        ...(generation && { generation: generation + 1 }),
      }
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
