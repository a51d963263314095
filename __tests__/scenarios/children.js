/** Children that are hard to find: on a source that does not exist, of a kind not yet served, or made by an operator. */
import { setTimeout as sleep } from 'node:timers/promises'
import { shippedRoles } from '../support/cluster/index.js'
import { definition, fluxDefinitions } from '../support/cluster/kinds.js'
import { entryOf } from '../support/flux/manifests.js'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { configMap, inNamespace, layer, release, source } from '../support/stage/manifests.js'
import { denies, holds } from '../support/stage/webhooks.js'
import { parentOf, whileHeld } from './common.js'

const GROUP = 'fluxcd.controlplane.io'
const MISTYPED = { cluster: [layer('apps', { on: 'GitRepository/rpeo' })], apps: [configMap('web')] }
const NO_SOURCE = fails('real', finding('source-not-found', '/apps', 'rpeo', 'sourceRef'))
const WITHOUT_RESOURCE_SETS = shippedRoles('read-write').map(({ rules, ...manifest }) => ({
  ...manifest,
  rules: rules?.filter(({ apiGroups }) => !apiGroups.includes(GROUP)),
}))

const resourceSet = (...resources) => ({
  apiVersion: `${GROUP}/v1`,
  kind: 'ResourceSet',
  metadata: { name: 'apps' },
  spec: { resources },
})

/** Does what the Flux Operator does with a generation of the ResourceSet, after a delay. */
async function operate(s, generation, delayMs = 0) {
  const { client } = s.cluster
  const reference = inNamespace(s.namespace, resourceSet())
  const current = () => client.get(reference).then((it) => it?.metadata.generation === generation && it)
  const { spec } = await s.until('the ResourceSet', current)
  await sleep(delayMs)
  const labels = { [`resourceset.${GROUP}/name`]: 'apps', [`resourceset.${GROUP}/namespace`]: s.namespace }
  const objects = spec.resources.map((it) => inNamespace(s.namespace, { ...it, metadata: { ...it.metadata, labels } }))
  await s.apply(...objects)
  const ready = { type: 'Ready', status: 'True', reason: 'ReconciliationSucceeded', observedGeneration: generation }
  await client.patchStatus(reference, { conditions: [ready], inventory: { entries: objects.map(entryOf) } })
}

async function withResourceSet(s) {
  await s.apply(definition({ group: GROUP, kind: 'ResourceSet' }))
  await parentOf(s, [resourceSet(layer('apps'))], { apps: [configMap('web')] })
  await operate(s, 1)
  await s.settle()
}

export default [
  {
    name: 'a new child whose source does not exist is red',
    async arrange(s) {
      await parentOf(s, [])
      await s.push(MISTYPED)
    },
    expect: NO_SOURCE,
  },
  {
    name: 'a child that is pointed at a source that does not exist is red on a re-run too',
    async arrange(s) {
      await parentOf(s, [layer('apps')], { apps: [configMap('web')] })
      await s.push(MISTYPED)
      await s.fetch()
      await s.fails('apps', 'ArtifactFailed')
    },
    expect: NO_SOURCE,
  },
  {
    name: 'a child whose source a slower layer brings passes',
    async arrange(s) {
      await s.deployed([layer('cluster'), layer('sources')], { cluster: [], sources: [] })
      s.hold = holds('slow')
      await s.webhook(s.hold)
      const sources = [configMap('slow'), source(s.remote.host, 'GitRepository', { name: 'rpeo' })]
      await s.push({ ...MISTYPED, sources })
    },
    async during(s) {
      await whileHeld(s, s.hold)
      await sleep(2000)
      await s.undecided()
      s.hold.release()
    },
    expect: passes(),
  },
  {
    name: 'a release whose CRD arrives during the deploy is judged',
    needs: 'simulated-cluster',
    async arrange(s) {
      s.crd = fluxDefinitions('2.9').find(({ spec }) => spec.names.kind === 'HelmRelease')
      await parentOf(s, [])
      await s.cluster.client.delete(s.crd)
      s.hold = holds('slow')
      await s.webhook(s.hold)
      await s.push({ cluster: [configMap('slow'), release('web')] })
    },
    async during(s) {
      await whileHeld(s, s.hold)
      await s.apply(s.crd)
      s.hold.release()
      await s.reaches('HelmRelease/web', 'existence', Boolean)
      await s.undecided()
      const conditions = [{ type: 'Ready', status: 'True', reason: 'InstallSucceeded', observedGeneration: 1 }]
      await s.patchStatus('HelmRelease/web', { observedGeneration: 1, conditions })
    },
    inputs: { checks: 'reconcile, prune' },
    expect: passes(),
  },
  ...[
    { how: 'is read' },
    {
      how: 'may not be read',
      roles: WITHOUT_RESOURCE_SETS,
      inputs: { checks: 'reconcile, prune' },
      warnings: [finding('resourceset-unread', 'resourcesets')],
    },
  ].flatMap(({ how, warnings, ...fields }) => [
    {
      name: `a layer whose folder moves is not blamed before its ResourceSet has moved it, which ${how}`,
      ...fields,
      async arrange(s) {
        await withResourceSet(s)
        await s.push({
          cluster: [resourceSet(layer('apps', { path: './moved' }))],
          apps: null,
          moved: [configMap('web')],
        })
      },
      during: (s) => operate(s, 2, 1500),
      expect: passes({ warnings }),
    },
    {
      name: `a new layer is awaited from a ResourceSet that ${how}`,
      ...fields,
      async arrange(s) {
        await withResourceSet(s)
        await s.webhook(denies('search'))
        await s.push({ cluster: [resourceSet(layer('apps'), layer('search'))], search: [configMap('search')] })
      },
      during: (s) => operate(s, 2, 1500),
      expect: fails('real', finding('reconcile-failed', '/search', 'at least 2'), { warnings: 'any' }),
    },
  ]),
]
