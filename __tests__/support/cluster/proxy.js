import { createServer } from 'node:https'
import { connectTo, listen, readBody, readLines, sendJson } from '../servers.js'
import { eventually } from '../waiting.js'
import { describeRequest, EXPIRED, StatusError } from './protocol.js'

const matches = (request, wanted) =>
  typeof wanted === 'function'
    ? wanted(request)
    : Object.entries(wanted).every(([key, value]) => request[key] === value)

/**
 * Stands between the gate and an API server, logs the requests, and breaks things on demand. A request is matched
 * by a function, or by some of its fields: `{ verb: 'watch', resource: 'kustomizations' }`.
 */
export async function startProxy({ target, tls, ca }) {
  const apiServer = connectTo(target, ca)
  const requests = []
  const faults = new Set()
  const watches = new Set()
  let pageSize

  function relayWatch(request, upstream, response) {
    const watch = { request, response }
    watches.add(watch)
    response.on('close', () => watches.delete(watch)).flushHeaders()
    readLines(upstream, (line) => watch.silent || response.writableEnded || response.write(`${line}\n`))
    upstream.on('end', () => watch.silent || response.end())
  }

  function forward(request, incoming, response) {
    const url = new URL(incoming.url, target)
    if (pageSize && url.searchParams.has('limit')) url.searchParams.set('limit', pageSize)
    const { host, 'content-length': length, ...headers } = incoming.headers
    const body = request.body ? JSON.stringify(request.body) : ''
    if (body) headers['content-length'] = Buffer.byteLength(body)
    if (request.verb === 'watch') delete headers['accept-encoding']
    const outgoing = apiServer.request(url, { method: incoming.method, headers }, (upstream) => {
      request.status = upstream.statusCode
      if (request.fault === 'drop-reply') return response.destroy()
      response.writeHead(upstream.statusCode, upstream.headers)
      upstream.on('error', () => response.destroy())
      if (request.verb === 'watch' && upstream.statusCode === 200) relayWatch(request, upstream, response)
      else upstream.pipe(response)
    })
    outgoing.on('error', () => response.destroy()).end(body)
    response.on('close', () => outgoing.destroy())
  }

  async function serve(incoming, response) {
    const body = await readBody(incoming)
    const request = { ...describeRequest(incoming), headers: incoming.headers, at: performance.now() }
    if (body.length) request.body = JSON.parse(body)
    requests.push(request)
    const fault = [...faults].find(({ match }) => matches(request, match))
    if (fault && --fault.times === 0) faults.delete(fault)
    const answer = typeof fault?.answer === 'function' ? await fault.answer(request) : fault?.answer
    if (answer) request.fault = answer
    if (answer === 'hang') return
    if (answer === 'drop') return response.destroy()
    if (!answer?.status) return forward(request, incoming, response)
    request.status = answer.status
    const status = new StatusError(answer.status, answer.message ?? 'injected fault').body
    sendJson(response, answer.status, status, answer.retryAfter && { 'retry-after': answer.retryAfter })
  }

  const server = createServer({ ...tls, keepAliveTimeout: 0 }, (incoming, response) =>
    serve(incoming, response).catch(() => response.destroy()),
  )
  const { port, cut, stop, mostConnections } = await listen(server)

  /**
   * Answers matching requests with `'drop'`, `'hang'`, `'drop-reply'` (the server still acts), or
   * `{ status, message?, retryAfter? }`. A function may give one of those, or nothing to let the request through once
   * it has finished, with any change to its `body`. Returns the function that ends the fault.
   */
  function fail(match, answer, { times = Infinity } = {}) {
    const fault = { match, answer, times }
    faults.add(fault)
    return () => faults.delete(fault)
  }

  return {
    url: `https://127.0.0.1:${port}`,
    requests,
    mostConnections,
    fail,
    matching: (match) => requests.filter((request) => matches(request, match)),
    requested: (match) => eventually('a request', () => requests.find((request) => matches(request, match))),
    watching: (resource) =>
      eventually(`a watch on ${resource}`, () =>
        [...watches].some((open) => open.request.resource === resource && !open.silent),
      ),
    dropConnections: cut,
    /** Cuts every connection and each new one, until the returned function is called. */
    goDown() {
      cut()
      return fail({}, 'drop')
    },
    /** The open watches stay open, and never deliver anything again. */
    silenceWatches() {
      for (const watch of watches) watch.silent = true
    },
    /** Ends the open watches with 410 Gone. After `silenceWatches`, what happened in between is lost. */
    expireWatches() {
      for (const { response } of watches) if (!response.writableEnded) response.end(`${JSON.stringify(EXPIRED)}\n`)
    },
    limitPages(size) {
      pageSize = size
    },
    async stop() {
      await stop()
      apiServer.close()
    },
  }
}
