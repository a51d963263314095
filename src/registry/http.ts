/** Requests to the hosts that a change names for its charts and images. Those hosts are not trusted. */
import http from 'node:http'
import https from 'node:https'
import type { SecureContextOptions } from 'node:tls'
import type { RunContext } from '../context.ts'
import { createAgent, isLoopback } from '../kube/proxy.ts'
import { mayAsk } from '../settings/registries.ts'

export interface RequestOptions {
  headers?: Record<string, string>
  /** Makes the request a POST, whose redirects are not followed. */
  form?: URLSearchParams
  maxBytes: number
  tls?: Pick<SecureContextOptions, 'ca' | 'cert' | 'key'>
}

export interface Response {
  /** Where the redirects ended. */
  url: URL
  status: number
  headers: http.IncomingHttpHeaders
  body: Buffer
}

/** Why there is no response, as a clause that names the host. */
export interface NoResponse {
  refused: string
  /** Node's code for the error, if the connection failed. */
  code?: string
  tooLarge?: true
}

const IDLE_TIMEOUT_MS = 10_000
const TOTAL_TIMEOUT_MS = 60_000
const MAX_REDIRECTS = 5
const REDIRECTS = [301, 302, 303, 307, 308]

/** Docker Hub gives out its tokens on another host, which `registries` need not list. */
const listedNameOf = ({ host }: URL) => (host === 'auth.docker.io' ? 'docker.io' : host)

export class Http {
  readonly #context: RunContext
  readonly #agents = new Map<string, Promise<http.Agent>>()
  /** Origins that did not answer in time. Later requests don't each wait for them again. */
  readonly #timedOut = new Map<string, NoResponse>()

  constructor(context: RunContext) {
    this.#context = context
  }

  /** Follows redirects. It rejects only when the run is aborted, or a proxy variable is wrong. */
  async get(start: URL, options: RequestOptions): Promise<Response | NoResponse> {
    // The login and the client certificate are meant for the first origin alone.
    const { authorization: _authorization, ...headers } = options.headers ?? {}
    const anonymous = { ...options, headers, tls: { ca: options.tls?.ca } }
    let url = start
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await this.#send(url, url.origin === start.origin ? options : anonymous)
      if ('refused' in response || !REDIRECTS.includes(response.status) || options.form) return response
      const next = nextUrl(url, response.headers.location)
      if (!next) return { refused: `${url.host} redirects to an address that is not safe to follow` }
      url = next
    }
    return { refused: `${start.host} redirects too often` }
  }

  async #send(url: URL, options: RequestOptions): Promise<Response | NoResponse> {
    const { settings, signal } = this.#context
    if (!mayAsk(listedNameOf(url), settings.registries))
      return { refused: `\`registries\` does not include ${url.host}` }
    const timedOut = this.#timedOut.get(url.origin)
    if (timedOut) return timedOut
    const agent = this.#agents.get(url.origin) ?? createAgent({ url }, signal)
    this.#agents.set(url.origin, agent)
    const response = await exchange(url, options, await agent, signal)
    signal.throwIfAborted()
    if ('refused' in response && response.code === 'ETIMEDOUT') this.#timedOut.set(url.origin, response)
    return response
  }
}

/** The address that a host sends us on to, unless it gives up TLS or leads from outside to the runner's own ports. */
export function nextUrl(from: URL, location: string | undefined): URL | undefined {
  if (!location || !URL.canParse(location, from.href)) return undefined
  const to = new URL(location, from)
  if (isLoopback(to)) return isLoopback(from) && /^https?:$/.test(to.protocol) ? to : undefined
  return to.protocol === 'https:' || (to.protocol === from.protocol && !isLoopback(from)) ? to : undefined
}

function exchange(url: URL, options: RequestOptions, agent: http.Agent, signal: AbortSignal) {
  const { form, maxBytes, tls } = options
  const headers = {
    'user-agent': 'flux-deploy-gate',
    ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
    ...options.headers,
  }
  return new Promise<Response | NoResponse>((resolve) => {
    const { request } = url.protocol === 'https:' ? https : http
    const outgoing = request(url, { ...tls, agent, signal, headers, method: form ? 'POST' : 'GET' })
    const giveUp = () => end({ refused: `${url.host} did not answer in time`, code: 'ETIMEDOUT' })
    const idle = setTimeout(giveUp, IDLE_TIMEOUT_MS)
    const deadline = setTimeout(giveUp, TOTAL_TIMEOUT_MS)
    function end(result: Response | NoResponse) {
      clearTimeout(idle)
      clearTimeout(deadline)
      resolve(result)
      if ('refused' in result) outgoing.destroy()
    }
    const fail = ({ code }: NodeJS.ErrnoException) =>
      end({ refused: `${url.host} could not be reached${code ? ` (${code})` : ''}`, code })

    outgoing.on('error', fail)
    // A proxy's refusal would otherwise be read as the host's own answer.
    outgoing.on('proxyConnect', ({ statusCode }) => {
      if (statusCode !== 200) end({ refused: `the proxy refused ${url.host} (HTTP ${statusCode})` })
    })
    outgoing.on('response', (incoming) => {
      const chunks: Buffer[] = []
      let size = 0
      incoming.on('error', fail)
      incoming.on('data', (chunk: Buffer) => {
        idle.refresh()
        chunks.push(chunk)
        size += chunk.length
        if (size > maxBytes) end({ refused: `${url.host} sent more than ${maxBytes / 2 ** 20} MiB`, tooLarge: true })
      })
      incoming.on('end', () =>
        end({ url, status: incoming.statusCode ?? 0, headers: incoming.headers, body: Buffer.concat(chunks) }),
      )
    })
    outgoing.end(form?.toString())
  })
}
