/** Custom kinds, with the statuses that their operators write, under the shipped role for them. */
import { definition } from '../../support/cluster/kinds.js'
import { timestamp } from '../../support/cluster/protocol.js'
import { finding, passes } from '../../support/stage/expectations.js'
import { role } from '../../support/stage/manifests.js'
import { broken, change, running, web, withPods } from './common.js'

const KINDS = {
  SealedSecret: 'bitnami.com',
  Rollout: 'argoproj.io',
  Kafka: 'kafka.strimzi.io',
  ExternalSecret: 'external-secrets.io',
  Cluster: 'postgresql.cnpg.io',
  Certificate: 'cert-manager.io',
  Canary: 'flagger.app',
  Instance: 'rds.aws.upbound.io',
  ScaledObject: 'keda.sh',
}

const custom = (kind, spec, name = 'it') => ({ apiVersion: `${KINDS[kind]}/v1`, kind, metadata: { name }, spec })

async function install(s, kind) {
  s.apiVersions[kind] = `${KINDS[kind]}/v1`
  await s.apply(definition({ group: KINDS[kind], kind }))
}

const is = (type, status, reason = type) => ({ type, status, reason, message: 'as its operator says' })
const READY = is('Ready', 'True')
const seen = (generation, ...conditions) => ({ observedGeneration: generation, conditions })

/** Writes a status, and dates its conditions as an operator would. */
const report = (s, id, { conditions, ...status }) =>
  s.patchStatus(id, { ...status, conditions: conditions.map((it) => ({ ...it, lastTransitionTime: timestamp() })) })

/** The object has the status `before`, if any. After the change it has each of `after`, and only the last decides. */
const edited = (kind, before, ...after) => ({
  async arrange(s) {
    await install(s, kind)
    await running(s, [custom(kind, { size: 1 })])
    if (before) await report(s, `${kind}/it`, before)
    await s.nextSecond()
    await s.push({ apps: [custom(kind, { size: 2 })] })
  },
  async during(s) {
    await s.reaches(`${kind}/it`, 'the change', ({ metadata }) => metadata.generation === 2)
    for (const status of after) {
      // Three looks outlast the window.
      for (let look = 0; look < 3; look++) await s.undecided()
      await report(s, `${kind}/it`, status)
    }
  },
})

const AVAILABLE = is('Available', 'True')
const argo = (generation, phase, ...more) => ({ ...seen(String(generation), AVAILABLE, ...more), phase })
const synced = (generation, ready) => ({ syncedResourceVersion: `${generation}-ab12`, conditions: [ready] })
const postgres = (phase) => ({ phase, conditions: [is('Ready', 'False', 'ClusterIsNotReady')] })
const HEALTHY = { phase: 'Cluster in healthy state', conditions: [READY] }
const UNISSUED = is('Ready', 'False', 'DoesNotExist')

