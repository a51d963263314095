import assert from 'node:assert/strict'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { cronJob, ROLLED_OUT, upgrade } from '../support/rehearsal/workloads.js'
import { deployment, statefulSet } from '../support/stage/manifests.js'
import { claim, EITHER_WAY, edit, namespace } from './common.js'

const labels = (levels) =>
  Object.fromEntries(Object.entries(levels).map(([mode, level]) => [`pod-security.kubernetes.io/${mode}`, level]))

const web = (fields) => deployment('web', '1', fields)
const HOST_NETWORK = { pod: { hostNetwork: true } }
const adding = (...add) => ({ container: { securityContext: { capabilities: { add } } } })
const HOST_PATH = { pod: { volumes: [{ name: 'logs', hostPath: { path: '/var/log' } }] } }
const HARDENED = {
  container: { securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } } },
  pod: { securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } } },
}
const account = (name) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } })

/** Labels the row's namespace by hand. */
const under = (levels, arrange) => async (s) => {
  await s.cluster.apply(namespace(s.namespace, { labels: labels(levels) }))
  await s.apply(account('default'))
  await arrange(s)
}

/** A namespace in Git goes from one level to another, with its workloads. Without `before`, it is new. */
const relabel = (before, after) => async (s) => {
  const name = `${s.namespace}-shop`
  const manifests = ([enforce, ...workloads]) => [
    namespace(name, { labels: labels({ enforce }) }),
    ...workloads.map((it) => ({ ...it, metadata: { ...it.metadata, namespace: name } })),
  ]
  await edit(before ? manifests(before) : [], manifests(after))(s)
}

/** `flux install` gives its namespace this label. */
const besideFlux = (arrange) => async (s) => {
  await s.cluster.apply(namespace('flux-system', { labels: labels({ warn: 'restricted' }) }))
  await arrange(s)
}

const WITHOUT_PODS = {
  ownCluster: true,
  rules: (rules) => rules.map((rule) => ({ ...rule, resources: rule.resources.filter((name) => name !== 'pods') })),
}
const refused = (...says) => finding('pod-security', ...says)
const breaks = (wanted, fields) => ({ expect: red(wanted, fields), pushed: false })

export default [
  {
    name: 'a Deployment whose pods the namespace refuses is red, on its line',
    history: EITHER_WAY,
    ...ROLLED_OUT,
    arrange: under({ enforce: 'baseline' }, edit([web()], [web(HOST_NETWORK)])),
    expect: red(refused('baseline', 'host namespaces').on('apps/deployment-web.yaml', 'hostNetwork')),
  },
  {
    name: 'so is a CronJob',
    arrange: under({ enforce: 'restricted' }, edit([], [cronJob('backup')])),
    ...breaks(refused('CronJob/', 'restricted', 'runAsNonRoot')),
  },
  {
    name: 'so is a rendered workload',
    arrange: under({ enforce: 'baseline' }, upgrade([web()], [web(HOST_PATH)])),
    ...breaks(refused('Deployment/', 'hostPath')),
  },
  {
    name: 'an account, a class and a claim that come in the same change do not hide a refusal',
    arrange: under(
      { enforce: 'baseline' },
      edit(
        [],
        [
          account('db'),
          statefulSet('db', '1', {
            pod: { hostPID: true, serviceAccountName: 'db', priorityClassName: 'new' },
            container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
            volumeClaimTemplates: [claim('data')],
          }),
        ],
      ),
    ),
    ...breaks(refused('StatefulSet/', 'hostPID')),
  },
  {
    name: 'a pod that meets the level is green, though its account is new and its quota is full',
    arrange: under({ enforce: 'restricted' }, async (s) => {
      const quota = {
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata: { namespace: s.namespace, name: 'pods' },
        spec: { hard: { pods: '0' } },
      }
      await s.apply(quota)
      await s.cluster.client.patchStatus(quota, { hard: { pods: '0' }, used: { pods: '0' } })
      await edit([], [account('web'), web({ ...HARDENED, pod: { ...HARDENED.pod, serviceAccountName: 'web' } })])(s)
    }),
    expect: green(),
  },
  {
    name: 'a level that only warns is not red',
    arrange: under({ enforce: 'baseline', warn: 'restricted' }, edit([], [web()])),
    expect: green(undefined, { warnings: [finding('api-warning', 'restricted')] }),
  },
  {
    name: 'raising the level above an unchanged workload is red, on the label',
    arrange: besideFlux(
      relabel(
        ['baseline', web(), deployment('api', '1', HARDENED)],
        ['restricted', web(), deployment('api', '1', HARDENED)],
      ),
    ),
    expect: red(refused('would enforce the level restricted', '/web')),
    verify: (_s, { report }) => assert.doesNotMatch(report.findings[0].message, /\/api/),
    pushed: false,
  },
  {
    name: 'raising the level and hardening the workload together is green',
    arrange: besideFlux(relabel(['baseline', web()], ['restricted', web(HARDENED)])),
    expect: green(),
  },
  {
    name: 'lowering the level for a workload is green',
    arrange: relabel(['baseline', web()], ['privileged', web(HOST_NETWORK)]),
    expect: green(),
  },
  {
    name: "a new namespace's level counts",
    arrange: besideFlux(
      relabel(undefined, ['baseline', web(adding('NET_ADMIN', 'CHOWN')), deployment('api', '1', adding('CHOWN'))]),
    ),
    ...breaks(refused('/web', '("NET_ADMIN" in')),
  },
  {
    name: 'with no namespace that warns, running pods show what a raised level refuses',
    ownCluster: true,
    pods: {},
    async arrange(s) {
      await relabel(['baseline', web()], ['restricted', web()])(s)
      const pods = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: `${s.namespace}-shop` } }
      await s.until('a pod', async () => (await s.cluster.client.list(pods)).length)
    },
    ...breaks(refused('/web', 'runAsNonRoot')),
  },
  {
    name: 'with no namespace that warns, a new one is said to be unchecked',
    ownCluster: true,
    arrange: relabel(undefined, ['restricted', web(HARDENED)]),
    expect: green(undefined, { notices: [finding('pod-security-unchecked', '/web')] }),
  },
  {
    name: 'an account that may not try Pods tells the enforced level from the one that warns',
    ...WITHOUT_PODS,
    arrange: under({ enforce: 'baseline', warn: 'restricted' }, edit([], [web(HOST_PATH), deployment('api')])),
    ...breaks(refused('/web', 'hostPath'), { warnings: [finding('api-warning', '/api')] }),
  },
]
