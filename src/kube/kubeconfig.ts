import type { RequestOptions } from 'node:https'
import type { Cluster as ClusterEntry, User } from '@kubernetes/client-node'
import { KubeConfig } from '@kubernetes/client-node/dist/config.js'
import { isMapping, isTrue, textOf, textsOf } from '../repo/values.ts'
import { UsageError } from '../usage-error.ts'
import { type AsWritten, invalidKubeconfig, loadKubeconfig } from './kubeconfig-files.ts'
import { isLoopback } from './proxy.ts'
import type { Server } from './transport.ts'

/** The cluster and user of the chosen context. */
export interface KubeContext {
  name: string
  server: Server
  cluster: AsWritten<ClusterEntry>
  user: AsWritten<User>
}

const NO_USER = { name: '', written: {}, folder: '' }

export function readContext(kubeconfig: string | undefined, chosen: string | undefined): KubeContext {
  const config = loadKubeconfig(kubeconfig)
  const name = chosen || config.currentContext
  const context = config.getContextObject(name)
  if (!context) {
    const known = [...new Set(config.contexts.map((it) => it.name))].slice(0, 20).join(', ')
    throw new UsageError(
      'context-missing',
      name ? `The kubeconfig has no context "${name}" with a cluster.` : 'The kubeconfig has no current context.',
      known ? `Set \`context\` to one of: ${known}.` : 'It defines no context at all. Check the step that writes it.',
    )
  }
  const cluster = config.getCluster(context.cluster) as KubeContext['cluster'] | null
  if (!cluster) throw invalidKubeconfig(`The kubeconfig has no cluster "${context.cluster}" with a server`)
  const server = serverOf(cluster)
  // Like kubectl, the gate sends no credential over plain HTTP, except on loopback, where nobody can listen in.
  const isPrivate = server.url.protocol === 'https:' || isLoopback(server.url)
  const user = (isPrivate && (config.getUser(context.user) as KubeContext['user'] | null)) || NO_USER
  return { name, server, cluster, user }
}

function serverOf({ name, server, caData, caFile, skipTLSVerify, proxyUrl, written }: KubeContext['cluster']): Server {
  const invalid = (problem: string) => invalidKubeconfig(`The kubeconfig's cluster "${name}" has ${problem}`)
  if ((caData || caFile) && skipTLSVerify) throw invalid('both a certificate authority and insecure-skip-tls-verify')
  const scheme = server.includes('://') ? '' : caData || caFile || skipTLSVerify ? 'https://' : 'http://'
  const address = scheme + server.trim()
  if (!/^https?:/i.test(address) || !URL.canParse(address)) throw invalid('no http or https URL as its server')
  return {
    url: new URL(address),
    proxyUrl: textOf(proxyUrl) || undefined,
    compression: !isTrue(written['disable-compression']),
  }
}

/** The TLS options and headers that KubeConfig gives for a user whose token or certificate is at hand. */
export async function requestOptionsOf(cluster: ClusterEntry, user: KubeContext['user']): Promise<RequestOptions> {
  const { caData, caFile } = cluster
  const { certData, certFile, keyData, keyFile } = user
  const config = new KubeConfig()
  // Inline data wins over a file. The server is a dummy, since KubeConfig refuses plain HTTP and we drop its agent.
  config.loadFromClusterAndUser(
    {
      ...cluster,
      tlsServerName: textOf(cluster.tlsServerName),
      caFile: caData ? undefined : caFile,
      server: 'https:',
      proxyUrl: undefined,
    },
    {
      ...user,
      certFile: certData ? undefined : certFile,
      keyFile: keyData ? undefined : keyFile,
      token: textOf(user.token)?.trim(),
      username: textOf(user.username),
      password: textOf(user.password) ?? '',
      impersonateUser: textOf(user.impersonateUser) || undefined,
      exec: undefined,
      authProvider: undefined,
    },
  )
  const options: RequestOptions = { headers: impersonationOf(user) }
  await config.applyToHTTPSOptions(options).catch(({ path, code }: NodeJS.ErrnoException) => {
    if (!path) throw invalidKubeconfig('The kubeconfig has a list or a mapping where a certificate or key belongs')
    const key = path === caFile ? 'certificate-authority' : path === certFile ? 'client-certificate' : 'client-key'
    throw unreadableFile(key, code)
  })
  const pems = { 'certificate-authority': options.ca, 'client-certificate': options.cert, 'client-key': options.key }
  for (const [key, pem] of Object.entries(pems)) {
    if (pem && !String(pem).includes('-----BEGIN '))
      throw invalidKubeconfig(`The kubeconfig's ${key} is not PEM, which ${key}-data must hold in base64`)
  }
  if (options.cert && !options.key) throw invalidKubeconfig('The kubeconfig has a client certificate but no client-key')
  return { ...options, agent: undefined }
}

/** The path stays out of the message, because people paste the secret itself there. */
export const unreadableFile = (key: string, code = 'not text'): UsageError =>
  invalidKubeconfig(`The file that the kubeconfig names as ${key} cannot be read (${code})`)

/** KubeConfig sends the header for `as`, but not those for `as-uid`, `as-groups` and `as-user-extra`. */
function impersonationOf({ written }: KubeContext['user']): Record<string, string[]> {
  const extra = Object.entries(isMapping(written['as-user-extra']) ? written['as-user-extra'] : {})
  const headers = [
    ['impersonate-uid', written['as-uid']],
    ['impersonate-group', written['as-groups']],
    ...extra.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values]),
  ].map(([name, value]) => [name, textsOf(value).filter(Boolean)] as const)
  return Object.fromEntries(headers.filter(([, values]) => values.length > 0))
}
