import { describe, expect, test } from 'vitest'
import { eventually } from '../support/waiting.js'
import { kubeconfig, lookUp, OLD_MAP, outcome, serve, startLookUp, status } from './support.js'

const FOUND = [200, { metadata: { name: 'old', uid: '1' } }]
const PRESENT = ['real', 'retired-present']
const UNREACHABLE = ['infrastructure', 'cluster-unreachable']

const FAULTS = {
  'a dropped connection': (_, response) => void response.destroy(),
  'half an answer': (_, response) =>
    void response.writeHead(200, { 'content-length': 99 }).write('{"met', () => response.destroy()),
  'an answer that is not JSON': (_, response) => void response.end('<html>Sign in</html>'),
  'a 500': () => [500, status(500, 'etcdserver: leader changed')],
  "a load balancer's 502": (_, response) => void response.writeHead(502).end('Bad Gateway'),
  'a 429': () => [429, status(429)],
  'no answer': () => new Promise(() => {}),
  'an answer that stops': (_, response) => void response.writeHead(200).write('{"met'),
}

const against = (server, options) => ({ config: kubeconfig({ server: server.url }), ...options })

describe('faults', () => {
  test.each(Object.keys(FAULTS))('%s does not change the verdict', async (name) => {
    const server = await serve((...exchange) => (server.requests.length === 1 ? FAULTS[name](...exchange) : FOUND))
    expect(outcome(await lookUp(against(server, { inputs: { timeout: '20s' } })))).toEqual(PRESENT)
    expect(server.requests).toHaveLength(2)
  })

  test.each(Object.keys(FAULTS))('%s throughout the retry window is one infrastructure error', async (name) => {
    const server = await serve(FAULTS[name])
    const entries = [OLD_MAP, { ...OLD_MAP, name: 'older' }]
    const run = await lookUp(against(server, { entries, inputs: { 'retry-window': '1s', timeout: '16s' } }))
    expect(outcome(run)).toEqual(UNREACHABLE)
    expect(run.errors[0].message).toContain(server.url)
  })

  test('an outage that outlasts the timeout is named as the cause', async () => {
    const run = await lookUp(against(await serve(FAULTS['a 500']), { inputs: { timeout: '3s' } }))
    expect(outcome(run)).toEqual(UNREACHABLE)
    expect(run.errors[0].message).toContain('leader changed')
  })

  test('Retry-After is obeyed, even past the retry window', async () => {
    const server = await serve(() => (server.requests.length < 4 ? [429, status(429), { 'retry-after': 1 }] : FOUND))
    expect(outcome(await lookUp(against(server, { inputs: { 'retry-window': '0s' } })))).toEqual(PRESENT)
    expect(server.requests[3].at - server.requests[0].at).toBeGreaterThan(2900)
  })

  test.each([403, 404])('a %i from a server that is still starting is not believed', async (code) => {
    let probes = 0
    const server = await serve(({ url }, response) => {
      if (server.requests.length === 1) return void response.destroy()
      if (url === '/readyz') return void response.writeHead(++probes < 3 ? 500 : 200).end('ok')
      return probes < 3 ? [code, status(code)] : FOUND
    })
    expect(outcome(await lookUp(against(server)))).toEqual(PRESENT)
  })

  test.each([
    ['a redirect', [302, {}, { location: '/elsewhere' }]],
    ['JSON that is no object of the API', [200, { hello: 'world' }]],
  ])('%s is an error, and is not followed up', async (_, answer) => {
    const server = await serve(() => answer)
    expect(outcome(await lookUp(against(server)))).toEqual(['infrastructure', 'request-refused'])
    expect(server.requests).toHaveLength(1)
  })

  test('a signal ends a request that hangs', async () => {
    const server = await serve(FAULTS['no answer'])
    const action = startLookUp(against(server))
    await eventually('a request', () => server.requests[0])
    action.kill('SIGINT')
    expect(outcome(await action.result)).toEqual(['timeout', 'interrupted'])
    expect(server.requests).toHaveLength(1)
  })
})

describe('discovery', () => {
  const entries = ['a', 'b'].map((name) => ({
    apiVersion: 'example.com/v1alpha1',
    kind: 'Goose',
    namespace: 'farm',
    name,
  }))
  const group = {
    name: 'example.com',
    versions: [{ version: 'v2' }, { version: 'v1' }],
    preferredVersion: { version: 'v2' },
  }
  const geese = ['geese/status', 'geese'].map((name) => ({ name, kind: 'Goose', namespaced: true }))
  const versions = { '/apis/example.com/v2': { resources: [] }, '/apis/example.com/v1': { resources: geese } }
  const aggregated = (version) => ({
    items: [{ metadata: { name: 'example.com' }, versions: [{ version: 'v2' }, { version: 'v1', ...version }] }],
  })
  const served = { resources: [{ resource: 'geese', scope: 'Namespaced', responseKind: { kind: 'Goose' } }] }
  const OBJECT = '/apis/example.com/v1/namespaces/farm/geese/a'
  const routing = (routes) => serve(({ url }) => (url === OBJECT ? FOUND : routes[url] && [200, routes[url]]))

  test.each([
    ['aggregated', { '/apis': aggregated(served) }, 1],
    ['aggregated but stale', { '/apis': aggregated({ freshness: 'Stale' }), ...versions }, 2],
    ['by group version', { '/apis': { groups: [group] }, ...versions }, 3],
    ['with no index of groups', { '/apis/example.com': group, ...versions }, 4],
  ])('%s finds the version that serves a kind, and asks nothing twice', async (_, routes, requests) => {
    const server = await routing(routes)
    expect(outcome(await lookUp(against(server, { entries })))).toEqual(PRESENT)
    expect(server.requests).toHaveLength(requests + entries.length)
  })

  test('a kind whose server is down does not count as absent', async () => {
    const server = await serve(({ url }) =>
      url === '/apis' ? [200, aggregated({ freshness: 'Stale' })] : [503, status(503)],
    )
    expect(outcome(await lookUp(against(server, { entries, inputs: { 'retry-window': '1s' } })))).toEqual(UNREACHABLE)
  })

  test.each([[entries], [[OLD_MAP]]])('a web server that says 404 to everything proves no absence', async (listed) => {
    const server = await serve((_, response) => void response.writeHead(404).end('Not Found'))
    expect(outcome(await lookUp(against(server, { entries: listed })))).toEqual(['usage', 'not-an-api-server'])
  })
})
