import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { definition } from '../support/cluster/kinds.js'
import { timestamp } from '../support/cluster/protocol.js'
import { holds } from '../support/flux/types.js'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, layer, role } from '../support/stage/manifests.js'
import { deniesDelete, hangsOnDelete } from '../support/stage/webhooks.js'
import { WITH_LOOKUPS, withoutConfigMaps } from './common.js'

const WITH_ROUTE = { apps: [configMap('web'), configMap('route')] }
const WITHOUT_ROUTE = { apps: [configMap('web')] }
const NAMES_THE_ROUTE = [/ConfigMap\/\S+\/route/, 'keep-routes']
const ORPHAN = finding('prune-orphan', ...NAMES_THE_ROUTE)
const BLOCKED = finding('prune-blocked', ...NAMES_THE_ROUTE)
const UNRESOLVED = finding('prune-unresolved', '/apps', 'kubectl')

/** The change removes the ConfigMap `route`, and the webhook has a say. */
async function routeRemoved(s, review = deniesDelete('route'), spec = {}) {
  await s.deployed([layer('apps', spec)], WITH_ROUTE)
  s.removeWebhook = await s.webhook(review)
  await s.push(WITHOUT_ROUTE)
}

async function refused(s, ...args) {
  await routeRemoved(s, ...args)
  await s.fetch()
  await s.fails('apps', 'PruneFailed')
  await s.warnings('apps')
}

/** A pass that follows at once can still read the old inventory from Flux's cache, and be refused again. */
const succeed = (s) => s.until('a later success', async () => holds(await s.reconcile('apps'), 'Ready'))

async function masked(s, ...args) {
  await refused(s, ...args)
  await succeed(s)
}

async function deleteRouteByHand(s) {
  await s.removeWebhook()
  await s.delete('ConfigMap/route')
}

async function nextDeploy(s, change = { 'README.md': 'Words' }) {
  await s.nextSecond()
  await s.push(change)
}

async function loseEvents(s) {
  for (const { metadata } of await s.warnings('apps')) await s.delete(`Event/${metadata.name}`)
}

const forgets = (scenario) => ({ flux: '2.8', roles: WITH_LOOKUPS, ...scenario })
const retries = (scenario) => ({ flux: '2.9', roles: WITH_LOOKUPS, ...scenario })

