import { randomUUID } from 'node:crypto'
import { apiVersionOf, EXPIRED, StatusError } from './protocol.js'
import { qualified } from './store.js'

const BOOKMARK_EVERY_MS = 1000
const METADATA = { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata' }
const EVENT_FIELDS = /^(involvedObject\.(kind|namespace|name|uid|apiVersion)|reason|type)$/

export const notFound = (kind, name) =>
  new StatusError(404, `${qualified(kind)} "${name}" not found`, {
    reason: 'NotFound',
    details: { name, group: kind.group, kind: kind.plural },
  })

function termsOf(selector = '') {
  return selector
    .split(',')
    .filter(Boolean)
    .map((term) => /^(.*?)(?:(!=|==|=)(.*))?$/.exec(term).slice(1))
}

function filterOf(kind, { namespace, query }) {
  const fields = termsOf(query.fieldSelector)
  for (const [field] of fields) {
    const supported = /^metadata\.name(space)?$/.test(field) || (kind.kind === 'Event' && EVENT_FIELDS.test(field))
    if (!supported) throw new StatusError(400, `field label not supported: ${field}`)
  }
  const labels = termsOf(query.labelSelector)
  const holds = (actual, operator, value) =>
    operator ? (actual === value) === (operator !== '!=') : actual !== undefined
  const fieldOf = (object, field) => field.split('.').reduce((value, key) => value?.[key], object) ?? ''
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    fields.every(([field, ...test]) => holds(fieldOf(object, field), ...test)) &&
    labels.every(([key, ...test]) => holds(object.metadata.labels?.[key], ...test))
}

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
    const unfollow = store.follow(
      kind,
      since ?? store.version(),
      ({ type, object }) => wanted(object) && send(type, object),
    )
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
