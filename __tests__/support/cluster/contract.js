import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { deployment, inNamespace } from '../stage/manifests.js'
import { eventually } from '../waiting.js'
import { createClient } from './client.js'
import { startCluster } from './index.js'

const configMap = (name, fields) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: 'default', name, ...fields },
})
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps'
const failure = (promise) =>
  promise.then(
    () => undefined,
    (error) => error.body ?? error,
  )

/** What the scenarios rely on in an API server. The real one runs it too, which keeps the simulation honest. */
export function testApiServer(options) {
  let cluster
  let client
  beforeAll(async () => {
    cluster = await startCluster(options)
    client = cluster.client
  })
  afterAll(() => cluster?.stop())

  test('only a change of spec moves the generation, and only the subresource writes status', async () => {
    const spec = { interval: '1h', prune: true, sourceRef: { kind: 'GitRepository', name: 'a' } }
    const metadata = { namespace: 'default', name: 'apps' }
    const layer = await client.apply({
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata,
      spec,
    })
    await client.patch(layer, { metadata: { annotations: { a: 'b' } }, status: { observedGeneration: 7 } })
    expect(await client.get(layer)).toMatchObject({ metadata: { generation: 1 }, status: { observedGeneration: -1 } })
    await client.patchStatus(layer, { observedGeneration: 1 })
    const changed = await client.patch(layer, { spec: { path: './apps' } })
    expect(changed).toMatchObject({ metadata: { generation: 2 }, status: { observedGeneration: 1 } })
  })

  test("a manager's time moves only when it changes the object, and an apply leaves what others wrote", async () => {
    const web = (version, labels) => inNamespace('default', deployment('web', version, { metadata: { labels } }))
    const apply = (manifest) => client.apply(manifest, { manager: 'flux' })
    const timeIn = ({ metadata }) => metadata.managedFields.find(({ manager }) => manager === 'flux').time
    const first = await apply(web('1', { old: 'yes' }))
    expect(first.spec).toMatchObject({ replicas: 1, progressDeadlineSeconds: 600, strategy: { type: 'RollingUpdate' } })
    await sleep(1100)
    await client.patch(first, { spec: { replicas: 3 } }, { manager: 'autoscaler' })
    await client.patchStatus(first, { replicas: 3 }, { manager: 'controller' })
    const same = await apply(web('1', { old: 'yes' }))
    expect([timeIn(same), same.metadata.generation, same.spec.replicas]).toEqual([timeIn(first), 2, 3])
    expect(same.metadata.managedFields.map((each) => [each.manager, each.operation, each.subresource]).sort()).toEqual([
      ['autoscaler', 'Update', undefined],
      ['controller', 'Update', 'status'],
      ['flux', 'Apply', undefined],
    ])
    const changed = await apply(web('2'))
    expect(timeIn(changed) > timeIn(first)).toBe(true)
    expect([changed.metadata.labels, changed.metadata.generation]).toEqual([undefined, 3])
  })

  test('a watch with a selector adds and deletes an object as it starts and stops matching', async () => {
    const object = await client.apply(configMap('moving', { labels: { tier: 'c' } }))
    for (const tier of ['a', 'b', 'c']) await client.patch(object, { metadata: { labels: { tier } } })
    const labelSelector = 'tier in (a, b),!absent'
    const query = new URLSearchParams({
      labelSelector,
      watch: true,
      timeoutSeconds: 1,
      resourceVersion: object.metadata.resourceVersion,
    })
    const types = []
    await client.stream(`${CONFIG_MAPS}?${query}`, ({ type }) => types.push(type))
    expect(types).toEqual(['ADDED', 'MODIFIED', 'DELETED'])
  })

  test('preconditions refuse a stale patch and the delete of another object', async () => {
    const object = await client.apply(configMap('guarded'))
    await client.patch(object, { data: { a: '1' } })
    const stale = { metadata: { resourceVersion: object.metadata.resourceVersion }, data: { a: '2' } }
    expect(await failure(client.patch(object, stale))).toMatchObject({ code: 409, reason: 'Conflict' })
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', preconditions: { uid: 'other' } }
    expect(await failure(client.request('DELETE', `${CONFIG_MAPS}/guarded`, { body }))).toMatchObject({ code: 409 })
  })

  test('a finalizer holds a deleted object', async () => {
    const object = await client.apply(configMap('held', { finalizers: ['example.com/hold'] }))
    await client.delete(object)
    expect((await client.get(object)).metadata.deletionTimestamp).toMatch(/^\d{4}-.*:\d\dZ$/)
    await client.patch(object, { metadata: { finalizers: null } })
    expect(await client.get(object)).toBeUndefined()
  })

  test('the pages of a list share one snapshot', async () => {
    const labelled = (name) => configMap(name, { labels: { paged: 'yes' } })
    await cluster.apply(...['p1', 'p2', 'p3'].map(labelled))
    const path = `${CONFIG_MAPS}?labelSelector=paged%3Dyes&limit=2`
    const first = await client.request('GET', path)
    await cluster.apply(labelled('p4'))
    const second = await client.request('GET', `${path}&continue=${first.metadata.continue}`)
    expect([...first.items, ...second.items].map(({ metadata }) => metadata.name)).toEqual(['p1', 'p2', 'p3'])
  })

  test('a user can do what its roles allow, and a refusal names the rest', async () => {
    const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }]
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: { namespace: 'default', name: 'r' },
      rules,
    }
    const { name, token } = await cluster.user([role])
    const limited = createClient({ ...cluster, token })
    expect(await limited.request('GET', CONFIG_MAPS)).toMatchObject({ kind: 'ConfigMapList' })
    expect((await failure(limited.request('GET', `${CONFIG_MAPS}/a`))).message).toBe(
      `configmaps "a" is forbidden: User "${name}" cannot get resource "configmaps" in API group "" in the namespace "default"`,
    )
    limited.close()
  })

  test('a webhook can deny or hang', async () => {
    const remove = await cluster.addWebhook('default', ({ name }) => ({ denied: { deny: 'no' }, slow: 'hang' })[name])
    const denial = await failure(client.apply(configMap('denied')))
    expect(denial).toMatchObject({
      code: 400,
      message: 'admission webhook "validate.policy.example.com" denied the request: no',
    })
    expect(denial.reason).toBeUndefined()
    expect(await failure(client.apply(configMap('slow')))).toMatchObject({
      reason: 'InternalError',
      message: expect.stringMatching(
        /^Internal error occurred: failed calling webhook ".*": failed to call webhook: Post /,
      ),
    })
    await remove()
    expect(await failure(client.apply(configMap('denied')))).toBeUndefined()
  })

  test('a watch through the proxy catches up after silence and 410', async () => {
    const proxy = await cluster.startProxy()
    const proxied = createClient({ ...cluster, url: proxy.url, token: (await cluster.user('admin')).token })
    const stop = new AbortController()
    const seen = []
    await proxied.watch(configMap(), (object) => seen.push(object?.metadata.name), stop.signal)
    await proxy.watching('configmaps')
    await cluster.apply(configMap('heard'))
    await eventually('the first change', () => seen.includes('heard'))
    proxy.silenceWatches()
    await cluster.apply(configMap('unheard'))
    expect(seen).not.toContain('unheard')
    proxy.expireWatches()
    await eventually('the second change', () => seen.includes('unheard'))
    expect(proxy.matching({ verb: 'list', resource: 'configmaps' }).length).toBeGreaterThan(1)
    stop.abort()
    proxied.close()
  })
}
