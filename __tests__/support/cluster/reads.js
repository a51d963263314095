import { randomUUID } from 'node:crypto'
import { apiVersionOf, EXPIRED, StatusError } from './protocol.js'
import { filterOf } from './selectors.js'
import { qualified } from './store.js'

const BOOKMARK_EVERY_MS = 1000
const METADATA = { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata' }

export const notFound = (kind, name) =>
  new StatusError(404, `${qualified(kind)} "${name}" not found`, {
    reason: 'NotFound',
    details: { name, group: kind.group, kind: kind.plural },
  })

/** An object as the request wants it: in its API version, or as metadata alone. */
export function present(object, request) {
  if (request.accept.includes('as=PartialObjectMetadata')) return { ...METADATA, metadata: object.metadata }
  return { ...object, apiVersion: apiVersionOf(request) }
}

/** The read verbs of the simulated API server. */
export function createReads(store) {
  const continuations = new Map()

  function get(kind, request) {
    const object = store.get(kind, request)
    if (!object) throw notFound(kind, request.name)
    return present(object, request)
  }

  function list(kind, request) {
    const { limit, continue: token } = request.query
    const { objects, version } = token
      ? (continuations.get(token) ?? { version: -1 })
      : { objects: store.list(kind).filter(filterOf(kind, request)), version: store.version() }
    if (store.isCompacted(version)) throw new StatusError(410, 'The provided continue parameter is too old')
    const size = Number(limit) || objects.length
    const metadata = { resourceVersion: String(version) }
    if (objects.length > size) {
      metadata.continue = randomUUID()
      continuations.set(metadata.continue, { objects: objects.slice(size), version })
    }
    const items = objects.slice(0, size).map((object) => present(object, request))
    const type = present({ kind: kind.kind }, request)
    // Only custom resources repeat their type in each item.
    const bare = kind.custom || type.kind === METADATA.kind ? items : items.map(({ apiVersion, kind, ...item }) => item)
    return { apiVersion: type.apiVersion, kind: `${type.kind}List`, metadata, items: bare }
  }

  function watch(kind, request, response) {
    const { resourceVersion, allowWatchBookmarks, timeoutSeconds } = request.query
    const wanted = filterOf(kind, request)
    const send = (type, object) => response.write(`${JSON.stringify({ type, object: present(object, request) })}\n`)
    const since = Number(resourceVersion) || undefined
    response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders()
    if (since && store.isCompacted(since)) return response.end(`${JSON.stringify(EXPIRED)}\n`)
    if (!since) for (const object of store.list(kind).filter(wanted)) send('ADDED', object)
    // An object that starts or stops matching the selectors is added or deleted, as far as this watch knows.
    const unfollow = store.follow(kind, since ?? store.version(), ({ type, object, previous }) => {
      const [was, is] = [previous && wanted(previous), type !== 'DELETED' && wanted(object)]
      if (is) send(was ? 'MODIFIED' : 'ADDED', object)
      else if (was) send('DELETED', object)
    })
    const bookmark = () => send('BOOKMARK', { kind: kind.kind, metadata: { resourceVersion: String(store.version()) } })
    const bookmarks = allowWatchBookmarks === 'true' ? setInterval(bookmark, BOOKMARK_EVERY_MS) : undefined
    const deadline = setTimeout(end, (Number(timeoutSeconds) || 1800) * 1000)
    response.on('close', end)

    function end() {
      unfollow()
      clearInterval(bookmarks)
      clearTimeout(deadline)
      response.end()
    }
  }

  return { get, list, watch }
}
