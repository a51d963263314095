import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { createServer } from 'node:net'
import { createSecureContext } from 'node:tls'

/** Listens on loopback, by default on a free port. `stop` also cuts the connections that are still open. */
export async function listen(server, port = 0) {
  const sockets = new Set()
  let most = 0
  server.on('connection', (socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)))
    most = Math.max(most, sockets.size)
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
  const cut = () => {
    for (const socket of sockets) socket.destroy()
  }
  const stop = async () => {
    server.close()
    cut()
  }
  return { port: server.address().port, cut, stop, mostConnections: () => most }
}

/** Below the ports that the kernel hands out by itself, so that no socket takes one before its program has started. */
const OWN_PORTS = [20_000, 32_000]
const promised = new Set()

/** Free ports, for programs that cannot say which one they chose. */
export async function freePorts(count) {
  const ports = []
  while (ports.length < count) {
    const port = randomInt(...OWN_PORTS)
    if (promised.has(port)) continue
    promised.add(port)
    const probe = await listen(createServer(), port).catch((error) => {
      if (error.code !== 'EADDRINUSE') throw error
    })
    if (probe) ports.push(port)
    await probe?.stop()
  }
  return ports
}

/** Node's `request` over kept-alive connections to one server, with or without TLS. */
export function connectTo(url, ca) {
  const secure = url.startsWith('https:')
  const { Agent, request } = secure ? https : http
  const agent = new Agent({ keepAlive: true, ...(secure && { secureContext: createSecureContext({ ca }) }) })
  return {
    request: (target, options, onResponse) => request(target, { ...options, agent }, onResponse),
    close: () => agent.destroy(),
  }
}

export async function readBody(stream) {
  const chunks = []
  for await (const chunk of stream) chunks.push(chunk)
  return Buffer.concat(chunks)
}

export function sendJson(response, status, body, headers) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
}

/** Calls `onLine` with each whole line of a stream. */
export function readLines(stream, onLine) {
  let rest = ''
  stream.setEncoding('utf8').on('data', (text) => {
    const lines = (rest + text).split('\n')
    rest = lines.pop()
    for (const line of lines) onLine(line)
  })
}
