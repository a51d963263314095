import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { connect } from '../../src/kube/connect.ts'
import { removeFolder, temporaryFolder } from '../support/files.js'
import { eventually } from '../support/waiting.js'
import { kubeconfig, serve, status } from './support.js'

const MAPS = { group: '', version: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true }
const EMPTY_LIST = [200, { metadata: { resourceVersion: '1' }, items: null }]

async function open(server, signal = new AbortController().signal) {
  const folder = temporaryFolder()
  const path = join(folder, 'config')
  writeFileSync(path, kubeconfig({ server: server.url }))
  const cluster = await connect({ kubeconfig: path, signal, note() {}, retryWindowMs: 600_000, timeoutMs: 600_000 })
  removeFolder(folder)
  onTestFinished(cluster.close)
  return cluster
}

/** Mirrors a server whose lists are empty, and whose watches `onWatch` answers. Gives the calls of the handlers. */
async function follow(onWatch, signal) {
  const server = await serve(({ url }, response) =>
    url.includes('watch=') ? void onWatch(response.writeHead(200)) : EMPTY_LIST,
  )
  const calls = []
  const handlers = ['replace', 'upsert', 'remove', 'fail'].map((name) => [name, (value) => calls.push([name, value])])
  const cluster = await open(server, signal)
  await cluster.mirror(MAPS, {}, Object.fromEntries(handlers))
  return { server, cluster, calls }
}

test.each([
  ['end at once', (response) => response.end()],
  ['hold a broken line', (response) => response.write('{"type":\n')],
  ['report an error', (response) => response.write(`${JSON.stringify({ type: 'ERROR', object: status(500) })}\n`)],
])('when watches %s, a list shows what has changed', async (_, onWatch) => {
  const { calls } = await follow(onWatch)
  await eventually('a second list', () => calls.length > 1)
  expect(calls.slice(0, 2)).toEqual(Array(2).fill(['replace', []]))
})

test('an event split inside a character arrives whole, and a bookmark moves the version to resume from', async () => {
  const events = [
    { type: 'ADDED', object: { metadata: { name: 'a', resourceVersion: '2' }, data: { text: 'é' } } },
    { type: 'BOOKMARK', object: { metadata: { resourceVersion: '9' } } },
  ]
  const bytes = Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(''))
  const cut = bytes.indexOf('é') + 1
  const { server, calls } = await follow((response) =>
    response.write(bytes.subarray(0, cut), () => response.end(bytes.subarray(cut))),
  )
  expect((await eventually('a second watch', () => server.requests[2])).url).toContain('resourceVersion=9')
  expect(calls[1]).toMatchObject(['upsert', { kind: 'ConfigMap', data: { text: 'é' } }])
})

test('an abort closes every connection, rejects later calls, and is no failure of a mirror', async () => {
  const run = new AbortController()
  const { server, cluster, calls } = await follow((response) => response.flushHeaders(), run.signal)
  await eventually('the watch', () => server.requests[1])
  await cluster.list(MAPS)
  run.abort('SIGINT')
  await expect(cluster.list(MAPS)).rejects.toBe('SIGINT')
  await eventually('the connections to close', () => server.requests.every(({ socket }) => socket.destroyed))
  expect(calls).toEqual([['replace', []]])
})

test.each([
  ['metrics.k8s.io', { status: 'fulfilled', value: [MAPS] }],
  ['example.com', { status: 'rejected', reason: { status: 503, message: 'the API group example.com is unavailable' } }],
])('the search for a kind while the server of %s is down ends as %j', async (name, expected) => {
  const groups = [{ name, versions: [{ version: 'v1' }] }]
  const cluster = await open(await serve(({ url }) => (url === '/apis' ? [200, { groups }] : [503, status(503)])))
  expect(await Promise.allSettled([cluster.resourcesOfKind('ConfigMap')])).toMatchObject([expected])
})
