/** The promises of rbac/rehearse.yaml, as its own service account on a real API server. */
import { afterAll, beforeAll, expect, test } from 'vitest'
import { claim, definition, namespace, service, widget } from '../rehearsals/common.js'
import { createClient } from '../support/cluster/client.js'
import { shippedRoles, startCluster } from '../support/cluster/index.js'
import { GATEWAY_DEFINITIONS } from '../support/cluster/kinds.js'
import { rehearsalToken } from '../support/rehearsal/account.js'
import { configMap, deployment, httpRoute, inNamespace, job, layer, secret } from '../support/stage/manifests.js'

import { eventually } from '../support/waiting.js'

const SECRET = '/api/v1/namespaces/default/secrets/db'
const ACCOUNT = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'web' } }
const POD = deployment('web').spec.template.spec
const objectsNamed = (name) =>
  [
    ...[configMap, service, claim, namespace, deployment, job, layer, httpRoute].map((make) => make(name)),
    { ...ACCOUNT, metadata: { name } },
    { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: { ...POD, serviceAccountName: 'web' } },
    definition({ namespace: name }),
  ].map((manifest) => inNamespace('default', manifest))

let cluster
let account

beforeAll(async () => {
  cluster = await startCluster({ real: true })
  await cluster.apply(...GATEWAY_DEFINITIONS, ...objectsNamed('web'), inNamespace('default', secret('db')))
  account = createClient({ url: cluster.url, ca: cluster.ca, token: await rehearsalToken(cluster) })
})

afterAll(() => {
  account?.close()
  return cluster?.stop()
})

async function pathOf(object) {
  const { name, namespaced } = await cluster.client.resourceOf(object)
  const root = object.apiVersion.includes('/') ? 'apis' : 'api'
  return `/${root}/${object.apiVersion}${namespaced ? `/namespaces/${object.metadata.namespace}` : ''}/${name}/${object.metadata.name}`
}

const labelled = (object) => ({ ...object, metadata: { ...object.metadata, labels: { touched: 'yes' } } })
const byGuard = { code: 403, message: expect.stringContaining('only send dry runs') }
const byRbac = { code: 403, message: expect.stringMatching(/cannot \w+ resource/) }

test.each(objectsNamed('web').map((object, index) => [object.kind, object, objectsNamed('new')[index]]))(
  'a %s takes dry runs, and no real write',
  async (_kind, existing, absent) => {
    const path = await pathOf(existing)
    await account.apply(labelled(existing), { dryRun: true })
    await account.apply(absent, { dryRun: true })
    await account.request('DELETE', `${path}?dryRun=All`)

    await expect(account.apply(labelled(existing))).rejects.toMatchObject(byGuard)
    await expect(account.apply(absent)).rejects.toMatchObject(byGuard)
    await expect(account.create(absent)).rejects.toMatchObject(byGuard)
    await expect(account.patch(existing, labelled({}))).rejects.toMatchObject(byGuard)
    await expect(account.request('DELETE', path)).rejects.toMatchObject(byGuard)
    // The API server ignores the query of a delete that has a body.
    await expect(
      account.request('DELETE', `${path}?dryRun=All`, { body: { gracePeriodSeconds: 0 } }),
    ).rejects.toMatchObject(byGuard)
    await expect(account.request('PUT', path, { body: labelled(existing) })).rejects.toMatchObject(byRbac)
    await expect(account.request('DELETE', path.replace(/\/[^/]*$/, ''))).rejects.toMatchObject(byRbac)

    const { metadata } = await cluster.client.get(existing)
    expect([metadata.labels?.touched, metadata.deletionTimestamp]).toEqual([undefined, undefined])
    expect(await cluster.client.get(absent)).toBeUndefined()
  },
)

test.each([
  ['GET', SECRET],
  ['GET', '/api/v1/secrets'],
  ['GET', '/api/v1/secrets?watch=true'],
  ['PATCH', `${SECRET}?dryRun=All`],
  ['DELETE', `${SECRET}?dryRun=All`],
  ['POST', '/api/v1/namespaces/default/secrets?dryRun=All'],
  ['GET', '/api/v1/namespaces/default/pods/web/log'],
  ['POST', '/api/v1/namespaces/default/pods/web/exec'],
  ['POST', '/api/v1/namespaces/default/pods/web/eviction'],
  ['PATCH', '/api/v1/namespaces/default/pods/web/ephemeralcontainers'],
  ['PATCH', '/api/v1/nodes/node-1?dryRun=All'],
  ['GET', '/api/v1/nodes/node-1/proxy'],
  ['POST', '/api/v1/namespaces/default/serviceaccounts/web/token?dryRun=All'],
  ['GET', '/api/v1/namespaces/default/services/web/proxy'],
  ['PATCH', '/apis/apps/v1/namespaces/default/deployments/web/scale'],
  ['PATCH', '/apis/apps/v1/namespaces/default/deployments/web/status'],
  ['PUT', '/api/v1/namespaces/web/finalize'],
])('%s %s is forbidden', async (method, path) => {
  await expect(account.request(method, path, method === 'GET' ? {} : { body: {} })).rejects.toMatchObject(byRbac)
})

test.each(['/version', '/apis', '/api/v1/nodes', '/api/v1/pods', '/apis/storage.k8s.io/v1/storageclasses'])(
  'GET %s is allowed',
  async (path) => {
    await expect(account.request('GET', path)).resolves.toBeTypeOf('object')
  },
)

test.each(
  shippedRoles('rehearse')
    .filter(({ kind }) => kind !== 'ServiceAccount')
    .map((object) => [object.kind, object]),
)('it may not read, try or delete its own %s', async (_kind, object) => {
  const path = await pathOf(object)
  await expect(account.request('GET', path)).rejects.toMatchObject(byRbac)
  await expect(account.apply(object, { dryRun: true })).rejects.toMatchObject(byRbac)
  await expect(account.request('DELETE', path)).rejects.toMatchObject(byRbac)
})

test('no rule has a wildcard, a subresource, Secrets, or a group of RBAC or admission', () => {
  const { rules } = shippedRoles('rehearse').find(({ kind }) => kind === 'ClusterRole')
  const words = rules.flatMap((rule) => Object.values(rule).flat())
  expect(
    words.filter((word) => /[*/]|^secrets$|rbac|admission|escalate|bind|impersonate|deletecollection/.test(word)),
  ).toEqual([])
})

test('the guard holds for a kind that is added to the role, and for no other account', async () => {
  const extra = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'extra' } }
  const { roleRef, subjects } = shippedRoles('rehearse').find(({ kind }) => kind === 'ClusterRoleBinding')
  await cluster.apply(
    {
      ...extra,
      kind: 'ClusterRole',
      rules: [{ apiGroups: ['web.example.com'], resources: ['widgets'], verbs: ['create', 'patch'] }],
    },
    { ...extra, kind: 'ClusterRoleBinding', roleRef: { ...roleRef, name: 'extra' }, subjects },
  )
  const object = inNamespace('default', widget({ namespace: 'web' }))
  await eventually('the role', () => account.apply(object, { dryRun: true }).catch(() => false))
  await expect(account.apply(object)).rejects.toMatchObject(byGuard)
  await cluster.apply(object)
})