const STATUSES = [
  {
    name: "a SealedSecret that can't be unsealed is red",
    ...edited('SealedSecret', seen(1, is('Synced', 'True')), seen(2, is('Synced', 'False'))),
    expect: broken(['SealedSecret/', 'Synced=False']),
  },
  {
    name: "Crossplane's Synced=False is red, though it is still Ready",
    roles: [
      'read-write',
      role({ apiGroups: [KINDS.Instance], resources: ['instances'], verbs: ['get', 'list', 'watch'] }),
    ],
    ...edited(
      'Instance',
      { conditions: [READY, is('Synced', 'True')] },
      { conditions: [READY, is('Synced', 'False', 'ReconcileError')] },
    ),
    expect: broken(['Instance/', 'ReconcileError']),
  },
  {
    name: 'an Argo Rollout past its deadline is red, though it is Available',
    ...edited(
      'Rollout',
      argo(1, 'Healthy'),
      argo(2, 'Progressing'),
      argo(2, 'Degraded', is('Progressing', 'False', 'ProgressDeadlineExceeded')),
    ),
    expect: broken(['Rollout/', 'ProgressDeadlineExceeded']),
  },
  {
    name: 'an Argo Rollout is green once it is Healthy',
    ...edited('Rollout', argo(1, 'Healthy'), argo(2, 'Progressing'), argo(2, 'Healthy')),
    expect: passes(),
  },
  {
    name: 'a Kafka that is NotReady is red',
    ...edited(
      'Kafka',
      undefined,
      seen(2, is('NotReady', 'True', 'Creating')),
      seen(2, is('NotReady', 'True', 'InvalidResourceException')),
    ),
    expect: broken(['Kafka/', 'InvalidResourceException']),
  },
  {
    name: "an ExternalSecret's old Ready is not trusted",
    ...edited('ExternalSecret', synced(1, READY), synced(1, is('Ready', 'False', 'SecretSyncedError'))),
    expect: broken(['ExternalSecret/', 'SecretSyncedError']),
  },
  {
    name: 'an ExternalSecret is green once it is synced',
    ...edited('ExternalSecret', synced(1, READY), synced(2, READY)),
    expect: passes(),
  },
  {
    name: 'a Postgres cluster that upgrades for longer than the window is green',
    ...edited('Cluster', HEALTHY, postgres('Upgrading cluster'), HEALTHY),
    expect: passes(),
  },
  {
    name: "a Postgres cluster's old Ready is not trusted",
    ...edited('Cluster', HEALTHY, postgres('Unable to create required cluster objects')),
    expect: broken(['Cluster/', 'Unable to create']),
  },
  {
    name: 'a first certificate that takes longer than the window is green',
    ...edited('Certificate', undefined, seen(2, UNISSUED, is('Issuing', 'True', 'DoesNotExist')), seen(2, READY)),
    expect: passes(),
  },
  {
    name: 'a certificate that is refused is red',
    ...edited('Certificate', undefined, seen(2, UNISSUED, is('Issuing', 'False', 'Failed'))),
    expect: broken(['Certificate/', 'Issuing=False']),
  },
  {
    name: 'an object that gets no status is red where another of its kind has one',
    async arrange(s) {
      await install(s, 'ScaledObject')
      await s.apply(custom('ScaledObject', {}, 'other'))
      await report(s, 'ScaledObject/other', seen(1, READY))
      await change([], [custom('ScaledObject', {})])(s)
    },
    expect: broken(['ScaledObject/', 'no-status']),
  },
]

const promoted = (status, reason) => ({ conditions: [is('Promoted', status, reason)] })

/** Flagger has scaled `web` to zero. Its analysis of the change ends with this status. */
const analysed = (result) => ({
  async arrange(s) {
    await install(s, 'Canary')
    await s.apply(custom('Canary', { targetRef: { kind: 'Deployment', name: 'web' } }))
    await report(s, 'Canary/it', promoted('True', 'Succeeded'))
    await change([web('1', { replicas: 0 })], [web('2', { replicas: 0 })])(s)
  },
  async during(s) {
    await s.reaches('Deployment/web', 'the change', ({ metadata }) => metadata.generation === 2)
    for (const status of [promoted('Unknown', 'Progressing'), result]) {
      await s.undecided()
      await report(s, 'Canary/it', status)
    }
  },
})

const CANARIES = [
  { name: 'a Canary that is promoted is green', ...analysed(promoted('True', 'Succeeded')), expect: passes() },
  {
    name: 'a Canary that fails its analysis is red',
    ...analysed(promoted('False', 'Failed')),
    expect: broken(['Deployment/', 'the Canary it failed its analysis']),
  },
  {
    name: 'a new template that no pod runs is green, and says so',
    arrange: change([web('1', { replicas: 0 })], [web('2', { replicas: 0 })]),
    expect: passes({ warnings: [finding('rollout-skipped', 'Deployment/', 'no replicas')] }),
  },
]

export default withPods(
  [...STATUSES, ...CANARIES].map((row) => ({
    roles: ['read-write', 'operators'],
    inputs: { 'retry-window': '500ms' },
    ...row,
  })),
)
