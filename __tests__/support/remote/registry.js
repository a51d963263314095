import { parse } from 'yaml'
import { sendJson } from '../servers.js'
import { archiveOf, digestOf } from './archives.js'

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json'
const FLUX_LAYER = 'application/vnd.cncf.flux.content.v1.tar+gzip'
const TAGS_A_PAGE = 2
export const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip'

/** The read side of an OCI registry. Its `login`, as `user:password`, is asked of every request. */
export function createRegistry() {
  const blobs = new Map()
  const artifacts = new Map()
  const tags = new Map()

  function store(mediaType, content) {
    const digest = digestOf(content)
    blobs.set(digest, content)
    return { mediaType, digest, size: content.length }
  }

  /** Publishes files as `flux push artifact` or, given a `chart` name, `helm push` would. Returns the digest. */
  function publish(repository, tag, files, { annotations, chart } = {}) {
    const layer = chart ? store(CHART_LAYER, archiveOf(files, `${chart}/`)) : store(FLUX_LAYER, archiveOf(files))
    const metadata = chart ? parse(files['Chart.yaml']) : {}
    const config = store(
      `application/vnd.cncf.${chart ? 'helm' : 'flux'}.config.v1+json`,
      Buffer.from(JSON.stringify(metadata)),
    )
    const manifest = { schemaVersion: 2, mediaType: MANIFEST, config, layers: [layer], annotations }
    const { digest } = store(MANIFEST, Buffer.from(JSON.stringify(manifest)))
    for (const reference of [tag, digest]) artifacts.set(`${repository}/${reference}`, { digest, files, annotations })
    tags.set(repository, new Set(tags.get(repository)).add(tag))
    return digest
  }

  const find = (repository, reference) => artifacts.get(`${repository}/${reference}`)

  /** In pages, as large registries do. */
  function serveTags(response, url, name) {
    if (!tags.has(name)) return sendJson(response, 404, { errors: [{ code: 'NAME_UNKNOWN', message: 'name unknown' }] })
    const rest = [...tags.get(name)].sort().filter((tag) => tag > (url.searchParams.get('last') ?? ''))
    const page = rest.slice(0, TAGS_A_PAGE)
    const next = rest.length > page.length && { link: `<${url.pathname}?last=${page.at(-1)}>; rel="next"` }
    sendJson(response, 200, { name, tags: page }, next)
  }

  function serve(request, response, url) {
    if (registry.login && request.headers.authorization !== `Basic ${btoa(registry.login)}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end()
    const [, repository, section, reference] = /^\/v2\/(.+)\/(\w+)\/([^/]+)$/.exec(url.pathname) ?? []
    if (!repository) return sendJson(response, 200, {})
    if (section === 'tags') return serveTags(response, url, repository)
    const digest = section === 'manifests' ? find(repository, reference)?.digest : reference
    const content = blobs.get(digest)
    if (!content)
      return sendJson(response, 404, { errors: [{ code: 'MANIFEST_UNKNOWN', message: 'manifest unknown' }] })
    const headers = { 'content-type': MANIFEST, 'content-length': content.length, 'docker-content-digest': digest }
    response.writeHead(200, headers).end(content)
  }

  const registry = { publish, find, serve }
  return registry
}
