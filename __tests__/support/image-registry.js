/** A registry of container images on loopback. Its images have manifests and a config, and no layers. */
import { createHash } from 'node:crypto'
import { createServer } from 'node:http'
import { listen, readBody, sendJson } from './servers.js'

const INDEX = 'application/vnd.oci.image.index.v1+json'
const MANIFEST = 'application/vnd.oci.image.manifest.v1+json'
const CONFIG = 'application/vnd.oci.image.config.v1+json'
const TOKEN = 'access-token'

export const basicAuth = (login) => `Basic ${btoa(login)}`

/**
 * With `auth`, which is `basic` or `token`, it wants `login` (`user:password`) or `identityToken`; without either, its
 * tokens are for anyone. Those three, `realm` and `intercept(request, response)` can be set on the result at any time.
 */
export async function startImageRegistry(options = {}) {
  const contents = new Map()
  const registry = { ...options, requests: [] }

  function store(repository, section, mediaType, value) {
    const text = JSON.stringify(value)
    const digest = `sha256:${createHash('sha256').update(text).digest('hex')}`
    contents.set(`/v2/${repository}/${section}/${digest}`, { mediaType, text })
    return { mediaType, digest, size: text.length }
  }

  function storeImage(repository, tag, name) {
    const [os, architecture] = name.split('/')
    const config = store(repository, 'blobs', CONFIG, { os, architecture, config: { Labels: { tag } } })
    const manifest = { schemaVersion: 2, mediaType: MANIFEST, config, layers: [] }
    return { ...store(repository, 'manifests', MANIFEST, manifest), platform: { os, architecture } }
  }

  /** Publishes `repository:tag` for one platform or, given a list, as an index. Returns the digest. */
  function publish(name, platforms = 'linux/amd64') {
    const [repository, tag] = name.split(':')
    const manifests = [platforms].flat().map((platform) => storeImage(repository, tag, platform))
    const { digest } = Array.isArray(platforms)
      ? store(repository, 'manifests', INDEX, { schemaVersion: 2, mediaType: INDEX, manifests })
      : manifests[0]
    contents.set(`/v2/${repository}/manifests/${tag}`, contents.get(`/v2/${repository}/manifests/${digest}`))
    return digest
  }

  const refuse = (response, status, code, headers) => sendJson(response, status, { errors: [{ code }] }, headers)

  function giveToken({ authorization, form }, response) {
    const { login, identityToken } = registry
    const isKnown = identityToken
      ? form.get('refresh_token') === identityToken
      : !login || authorization === basicAuth(login)
    if (!isKnown) return refuse(response, 401, 'UNAUTHORIZED')
    sendJson(response, 200, identityToken ? { access_token: TOKEN } : { token: TOKEN })
  }

  async function serve(incoming, response) {
    const { pathname: path, searchParams: query } = new URL(incoming.url, 'http://registry')
    const form = new URLSearchParams(String(await readBody(incoming)))
    const request = { path, query, form, authorization: incoming.headers.authorization }
    registry.requests.push(request)
    if (registry.intercept?.(request, response)) return
    if (path === '/token') return giveToken(request, response)
    const { auth, login, realm = `http://${registry.host}/token` } = registry
    if (auth && request.authorization !== (auth === 'basic' ? basicAuth(login) : `Bearer ${TOKEN}`)) {
      const challenge = auth === 'basic' ? 'Basic realm="images"' : `Bearer realm="${realm}",service="images"`
      return refuse(response, 401, 'UNAUTHORIZED', { 'www-authenticate': challenge })
    }
    const content = contents.get(path)
    // A registry hides a manifest whose type the client does not accept.
    if (!content || (content.mediaType !== CONFIG && !incoming.headers.accept?.includes(content.mediaType)))
      return refuse(response, 404, 'MANIFEST_UNKNOWN')
    response.writeHead(200, { 'content-type': content.mediaType }).end(content.text)
  }

  const { port, stop } = await listen(createServer(serve))
  return Object.assign(registry, { host: `127.0.0.1:${port}`, publish, stop })
}
