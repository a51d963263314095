import { readFileSync } from 'node:fs'
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { everythingSaid, outcome, startLookUp } from '../../kube/support.js'
import { shippedRoles, startCluster } from '../../support/cluster/index.js'
import { definition } from '../../support/cluster/kinds.js'

const RBAC = 'rbac.authorization.k8s.io/v1'
const SWEEP = { 'sweep-retired': true }
const PRESENT = ['real', 'retired-present']

const entryOf = ({ apiVersion, kind, metadata: { namespace, name } }) => ({ apiVersion, kind, namespace, name })
const roleFor = (...verbs) => ({
  apiVersion: RBAC,
  kind: 'ClusterRole',
  metadata: { name: 'retired' },
  rules: [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs }],
})

/** The `retired` check, on whichever API server `options` starts. */
export function testRetired(options) {
  let cluster
  let proxy
  let namespace
  let count = 0
  beforeAll(async () => {
    cluster = await startCluster(options)
  })
  afterAll(() => cluster?.stop())
  beforeEach(async () => {
    namespace = `retired-${++count}`
    await cluster.addNamespace(namespace)
    proxy = await cluster.startProxy()
  })

  const configMap = (name, fields) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name, ...fields },
  })
  const create = (manifest) => cluster.client.apply(manifest)
  const deletes = () => proxy.matching({ verb: 'delete' })

  async function start(objects, { roles = 'admin', ...rest } = {}) {
    const entries = objects.map((object) => (object.metadata ? entryOf(object) : object))
    return startLookUp({ config: readFileSync(await proxy.kubeconfig(roles)), entries, ...rest })
  }
  const check = async (...given) => (await start(...given)).result

  async function holdInInventory(id) {
    const spec = { interval: '1h', prune: true, sourceRef: { kind: 'GitRepository', name: 'other' } }
    const metadata = { namespace, name: 'tenant' }
    const layer = await create({ apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', metadata, spec })
    await cluster.client.patchStatus(layer, { inventory: { entries: [{ id, v: 'v1' }] } })
  }

  describe('looking up', () => {
    test('an absent object passes, and is caught once it is applied again', async () => {
      const entries = [configMap('gone'), { ...entryOf(configMap('back')), reason: 'Replaced by v2' }]
      expect(outcome(await check(entries))).toEqual(['none'])
      await create(configMap('back'))
      const run = await check(entries)
      expect(outcome(run)).toEqual(PRESENT)
      expect(run.errors).toMatchObject([{ file: 'retired.yaml', line: 5 }])
      expect(run.errors[0].message).toContain('Replaced by v2')
      expect(run.errors[0].message).toContain(`kubectl delete configmaps back -n ${namespace}`)
      expect(deletes()).toEqual([])
    })

    test('a kind that is not served is a notice, and one under another version is found there', async () => {
      await cluster.apply(definition({ group: 'example.com', kind: 'Template', versions: ['v2'] }))
      const template = await create({
        apiVersion: 'example.com/v2',
        kind: 'Template',
        metadata: { namespace, name: 'a' },
      })
      const run = await check([
        { ...template, kind: 'Tempalte' },
        { ...template, apiVersion: 'example.com/v1alpha1' },
      ])
      expect(outcome(run)).toEqual([...PRESENT, 'retired-kind-unknown'])
      expect(run.notices).toMatchObject([{ line: 1, message: expect.stringContaining('Tempalte') }])
    })

    test('a kind is found in any case', async () => {
      const object = await create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'miscased', namespace } })
      const run = await check([{ ...entryOf(object), kind: 'Configmap' }])
      expect(outcome(run)).toEqual(PRESENT)
      expect(run.errors[0].message).toContain('ConfigMap/')
    })

    test('a cluster-scoped object is found, whether or not its entry has a namespace', async () => {
      const role = await create({ apiVersion: RBAC, kind: 'ClusterRole', metadata: { name: 'system:old role' } })
      for (const entry of [role, { ...entryOf(role), namespace }]) {
        const run = await check([entry])
        expect(outcome(run)).toEqual(PRESENT)
        expect(run.errors[0].message).toContain(
          "kubectl delete clusterroles.rbac.authorization.k8s.io 'system:old role'`",
        )
      }
    })

    test('a forbidden look-up is one error that names the permission, and other entries still report', async () => {
      const services = ['a', 'b'].map((name) => ({ apiVersion: 'v1', kind: 'Service', namespace, name }))
      const run = await check([...services, await create(configMap('old'))], { roles: [roleFor('get')] })
      expect(outcome(run)).toEqual(['usage', 'permission-missing', 'retired-present'])
      expect(run.errors[0]).toMatchObject({
        line: 1,
        message: expect.stringContaining(`get services in the namespace ${namespace}`),
      })
    })

    test('a terminating object passes once its finalizer lets go', async () => {
      const object = await create(configMap('held', { finalizers: ['example.com/hold'] }))
      await cluster.client.delete(object)
      const action = await start([object], { roles: [roleFor('get')] })
      await action.logged('to finish terminating')
      await cluster.client.patch(object, { metadata: { finalizers: null } })
      expect(outcome(await action.result)).toEqual(['none'])
    })
  })

  describe('sweeping', () => {
    const sweeper = () => [...shippedRoles('read-only'), roleFor('get', 'delete')]

    test('it deletes exactly the listed object, by its UID', async () => {
      const [old, kept] = await Promise.all(['old', 'old-2'].map((name) => create(configMap(name))))
      expect(outcome(await check([old, old], { inputs: SWEEP, roles: sweeper() }))).toEqual(['none', 'retired-swept'])
      expect(deletes()).toMatchObject([{ name: 'old', body: { preconditions: { uid: old.metadata.uid } } }])
      expect(await cluster.client.get(old)).toBeUndefined()
      expect(await cluster.client.get(kept)).toBeDefined()
    })

    test("it never asks for a Secret's data", async () => {
      const secret = await create({ ...configMap('key'), kind: 'Secret', data: { key: btoa('hunter2') } })
      const run = await check([secret], { inputs: SWEEP, roles: sweeper() })
      expect(outcome(run)).toEqual(['none', 'retired-swept'])
      const accepted = new Set(proxy.matching({ resource: 'secrets' }).map(({ headers }) => headers.accept))
      expect([...accepted]).toEqual(['application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1'])
      expect(everythingSaid(run)).not.toContain(btoa('hunter2'))
    })

    test('it names the finalizers that hold an object, and leaves them on', async () => {
      const finalizers = ['example.com/a', 'example.com/b']
      const object = await create(configMap('held', { finalizers }))
      const run = await check([object], { inputs: { ...SWEEP, timeout: '8s' } })
      expect(outcome(run)).toEqual(['real', 'retired-terminating'])
      expect(run.errors[0].message).toContain('example.com/a, example.com/b')
      expect((await cluster.client.get(object)).metadata).toMatchObject({
        finalizers,
        deletionTimestamp: expect.any(String),
      })
    })

    test('it spares an object that was replaced after the look-up', async () => {
      const object = await create(configMap('old'))
      proxy.fail({ verb: 'delete' }, async () => {
        await cluster.client.delete(object)
        await create(configMap('old'))
      })
      const run = await check([object], { inputs: SWEEP })
      expect(outcome(run)).toEqual(PRESENT)
      expect(run.errors[0].message).toContain('new UID')
      expect(await cluster.client.get(object)).toBeDefined()
    })

    test('a delete whose reply is lost is still reported', async () => {
      proxy.fail({ verb: 'delete' }, 'drop-reply', { times: 1 })
      expect(outcome(await check([await create(configMap('old'))], { inputs: SWEEP }))).toEqual([
        'none',
        'retired-swept',
      ])
    })

    test.each([
      ['pull_request', { pull_request: { number: 1 } }],
      ['pull_request_target', {}],
      ['issue_comment', { issue: { number: 1, pull_request: {} } }],
    ])('it refuses on %s', async (name, payload) => {
      const run = await check([await create(configMap('old'))], { inputs: SWEEP, event: { name, payload } })
      expect(outcome(run)).toEqual(PRESENT)
      expect(run.errors[0].message).toContain('pull request')
      expect(deletes()).toEqual([])
    })

    test('it runs in a merge queue', async () => {
      const payload = { merge_group: { head_ref: 'refs/heads/gh-readonly-queue/main/pr-1-abc' } }
      const run = await check([await create(configMap('old'))], {
        inputs: SWEEP,
        event: { name: 'merge_group', payload },
      })
      expect(outcome(run)).toEqual(['none', 'retired-swept'])
    })

    test('it refuses after a failed reconcile', async () => {
      const inputs = {
        ...SWEEP,
        checks: 'reconcile, retired',
        source: 'GitRepository/default/absent',
        revision: 'source',
      }
      const run = await check([await create(configMap('old'))], { inputs })
      expect(run.report.findings).toContainEqual(
        expect.objectContaining({ code: 'retired-present', message: expect.stringContaining('the reconcile failed') }),
      )
      expect(deletes()).toEqual([])
    })

    test('it refuses what an inventory holds, on any page, and its namespace and CRD too', async () => {
      const crd = definition({ group: 'example.com', kind: 'Route' })
      await cluster.apply(crd)
      const route = await create({ apiVersion: 'example.com/v1', kind: 'Route', metadata: { namespace, name: 'a' } })
      await holdInInventory(`${namespace}_a_example.com_Route`)
      const spec = { interval: '1h', prune: true, sourceRef: { kind: 'GitRepository', name: 'other' } }
      await create({
        apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
        kind: 'Kustomization',
        metadata: { namespace, name: 'a' },
        spec,
      })
      proxy.limitPages(1)
      proxy.fail(({ query }) => query.continue, 'drop', { times: 1 })
      const run = await check([route, crd, { apiVersion: 'v1', kind: 'Namespace', name: namespace }], { inputs: SWEEP })
      expect(outcome(run)).toEqual(['real', 'retired-present', 'retired-present', 'retired-present'])
      for (const { message } of run.errors) expect(message).toContain(`inventory of Kustomization/${namespace}/tenant`)
      expect(proxy.matching(({ query }) => query.continue).length).toBeGreaterThan(1)
      expect(deletes()).toEqual([])
    })

    test('it refuses what a HelmRelease with no inventory installed', async () => {
      const spec = { interval: '1h', chartRef: { kind: 'OCIRepository', name: 'chart' } }
      await create({
        apiVersion: 'helm.toolkit.fluxcd.io/v2',
        kind: 'HelmRelease',
        metadata: { namespace, name: 'app' },
        spec,
      })
      const labels = { 'helm.toolkit.fluxcd.io/name': 'app', 'helm.toolkit.fluxcd.io/namespace': namespace }
      const run = await check([await create(configMap('old', { labels }))], { inputs: SWEEP })
      expect(run.errors).toMatchObject([
        { message: expect.stringContaining(`HelmRelease/${namespace}/app installed it`) },
      ])
      expect(deletes()).toEqual([])
    })

    test('it refuses when it may not read the inventories', async () => {
      const run = await check([await create(configMap('old'))], { inputs: SWEEP, roles: [roleFor('get', 'delete')] })
      expect(outcome(run)).toEqual(['usage', 'permission-missing', 'retired-present'])
      expect(deletes()).toEqual([])
    })

    test.each([
      ['a wildcard', (entry) => ({ ...entry, name: 'old-*' })],
      ['no namespace for a kind that has one', (entry) => ({ ...entry, namespace: undefined })],
    ])('an entry with %s stops every deletion', async (_, spoil) => {
      const object = await create(configMap('old'))
      const run = await check([object, spoil(entryOf(object))], { inputs: SWEEP })
      expect(outcome(run).slice(0, 2)).toEqual(['usage', 'retired-list-invalid'])
      expect(deletes()).toEqual([])
    })

    test('a missing delete permission is reported as such', async () => {
      const roles = [...shippedRoles('read-write'), roleFor('get')]
      const run = await check([await create(configMap('old'))], { inputs: SWEEP, roles })
      expect(outcome(run)).toEqual(['usage', 'permission-missing'])
      expect(run.errors[0].message).toContain(`delete configmaps in the namespace ${namespace}`)
    })

    test('a denial is reported as such', async () => {
      const object = await create(configMap('old'))
      const remove = await cluster.addWebhook(namespace, () => ({ deny: 'routes are forever' }))
      const run = await check([object], { inputs: SWEEP })
      await remove()
      expect(outcome(run)).toEqual(['real', 'retired-delete-denied'])
      expect(run.errors[0].message).toContain('routes are forever')
    })

    test.each([403, 404, 409, 500])('a denial with the status %i is still a denial', async (status) => {
      proxy.fail({ verb: 'delete' }, { status, message: 'admission webhook "a" denied the request: no' })
      expect(outcome(await check([await create(configMap('old'))], { inputs: SWEEP }))).toEqual([
        'real',
        'retired-delete-denied',
      ])
      expect(deletes()).toHaveLength(1)
    })
  })
}
