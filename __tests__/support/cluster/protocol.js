const REASONS = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  409: 'Conflict',
  410: 'Expired',
  415: 'UnsupportedMediaType',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
  503: 'ServiceUnavailable',
  504: 'Timeout',
}

/** A refusal by an API server. `body` is its Status object. */
export class StatusError extends Error {
  constructor(code, message, fields = { reason: REASONS[code] }) {
    super(message)
    this.code = code
    this.body = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, code, ...fields }
  }
}

export const EXPIRED = { type: 'ERROR', object: new StatusError(410, 'too old resource version').body }

export const groupOf = (apiVersion) => (apiVersion.includes('/') ? apiVersion.split('/')[0] : '')

export const apiVersionOf = ({ group, version }) => (group ? `${group}/${version}` : version)

/** A webhook's scope: its namespace, and the namespaces and cluster-scoped objects that are named after it. */
export const scopeOf = (namespace) => `(^|[.])${namespace}[-.]`

/** As a webhook's rules spell it, such as `kustomizations/status`. */
export const resourceOf = (resource, subresource) => (subresource ? `${resource}/${subresource}` : resource)

/** Kubernetes timestamps have whole seconds. */
export const timestamp = (time = Date.now()) => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z')

/** A duration as Go prints it, to the second. */
export function goDuration(ms) {
  const [minutes, seconds] = [Math.floor(ms / 60_000), Math.floor(ms / 1000) % 60]
  return `${minutes ? `${minutes}m` : ''}${seconds}s`
}

/** What a request asks for, in RBAC's terms. A discovery request has the verb `discover`. */
export function describeRequest({ method, url }) {
  const { pathname: path, searchParams } = new URL(url, 'https://127.0.0.1')
  const query = Object.fromEntries(searchParams)
  const [root, ...parts] = path.split('/').filter(Boolean).map(decodeURIComponent)
  const group = root === 'apis' ? parts.shift() : ''
  const version = parts.shift()
  const namespace = parts[0] === 'namespaces' && parts.length > 2 ? parts.splice(0, 2)[1] : undefined
  const [resource, name, subresource] = parts
  const read = ['true', '1'].includes(query.watch) ? 'watch' : name ? 'get' : 'list'
  const verb = resource
    ? { GET: read, POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' }[method]
    : 'discover'
  return { verb, path, query, group, version, namespace, resource, name, subresource }
}

export const isMap = (value) => value !== null && typeof value === 'object' && !Array.isArray(value)

/** RFC 7386. */
export function mergePatch(target, patch) {
  if (!isMap(patch)) return patch
  const result = { ...(isMap(target) && target) }
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key]
    else result[key] = mergePatch(result[key], value)
  }
  return result
}

/** The merge patch that turns `before` into `after`. */
export function patchBetween(before, after) {
  if (!isMap(before) || !isMap(after)) return after ?? null
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])]
  const changed = keys.filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]))
  return Object.fromEntries(changed.map((key) => [key, patchBetween(before[key], after[key])]))
}
