import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest'
import { ApiError, UnreachableError } from '../../src/kube/cluster.ts'
import { connect } from '../../src/kube/connect.ts'
import { startCluster } from '../support/cluster/index.js'
import { definition } from '../support/cluster/kinds.js'
import { eventually } from '../support/waiting.js'

const HOUR = 3_600_000

/** The order and freshness that the checks rely on in a mirror, which a verdict alone would not show. */
export function testMirror(options) {
  let server
  let proxy
  let namespace
  let count = 0
  beforeAll(async () => {
    server = await startCluster({ ...options, flux: false })
  })
  afterAll(() => server?.stop())
  beforeEach(async () => {
    namespace = `mirror-${++count}`
    await server.addNamespace(namespace)
    proxy = await server.startProxy()
  })

  const configMap = (name, value) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name },
    data: { value },
  })
  const write = (name, value = '1') => server.client.apply(configMap(name, value))
  const lists = () => proxy.matching({ verb: 'list' })

  async function open(limits) {
    const { signal } = new AbortController()
    const kubeconfig = await proxy.kubeconfig()
    const cluster = await connect({ kubeconfig, signal, note() {}, retryWindowMs: HOUR, timeoutMs: HOUR, ...limits })
    onTestFinished(cluster.close)
    return cluster
  }

  async function follow(limits) {
    const cluster = await open(limits)
    const resource = await cluster.resource('', 'ConfigMap')
    const seen = { log: [], objects: [], error: undefined }
    const describe = ({ metadata, data }) => `${metadata.name}=${data.value}`
    const mirror = await cluster.mirror(
      resource,
      { namespace },
      {
        replace(objects) {
          seen.objects = objects
          seen.log.push(`list ${objects.map(describe)}`)
        },
        upsert: (object) => seen.log.push(describe(object)),
        remove: (object) => seen.log.push(`-${object.metadata.name}`),
        fail: (error) => Object.assign(seen, { error }),
      },
    )
    const heard = (line) => eventually(line, () => seen.log.includes(line))
    return { cluster, resource, mirror, seen, heard }
  }

  test('it lists every page, sets the kind, drops managed fields, and then follows changes', async () => {
    for (const name of ['a', 'b', 'c']) await write(name)
    proxy.limitPages(2)
    const { seen, heard } = await follow()
    expect(seen.objects.map(({ kind, metadata }) => [kind, metadata.managedFields])).toEqual(
      Array(3).fill(['ConfigMap', undefined]),
    )
    await server.client.delete(await write('a', '2'))
    await heard('-a')
    expect(seen.log).toEqual(['list a=1,b=1,c=1', 'a=2', '-a'])
  })

  test('a list starts again when its snapshot expires between pages', async () => {
    for (const name of ['a', 'b', 'c']) await write(name)
    proxy.limitPages(1)
    proxy.fail(({ query }) => query.continue, { status: 410 })
    expect((await follow()).seen.log).toEqual(['list a=1,b=1,c=1'])
  })

  test('no change is lost in an outage, and no list is needed after it', async () => {
    const { cluster, seen, heard } = await follow()
    await proxy.watching('configmaps')
    const comeBack = proxy.goDown()
    await eventually('the outage', cluster.outage)
    for (const value of ['1', '2']) await write('a', value)
    comeBack()
    await heard('a=2')
    expect(seen.log).toEqual(['list ', 'a=1', 'a=2'])
    expect(cluster.outage()).toBeUndefined()
  })

  test.each([
    ['in the stream', () => proxy.expireWatches()],
    ['as the status', () => proxy.fail({ verb: 'watch' }, { status: 410 }, { times: 1 }) && proxy.dropConnections()],
  ])('a 410 %s leads to a new list', async (_, expire) => {
    const { heard } = await follow()
    await proxy.watching('configmaps')
    proxy.silenceWatches()
    await write('a')
    expire()
    await heard('list a=1')
    await write('a', '2')
    await heard('a=2')
    expect(lists()).toHaveLength(2)
  })

  test('a silent watch is reopened within a short run', async () => {
    const { heard } = await follow({ timeoutMs: 8000 })
    await proxy.watching('configmaps')
    proxy.silenceWatches()
    await write('a')
    await heard('a=1')
    expect(lists()).toHaveLength(1)
  })

  test('in a long run, a silent watch is reopened when it does not echo an annotation', async () => {
    const { metadata } = await write('a')
    const { cluster, resource, heard } = await follow()
    await proxy.watching('configmaps')
    proxy.silenceWatches()
    expect(await cluster.annotate(resource, metadata, { a: 'b' }, metadata.resourceVersion)).toBe('done')
    await heard('a=1')
    expect(await cluster.annotate(resource, metadata, { a: 'c' }, metadata.resourceVersion)).toBe('conflict')
    expect(await cluster.annotate(resource, { namespace, name: 'absent' }, { a: 'c' }, undefined)).toBe('gone')
  })

  test('a watch whose headers never come is replaced', async () => {
    proxy.fail({ verb: 'watch' }, 'hang', { times: 2 })
    const { seen, heard } = await follow({ timeoutMs: 8000, retryWindowMs: 0 })
    await proxy.watching('configmaps')
    await write('a')
    await heard('a=1')
    expect(seen.error).toBeUndefined()
  })

  test('a resync is not answered by a list that began before it', async () => {
    const { mirror, seen } = await follow()
    let second
    const askAgain = () => {
      second = mirror.resync().then(() => seen.log.length)
    }
    proxy.fail({ verb: 'list' }, askAgain, { times: 1 })
    await mirror.resync()
    expect(await second).toBe(3)
  })

  test('it fails for good once the retry window has passed, and later calls do not wait again', async () => {
    const { cluster, resource, mirror, seen } = await follow({ retryWindowMs: 1000 })
    proxy.goDown()
    expect(await eventually('the failure', () => seen.error)).toBeInstanceOf(UnreachableError)
    await expect(mirror.resync()).rejects.toBe(seen.error)
    await expect(cluster.get(resource, { namespace, name: 'a' })).rejects.toBeInstanceOf(UnreachableError)
    expect(proxy.matching({ verb: 'get' })).toHaveLength(1)
  })

  test('a forbidden watch names its permission', async () => {
    proxy.fail({ verb: 'watch' }, { status: 403 })
    const { seen } = await follow()
    expect(await eventually('the failure', () => seen.error)).toBeInstanceOf(ApiError)
    expect(seen.error).toMatchObject({
      missingPermission: true,
      request: { verb: 'watch', resource: 'configmaps', namespace },
    })
  })

  test('it follows changes across a restart of the API server', async () => {
    const { seen } = await follow()
    await proxy.watching('configmaps')
    await server.restart()
    await eventually('a write', () => write('a').catch(() => false))
    await eventually('the change', () => seen.error ?? seen.log.some((line) => line.endsWith('a=1')))
    expect(seen.error).toBeUndefined()
  })

  /** Mirrors of the ConfigMaps that are labelled `app: <name>`, each in the namespace that `namespaceOf` gives. */
  async function followEach(names, namespaceOf = () => namespace) {
    const cluster = await open()
    const resource = await cluster.resource('', 'ConfigMap')
    const logs = Object.fromEntries(names.map((name) => [name, []]))
    const mirror = (name) =>
      cluster.mirror(
        resource,
        { namespace: namespaceOf(name), labelSelector: `app=${name}` },
        {
          replace: (objects) => logs[name].push(`list ${objects.map(({ metadata }) => metadata.name)}`),
          upsert: ({ metadata, data }) => logs[name].push(`${metadata.name}=${data.value}`),
          remove: ({ metadata }) => logs[name].push(`-${metadata.name}`),
          fail: (error) => logs[name].push(error.message),
        },
      )
    const mirrors = await Promise.all(names.map(mirror))
    return { logs, mirrors, heard: (name, line) => eventually(line, () => logs[name].includes(line)) }
  }

  const APPS = ['a', 'b', 'c', 'd', 'e', 'f']
  const writeLabelled = (name, app, value = '1', where = namespace) =>
    server.client.apply({ ...configMap(name, value), metadata: { namespace: where, name, labels: { app } } })

  test('many mirrors share one list and one watch, and each hears only of its own objects', async () => {
    for (const app of [...APPS, 'other']) await writeLabelled(app, app)
    const { logs, heard } = await followEach(APPS)
    await writeLabelled('other', 'other', '2')
    await writeLabelled('a', 'b', '2')
    await heard('b', 'a=2')
    expect([logs.a, logs.b, logs.c]).toEqual([['list a', '-a'], ['list b', 'a=2'], ['list c']])
    expect(proxy.matching({ resource: 'configmaps' }).map(({ verb, query }) => [verb, query.labelSelector])).toEqual(
      ['list', 'watch'].map((verb) => [verb, 'app in (a,b,c,d,e,f)']),
    )
  })

  test('a new list for one sharer loses and repeats nothing for any of them', async () => {
    const { logs, mirrors, heard } = await followEach(APPS)
    await proxy.watching('configmaps')
    proxy.silenceWatches()
    for (const app of ['a', 'b']) await writeLabelled(app, app)
    await mirrors[0].resync()
    await writeLabelled('a', 'a', '2')
    await heard('a', 'a=2')
    expect([logs.a, logs.b]).toEqual([
      ['list ', 'list a', 'a=2'],
      ['list ', 'b=1'],
    ])
  })

  test('mirrors in several namespaces have a watch in each if one across them is forbidden', async () => {
    const namespaceOf = (name) => (name < 'd' ? namespace : `${namespace}-other`)
    await server.addNamespace(namespaceOf('f'))
    proxy.fail((request) => request.resource === 'configmaps' && !request.namespace, { status: 403 })
    const { logs, heard } = await followEach(APPS, namespaceOf)
    for (const app of ['a', 'f']) await writeLabelled(app, app, '1', namespaceOf(app))
    await Promise.all([heard('a', 'a=1'), heard('f', 'f=1')])
    expect(logs.b).toEqual(['list '])
    expect(proxy.matching({ resource: 'configmaps', verb: 'list', status: 200 })).toHaveLength(2)
  })

  test('a shared list that finds mostly other objects is given up after one page', async () => {
    for (let index = 0; index < 200; index++) await write(`other-${index}`)
    for (const app of APPS) await write(app)
    const cluster = await open()
    const resource = await cluster.resource('', 'ConfigMap')
    const found = []
    const replace = (objects) => found.push(...objects.map(({ metadata }) => metadata.name))
    await Promise.all(APPS.map((name) => cluster.mirror(resource, { namespace, name, once: true }, { replace })))
    expect(found.sort()).toEqual(APPS)
    expect(lists().map(({ query }) => query.limit)).toEqual(['180'])
  })

  test('a later mirror that may lag is filled from a shared watch, and any other is listed', async () => {
    const cluster = await open()
    const resource = await cluster.resource('', 'ConfigMap')
    const log = []
    const mirror = (name, mayLag) => {
      const hear = ({ data }) => log.push(`${name}=${data.value}`)
      const handlers = { replace: (objects) => objects.forEach(hear), upsert: hear }
      return cluster.mirror(resource, { namespace, name, mayLag }, handlers)
    }
    for (const name of ['listed', 'strict']) await write(name)
    await Promise.all(APPS.map((name) => mirror(name, true)))
    for (const name of ['watched', 'a']) await write(name)
    await eventually('the watch', () => log.includes('a=1'))
    for (const name of ['listed', 'watched']) await mirror(name, true)
    await write('listed', '2')
    await eventually('the edit', () => log.includes('listed=2'))
    expect(log).toEqual(['a=1', 'listed=1', 'watched=1', 'listed=2'])
    expect(proxy.matching({ resource: 'configmaps' }).map(({ verb }) => verb)).toEqual(['list', 'watch'])
    await mirror('strict', false)
    expect(lists()).toHaveLength(2)
  })

  test('a later mirror that may lag is not filled from a shared watch that has been lost', async () => {
    const cluster = await open()
    const resource = await cluster.resource('', 'ConfigMap')
    const firstLists = {}
    const mirror = (name) => {
      const replace = (objects) => {
        firstLists[name] ??= objects.map(({ metadata }) => metadata.name)
      }
      return cluster.mirror(resource, { namespace, name, mayLag: true }, { replace, upsert() {} })
    }
    await Promise.all(APPS.map(mirror))
    await proxy.watching('configmaps')
    proxy.silenceWatches()
    await write('late')
    proxy.fail({ verb: 'list' }, () => void mirror('late'), { times: 1 })
    proxy.expireWatches()
    expect(await eventually('its first list', () => firstLists.late)).toEqual(['late'])
  })

  test('a kind is found in every group that has it, once the cache is dropped', async () => {
    const cluster = await open()
    const groups = async () => (await cluster.resourcesOfKind('Service')).map(({ group }) => group)
    expect(await groups()).toEqual([''])
    await server.apply(definition({ group: 'example.com', kind: 'Service' }))
    expect(await groups()).toEqual([''])
    await eventually('the new kind', () => cluster.forgetDiscovery() ?? cluster.resource('example.com', 'Service'))
    expect(await groups()).toEqual(['', 'example.com'])
  })
}
