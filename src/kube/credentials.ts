import { createSecureContext } from 'node:tls'
import type { ServerClock } from './clock.ts'
import { Fault } from './fault.ts'
import { type ExecPlugin, readNamedFile, type User } from './kubeconfig.ts'
import { invalidKubeconfig } from './kubeconfig-files.ts'

const EXPIRY_MARGIN_MS = 10_000

export interface Credential {
  headers: Record<string, string | string[]>
  cert?: string
  key?: string
}

interface Options {
  clock: ServerClock
  pluginLimitMs: number
  signal: AbortSignal
}

/** Gives each request the user's present credential. */
export class Credentials {
  readonly #user: User
  readonly #options: Options
  readonly #secrets = new Set<string>()
  #current?: Credential
  #renewAt = 0
  #renewal?: Promise<Credential>

  constructor(user: User, options: Options) {
    this.#user = user
    this.#options = options
  }

  async current(): Promise<Credential> {
    // A runner whose clock is ahead would otherwise run the plugin for every request.
    const now = Math.min(Date.now(), this.#options.clock.now())
    if (this.#current && now < this.#renewAt) return this.#current
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined
    })
    return this.#renewal
  }

  /** Call on a 401. Says whether another credential could be had. */
  rejected(credential: Credential): boolean {
    if (credential === this.#current) this.#renewAt = 0
    return Boolean(this.#user.tokenFile || this.#plugin)
  }

  /** For text from a server or proxy, which may echo what it was sent. */
  redact(text: string): string {
    return [...this.#secrets].reduce((result, secret) => result.replaceAll(secret, '***'), text)
  }

  /** As in kubectl, a credential in the kubeconfig itself switches the plugin off. */
  get #plugin(): ExecPlugin | undefined {
    const { token, tokenFile, basic, cert, exec } = this.#user
    return token || tokenFile || basic || cert ? undefined : exec
  }

  async #renew(): Promise<Credential> {
    try {
      const { renewAt, ...issued } = await this.#issue()
      this.#current = this.#credentialOf(issued)
      this.#renewAt = renewAt
      return this.#current
    } catch (error) {
      // What has worked once is not a mistake in the set-up.
      throw this.#current && error instanceof Error ? new Fault(error.message.replace(/\.$/, '')) : error
    }
  }

  async #issue(): Promise<Pick<User, 'token' | 'cert' | 'key'> & { renewAt: number }> {
    const { token, tokenFile, cert, key } = this.#user
    const plugin = this.#plugin
    if (plugin) {
      const { runPlugin } = await import('./exec-plugin.ts')
      const { expiresAt, ...issued } = await runPlugin(plugin, this.#options.pluginLimitMs, this.#options.signal)
      const margin = Math.min(EXPIRY_MARGIN_MS, Math.max(0, expiresAt - Date.now()) / 10)
      return { ...issued, renewAt: Number.isNaN(expiresAt) ? Infinity : expiresAt - margin }
    }
    if (!tokenFile) return { token, cert, key, renewAt: Infinity }
    try {
      const stored = readNamedFile(tokenFile, 'tokenFile').trim()
      if (!stored) throw invalidKubeconfig('The file that the kubeconfig names as tokenFile is empty')
      return { token: stored, cert, key, renewAt: 0 }
    } catch (error) {
      if (!token) throw error
      return { token, cert, key, renewAt: 0 }
    }
  }

  #credentialOf({ token, cert, key }: Pick<User, 'token' | 'cert' | 'key'>): Credential {
    const { basic, impersonation } = this.#user
    const secret = token?.trim() || (basic && Buffer.from(basic).toString('base64'))
    const headers = { ...impersonation, ...(secret && { authorization: `${token ? 'Bearer' : 'Basic'} ${secret}` }) }
    if (Object.values(headers).some((value) => /[^\x20-\x7e]/.test(String(value)))) {
      throw invalidKubeconfig(
        "The kubeconfig's token or impersonated name holds a line break or a character outside ASCII",
      )
    }
    // Masking a word as short as `x` would garble messages and protect nothing.
    if (secret && secret.length >= 8) this.#secrets.add(secret)
    try {
      if (cert && cert !== this.#current?.cert) createSecureContext({ cert, key })
    } catch (error) {
      throw invalidKubeconfig(
        `The client certificate and key cannot be used together (${(error as NodeJS.ErrnoException).code})`,
      )
    }
    return { headers, cert, key }
  }
}
