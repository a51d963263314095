/** The list of changes says what happened to the objects, whatever Flux's Events and inventories suggest. */
import assert from 'node:assert/strict'
import { fails, finding, passes } from '../../support/stage/expectations.js'
import {
  claim,
  configMap,
  deployment,
  job,
  layer,
  release,
  secret,
  service,
  statefulSet,
} from '../../support/stage/manifests.js'
import { denies } from '../../support/stage/webhooks.js'
import {
  CLIENT_SIDE,
  chartUpgrade,
  deploy,
  earlyAndLate,
  KEEP,
  listsNoDelete,
  marked,
  releaseOf,
  WORKLOADS_ONLY,
  withReleases,
} from './changes-common.js'
import {
  all,
  broken,
  changesAre,
  expireEvents,
  fluxFirst,
  isComplete,
  mayBeIncomplete,
  probed,
  running,
  web,
} from './common.js'

const api = (version) => probed(deployment)('api', version, { progressDeadlineSeconds: 6 })
const WAITS_FOR_API = (s) => ({
  healthChecks: [{ apiVersion: 'apps/v1', kind: 'Deployment', namespace: s.namespace, name: 'api' }],
})

/** Flux is still checking the health of a bad commit when its revert is pushed. */
async function revertUnderHealthCheck(s) {
  await running(s, [web('1'), api('1')], WAITS_FOR_API(s))
  s.image('api:2', { readyMs: Infinity })
  await s.push({ apps: [web('2'), api('2')] })
  await s.fetch()
  await s.reaches('Deployment/web', 'the bad commit', ({ metadata }) => metadata.generation === 2)
  await s.rolledOut('Deployment/web')
  await s.nextSecond()
  await s.push({ apps: [web('1'), api('1')] })
}

const keptClaim = (s) =>
  withReleases(
    s,
    { '1.0.0': [configMap('web'), claim('data', KEEP)], '2.0.0': [configMap('web')] },
    { apps: [releaseOf('web', '1.0.0')] },
  ).then(() => s.push({ apps: [releaseOf('web', '2.0.0')] }))

const UPGRADED = 'changed HelmRelease/web 1.0.0>2.0.0'
const WITH_ENV = { container: { env: [{ name: 'MODE', value: 'fast' }] } }
const withData = (data) => ({ ...configMap('settings'), data })
const loseImage = (s) => s.image('web:1', { pull: 'not-found' })
const notFound = broken(['web:1 was not found'], 'real', { ready: undefined })

/** Without server-side apply, a write that only removes fields leaves no time in `managedFields`. */
const REMOVED_FIELDS = [
  ...[deployment, statefulSet].flatMap((kind) =>
    earlyAndLate({
      name: `a client-side upgrade that only removes a field of a ${kind('web').kind} is judged`,
      arrange: chartUpgrade([probed(kind)('web', '1', WITH_ENV)], [probed(kind)('web', '1')], CLIENT_SIDE, loseImage),
      expect: notFound,
    }),
  ),
  ...earlyAndLate({
    name: 'a client-side upgrade that only removes a key says that the edit may be missing',
    arrange: chartUpgrade([withData({ a: '1', b: '2' })], [withData({ a: '1' })], CLIENT_SIDE),
    expect: passes(),
    verify: mayBeIncomplete(/only removed fields.*ConfigMap\/\S+\/settings/),
  }),
  {
    name: 'a client-side upgrade has no caveat for what it left alone, and is not blamed for a broken workload',
    arrange: chartUpgrade(
      [web('1'), api('1'), configMap('same')],
      [web('2'), api('1'), configMap('same')],
      CLIENT_SIDE,
      async (s) => {
        s.image('api:1', { exit: 1 })
        const [pod] = (await s.list('Pod')).filter(({ metadata }) => metadata.labels.name === 'api')
        await s.delete(`Pod/${pod.metadata.name}`)
        await s.podShows('api', 'CrashLoopBackOff')
      },
    ),
    async during(s) {
      await s.patch('Deployment/api', { spec: { replicas: 2 } })
    },
    expect: passes(),
    verify: all(changesAre(UPGRADED, 'changed Deployment/web 1>2'), isComplete),
  },
  {
    name: 'a client-side upgrade is not blamed by a re-run for a later edit by hand',
    async arrange(s) {
      await chartUpgrade([web('1'), configMap('edited')], [web('1'), configMap('edited', 'changed')], CLIENT_SIDE)(s)
      await fluxFirst(s)
      await s.nextSecond()
      s.image('web:3', { pull: 'not-found' })
      await s.patch('Deployment/web', { spec: { template: web('3').spec.template } })
    },
    expect: passes(),
    verify: changesAre(UPGRADED, 'changed ConfigMap/edited'),
  },
]

