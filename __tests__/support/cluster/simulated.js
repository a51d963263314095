import { createServer as createPlainServer } from 'node:http'
import { createServer } from 'node:https'
import { setTimeout as sleep } from 'node:timers/promises'
import { listen, readBody, sendJson } from '../servers.js'
import { authorize } from './authorize.js'
import { discover } from './discovery.js'
import { BUILT_IN_KINDS, kindOfDefinition } from './kinds.js'
import { describeRequest, StatusError, scopeOf } from './protocol.js'
import { createReads } from './reads.js'
import { createStore } from './store.js'
import { createWrites } from './writes.js'

const WEBHOOK_PATIENCE_MS = 200
const DEFINITIONS = BUILT_IN_KINDS.find(({ kind }) => kind === 'CustomResourceDefinition')

async function callWebhook({ name, review }, request) {
  const answer = await review(request)
  if (answer?.deny) throw new StatusError(400, `admission webhook "${name}" denied the request: ${answer.deny}`, {})
  if (answer === 'conflict') throw new StatusError(409, `admission webhook "${name}" denied the request: Conflict`)
  if (answer !== 'hang') return
  await sleep(WEBHOOK_PATIENCE_MS)
  const cause = 'Post "https://127.0.0.1/validate?timeout=2s": context deadline exceeded'
  throw new StatusError(
    500,
    `Internal error occurred: failed calling webhook "${name}": failed to call webhook: ${cause}`,
  )
}

/** An API server in this process. It has the interface of `startRealServer`. */
export async function startSimulatedServer({ tls, ca, users }) {
  const store = createStore()
  const webhooks = new Set()
  const logs = new Set()
  const verbs = { ...createReads(store), ...createWrites(store, admit) }

  async function admit(request) {
    for (const webhook of webhooks) {
      const inScope = new RegExp(scopeOf(webhook.namespace)).test(
        request.namespace ? `${request.namespace}-` : request.name,
      )
      if (inScope && webhook.resources.includes(request.resource)) await callWebhook(webhook, request)
    }
  }

  function authenticate({ headers, socket }) {
    // A resumed TLS session counts as authorized even when it has no certificate.
    const certified = socket.authorized && socket.getPeerCertificate().subject?.CN
    const user = certified || users.get(headers.authorization?.replace(/^Bearer /, ''))
    if (!user) throw new StatusError(401, 'Unauthorized')
    return user
  }

  function sendLog(pod, { container, previous, tailLines, limitBytes }, response) {
    const lines = [...logs].map((logOf) => logOf(pod, container, previous === 'true')).find(Boolean)
    if (!lines) throw new StatusError(400, `container "${container}" in pod "${pod.metadata.name}" is waiting to start`)
    const text = lines.slice(-Number(tailLines ?? lines.length)).map((line) => `${line}\n`)
    response.writeHead(200, { 'content-type': 'text/plain' }).end(Buffer.from(text.join('')).subarray(0, limitBytes))
  }

  async function serve(incoming, response) {
    const text = String(await readBody(incoming))
    const { accept = '', 'content-type': contentType = '', 'user-agent': userAgent = 'unknown' } = incoming.headers
    const request = {
      ...describeRequest(incoming),
      accept,
      contentType,
      userAgent,
      body: text ? JSON.parse(text) : undefined,
    }
    const user = authenticate(incoming)
    const kinds = [...BUILT_IN_KINDS, ...store.list(DEFINITIONS).map(kindOfDefinition)]
    if (request.verb === 'discover') {
      const document = discover(kinds, request)
      return document ? sendJson(response, 200, document) : response.writeHead(404).end('404 page not found\n')
    }
    if (user !== 'admin') authorize(store, user, request)
    const kind = kinds.find(
      ({ group, versions, plural }) =>
        group === request.group && versions.includes(request.version) && plural === request.resource,
    )
    if (!kind || (request.namespace && !kind.namespaced)) return response.writeHead(404).end('404 page not found\n')
    if (!verbs[request.verb]) throw new StatusError(405, `${request.verb} is not simulated`)
    if (request.subresource === 'log') return sendLog(verbs.get(kind, request), request.query, response)
    if (request.verb === 'watch') return verbs.watch(kind, request, response)
    sendJson(response, request.verb === 'create' ? 201 : 200, await verbs[request.verb](kind, request))
  }

  const handle = (incoming, response) =>
    serve(incoming, response).catch((error) => {
      const { code, body } = error instanceof StatusError ? error : new StatusError(500, error.stack)
      sendJson(response, code, body)
    })
  const options = { ...tls, ca, requestCert: true, rejectUnauthorized: false, keepAliveTimeout: 0 }
  const secure = await listen(createServer(options, handle))
  // TLS between two parts of this process would double the cost of a scenario.
  const plain = await listen(createPlainServer({ keepAliveTimeout: 0 }, handle))

  return {
    url: `https://127.0.0.1:${secure.port}`,
    innerUrl: `http://127.0.0.1:${plain.port}`,
    stop: () => Promise.all([secure.stop(), plain.stop()]),
    async restart() {
      store.compact()
      secure.cut()
      plain.cut()
    },
    async addWebhook(webhook) {
      webhooks.add(webhook)
      return async () => webhooks.delete(webhook)
    },
    async rolesTakeEffect() {},
    /** `logOf(pod, container, previous)` stands in for a kubelet's port, and gives the lines if it has them. */
    serveLogs: (logOf) => logs.add(logOf),
  }
}
