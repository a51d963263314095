/** Deploys that Flux calls Ready although the commit is not in effect or data is gone, and healthy ones that look alike. */
import assert from 'node:assert/strict'
import { stringify } from 'yaml'
import { fails, finding, passes } from '../../support/stage/expectations.js'
import { claim, configMap, layer, service, workloadChart } from '../../support/stage/manifests.js'
import {
  CLIENT_SIDE,
  chartUpgrade,
  deploy,
  earlyAndLate,
  KEEP,
  mounting,
  releaseOf,
  withReleases,
} from './changes-common.js'
import { changesAre, mayBeIncomplete, running, upgrade, web } from './common.js'

const red = (code, ...says) => fails('real', finding(code, ...says), { ready: true })
const NO_PODS = finding('rollout-skipped')
const KEPT_HOOK = {
  annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-delete-policy': 'hook-failed' },
}
const BY_UNINSTALL = {
  upgrade: { remediation: { retries: 0, remediateLastFailure: true, strategy: 'uninstall' } },
  uninstall: { disableWait: true },
}

const editTemplate = (s, manager, template) => s.patch('Deployment/web', { spec: { template } }, { manager })
const undo = (s) => editTemplate(s, 'kubectl', web('1').spec.template)
const withAnnotation = (key) => ({ metadata: { annotations: { [key]: new Date().toISOString() } } })

/** Version 2 has rolled out, and then someone else writes to its Deployment. */
const afterRollout = (write) => async (s) => {
  await running(s, [web('1')])
  await deploy(s, { apps: [web('2')] })
  await s.rolledOut('Deployment/web')
  await write(s)
}

/** The layer `second` always applies after `first`. */
async function inOrder(s, tree) {
  await s.deployed([layer('first'), layer('second', { dependsOn: ['first'] })], tree)
  await s.nextSecond()
}

const claimLeavesChart = async (s) => {
  await withReleases(
    s,
    { '1.0.0': [configMap('web'), claim('data')], '2.0.0': [configMap('web'), claim('renamed')] },
    { apps: [releaseOf('web', '1.0.0')] },
  )
  const retired = [{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace: s.namespace, name: 'data' }]
  await s.push({ apps: [releaseOf('web', '2.0.0')], 'retired.yaml': stringify(retired) })
}

