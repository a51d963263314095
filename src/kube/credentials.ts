import type { RequestOptions } from 'node:https'
import { resolve } from 'node:path'
import { textOfFile } from '../repo/text.ts'
import { textOf } from '../repo/values.ts'
import type { ServerClock } from './clock.ts'
import type { Issuer, IssuerOptions } from './issuer.ts'
import { type KubeContext, requestOptionsOf, unreadableFile } from './kubeconfig.ts'
import { invalidKubeconfig } from './kubeconfig-files.ts'
import { oidcIssuer } from './oidc.ts'
import { TransientError } from './transient-error.ts'

const EXPIRY_MARGIN_MS = 10_000

/** Gives each request the user's present credential. KubeConfig alone would renew once a request, and not on a 401. */
export class Credentials {
  readonly #context: KubeContext
  readonly #clock: ServerClock
  readonly #issuer: Issuer | undefined
  readonly #secrets = new Set<string>()
  #current?: RequestOptions
  #renewAt = 0
  #renewal?: Promise<RequestOptions>

  constructor(context: KubeContext, options: IssuerOptions) {
    this.#context = context
    this.#clock = options.clock
    this.#issuer = issuerOf(context, options)
  }

  async current(): Promise<RequestOptions> {
    // A runner whose clock is ahead would otherwise renew for every request.
    if (this.#current && Math.min(Date.now(), this.#clock.now()) < this.#renewAt) return this.#current
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined
    })
    return this.#renewal
  }

  /** Call on a 401. Says whether another credential could be had. */
  rejected(credential: RequestOptions): boolean {
    if (this.#issuer && credential === this.#current) this.#renewAt = 0
    return this.#issuer !== undefined
  }

  /** Masks the credentials in text from a server or proxy, which may echo what it was sent. */
  redact(text: string): string {
    return [...this.#secrets].reduce((result, secret) => result.replaceAll(secret, '***'), text)
  }

  async #renew(): Promise<RequestOptions> {
    const { cluster, user } = this.#context
    const { expiresAt, ...issued } = (await this.#issuer?.().catch((error) => {
      // If a credential was issued before, this failure is an outage and is retried. An OIDC issuer's refusal is final.
      const isOutage = this.#current && error instanceof Error && !user.authProvider
      throw isOutage ? new TransientError(error.message.replace(/\.$/, '')) : error
    })) ?? { expiresAt: Number.NaN }
    const present = { ...user, ...issued }
    const options = await requestOptionsOf(cluster, present)
    if (Object.values(options.headers ?? {}).some((value) => /[^\x20-\x7e]/.test(String(value)))) {
      throw invalidKubeconfig(
        "The kubeconfig's token or impersonated name holds a line break or a character outside ASCII",
      )
    }
    for (const secret of [
      textOf(present.token)?.trim(),
      options.auth && Buffer.from(options.auth).toString('base64'),
    ]) {
      // Masking a word as short as `x` would garble messages and protect nothing.
      if (secret && secret.length >= 8) this.#secrets.add(secret)
    }
    const margin = Math.min(EXPIRY_MARGIN_MS, Math.max(0, expiresAt - Date.now()) / 10)
    this.#renewAt = Number.isNaN(expiresAt) ? Infinity : expiresAt - margin
    this.#current = options
    return options
  }
}

/** As in kubectl, a credential in the kubeconfig itself switches the plugin off. */
function issuerOf(context: KubeContext, options: IssuerOptions): Issuer | undefined {
  const { token, username, certData, certFile, exec, authProvider, written, folder } = context.user
  const tokenFile = textOf(written.tokenFile)
  if (tokenFile) return async () => ({ token: readToken(resolve(folder, tokenFile), token), expiresAt: 0 })
  if (textOf(token)) return undefined
  if (authProvider) return oidcIssuer(context.user, options)
  if (!exec || username || certData || certFile) return undefined
  return async () => (await import('./exec-plugin.ts')).runPlugin(context, options)
}

function readToken(path: string, fallback: string | undefined): string {
  let token = fallback
  try {
    token = textOfFile(path).trim() || fallback
  } catch (error) {
    if (!fallback) throw unreadableFile('tokenFile', (error as NodeJS.ErrnoException).code)
  }
  if (!token) throw invalidKubeconfig('The file that the kubeconfig names as tokenFile is empty')
  return token
}
