import assert from 'node:assert/strict'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import {
  configMap,
  deployment,
  layer,
  release,
  source,
  statefulSet,
  workloadChart,
} from '../support/stage/manifests.js'
import { deniesDelete } from '../support/stage/webhooks.js'
import {
  claim,
  definition,
  dryRunsOf,
  EITHER_WAY,
  edit,
  family,
  KEEP,
  namespace,
  retired,
  UNWATCHED,
  widget,
} from './common.js'

const STATE = [configMap('web'), claim('data')]
const holdingClaim = (change, spec) => async (s) => {
  await family(s, { apps: STATE, spec })
  await s.push(change)
}
const RENAMED = { cluster: [layer('shop', { path: './apps' }), layer('infra')] }
const MOVED_WORKLOAD = [
  'deleted Kustomization/apps',
  'created Kustomization/shop',
  'moved ConfigMap/web',
  'moved Deployment/web',
]
const shop = (s) => [namespace(`${s.namespace}-shop`), claim('data', { namespace: `${s.namespace}-shop` })]
const withList = (arrange, entries) => async (s) => {
  await arrange(s)
  await s.push({ 'retired.yaml': retired(...entries(s)) })
  s.inputs.retired = 'retired.yaml'
}
const here = (s, manifest) => ({ ...manifest, metadata: { ...manifest.metadata, namespace: s.namespace } })
async function publish(s, manifests) {
  s.remote.charts.publish(workloadChart('1.0.0', { manifests }))
  await s.apply(source(s.remote.host, 'HelmRepository', { name: 'charts' }))
  await s.isReady('HelmRepository/charts')
}
const releaseEdit = (after, metadata) => async (s) => {
  await publish(s, [claim('data', metadata)])
  await edit([release('db', UNWATCHED)], after ? [release('db', { ...UNWATCHED, ...after })] : [])(s)
}