/** Someone has set another image by hand, and the one in Git is gone. */
async function driftFromLostImage(s) {
  await s.rolledOut('Deployment/web')
  await s.patch('Deployment/web', { spec: { template: web('5').spec.template } })
  await s.rolledOut('Deployment/web')
  await s.nextSecond()
  loseImage(s)
}

/** The manifests stay the same, and a new spec has Flux write them differently. */
const NEW_SPECS = [
  {
    name: 'a new spec that gives a layer commonMetadata has its objects listed',
    async arrange(s) {
      await s.deployed([layer('cluster')], { cluster: [layer('apps')], apps: [web('1'), configMap('settings')] })
      await s.rolledOut('Deployment/web')
      await s.nextSecond()
      await s.push({ cluster: [layer('apps', { commonMetadata: { labels: { team: 'shop' } } })] })
    },
    expect: passes(),
    verify: changesAre('changed Kustomization/apps', 'changed Deployment/web', 'changed ConfigMap/settings'),
  },
  {
    name: "a new spec that drops a layer's ignore rule has the correction judged",
    flux: '2.9',
    async arrange(s) {
      const ignore = [{ paths: ['/spec/template/spec/containers/0/image'], target: { kind: 'Deployment' } }]
      await s.deployed([layer('cluster')], { cluster: [layer('apps', { ignore })], apps: [web('1')] })
      await driftFromLostImage(s)
      await s.push({ cluster: [layer('apps')] })
    },
    expect: notFound,
  },
  {
    name: 'a new spec that switches drift detection on has the correction judged',
    async arrange(s) {
      await withReleases(s, { '1.0.0': [web('1')] }, { apps: [releaseOf('web', '1.0.0')] })
      await driftFromLostImage(s)
      await s.push({ apps: [releaseOf('web', '1.0.0', { driftDetection: { mode: 'enabled' } })] })
    },
    expect: notFound,
  },
  {
    name: 'a new spec that switches drift detection on, with no drift, lists only the release',
    async arrange(s) {
      await withReleases(s, { '1.0.0': [web('1'), claim('data')] }, { apps: [releaseOf('web', '1.0.0')] })
      await s.push({ apps: [releaseOf('web', '1.0.0', { driftDetection: { mode: 'enabled' } })] })
    },
    expect: passes(),
    verify: all(changesAre('changed HelmRelease/web'), isComplete),
  },
].flatMap(earlyAndLate)

