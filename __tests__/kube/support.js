import { createServer as createHttpServer } from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import { connect, createServer as createTcpServer } from 'node:net'
import { onTestFinished } from 'vitest'
import { stringify } from 'yaml'
import { startAction } from '../support/action.js'
import { listen, sendJson } from '../support/servers.js'

export const TOKEN = 'top-secret-token-0123456789'
export const OLD_MAP = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'default', name: 'old' }

export const status = (code, message = 'refused') => ({ kind: 'Status', apiVersion: 'v1', code, message })

async function listenForTest(server) {
  const listening = await listen(server)
  onTestFinished(listening.stop)
  return listening
}

/** A bare server for one test. `answer(request, response)` gives `[code, body, headers]`, or nothing for a 404. */
export async function serve(answer = () => {}, tls = undefined) {
  const requests = []
  const handle = async (request, response) => {
    const { url, method, headers, socket } = request
    const user = socket.authorized ? socket.getPeerCertificate().subject.CN : undefined
    requests.push({ url, method, headers, user, socket, at: performance.now() })
    const [code, body, extra] = (await answer(request, response)) ?? [404, status(404)]
    if (!response.headersSent && !response.destroyed) sendJson(response, code, body, extra)
  }
  const { port } = await listenForTest(tls ? createHttpsServer(tls, handle) : createHttpServer(handle))
  return { port, requests, url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}` }
}

/** An HTTP proxy that sends every tunnel to `port` on loopback, whatever it is asked for. */
export async function serveTunnel(port, refusal) {
  const asked = []
  const server = createHttpServer().on('connect', ({ url, headers }, socket) => {
    asked.push({ url, authorization: headers['proxy-authorization'] })
    if (refusal) return socket.end(`HTTP/1.1 ${refusal} No\r\n\r\n`)
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    splice(socket, port)
  })
  return { asked, address: `127.0.0.1:${(await listenForTest(server)).port}` }
}

/** The same in SOCKS5. `asked` is readable only for targets given by name. */
export async function serveSocks(port) {
  const asked = []
  const server = createTcpServer((socket) => {
    socket.once('data', () => {
      socket.write(Buffer.from([5, 0]))
      socket.once('data', (request) => {
        asked.push(request.subarray(5, -2).toString())
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]))
        splice(socket, port)
      })
    })
  })
  return { asked, address: `127.0.0.1:${(await listenForTest(server)).port}` }
}

function splice(socket, port) {
  const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy())
  socket
    .on('error', () => upstream.destroy())
    .pipe(upstream)
    .pipe(socket)
}

export const kubeconfig = (cluster, user = {}, name = 'test') =>
  stringify({
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  })

/** The `retired` check, which is the shortest way to make the bundle ask the cluster about given objects. */
export const startLookUp = ({ config, entries = [OLD_MAP], files, inputs, ...options }) =>
  startAction({
    inputs: { checks: 'retired', retired: 'retired.yaml', kubeconfig: config && 'config', ...inputs },
    files: {
      'retired.yaml': typeof entries === 'string' ? entries : stringify(entries),
      ...(config && { config }),
      ...files,
    },
    ...options,
  })

export const lookUp = (options) => startLookUp(options).result

/** The failure class, then the code of each finding. */
export const outcome = ({ report }) => [report.failureClass, ...report.findings.map(({ code }) => code)]

export const everythingSaid = ({ stdout, stderr, summary, report }) =>
  stdout + stderr + summary + JSON.stringify(report)
