/** Picks the HTTP agent for `transport.ts`: a direct one, or one that goes through the proxy that kubectl would use. */
import http from 'node:http'
import https from 'node:https'
import { BlockList, isIP } from 'node:net'
import { UsageError } from '../usage-error.ts'

// TCP keep-alive finds a connection that a NAT has forgotten, at no cost in requests.
const AGENT_OPTIONS = { keepAlive: true, keepAliveMsecs: 5000 }

export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '')

export const isLoopback = (url: URL): boolean => /^(localhost|127(\.\d+){3}|::1)$/.test(hostOf(url))

/** A keep-alive agent that reaches the server, through a proxy where kubectl would use one. */
export async function createAgent(
  { url, proxyUrl }: { url: URL; proxyUrl?: string },
  signal: AbortSignal,
): Promise<http.Agent> {
  const typed = proxyUrl ?? proxyFromEnvironment(url, process.env)
  if (!typed) return new (url.protocol === 'https:' ? https : http).Agent(AGENT_OPTIONS)
  const proxy = typed.includes('://') ? typed : `http://${typed}`
  if (!/^(https?|socks5h?):/i.test(proxy) || !URL.canParse(proxy)) {
    throw new UsageError(
      'proxy-invalid',
      `${proxyUrl ? "The kubeconfig's proxy-url" : 'The proxy variable'} is not an http, https or socks5 URL.`,
      'Correct it. Special characters in a password must be percent-encoded.',
    )
  }
  if (/^socks/i.test(proxy)) {
    const { SocksProxyAgent } = await import('socks-proxy-agent')
    // Go leaves the name for the proxy to resolve under either scheme.
    return new SocksProxyAgent(proxy.replace(/^socks5:/i, 'socks5h:'), AGENT_OPTIONS)
  }
  const { HttpsProxyAgent } = await import('https-proxy-agent')
  return new HttpsProxyAgent(proxy, { ...AGENT_OPTIONS, signal })
}

/** By Go's rules, which Node's libraries don't follow: NO_PROXY takes CIDR ranges, and a name covers its subdomains. */
export function proxyFromEnvironment(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string) => env[name] || env[name.toLowerCase()] || undefined
  const exceptions = (variable('NO_PROXY') ?? '').toLowerCase().split(',')
  if (isLoopback(url) || exceptions.some((exception) => covers(exception.trim(), url))) return undefined
  return variable(url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY')
}

function covers(exception: string, url: URL): boolean {
  if (exception === '*') return true
  const host = hostOf(url)
  const [, name = exception, port] = /^\[(.+)\](?::(\d+))?$/.exec(exception) ?? /^([^:]+):(\d+)$/.exec(exception) ?? []
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false
  if (isIP(host)) return inRange(host, name)
  const domain = name.replace(/^\*\./, '.')
  return domain.startsWith('.') ? host.endsWith(domain) : domain !== '' && `.${host}`.endsWith(`.${domain}`)
}

function inRange(address: string, range: string): boolean {
  const [network = '', prefix] = range.split('/')
  const [family, bits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const)
  const length = prefix === undefined ? bits : Number.parseInt(prefix, 10)
  if (isIP(network) !== isIP(address) || !(length >= 0 && length <= bits)) return false
  const list = new BlockList()
  list.addSubnet(network, length, family)
  return list.check(address, family)
}