export default [
  {
    name: 'a clean prune passes',
    flux: ['2.8', '2.9'],
    arrange: (s) => routeRemoved(s, () => undefined),
    expect: passes(),
  },
  {
    name: 'an object that opts out of pruning is no failure',
    async arrange(s) {
      const kept = configMap('route', 'hello', { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } })
      await s.deployed([layer('apps')], { apps: [configMap('web'), kept] })
      await s.push(WITHOUT_ROUTE)
    },
    expect: passes(),
  },
  forgets({
    name: 'a refused delete is one error, and is not retried',
    arrange: routeRemoved,
    expect: fails('real', ORPHAN),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 0),
  }),
  forgets({
    name: 'a refused delete that a later success masks is red',
    arrange: masked,
    expect: fails('real', ORPHAN, { ready: true }),
    verify: (s) =>
      assert.match(s.proxy.matching({ resource: 'configmaps' })[0].headers.accept, /PartialObjectMetadata/),
  }),
  forgets({
    name: 'a refused delete is found by the prune check alone',
    inputs: { checks: 'prune' },
    arrange: masked,
    expect: fails('real', ORPHAN, { ready: undefined }),
  }),
  forgets({
    name: 'a refused delete that is masked while the watch is silent is red',
    aboutTheGate: true,
    async arrange(s) {
      await routeRemoved(s)
      const unseen = async () => {
        await s.proxy.watching('kustomizations')
        s.proxy.silenceWatches()
        await s.fetch()
        await s.fails('apps', 'PruneFailed')
        await succeed(s)
        s.proxy.expireWatches()
      }
      s.proxy.fail({ verb: 'patch' }, unseen, { times: 1 })
    },
    expect: fails('real', ORPHAN, { ready: true }),
  }),
  forgets({
    name: 'a delete that timed out leaves an orphan too, and a retry would only hide it',
    arrange: (s) => routeRemoved(s, hangsOnDelete('route', { times: 1 })),
    expect: fails('real', finding('prune-orphan', /ConfigMap\/\S+\/route/)),
  }),
  forgets({
    name: 'an old PruneFailed gets no confirming pass',
    async arrange(s) {
      await refused(s)
      await s.backdate('apps', 120_000)
    },
    expect: fails('real', ORPHAN),
    verify: (s) => assert.equal(s.requestsOf('apps').length, 0),
  }),
  forgets({
    name: 'two deletes that one policy refuses are one error that names both, whatever its text holds',
    inputs: { context: 'test' },
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [...WITH_ROUTE.apps, configMap('mirror')] })
      await s.webhook(deniesDelete(undefined, 'policy keep-routes:\nfirst; second;\n100% sure'))
      await s.push(WITHOUT_ROUTE)
      await s.fetch()
      await s.fails('apps', 'PruneFailed')
      await succeed(s)
    },
    expect: fails(
      'real',
      finding(
        'prune-orphan',
        ...NAMES_THE_ROUTE,
        /ConfigMap\/\S+\/mirror/,
        '2 objects were left behind',
        /`kubectl delete configmaps route -n \S+ --context test`/,
        /`kubectl delete configmaps mirror -n \S+ --context test`/,
      ),
      { ready: true },
    ),
  }),
  forgets({
    name: 'two deletes that two policies refuse are two errors',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [...WITH_ROUTE.apps, configMap('mirror')] })
      await s.webhook(deniesDelete('route'))
      await s.webhook(deniesDelete('mirror', 'keep-mirrors'), { name: 'mirrors.example.com' })
      await s.push(WITHOUT_ROUTE)
    },
    expect: fails('real', [ORPHAN, finding('prune-orphan', /ConfigMap\/\S+\/mirror/, 'keep-mirrors')]),
  }),
  forgets({
    name: 'an orphan of an earlier deploy is a warning',
    async arrange(s) {
      await masked(s)
      await nextDeploy(s)
    },
    expect: passes({ warnings: [finding('prune-earlier', ...NAMES_THE_ROUTE)] }),
  }),
  forgets({
    name: 'an orphan that has been deleted since is no failure',
    async arrange(s) {
      await masked(s)
      await deleteRouteByHand(s)
    },
    expect: passes(),
  }),
  forgets({
    name: 'a layer still PruneFailed over an orphan that has been deleted since passes',
    async arrange(s) {
      await refused(s)
      await deleteRouteByHand(s)
    },
    expect: passes(),
  }),
  forgets({
    name: 'an orphan that is back in the inventory is no failure',
    async arrange(s) {
      await masked(s)
      await s.push(WITH_ROUTE)
    },
    expect: passes(),
  }),
  forgets({
    name: 'an orphan that another layer has adopted is no failure',
    async arrange(s) {
      await masked(s)
      await s.apply(layer('edge'))
      await s.push({ edge: [configMap('route')] })
    },
    expect: passes(),
  }),
  {
    name: 'a layer still PruneFailed over an object that another layer has adopted passes',
    flux: ['2.8', '2.9'],
    roles: WITH_LOOKUPS,
    async arrange(s) {
      await s.deployed([layer('apps')], WITH_ROUTE)
      await s.webhook(deniesDelete('route'))
      await s.push({ ...WITHOUT_ROUTE, edge: [configMap('route')] })
      await s.fetch()
      await s.fails('apps', 'PruneFailed')
      await s.apply(layer('edge'))
      await s.isReady('edge')
    },
    expect: passes(),
  },
  forgets({
    name: "a repeated refusal is this deploy's, though its event keeps the old revision",
    async arrange(s) {
      await masked(s)
      await nextDeploy(s, WITH_ROUTE)
      await s.fetch()
      await s.settle()
      await nextDeploy(s, WITHOUT_ROUTE)
      await s.fetch()
      await s.fails('apps', 'PruneFailed')
      await succeed(s)
    },
    expect: fails('real', ORPHAN, { ready: true }),
  }),
  forgets({
    name: 'a combined event without annotations is evidence',
    async arrange(s) {
      await masked(s)
      const [{ metadata, message }] = await s.warnings('apps')
      const combined = {
        message: `(combined from similar events): ${message}`,
        firstTimestamp: timestamp(Date.now() - 600_000),
      }
      await s.patch(`Event/${metadata.name}`, { metadata: { annotations: null }, ...combined })
      await s.patchStatus('apps', { history: null })
    },
    expect: fails('real', ORPHAN, { ready: true }),
  }),
  forgets({
    name: 'history with no event is an error that says how to check by hand',
    async arrange(s) {
      await masked(s)
      await loseEvents(s)
    },
    expect: fails('real', UNRESOLVED, { ready: true }),
  }),
  forgets({
    name: "an earlier deploy's history with no event is no failure",
    async arrange(s) {
      await masked(s)
      await loseEvents(s)
      await nextDeploy(s)
    },
    expect: passes(),
  }),
  forgets({
    name: 'a forbidden look-up is an error that says so',
    roles: withoutConfigMaps('read-write'),
    arrange: masked,
    expect: fails(
      'real',
      finding('prune-unresolved', /ConfigMap\/\S+\/route/, /forbidden|may not|permission|not allowed/i),
      { ready: true },
    ),
  }),
  forgets({
    name: 'a 404 proves nothing for a layer that applies to another cluster',
    async arrange(s) {
      const value = readFileSync(await s.cluster.kubeconfig('admin'), 'utf8')
      await s.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'remote' }, stringData: { value } })
      await masked(s, deniesDelete('route'), { kubeConfig: { secretRef: { name: 'remote' } } })
      await deleteRouteByHand(s)
    },
    expect: fails('real', finding('prune-unresolved', /ConfigMap\/\S+\/route/, /another cluster|kubeConfig/), {
      ready: true,
    }),
  }),
  forgets({
    name: 'evidence counts from the expected commit when a descendant is judged',
    async arrange(s) {
      await masked(s)
      await s.nextSecond()
      await s.commit({ 'README.md': 'Words' })
      await s.fetch()
      await s.settle()
    },
    expect: fails('real', ORPHAN, { ready: true, notices: [finding('superseded')] }),
  }),
  retries({
    name: 'a refused delete is one error',
    arrange: routeRemoved,
    expect: fails('real', BLOCKED),
  }),
  retries({
    name: 'a refused delete that is written in two halves is one error',
    model: { writeGapMs: 250 },
    arrange: routeRemoved,
    expect: fails('real', BLOCKED),
  }),
  retries({
    name: 'a refused delete is one error after several passes',
    async arrange(s) {
      await refused(s)
      await s.reconcile('apps')
    },
    expect: fails('real', BLOCKED),
  }),
  retries({
    name: 'a refused delete is one error without the right to look it up',
    roles: withoutConfigMaps('read-write'),
    arrange: routeRemoved,
    expect: fails('real', BLOCKED),
  }),
  retries({
    name: 'a delete that timed out is retried',
    arrange: (s) => refused(s, hangsOnDelete('route', { times: 2 })),
    expect: passes({ retries: 2, warnings: [finding('recovered', '/apps')] }),
  }),
  retries({
    name: 'a delete that keeps timing out is one error',
    inputs: { 'retry-window': '1s' },
    arrange: (s) => refused(s, hangsOnDelete('route')),
    expect: fails('infrastructure', finding(['retries-exhausted', 'prune-blocked'], '/route'), { retries: [1, 5] }),
  }),
  retries({
    name: 'a lasting refusal is red whichever deploy began it',
    async arrange(s) {
      await refused(s)
      await nextDeploy(s)
    },
    expect: fails('real', BLOCKED),
  }),
  retries({
    name: 'a refusal that Flux has got past is no failure',
    async arrange(s) {
      await refused(s)
      await s.removeWebhook()
      await s.reconcile('apps')
    },
    expect: passes(),
  }),
  retries({
    name: 'a refused object that is back in Git is no failure',
    async arrange(s) {
      await refused(s)
      await s.push(WITH_ROUTE)
    },
    expect: passes(),
  }),
  forgets({
    name: 'a namesake in another API group does not hide the orphan',
    roles: ['read-write', role({ apiGroups: ['*'], resources: ['lanes'], verbs: ['get'] })],
    async arrange(s) {
      const groups = ['old', 'new'].map((age) => `${age}.${s.namespace}.example.com`)
      const [before, after] = groups.map((group) => ({
        apiVersion: `${group}/v1`,
        kind: 'Lane',
        metadata: { name: 'route' },
      }))
      await s.cluster.apply(...groups.map((group) => definition({ group, kind: 'Lane' })))
      await s.deployed([layer('apps')], { apps: [before] })
      await s.webhook(deniesDelete('route'), { resources: ['lanes'] })
      await s.push({ apps: [after] })
      await s.fetch()
      await s.fails('apps', 'PruneFailed')
      await s.warnings('apps')
      await succeed(s)
    },
    expect: fails('real', finding('prune-orphan', 'keep-routes', 'kubectl delete lanes.old.'), { ready: true }),
  }),
]
