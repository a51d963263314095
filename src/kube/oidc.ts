/**
 * Renews the token of an `oidc` auth provider. client-node 1.4 can't: its call to openid-client throws on every
 * issuer, and would ignore the client's secret and the issuer's certificate authority.
 */
import { resolve } from 'node:path'
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js'
import { at, type Mapping, textOf } from '../repo/values.ts'
import { UsageError } from '../usage-error.ts'
import { parseObject } from './answer.ts'
import { ServerClock } from './clock.ts'
import type { Issuer, IssuerOptions } from './issuer.ts'
import { type KubeContext, requestOptionsOf } from './kubeconfig.ts'
import { invalidKubeconfig } from './kubeconfig-files.ts'
import { createAgent } from './proxy.ts'
import { TransientError } from './transient-error.ts'
import { type HttpRequest, Transport } from './transport.ts'

export function oidcIssuer({ authProvider, folder }: KubeContext['user'], { limits, signal }: IssuerOptions): Issuer {
  const setting = (key: string) => textOf(at(authProvider, 'config', key)) || undefined
  const [issuer, clientId, clientSecret] = ['idp-issuer-url', 'client-id', 'client-secret'].map(setting)
  let stored = setting('id-token')
  let refreshToken = setting('refresh-token')

  async function ask(address: unknown, request: Omit<HttpRequest, 'path'>, auth?: string): Promise<Mapping> {
    if (typeof address !== 'string' || !/^https:/i.test(address) || !URL.canParse(address))
      throw notRenewed('has no https URL')
    const url = new URL(address)
    const caFile = setting('idp-certificate-authority')
    const trust = { caData: setting('idp-certificate-authority-data'), caFile: caFile && resolve(folder, caFile) }
    const cluster = { ...trust, name: '', server: address, skipTLSVerify: false }
    const credential = { ...(await requestOptionsOf(cluster, { name: '', written: {}, folder })), auth }
    const server = { url: new URL(url.origin), title: 'OIDC issuer' }
    const agent = await createAgent(server, signal)
    const { status, text } = await new Transport(server, agent, new ServerClock())
      .send({ ...request, path: url.pathname + url.search }, { credential, silenceMs: limits.pluginMs, signal })
      .finally(() => agent.destroy())
    if (status >= 500 || status === 429) throw new TransientError(`the OIDC issuer answered HTTP ${status}`)
    if (status !== 200) throw notRenewed(`answered HTTP ${status}`)
    return parseObject(text) ?? {}
  }

  return async () => {
    if (!issuer || !clientId || !refreshToken) {
      if (stored) return { token: stored, expiresAt: Number.NaN }
      throw invalidKubeconfig("The kubeconfig's auth-provider holds no id-token, nor the means to fetch one")
    }
    // The stored token has one turn: a second call means that it has expired or was rejected.
    let token = stored
    stored = undefined
    if (!token || expiryOf(token) < Date.now()) {
      const endpoint = (await ask(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`, {})).token_endpoint
      const body = new URLSearchParams({ grant_type: 'refresh_token', refresh_token: refreshToken })
      if (!clientSecret) body.set('client_id', clientId)
      const auth = clientSecret && [clientId, clientSecret].map(encodeURIComponent).join(':')
      const contentType = 'application/x-www-form-urlencoded'
      const granted = await ask(endpoint, { method: 'POST', contentType, body: String(body) }, auth)
      refreshToken = textOf(granted.refresh_token) || refreshToken
      token = textOf(granted.id_token)
      if (!token) throw notRenewed('gave no id_token')
    }
    return { token, expiresAt: expiryOf(token) }
  }
}

function expiryOf(token: string): number {
  try {
    return OpenIDConnectAuth.expirationFromToken(token) * 1000 || Number.NaN
  } catch {
    return Number.NaN
  }
}

const notRenewed = (problem: string) =>
  new UsageError(
    'credential-plugin-failed',
    `The kubeconfig's OIDC token could not be renewed: its issuer ${problem}.`,
    "Log in again for a new refresh-token, and check the auth-provider's idp-issuer-url, client-id and client-secret.",
  )