export default [
  ...[...REMOVED_FIELDS, ...NEW_SPECS].map((row) => ({ ...row, needs: 'controllers' })),
  {
    name: 'a revert that is pushed during the health check of the bad commit is judged',
    async arrange(s) {
      await revertUnderHealthCheck(s)
      s.image('web:1', { pull: 'not-found' })
    },
    expect: broken(['web:1 was not found'], 'real', { ready: undefined }),
    verify: (_s, { stdout }) => assert.match(stdout, /up to (?:2m|120s).*CancelHealthCheckOnNewRevision/),
  },
  ...earlyAndLate({
    name: 'a revert that cancels the health check of the bad commit is listed',
    needs: 'controllers',
    featureGates: ['CancelHealthCheckOnNewRevision'],
    arrange: revertUnderHealthCheck,
    expect: passes(),
    verify: changesAre('changed Deployment/web 2>1', 'changed Deployment/api 2>1'),
  }),
  ...[
    {
      name: 'a layer that has used up its Events has its changes listed',
      async arrange(s) {
        await running(s, [configMap('same'), configMap('edited'), configMap('old'), service('web')])
        await s.useUpEvents('apps')
        await s.nextSecond()
        await s.push({ apps: [configMap('same'), configMap('edited', 'changed'), configMap('new'), service('web')] })
      },
      expect: passes(),
      verify: all(changesAre('changed ConfigMap/edited', 'created ConfigMap/new', 'deleted ConfigMap/old'), isComplete),
      late: {
        verify: all(
          changesAre('changed ConfigMap/edited', 'created ConfigMap/new'),
          mayBeIncomplete(/^Deletes by .* may be missing[^,]*, and no Events[^,]*$/),
        ),
      },
    },
    {
      name: 'a claim whose delete no Event tells of is a warning, or is said to be missing',
      async arrange(s) {
        await running(s, [configMap('settings'), claim('data')])
        await s.useUpEvents('apps')
        await s.push({ apps: [configMap('settings')] })
      },
      expect: passes({ warnings: [finding('data-deleted', 'PersistentVolumeClaim/', 'was deleted')] }),
      late: { expect: passes(), verify: mayBeIncomplete(/Deletes by .* may be missing/) },
    },
    {
      name: 'a change of replicas after a revert changes no image',
      async arrange(s) {
        await running(s, [web('1')])
        for (const version of ['2', '1']) {
          await deploy(s, { apps: [web(version)] })
          await s.rolledOut('Deployment/web')
          await s.nextSecond()
        }
        await s.push({ apps: [web('1', { replicas: 2 })] })
      },
      expect: passes(),
      verify: changesAre('changed Deployment/web'),
    },
    {
      name: "of a release's objects, only those that the upgrade changed are listed",
      async arrange(s) {
        const same = [configMap('same'), service('web')]
        const charts = {
          '1.0.0': [...same, configMap('edited'), configMap('old')],
          '2.0.0': [...same, configMap('edited', 'changed'), configMap('new')],
        }
        await withReleases(s, charts, { apps: [releaseOf('web', '1.0.0')] })
        await s.push({ apps: [releaseOf('web', '2.0.0')] })
      },
      expect: passes(),
      verify: all(
        changesAre(
          'changed HelmRelease/web 1.0.0>2.0.0',
          'changed ConfigMap/edited',
          'created ConfigMap/new',
          'deleted ConfigMap/old',
        ),
        isComplete,
      ),
      late: {
        verify: all(
          changesAre('changed HelmRelease/web 1.0.0>2.0.0', 'changed ConfigMap/edited', 'created ConfigMap/new'),
          mayBeIncomplete(/Deletes by HelmRelease/),
        ),
      },
    },
    {
      name: 'a claim that Helm keeps is not said to be deleted',
      arrange: keptClaim,
      expect: passes(),
      verify: changesAre('changed HelmRelease/web 1.0.0>2.0.0', 'left-running PersistentVolumeClaim/data'),
    },
    {
      name: 'what a skipped uninstall leaves is left running',
      async arrange(s) {
        const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'installer' } }
        await s.apply(account, {
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'RoleBinding',
          metadata: { name: 'installer' },
          roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
          subjects: [{ kind: 'ServiceAccount', name: 'installer', namespace: s.namespace }],
        })
        await withReleases(
          s,
          { '1.0.0': [web('1')] },
          { apps: [configMap('stays'), releaseOf('web', '1.0.0', { serviceAccountName: 'installer' })] },
        )
        await s.delete('ServiceAccount/installer')
        await s.push({ apps: [configMap('stays')] })
      },
      expect: passes({ warnings: [finding('left-running', 'Deployment/', 'skipped the uninstall')] }),
      verify: changesAre('deleted HelmRelease/web', 'left-running Deployment/web'),
    },
    {
      name: "a failed upgrade's Deployment that the revert leaves behind is left running",
      async arrange(s) {
        const charts = { '1.0.0': [configMap('web')], '2.0.0': [configMap('web'), probed(deployment)('worker')] }
        await withReleases(s, charts, { apps: [release('web')] })
        s.image('worker:1', { readyMs: Infinity })
        await s.push({ apps: [release('web', { version: '2.0.0', timeout: '1s' })] })
        await s.fetch()
        await s.fails('HelmRelease/web', 'UpgradeFailed')
        await s.nextSecond()
        await s.push({ apps: [release('web')] })
      },
      expect: passes({ warnings: [finding('left-running', '/worker', 'failed upgrade')] }),
      verify: listsNoDelete,
    },
    {
      name: 'a Secret is listed as not confirmed, and is never asked for',
      async arrange(s) {
        await running(s, [secret('edited'), secret('old'), secret('same')])
        await s.push({ apps: [secret('edited', { password: 'other' }), secret('same')] })
      },
      expect: passes(),
      verify: all(changesAre('changed Secret/edited', 'deleted Secret/old'), isComplete, ({ proxy }, { report }) => {
        for (const { notConfirmed } of report.changes) assert.equal(notConfirmed, 'the gate reads no Secrets')
        assert.deepEqual(proxy.matching({ resource: 'secrets' }), [])
      }),
    },
    {
      name: 'objects that Flux skips or that clean themselves up are no fault',
      async arrange(s) {
        const once = (message) => configMap('once', message, marked('ssa', 'IfNotPresent'))
        await running(s, [once('first'), configMap('settings')])
        await s.push({
          apps: [
            once('second'),
            configMap('never', 'hello', marked('ssa', 'Ignore')),
            job('migrate', '1', { ttlSecondsAfterFinished: 1 }),
            configMap('settings'),
          ],
        })
      },
      expect: passes(),
      verify: (_s, { report }) =>
        assert.deepEqual(
          report.changes.map(({ action, object }) => [action, object.name]),
          [['created', 'migrate']],
        ),
    },
  ].flatMap(earlyAndLate),
  {
    name: 'a failed upgrade that would rename a claim says nothing of a delete',
    async arrange(s) {
      const charts = { '1.0.0': [configMap('web'), claim('data')], '2.0.0': [configMap('refused'), claim('renamed')] }
      await withReleases(s, charts, { apps: [releaseOf('web', '1.0.0')] })
      await s.webhook(denies('refused'))
      await s.push({ apps: [releaseOf('web', '2.0.0', { upgrade: { remediation: { retries: 1 } } })] })
    },
    expect: fails('real', finding('reconcile-failed'), { retries: [0, 1] }),
    verify: (_s, { report }) =>
      assert.deepEqual(
        report.changes.filter(({ object }) => object.name === 'data'),
        [],
      ),
  },
  {
    name: 'a claim that the account may not read is not confirmed, and never deleted',
    roles: WORKLOADS_ONLY,
    aboutTheGate: true,
    arrange: keptClaim,
    expect: passes({ warnings: [finding('data-deleted', 'not confirmed', 'may not read persistentvolumeclaims')] }),
    verify: all(listsNoDelete, mayBeIncomplete(/not confirmed.*PersistentVolumeClaim/)),
  },
  {
    name: 'edits that neither the account nor an Event can show are said to be unconfirmed',
    roles: WORKLOADS_ONLY,
    aboutTheGate: true,
    async arrange(s) {
      await running(s, [web('1'), configMap('settings')])
      await s.push({ apps: [web('2'), configMap('settings', 'changed')] })
      await fluxFirst(s)
      await expireEvents(s)
    },
    expect: passes(),
    verify: all(changesAre('changed Deployment/web 1>2'), mayBeIncomplete(/not confirmed.*ConfigMap/)),
  },
  {
    name: 'a later correction of drift is not listed by a re-run',
    async arrange(s) {
      await running(s, [configMap('edited'), configMap('drifts')])
      await deploy(s, { apps: [configMap('edited', 'changed'), configMap('drifts')] })
      await s.nextSecond()
      await s.patch('ConfigMap/drifts', { data: { message: 'by hand' } })
      await s.reconcile('apps')
    },
    expect: passes(),
    verify: changesAre('changed ConfigMap/edited'),
  },
  {
    name: 'a refused change is not given the writes of a deploy in the same second',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [configMap('web')] })
      await s.webhook(denies('refused'))
      await s.push({ apps: [configMap('web'), configMap('refused')] })
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      const lastUpdateTime = (await s.get('ConfigMap/web')).metadata.creationTimestamp
      await s.patchStatus('GitRepository/flux-system', { artifact: { lastUpdateTime } })
    },
    expect: fails('real', finding('reconcile-failed', '/apps')),
    verify: all(changesAre(), (_s, { stdout }) => assert.match(stdout, /This change did not deploy/)),
  },
  {
    name: 'a layer that the commit leaves alone is not looked at',
    aboutTheGate: true,
    async arrange(s) {
      await s.deployed([layer('apps'), layer('other')], { apps: [configMap('web')], other: [claim('data')] })
      await s.nextSecond()
      await s.push({ apps: [configMap('web', 'changed')] })
    },
    expect: passes(),
    verify: ({ proxy }) => assert.deepEqual(proxy.matching({ resource: 'persistentvolumeclaims' }), []),
  },
]
