/** Reads from OCI registries, and answers their requests for a login. */
import type { RunContext } from '../context.ts'
import { parseObject } from '../kube/answer.ts'
import { isLoopback } from '../kube/proxy.ts'
import { oncePer } from '../once.ts'
import { textOf } from '../repo/values.ts'
import { Http, type NoResponse, nextUrl, type RequestOptions, type Response } from './http.ts'
import { canonicalHost, DOCKER_HUB } from './image-name.ts'
import { type Login, loginFor } from './logins.ts'

interface RegistryOptions {
  maxBytes: number
  accept?: string
  /** Uses plain HTTP, as a Flux source may ask. No login is sent that way, except on loopback. */
  insecure?: boolean
}

const MAX_TOKEN_BYTES = 2 ** 20

/** A registry chooses where its tokens come from. Only these two may have our login sent to another host. */
const TOKEN_HOSTS = new Map([
  ['https://registry-1.docker.io', 'https://auth.docker.io'],
  ['https://registry.gitlab.com', 'https://gitlab.com'],
])

export class RegistryClient {
  /** Callers use this for what is not in a registry, such as the index of a chart repository. */
  readonly http: Http
  readonly #storedLogin: (host: string) => Promise<Login | undefined>
  /** The last Authorization header for each repository. */
  readonly #authorizations = new Map<string, string>()
  /** Hosts on loopback that turned out not to speak TLS. */
  readonly #hostsWithoutTls = new Set<string>()

  constructor(context: RunContext) {
    this.http = new Http(context)
    this.#storedLogin = oncePer((host: string) => loginFor(host, context.signal))
  }

  /** `path` is such as `manifests/1.0`, `blobs/sha256:…` or `tags/list`. */
  async get(
    typedHost: string,
    repository: string,
    path: string,
    options: RegistryOptions,
  ): Promise<Response | NoResponse> {
    const { accept = '*/*', insecure, maxBytes } = options
    const host = canonicalHost(typedHost)
    const scheme = insecure || this.#hostsWithoutTls.has(host) ? 'http' : 'https'
    const url = new URL(`${scheme}://${host === DOCKER_HUB ? 'registry-1.docker.io' : host}/v2/${repository}/${path}`)
    const key = `${url.origin}/${repository}`
    const send = (authorization?: string) =>
      this.http.get(url, { maxBytes, headers: { accept, ...(authorization && { authorization }) } })

    const response = await send(this.#authorizations.get(key))
    if ('refused' in response) {
      if (response.code !== 'EPROTO' || scheme === 'http' || !isLoopback(url)) return response
      this.#hostsWithoutTls.add(host)
      return this.get(host, repository, path, options)
    }
    // A host that the registry redirects to may not ask for the registry's login.
    if (response.status !== 401 || response.url.origin !== url.origin) return response
    const authorization = await this.#authorize(host, repository, response)
    if (typeof authorization !== 'string') return authorization
    this.#authorizations.set(key, authorization)
    return send(authorization)
  }

  /** Gives the Authorization header that answers a challenge, or the response that stands in the way. */
  async #authorize(host: string, repository: string, refusal: Response): Promise<string | Response | NoResponse> {
    const { url } = refusal
    const challenge = refusal.headers['www-authenticate'] ?? ''
    if (!/^bearer /i.test(challenge)) {
      const login = await this.#loginFor(host, url)
      return login && 'basic' in login ? `Basic ${login.basic}` : refusal
    }
    const parameter = (name: string) => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1]
    const realm = nextUrl(url, parameter('realm'))
    if (!realm) return { refused: `${host} gives out its tokens at an address that is not safe to ask` }
    const isTrusted = [url.origin, TOKEN_HOSTS.get(url.origin)].includes(realm.origin)
    const login = isTrusted ? await this.#loginFor(host, realm) : undefined
    const service = parameter('service')
    const wanted = { ...(service && { service }), scope: `repository:${repository}:pull` }
    const request: RequestOptions = { maxBytes: MAX_TOKEN_BYTES }
    if (login && 'identityToken' in login) {
      const grant = { grant_type: 'refresh_token', refresh_token: login.identityToken, client_id: 'flux-deploy-gate' }
      request.form = new URLSearchParams({ ...wanted, ...grant })
    } else {
      for (const [name, value] of Object.entries(wanted)) realm.searchParams.set(name, value)
      request.headers = login && { authorization: `Basic ${login.basic}` }
    }

    const response = await this.http.get(realm, request)
    if ('refused' in response) return response
    const answer = parseObject(response.body.toString())
    const token = textOf(answer?.token) || textOf(answer?.access_token)
    return response.status === 200 && token && /^[!-~]+$/.test(token) ? `Bearer ${token}` : refusal
  }

  /** A login is sent only over TLS, or on loopback. */
  async #loginFor(host: string, destination: URL): Promise<Login | undefined> {
    return destination.protocol === 'https:' || isLoopback(destination) ? this.#storedLogin(host) : undefined
  }
}