export default [
  {
    name: 'a delete is tried and listed',
    history: EITHER_WAY,
    arrange: edit([configMap('old')], []),
    expect: green(['deleted ConfigMap/old']),
    verify: (s) => assert.deepEqual(dryRunsOf(s), ['delete old']),
  },
  {
    name: 'a delete that a policy refuses is red',
    history: EITHER_WAY,
    async arrange(s) {
      await edit([configMap('route')], [])(s)
      await s.webhook(deniesDelete('route'))
    },
    expect: red(finding('prune-refused', 'keep-routes')),
  },
  {
    name: 'a layer that does not prune leaves its objects running',
    arrange: edit(STATE, [], { prune: false }),
    expect: green(['left-running ConfigMap/web', 'left-running PersistentVolumeClaim/data']),
    verify: (s) => assert.deepEqual(dryRunsOf(s), []),
  },
  {
    name: 'removing a layer deletes what it holds, and what its children hold',
    history: EITHER_WAY,
    async arrange(s) {
      await s.deployed([layer('cluster')], {
        cluster: [layer('team')],
        team: [layer('apps')],
        apps: [configMap('web')],
      })
      await s.push({ cluster: [], team: null, apps: null })
    },
    expect: green(['deleted Kustomization/team', 'deleted Kustomization/apps', 'deleted ConfigMap/web']),
  },
  {
    name: 'an object that moves to another layer is listed as moved',
    history: EITHER_WAY,
    async arrange(s) {
      await family(s)
      await s.push({ apps: [], infra: [configMap('base'), configMap('web')] })
    },
    expect: green(['moved ConfigMap/web']),
  },
  {
    name: 'an object that a second layer declares too is a warning, and has not moved',
    history: EITHER_WAY,
    async arrange(s) {
      await family(s, { apps: [deployment('web')] })
      await s.push({ infra: [configMap('base'), deployment('web', '2')] })
    },
    pushed: false,
    expect: green(['changed Deployment/web'], {
      warnings: [finding('declared-twice', '/apps and ', '/infra').on('infra/deployment-web.yaml', 'web')],
    }),
  },
  {
    name: 'removing a claim is a loss',
    history: EITHER_WAY,
    arrange: edit(STATE, [configMap('web')]),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', 'prune: disabled', 'retired')),
  },
  {
    name: 'removing a volume is a loss',
    arrange: edit(
      (s) => [
        {
          apiVersion: 'v1',
          kind: 'PersistentVolume',
          metadata: { name: s.namespace, namespace: undefined },
          spec: { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: '/data' } },
        },
      ],
      [],
    ),
    pushed: 'pass',
    expect: red(finding('data-loss', 'PersistentVolume/')),
  },
  {
    name: 'removing a Namespace is one loss, which names its claims',
    arrange: edit(shop, []),
    pushed: 'pass',
    expect: red(finding('data-loss', 'Namespace/', '-shop/data')),
  },
  {
    name: 'removing a CRD is a loss',
    async arrange(s) {
      await edit((s) => [definition(s)], [])(s)
      await s.apply(widget(s))
    },
    pushed: 'pass',
    expect: red(finding('data-loss', 'Every object of its kind')),
  },
  {
    name: 'prune: disabled avoids the loss',
    arrange: edit([claim('data', KEEP)], []),
    expect: green(['left-running PersistentVolumeClaim/data']),
  },
  {
    name: 'the retired list accepts a loss',
    arrange: withList(edit(shop, []), (s) => [shop(s)[0]]),
    expect: green(['deleted Namespace/$-shop', 'deleted PersistentVolumeClaim/data']),
  },
  {
    name: 'a Namespace whose loss is accepted must not be in use',
    arrange: withList(
      edit(shop, (s) => [shop(s)[1]]),
      (s) => [shop(s)[0]],
    ),
    // No controller empties a Namespace here.
    pushed: false,
    expect: red(finding('reference-missing', '-shop/data').on('apps/persistentvolumeclaim-data.yaml', 'namespace:')),
  },
  {
    name: 'beside retired, an entry that the change deletes passes, and nothing is swept',
    inputs: { checks: 'rehearse, retired', 'sweep-retired': 'true' },
    async arrange(s) {
      await withList(edit(STATE, [configMap('web')]), () => [here(s, claim('data')), here(s, configMap('orphan'))])(s)
      await s.apply(configMap('orphan'))
    },
    pushed: false,
    expect: green(['deleted PersistentVolumeClaim/data']),
  },
  {
    name: 'beside retired, an entry that would remain is red',
    inputs: { checks: 'rehearse, retired' },
    async arrange(s) {
      await withList(edit(STATE, STATE), () => [
        here(s, configMap('web')),
        here(s, configMap('orphan')),
        here(s, configMap('gone')),
      ])(s)
      await s.apply(configMap('orphan'))
    },
    pushed: false,
    expect: red([finding('retired-present', '/web', 'still be applied'), finding('retired-present', '/orphan')]),
  },
  {
    name: 'removing the layer that holds a claim is a loss',
    arrange: holdingClaim({ cluster: [layer('infra')] }),
    pushed: 'pass',
    expect: red(
      finding(
        'data-loss',
        '/data',
        '/apps, which holds',
        '`prune: false`',
        'apiVersion: v1, kind: PersistentVolumeClaim, namespace: ',
      ),
    ),
  },
  {
    name: 'removing a selected layer is judged, though its parent is not',
    inputs: { kustomizations: '*/apps' },
    arrange: holdingClaim({ cluster: [] }),
    // After the deploy the selection matches nothing.
    pushed: false,
    expect: red(finding('data-loss', '/data'), {
      changes: ['deleted Kustomization/apps', 'deleted ConfigMap/web', 'deleted PersistentVolumeClaim/data'],
    }),
  },
  {
    name: "removing a layer loses the claim of its grandchild's release",
    async arrange(s) {
      await publish(s, [claim('data')])
      const tree = { cluster: [layer('org')], org: [layer('team')], team: [layer('apps')] }
      await s.deployed([layer('cluster')], { ...tree, apps: [release('db', UNWATCHED)] })
      await s.push({ cluster: [] })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', '/org, which holds')),
  },
  {
    name: 'removing a release loses the claim of a layer in its chart',
    async arrange(s) {
      await publish(s, [layer('shop')])
      await s.deployed([layer('apps')], { apps: [release('db', UNWATCHED)], shop: [claim('data')] })
      await s.push({ apps: [] })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', '/db, which holds', 'prune: disabled')),
    rendered: green(['deleted HelmRelease/db', 'deleted Kustomization/shop'], { gap: '/shop is unknown' }),
  },
  {
    name: 'renaming the layer that holds a claim is a loss',
    unproven: 'it is a race',
    history: EITHER_WAY,
    arrange: holdingClaim(RENAMED),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', '/apps, which holds'), {
      changes: [
        'deleted Kustomization/apps',
        'created Kustomization/shop',
        'moved ConfigMap/web',
        'moved PersistentVolumeClaim/data',
      ],
    }),
  },
  {
    name: 'renaming the layer that holds a workload is a warning',
    async arrange(s) {
      await family(s, { apps: [deployment('web'), configMap('web')] })
      await s.push(RENAMED)
    },
    expect: green(MOVED_WORKLOAD, {
      warnings: [finding('prune-race', 'Deployment/', '`prune: false`').on('apps/deployment-web.yaml', 'name: web')],
    }),
  },
  {
    name: 'renaming the layer that holds a workload is safe once it does not prune',
    async arrange(s) {
      await family(s, { apps: [deployment('web'), configMap('web')], spec: { prune: false } })
      await s.push(RENAMED)
    },
    expect: green(MOVED_WORKLOAD),
  },
  {
    name: 'renaming a layer that orphans its objects is safe',
    arrange: holdingClaim(RENAMED, { deletionPolicy: 'Orphan' }),
    expect: green([
      'deleted Kustomization/apps',
      'created Kustomization/shop',
      'moved ConfigMap/web',
      'moved PersistentVolumeClaim/data',
    ]),
  },
  {
    name: 'moving a claim to another layer is a loss',
    unproven: 'it is a race',
    arrange: holdingClaim({ apps: [configMap('web')], infra: [configMap('base'), claim('data')] }),
    pushed: 'pass',
    expect: red(finding('data-loss', 'may prune it').on('infra/persistentvolumeclaim-data.yaml', 'name: data')),
  },
  {
    name: 'moving a claim to a layer that is applied first is safe',
    arrange: holdingClaim(
      { apps: [configMap('web')], infra: [configMap('base'), claim('data')] },
      { dependsOn: ['infra'] },
    ),
    expect: green(['moved PersistentVolumeClaim/data']),
  },
  {
    name: 'switching prune off in the change that removes a claim is too late',
    unproven: 'it is a race',
    arrange: holdingClaim({ cluster: [layer('apps', { prune: false }), layer('infra')], apps: [configMap('web')] }),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data')),
  },
  {
    name: 'a new targetNamespace loses the claims of the old one',
    async arrange(s) {
      await family(s, { apps: STATE })
      await s.cluster.addNamespace(`${s.namespace}-new`)
      await s.push({ cluster: [layer('apps', { targetNamespace: `${s.namespace}-new` }), layer('infra')] })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', '/data')),
  },
  {
    name: 'recreating a claim under force is a loss',
    arrange: edit([claim('data')], [claim('data', {}, { storageClassName: 'fast', accessModes: ['ReadWriteMany'] })], {
      force: true,
    }),
    // No controller lifts the claim's finalizer here, and Flux would wait for that.
    pushed: false,
    expect: red(finding('data-loss', '`force`')),
  },
  {
    name: "removing the owner of a claim, or of a claim's owner, is a loss",
    unproven: 'no garbage collector runs',
    async arrange(s) {
      await edit([configMap('database')], [])(s)
      const ownedBy = async (id) => {
        const { apiVersion, kind, metadata } = await s.get(id)
        return { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] }
      }
      const metadata = await ownedBy('ConfigMap/database')
      await s.apply(claim('data', metadata), statefulSet('db', '1', { metadata }))
      await s.apply(claim('logs', await ownedBy('StatefulSet/db')))
    },
    pushed: 'pass',
    expect: red([finding('data-loss', '/data ', '/database'), finding('data-loss', '/logs', '/database')]),
  },
  {
    name: 'removing a StatefulSet that deletes its claims is a loss',
    async arrange(s) {
      const { metadata, spec } = claim('data')
      const policy = { whenDeleted: 'Delete' }
      const db = statefulSet('db', '1', {
        persistentVolumeClaimRetentionPolicy: policy,
        volumeClaimTemplates: [{ metadata, spec }],
      })
      await edit([db], [])(s)
      // No controller runs here that would make the claim.
      if (s.proxy) {
        const { apiVersion, kind, metadata } = await s.get('StatefulSet/db')
        await s.apply(claim('data-db-0', { ownerReferences: [{ apiVersion, kind, name: 'db', uid: metadata.uid }] }))
      }
    },
    unproven: 'no garbage collector runs',
    pushed: 'pass',
    expect: red(finding('data-loss', '/data-db-0 would be deleted', '/db with `whenDeleted: Retain`')),
  },
  ...[
    [
      'Delete',
      red(finding('data-loss', '/data-db-1 would be deleted', 'scales').on('apps/statefulset-db.yaml', 'replicas:')),
    ],
    ['Retain', green(['changed StatefulSet/db'])],
  ].map(([whenScaled, expect]) => ({
    name: `scaling a StatefulSet down under whenScaled: ${whenScaled}`,
    async arrange(s) {
      const { metadata, spec } = claim('data')
      const claims = {
        persistentVolumeClaimRetentionPolicy: { whenScaled },
        volumeClaimTemplates: [{ metadata, spec }],
      }
      await s.apply(claim('data-db-0'), claim('data-db-1'))
      await edit(...[2, 1].map((replicas) => [statefulSet('db', '1', { replicas, ...claims })]))(s)
    },
    ...(whenScaled === 'Delete' && { unproven: 'no garbage collector runs', pushed: 'pass' }),
    expect,
  })),
  {
    name: 'removing the release that holds a claim is a loss',
    arrange: releaseEdit(),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', 'resource-policy'), {
      changes: ['deleted HelmRelease/db', 'deleted PersistentVolumeClaim/data'],
    }),
  },
  {
    name: 'a new releaseName loses the claims of the old release',
    arrange: releaseEdit({ releaseName: 'postgres' }),
    // No controller lifts the claim's finalizer here, so the new release would meet the old claim.
    pushed: false,
    expect: red(finding('data-loss', '/data', 'uninstalls')),
  },
  {
    name: "a release's new targetNamespace loses its claims",
    // Helm looks for an object that names no namespace in the new one, and so misses it.
    arrange: (s) => releaseEdit({ targetNamespace: 'default' }, { namespace: s.namespace })(s),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data', 'uninstalls')),
  },
  {
    name: "spelling out a release's own name loses nothing",
    arrange: releaseEdit({ releaseName: 'db' }),
    expect: green(['changed HelmRelease/db']),
  },
  {
    name: 'a claim that Helm keeps is no loss',
    arrange: releaseEdit(undefined, { annotations: { 'helm.sh/resource-policy': 'keep' } }),
    expect: green(['deleted HelmRelease/db', 'left-running PersistentVolumeClaim/data']),
  },
]
