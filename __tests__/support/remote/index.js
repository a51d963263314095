import { createServer } from 'node:http'
import { parse, stringify } from 'yaml'
import { removeFolder, temporaryFolder } from '../files.js'
import { listen, sendJson } from '../servers.js'
import { archiveOf, digestOf } from './archives.js'
import { createBucket } from './bucket.js'
import { createRepository } from './git.js'
import { createRegistry } from './registry.js'

function createChartRepository() {
  const charts = []
  const fileOf = ({ name, version }) => `${name}-${version}.tgz`
  const archive = ({ name, files }) => archiveOf(files, `${name}/`)

  function index() {
    const entries = {}
    for (const chart of charts) {
      const { name, version } = chart
      const entry = {
        apiVersion: 'v2',
        name,
        version,
        urls: [fileOf(chart)],
        digest: digestOf(archive(chart)).slice(7),
      }
      entries[name] = [...(entries[name] ?? []), entry]
    }
    return stringify({ apiVersion: 'v1', entries })
  }

  function serve(_request, response, url) {
    if (url.pathname.endsWith('/index.yaml')) return response.end(index())
    if (repository.downloadOutage) return response.writeHead(repository.downloadOutage).end()
    const chart = charts.find((each) => url.pathname.endsWith(`/${fileOf(each)}`))
    response.writeHead(chart ? 200 : 404).end(chart && archive(chart))
  }

  const publish = (files) => charts.push({ ...parse(files['Chart.yaml']), files })
  const repository = { serve, publish, all: () => [...charts] }
  return repository
}

/**
 * Everything outside the cluster, on one loopback port: a Git server, an OCI registry, a bucket, a chart repository
 * and GitHub's compare API. Flux's controllers use the port. The model reads the same content from memory.
 * A service whose `outage` is set answers with that HTTP status. `charts.downloadOutage` spares the index.
 */
export async function startRemote() {
  const folder = temporaryFolder()
  const remote = {
    git: await createRepository(folder),
    registry: createRegistry(),
    bucket: createBucket(),
    charts: createChartRepository(),

    /** The `base...head` of each comparison that GitHub was asked for. */
    comparisons: [],
  }

  function serveGitHub(response, url) {
    const [, range] = /\/compare\/(.*)$/.exec(decodeURIComponent(url.pathname)) ?? []
    if (range) remote.comparisons.push(range)
    const comparison = range && remote.git.compare(...range.split('...'))
    sendJson(response, comparison ? 200 : 404, comparison ?? { message: 'Not Found' })
  }

  const services = { 'platform.git': remote.git, v2: remote.registry, bucket: remote.bucket, charts: remote.charts }
  const server = createServer((request, response) => {
    const url = new URL(request.url, 'http://127.0.0.1')
    const root = url.pathname.split('/')[1]
    if (root === 'github') return serveGitHub(response, url)
    const refusal = services[root] ? services[root].outage : 404
    if (refusal) return response.writeHead(refusal).end()
    Promise.resolve(services[root].serve(request, response, url)).catch(() => response.destroy())
  })
  const { port, stop } = await listen(server)
  return Object.assign(remote, { host: `127.0.0.1:${port}`, stop: () => stop().then(() => removeFolder(folder)) })
}
