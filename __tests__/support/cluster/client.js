import { setTimeout as sleep } from 'node:timers/promises'
import { connectTo, readBody, readLines } from '../servers.js'
import { StatusError } from './protocol.js'

const REOPEN_PAUSE_MS = 100

export class UnknownKindError extends Error {}

const orUndefinedIfMissing = (error) => {
  if (error.code !== 404 && !(error instanceof UnknownKindError)) throw error
}

/**
 * The tests' own small Kubernetes client, which shares no code with the gate's. Objects are addressed by any value
 * shaped like a manifest: `{ apiVersion, kind, metadata: { namespace, name } }`.
 */
export function createClient({ url, ca, token, agent = 'tests' }) {
  const server = connectTo(url, ca)
  const resources = new Map()

  function open(method, path, { body, contentType = 'application/json', signal } = {}) {
    const text = body === undefined ? '' : JSON.stringify(body)
    const headers = {
      authorization: `Bearer ${token}`,
      'user-agent': agent,
      'content-type': contentType,
      'content-length': Buffer.byteLength(text),
    }
    return new Promise((resolve, reject) => {
      server
        .request(url + path, { method, headers, signal }, resolve)
        .on('error', reject)
        .end(text)
    })
  }

  async function request(method, path, options) {
    const response = await open(method, path, options)
    const text = String(await readBody(response))
    const body = response.headers['content-type']?.includes('json') ? JSON.parse(text) : { message: text }
    if (response.statusCode < 300) return body
    // A real server says this while it fills the cache of a new kind.
    if (response.statusCode === 429) return sleep(REOPEN_PAUSE_MS).then(() => request(method, path, options))
    throw new StatusError(response.statusCode, body.message, body)
  }

  const rootOf = (apiVersion) => `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`

  async function resourceOf({ apiVersion, kind }) {
    const key = `${apiVersion}/${kind}`
    if (!resources.has(key)) {
      const served = await request('GET', rootOf(apiVersion)).catch(orUndefinedIfMissing)
      const found = served?.resources.find((resource) => resource.kind === kind && !resource.name.includes('/'))
      if (!found) throw new UnknownKindError(`no matches for kind "${kind}" in version "${apiVersion}"`)
      resources.set(key, found)
    }
    return resources.get(key)
  }

  async function collectionOf(object) {
    const { name, namespaced } = await resourceOf(object)
    const namespace = namespaced && object.metadata?.namespace
    return `${rootOf(object.apiVersion)}${namespace ? `/namespaces/${namespace}` : ''}/${name}`
  }

  const pathOf = async (object) => `${await collectionOf(object)}/${encodeURIComponent(object.metadata.name)}`
  const typed = ({ apiVersion, kind }, { items }) => items.map((item) => ({ ...item, apiVersion, kind }))
  const merge = (path, body, manager = agent) =>
    request('PATCH', `${path}?fieldManager=${manager}`, { body, contentType: 'application/merge-patch+json' })

  /** Gives `onEvent` the events of one watch request, until that ends. */
  async function stream(path, onEvent, signal) {
    const response = await open('GET', path, { signal })
    readLines(response, (line) => response.statusCode === 200 && onEvent(JSON.parse(line)))
    await new Promise((resolve) => response.on('error', resolve).on('close', resolve))
  }

  /** Calls `onChange(object, previous)` for what exists and for each change, with no `object` after a deletion. */
  async function watch(type, onChange, signal) {
    const path = await collectionOf(type)
    const known = new Map()
    const update = (uid, object) => {
      const previous = known.get(uid)
      if (object) known.set(uid, object)
      else known.delete(uid)
      if (object?.metadata.resourceVersion !== previous?.metadata.resourceVersion) onChange(object, previous)
    }
    const relist = async () => {
      const list = await request('GET', path, { signal })
      const present = new Set(list.items.map(({ metadata }) => metadata.uid))
      for (const uid of known.keys()) if (!present.has(uid)) update(uid)
      for (const object of typed(type, list)) update(object.metadata.uid, object)
      return list.metadata.resourceVersion
    }
    const onEvent = ({ type, object }) =>
      type === 'ERROR' || update(object.metadata.uid, type === 'DELETED' ? undefined : object)
    const follow = (version) => stream(`${path}?watch=true&resourceVersion=${version}`, onEvent, signal)
    const keepFollowing = async (first) => {
      for (let version = first; !signal.aborted; version = undefined) {
        // A real server ends watches when it restarts, and just after a CRD is created.
        await Promise.resolve(version ?? relist())
          .then(follow)
          .catch(() => {})
        await sleep(REOPEN_PAUSE_MS)
      }
    }
    keepFollowing(await relist())
  }

  return {
    request,
    resourceOf,
    stream,
    watch,
    get: (object) =>
      pathOf(object)
        .then((path) => request('GET', path))
        .catch(orUndefinedIfMissing),
    list: async (type) => typed(type, await request('GET', await collectionOf(type))),
    create: async (body) => request('POST', await collectionOf(body), { body }),
    async apply(body, { dryRun, manager = agent } = {}) {
      const path = `${await pathOf(body)}?fieldManager=${manager}&force=true${dryRun ? '&dryRun=All' : ''}`
      return request('PATCH', path, { body, contentType: 'application/apply-patch+yaml' })
    },
    patch: async (object, patch, { manager } = {}) => merge(await pathOf(object), patch, manager),
    patchStatus: async (object, status, { manager, metadata } = {}) =>
      merge(`${await pathOf(object)}/status`, { metadata, status }, manager),
    async delete(object, options) {
      const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy: 'Background', ...options }
      return request('DELETE', await pathOf(object), { body }).catch(orUndefinedIfMissing)
    },
    close: server.close,
  }
}