export default [
  {
    name: 'a rollout that is undone by hand during the run is red',
    arrange: upgrade({ exit: 1 }),
    async during(s) {
      await s.podShows('web', 'CrashLoopBackOff')
      await undo(s)
    },
    expect: red('rollout-failed', 'kubectl'),
  },
  {
    name: 'a rollout that was undone by hand before a re-run is red',
    arrange: afterRollout(undo),
    expect: red('rollout-failed', 'kubectl'),
    verify: (_s, { stdout }) => assert.doesNotMatch(stdout, /web:2 → \S*web:1|2 → 1/),
  },
  ...Object.entries({
    'a restart by hand': (s) => editTemplate(s, 'kubectl-rollout', withAnnotation('kubectl.kubernetes.io/restartedAt')),
    'a restart by Reloader': (s) =>
      editTemplate(s, 'Reloader', withAnnotation('reloader.stakater.com/last-reloaded-from')),
    'an autoscaler': (s) =>
      s.patch('Deployment/web', { spec: { replicas: 2 } }, { manager: 'kube-controller-manager' }),
    'an operator that edits the pods': (s) =>
      editTemplate(s, 'operator', web('2', { container: { env: [{ name: 'AGENT', value: 'on' }] } }).spec.template),
  }).map(([what, write]) => ({
    name: `${what} leaves a deploy green`,
    arrange: afterRollout(write),
    expect: passes(),
  })),
  ...[
    {
      name: 'an object that Helm deletes after plain manifests adopted it is red',
      async arrange(s) {
        const layers = [layer('plain'), layer('apps', { dependsOn: ['plain'] })]
        await withReleases(
          s,
          { '1.0.0': [service('web')] },
          { apps: [configMap('stays'), releaseOf('web', '1.0.0')], plain: [] },
          layers,
        )
        await s.push({ apps: [configMap('stays')], plain: [service('web')] })
      },
      expect: red('object-missing', 'Service/', '/plain', 'flux reconcile kustomization plain'),
      verify: changesAre('deleted HelmRelease/web', 'deleted Service/web'),
    },
    {
      name: 'a Service that Helm deletes after it moved to another release is red',
      async arrange(s) {
        const own = configMap('{{ .Release.Name }}')
        const releases = (to, from) => [releaseOf('to', to), releaseOf('from', from, { dependsOn: [{ name: 'to' }] })]
        await withReleases(s, { '1.0.0': [own], '2.0.0': [own, service('web')] }, { apps: releases('1.0.0', '2.0.0') })
        // The release that gives the Service up waits for the other.
        await s.push({ apps: releases('2.0.0', '1.0.0') })
      },
      expect: red('object-missing', 'Service/', '/to', '--force'),
    },
    {
      name: 'an object that Helm keeps when plain manifests adopt it has moved',
      async arrange(s) {
        const layers = [layer('plain'), layer('apps', { dependsOn: ['plain'] })]
        await withReleases(
          s,
          { '1.0.0': [claim('data', KEEP)] },
          { apps: [configMap('stays'), releaseOf('web', '1.0.0')], plain: [] },
          layers,
        )
        await s.push({ apps: [configMap('stays')], plain: [claim('data')] })
      },
      expect: passes(),
      verify: changesAre('deleted HelmRelease/web', 'moved PersistentVolumeClaim/data'),
      late: { verify: changesAre('deleted HelmRelease/web', 'changed PersistentVolumeClaim/data') },
    },
    {
      name: 'a Deployment that another layer overwrites is red, and names both',
      async arrange(s) {
        await inOrder(s, { first: [web('1'), configMap('settings')], second: [web('1')] })
        await s.rolledOut('Deployment/web')
        await s.push({ first: [web('2'), configMap('settings', 'changed')] })
      },
      expect: red('declared-twice', 'Deployment/', '/first', '/second', 'not in effect'),
    },
    {
      name: 'a Deployment that two layers declare alike, as in the middle of a move, is a warning',
      async arrange(s) {
        await inOrder(s, { first: [configMap('settings')], second: [web('1')] })
        await s.rolledOut('Deployment/web')
        await s.push({ first: [configMap('settings'), web('1')] })
      },
      expect: passes({ warnings: [finding('declared-twice', '/first', '/second')] }),
    },
    {
      name: 'a claim that is deleted while its workload stays is red',
      async arrange(s) {
        await running(s, [claim('data'), web('1', mounting('data'))])
        await s.push({ apps: [claim('renamed'), web('1', mounting('renamed'))] })
      },
      expect: { ...red('data-deleted', '/data', 'Deployment/', 'prune: disabled', 'retired'), warnings: [NO_PODS] },
    },
    {
      name: 'a claim that goes with its workload is a warning',
      async arrange(s) {
        await running(s, [claim('data'), web('1', mounting('data')), configMap('settings')])
        await s.push({ apps: [configMap('settings')] })
      },
      expect: passes({ warnings: [finding('data-deleted', '/data')] }),
    },
    {
      name: 'a claim that its workload stopped using in an earlier deploy is a warning',
      async arrange(s) {
        await running(s, [claim('data'), web('1', mounting('data'))])
        await deploy(s, { apps: [claim('data'), web('1', { replicas: 0 })] })
        await s.push({ apps: [web('2', { replicas: 0 })] })
      },
      expect: passes({ warnings: [NO_PODS, finding('data-deleted', '/data')] }),
    },
    {
      name: "a claim that is recreated because its chart's name changed is red",
      async arrange(s) {
        const manifests = [configMap('web'), claim('data')]
        s.remote.charts.publish(workloadChart('2.0.0', { name: 'fork', manifests }))
        const before = releaseOf('web', '1.0.0')
        await withReleases(s, { '1.0.0': manifests }, { apps: [before] })
        const chart = { spec: { ...before.spec.chart.spec, chart: 'fork', version: '2.0.0' } }
        await s.push({ apps: [releaseOf('web', '2.0.0', { chart })] })
      },
      expect: red('data-deleted', 'deleted and recreated'),
      late: { expect: passes(), verify: mayBeIncomplete(/Deletes by HelmRelease/) },
    },
  ].flatMap(earlyAndLate),
  {
    name: 'an edit of a ConfigMap that another layer overwrites is red',
    async arrange(s) {
      await inOrder(s, { first: [configMap('shared')], second: [configMap('shared')] })
      await s.push({ first: [configMap('shared', 'changed')] })
    },
    expect: red('declared-twice', 'ConfigMap/', '/first', '/second'),
  },
  {
    name: 'a claim that an upgrade deletes is red',
    arrange: claimLeavesChart,
    expect: red('data-deleted', '/data', 'helm.sh/resource-policy: keep'),
    verify: (_s, { stdout }) => assert.doesNotMatch(stdout, /prune: (?:false|disabled)/),
  },
  {
    name: 'a claim that goes when a failed upgrade is remediated by uninstall is red too',
    needs: 'controllers',
    arrange: chartUpgrade([web('1'), claim('data')], [web('2', { replicas: -1 }), claim('data')], BY_UNINSTALL),
    expect: fails('real', [finding('reconcile-failed'), finding('data-deleted', '/data')]),
  },
  {
    name: 'a failed hook that is no Job gets advice that fits it',
    needs: 'controllers',
    arrange: chartUpgrade(
      [configMap('web'), configMap('once', 'first', KEPT_HOOK)],
      [configMap('web'), configMap('once', 'second', KEPT_HOOK)],
      CLIENT_SIDE,
    ),
    expect: fails('real', finding('reconcile-failed', 'helm-hook-failed', 'Fix the hook that the error names')),
  },
  {
    name: 'a crash that is remediated by uninstall is still explained by its pod',
    needs: 'controllers',
    arrange: chartUpgrade(
      [web('1')],
      [web('2')],
      { ...BY_UNINSTALL, upgrade: { ...BY_UNINSTALL.upgrade, disableWait: false, timeout: '5s' } },
      (s) => s.image('web:2', { exit: 1 }),
    ),
    inputs: { 'retry-window': '30s' },
    expect: fails('real', finding('rollout-failed', 'container-crashed')),
  },
  {
    name: 'a claim that an upgrade deletes is a warning if it is retired',
    inputs: { retired: 'retired.yaml' },
    arrange: claimLeavesChart,
    expect: passes({ warnings: [finding('data-deleted', '/data')] }),
  },
  {
    name: 'a claim that goes with its release is a warning',
    async arrange(s) {
      await withReleases(
        s,
        { '1.0.0': [claim('data'), web('1', mounting('data'))] },
        { apps: [configMap('stays'), releaseOf('web', '1.0.0')] },
      )
      await s.push({ apps: [configMap('stays')] })
    },
    expect: passes({ warnings: [finding('data-deleted', '/data')] }),
  },
]
