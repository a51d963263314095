import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { connect } from '../../src/kube/connect.ts'
import { startCluster } from '../support/cluster/index.js'

const core = (kind) => ({ group: '', version: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true })
const [MAPS, SECRETS] = ['ConfigMap', 'Secret'].map(core)
const OPTIONS = { fieldManager: 'rehearsal', force: true }
const named = (name) => ({ namespace: 'default', name })
const map = (name, fields) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: named(name), ...fields })

let server
let cluster
async function open(roles) {
  const signal = new AbortController().signal
  // The silence limit of so short a run is 2 s, which is also how long the server waits for the test's webhook.
  return connect({ kubeconfig: await server.kubeconfig(roles), signal, note() {}, retryWindowMs: 0, timeoutMs: 1000 })
}
beforeAll(async () => {
  server = await startCluster({ real: true, flux: false })
  await server.apply({ ...map('live', { data: { a: 'old' } }), metadata: { ...named('live'), labels: { app: 'a' } } })
  cluster = await open('admin')
})
afterAll(() => {
  cluster?.close()
  return server?.stop()
})

test('dry runs say what would happen, and change nothing', async () => {
  const changed = await cluster.dryRunApply(MAPS, map('live', { data: { a: 'new' } }), OPTIONS)
  expect(changed).toMatchObject({ status: 200, object: { data: { a: 'new' } } })
  expect(changed.object.metadata.managedFields).toContainEqual(
    expect.objectContaining({ manager: 'rehearsal', fieldsV1: { 'f:data': { 'f:a': {} } } }),
  )
  expect((await cluster.dryRunApply(MAPS, map('new'), OPTIONS)).status).toBe(201)
  expect((await cluster.dryRunCreate(MAPS, map('new'), OPTIONS)).status).toBe(201)
  expect(await cluster.dryRunCreate(MAPS, map('live'), OPTIONS)).toMatchObject({ status: 409, reason: 'AlreadyExists' })
  expect((await cluster.dryRunDelete(MAPS, named('live'))).status).toBe(200)
  expect(await cluster.dryRunDelete(MAPS, named('new'))).toMatchObject({ status: 404, reason: 'NotFound' })
  expect(await cluster.get(MAPS, named('live'))).toMatchObject({ data: { a: 'old' } })
  expect(await cluster.get(MAPS, named('new'))).toBeUndefined()
})

test('a refusal comes with its reason and message', async () => {
  expect(await cluster.dryRunApply(MAPS, map('bad', { data: { 'a/b': '' } }), OPTIONS)).toMatchObject({
    status: 422,
    reason: 'Invalid',
    message: expect.stringContaining('data[a/b]'),
  })
})

test("a Secret's data does not come back", async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: named('key'), stringData: { a: 'b' } }
  expect(Object.keys((await cluster.dryRunApply(SECRETS, secret, OPTIONS)).object)).toEqual(['kind', 'metadata'])
})

test("a webhook's denial or silence is an answer, asked for once", async () => {
  const asked = []
  const long = 'x'.repeat(3000)
  const review = ({ name }) => (asked.push(name) && name === 'slow' ? 'hang' : { deny: long })
  onTestFinished(await server.addWebhook('default', review))
  expect(await cluster.dryRunApply(MAPS, map('slow'), OPTIONS)).toMatchObject({
    status: 500,
    message: expect.stringContaining('failed calling webhook'),
  })
  expect(await cluster.dryRunDelete(MAPS, named('live'))).toMatchObject({
    message: expect.stringContaining(long),
    missingPermission: false,
  })
  expect(asked).toEqual(['slow', 'live'])
})

test('a refusal by RBAC is told apart', async () => {
  const nobody = await open([])
  onTestFinished(nobody.close)
  expect(await nobody.dryRunDelete(MAPS, named('live'))).toMatchObject({
    status: 403,
    missingPermission: true,
    request: { verb: 'delete', resource: 'configmaps', namespace: 'default' },
  })
})

test('a list can select by label and keep who wrote, and discovery knows what has a status', async () => {
  const [live, ...others] = await cluster.list(MAPS, { labelSelector: 'app in (a)', managedFields: 'managers' })
  expect(others).toEqual([])
  expect(live.metadata.managedFields).toMatchObject([{ time: expect.any(String), fieldsV1: undefined }])
  const kinds = [cluster.resource('apps', 'Deployment'), cluster.resource('', 'Pod'), cluster.resource('', 'Endpoints')]
  expect((await Promise.all(kinds)).map(({ hasStatus }) => hasStatus)).toEqual([true, true, undefined])
})
