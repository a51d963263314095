import { createServer } from 'node:http'
import { removeFolder, temporaryFolder } from '../files.js'
import { listen, sendJson } from '../servers.js'
import { createBucket } from './bucket.js'
import { createChartRepository } from './charts.js'
import { createRepository } from './git.js'
import { createRegistry } from './registry.js'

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
    /** The path of each request that did not come from one of Flux's controllers, which are written in Go. */
    requests: [],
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
    if (!/Go|go-|Helm|flux\//.test(request.headers['user-agent'])) remote.requests.push(url.pathname)
    if (root === 'github') return serveGitHub(response, url)
    const refusal = services[root] ? services[root].outage : 404
    if (refusal) return response.writeHead(refusal).end()
    Promise.resolve(services[root].serve(request, response, url)).catch(() => response.destroy())
  })
  const { port, stop } = await listen(server)
  return Object.assign(remote, { host: `127.0.0.1:${port}`, stop: () => stop().then(() => removeFolder(folder)) })
}
