/** The lowest layer of the client: it sends one HTTP request, once. */
import http from 'node:http'
import https from 'node:https'
import { gunzipSync } from 'node:zlib'
import { UsageError } from '../usage-error.ts'
import type { ServerClock } from './clock.ts'
import { hostOf, isLoopback } from './proxy.ts'
import { tlsOptionsOf } from './tls.ts'
import { TransientError } from './transient-error.ts'

export interface Server {
  url: URL
  proxyUrl?: string
  compression?: boolean
  /** What messages call it, if it is not the API server. */
  title?: string
}

export interface HttpRequest {
  method?: 'POST' | 'PATCH' | 'DELETE'
  path: string
  accept?: string
  /** An object is sent as JSON. */
  body?: object | string
  contentType?: string
  /** A successful response is handed over unread. */
  stream?: boolean
}

export interface HttpResponse {
  status: number
  retryAfter?: string
  /** The `Warning` headers, as sent. */
  warnings?: string[]
  text: string
  stream?: http.IncomingMessage
}

interface SendOptions {
  /** Headers and TLS options, as KubeConfig gives them. */
  credential: https.RequestOptions
  /** How long the server may send nothing. */
  silenceMs: number
  signal: AbortSignal
}

const TLS_REFUSAL = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|UNKNOWN_CA|WRONG_VERSION_NUMBER/

/** Single attempts over kept-alive connections. Whatever goes wrong on the wire becomes a TransientError. */
export class Transport {
  readonly #server: Server
  readonly #agent: http.Agent
  readonly #clock: ServerClock
  #hasAnswered = false

  constructor(server: Server, agent: http.Agent, clock: ServerClock) {
    this.#server = server
    this.#agent = agent
    this.#clock = clock
  }

  send(request: HttpRequest, { credential, silenceMs, signal }: SendOptions): Promise<HttpResponse> {
    signal.throwIfAborted()
    const sentAt = performance.now()
    const payload = typeof request.body === 'object' ? JSON.stringify(request.body) : request.body
    const outgoing = (this.#server.url.protocol === 'https:' ? https : http).request(
      this.#optionsOf(request, payload, credential),
    )

    return new Promise((resolve, reject) => {
      const fail = (error: unknown) => {
        settle()
        reject(error)
        outgoing.destroy()
      }
      const onAbort = () => fail(signal.reason)
      const timer = setTimeout(() => {
        this.dropIdleConnections()
        fail(new TransientError(`no answer within ${silenceMs / 1000}s`, { kind: 'silent' }))
      }, silenceMs)
      function settle() {
        clearTimeout(timer)
        signal.removeEventListener('abort', onAbort)
      }
      signal.addEventListener('abort', onAbort)
      outgoing.on('error', (error) => fail(this.#explain(error)))
      outgoing.on('proxyConnect', ({ statusCode }) => statusCode !== 200 && fail(proxyRefusal(statusCode)))
      outgoing.on('response', (incoming) => {
        const { statusCode: status = 0, headers } = incoming
        this.#hasAnswered = true
        this.#clock.observe(headers.date, sentAt)
        incoming.on('error', (error) => fail(this.#explain(error)))
        if (request.stream && status === 200) {
          settle()
          return resolve({ status, text: '', stream: incoming })
        }
        const chunks: Buffer[] = []
        incoming.on('data', (chunk) => {
          timer.refresh()
          chunks.push(chunk)
        })
        incoming.on('end', () => {
          settle()
          try {
            const bytes = Buffer.concat(chunks)
            const text = (headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString()
            resolve({ status, retryAfter: headers['retry-after'], warnings: incoming.headersDistinct.warning, text })
          } catch {
            reject(new TransientError('an answer that could not be decompressed'))
          }
        })
      })
      outgoing.end(payload)
    })
  }

  /** When one connection has gone silent, those that wait in the pool have probably too. */
  dropIdleConnections(): void {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy()
  }

  #optionsOf(request: HttpRequest, payload: string | undefined, credential: https.RequestOptions) {
    const { method, path, accept, contentType, stream } = request
    const { url, compression } = this.#server
    return {
      agent: this.#agent,
      // Without it a proxy agent guesses from the call stack, and never reuses a tunnel.
      protocol: url.protocol,
      host: hostOf(url),
      port: url.port,
      method,
      path: url.pathname.replace(/\/$/, '') + path,
      auth: credential.auth,
      headers: {
        ...(credential.headers as http.OutgoingHttpHeaders),
        accept: accept ?? 'application/json',
        'user-agent': 'flux-deploy-gate',
        ...(compression && !stream && !isLoopback(url) && { 'accept-encoding': 'gzip' }),
        ...(payload && {
          'content-type': contentType ?? (method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'),
          'content-length': Buffer.byteLength(payload),
        }),
      },
      ...(url.protocol === 'https:' && tlsOptionsOf(credential, hostOf(url))),
    }
  }

  #explain({ code = '', message }: NodeJS.ErrnoException): Error {
    const refusal = TLS_REFUSAL.test(code)
      ? code
      : /wrong version number|alert [a-z ]*(certificate|unknown ca)[a-z ]*/.exec(message)?.[0]
    if (refusal && !this.#hasAnswered) {
      return new UsageError(
        'tls-failed',
        `The TLS handshake with the ${this.#server.title ?? 'API server'} at ${this.#server.url.origin} failed over a certificate or the protocol (${refusal}).`,
        "Check the kubeconfig's server, certificate authority, tls-server-name and client certificate.",
      )
    }
    const reason = message.split('\n')[0] || 'connection failed'
    return new TransientError(reason.includes(code) ? reason : `${reason} (${code})`, { kind: 'broken' })
  }
}

function proxyRefusal(status: number): Error {
  if (status !== 403 && status !== 407)
    return new TransientError(`the proxy answered HTTP ${status}`, { kind: 'broken' })
  return new UsageError(
    'proxy-refused',
    `The proxy refused a tunnel to the API server (HTTP ${status}).`,
    "Check the credentials in the proxy's URL, or list the API server in NO_PROXY.",
  )
}
