import { gzipSync } from 'node:zlib'
import { beforeAll, describe, expect, test } from 'vitest'
import { proxyFromEnvironment } from '../../src/kube/proxy.ts'
import { createAuthority } from '../support/certificates.js'
import {
  everythingSaid,
  kubeconfig,
  lookUp,
  OLD_MAP,
  outcome,
  serve,
  serveSocks,
  serveTunnel,
  TOKEN,
} from './support.js'

// Only the test's proxy knows where this name leads.
const HOST = 'api.cluster.invalid'
let authority
let tls
let remote
beforeAll(async () => {
  authority = await createAuthority()
  tls = await authority.issue({ hosts: [HOST] })
  remote = { server: `https://${HOST}:6443`, 'certificate-authority-data': btoa(authority.cert) }
})

test('proxy-url wins over the variables, takes a password, and keeps its tunnels open', async () => {
  const server = await serve(undefined, tls)
  const [proxy, other] = await Promise.all([serveTunnel(server.port), serveTunnel(server.port)])
  const entries = Array.from({ length: 30 }, (_, index) => ({ ...OLD_MAP, name: `old-${index}` }))
  const config = kubeconfig({ ...remote, 'proxy-url': `http://me:p%40ss@${proxy.address}` })
  expect(outcome(await lookUp({ config, entries, env: { HTTPS_PROXY: other.address } }))).toEqual(['none'])
  expect(proxy.asked[0]).toEqual({ url: `${HOST}:6443`, authorization: `Basic ${btoa('me:p@ss')}` })
  expect(proxy.asked.length).toBeLessThan(entries.length / 2)
  expect(other.asked).toEqual([])
})

test('HTTPS_PROXY is used, and a remote server may compress', async () => {
  const server = await serve((_, response) => {
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('{"metadata":{"name":"old"}}'))
  }, tls)
  const proxy = await serveTunnel(server.port)
  const run = await lookUp({ config: kubeconfig(remote), env: { HTTPS_PROXY: proxy.address } })
  expect(outcome(run)).toEqual(['real', 'retired-present'])
  expect(server.requests[0].headers['accept-encoding']).toBe('gzip')
})

test('a SOCKS proxy resolves the name itself', async () => {
  const proxy = await serveSocks((await serve(undefined, tls)).port)
  expect(
    outcome(await lookUp({ config: kubeconfig({ ...remote, 'proxy-url': `socks5://${proxy.address}` }) })),
  ).toEqual(['none'])
  expect(proxy.asked).toEqual([HOST])
})

describe.each([
  ['http', serveTunnel],
  ['socks5', serveSocks],
])('through a proxy for %s, a server given by address', (scheme, serveProxy) => {
  test.each([
    ['127.0.0.2', '127.0.0.2', ['none']],
    ['[::1]', '::1', ['none']],
    ['127.0.0.2', 'localhost', ['usage', 'tls-failed']],
    ['127.0.0.2', '127.0.0.1', ['usage', 'tls-failed']],
    ['[::1]', 'localhost', ['usage', 'tls-failed']],
  ])('%s with a certificate for %s gives %j', async (host, certified, expected) => {
    const server = await serve(undefined, await authority.issue({ commonName: certified, hosts: [certified] }))
    const proxy = await serveProxy(server.port)
    const cluster = { ...remote, server: `https://${host}:${server.port}`, 'proxy-url': `${scheme}://${proxy.address}` }
    const entries = Array.from({ length: 30 }, (_, index) => ({ ...OLD_MAP, name: `old-${index}` }))
    expect(outcome(await lookUp({ config: kubeconfig(cluster), entries }))).toEqual(expected)
    expect(proxy.asked.length).toBeGreaterThan(0)
    if (expected[0] === 'none') expect(proxy.asked.length).toBeLessThan(entries.length / 2)
    else expect(server.requests).toEqual([])
  })
})

test('no credential goes to a remote server over plain HTTP', async () => {
  const server = await serve()
  const proxy = await serveTunnel(server.port)
  await lookUp({
    config: kubeconfig({ server: `http://${HOST}` }, { token: TOKEN }),
    env: { HTTP_PROXY: proxy.address },
  })
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([undefined])
})

test.each([
  [407, ['usage', 'proxy-refused']],
  [404, ['infrastructure', 'cluster-unreachable']],
  [502, ['infrastructure', 'cluster-unreachable']],
])("a proxy's %i is not taken for the API server's", async (code, expected) => {
  const proxy = await serveTunnel(0, code)
  const config = kubeconfig({ ...remote, 'proxy-url': `http://me:${TOKEN}@${proxy.address}` })
  const run = await lookUp({ config, inputs: { 'retry-window': '1s' } })
  expect(outcome(run)).toEqual(expected)
  expect(everythingSaid(run)).not.toContain(TOKEN)
})

test.each([
  ['https://api.example.com', '', true],
  ['https://api.example.com', '*', false],
  ['https://api.example.com', 'other.org, Example.com', false],
  ['https://api.example.com', '*.example.com', false],
  ['https://example.com', '.example.com', true],
  ['https://badexample.com', 'example.com', true],
  ['https://api.example.com', 'api.example.com:443', false],
  ['https://api.example.com:6443', 'api.example.com:443', true],
  ['https://10.1.2.3', '10.0.0.0/8', false],
  ['https://11.1.2.3', '10.0.0.0/8,11.0.0.0/99,11.0.0.0/', true],
  ['https://10.1.2.3:6443', '10.1.2.3', false],
  ['https://[fd00::1]', 'fd00::/8', false],
  ['https://[fd00::1]:6443', '[fd00::1]:6443', false],
  ['https://127.0.0.1', '', false],
  ['https://localhost', '', false],
  ['http://api.example.com', '', false],
])('%s with NO_PROXY=%s uses https_proxy: %s', (url, NO_PROXY, used) => {
  expect(proxyFromEnvironment(new URL(url), { https_proxy: 'proxy', NO_PROXY })).toBe(used ? 'proxy' : undefined)
})
