/** Statuses as the common operators write them. Flux wrote generation 2 at second 0. */
import { expect, test } from 'vitest'
import { assessed, object, writtenBy } from './cluster.js'
import { at, gist } from './objects.js'

const is = (type, status, reason, more) => ({ type, status, reason, lastTransitionTime: at(-60), ...more })
const NOW = { lastTransitionTime: at(1), observedGeneration: 2 }
const OLD_READY = is('Ready', 'True')
const BROKEN = 'recoverable object-not-ready'
const SLOW = 'slow object-not-ready'

function stateOf(
  status,
  { kind = 'Widget', group = 'example.com', spec, seconds, answered, others = [], generation = 2 } = {},
) {
  const managedFields = [
    writtenBy('kustomize-controller', 0),
    writtenBy('operator', answered ?? -60, { subresource: 'status' }),
  ]
  const subject = object(kind, 'it', {
    apiVersion: `${group}/v1`,
    metadata: { generation, managedFields },
    spec,
    status,
  })
  return gist(assessed(`changed ${kind}/it`, [subject, ...others], { seconds }).state)
}

const seen = (...conditions) => ({ observedGeneration: 2, conditions })
const synced = (generation, ready = OLD_READY) => ({ syncedResourceVersion: `${generation}-ab12`, conditions: [ready] })
const postgres = (phase) => ({ phase, conditions: [is('Ready', 'False', 'ClusterIsNotReady')] })

test.each([
  ['a SealedSecret that is unsealed', seen(is('Synced', 'True')), {}, 'ready'],
  ["a SealedSecret that can't be", seen(is('Synced', 'False')), {}, BROKEN],
  [
    'a SealedSecret whose fix is not seen yet',
    { observedGeneration: 1, conditions: [is('Synced', 'False')] },
    {},
    'pending',
  ],
  [
    'a Crossplane resource that is Ready and not Synced',
    { conditions: [OLD_READY, is('Synced', 'False', 'ReconcileError')] },
    {},
    BROKEN,
  ],
  ['one that is being created', { conditions: [is('Ready', 'False', 'Creating'), is('Synced', 'True')] }, {}, SLOW],
  [
    'one that is paused',
    { conditions: [OLD_READY, is('Synced', 'False', 'ReconcilePaused')] },
    {},
    'ready, rollout-held',
  ],
  ['a Kafka that is NotReady', seen(is('NotReady', 'True', 'InvalidResourceException')), {}, BROKEN],
  ['a Kafka that is being created', seen(is('NotReady', 'True', 'Creating')), {}, SLOW],
  [
    'a Kafka with no status yet',
    undefined,
    { kind: 'Kafka', group: 'kafka.strimzi.io', seconds: 60 },
    'slow no-status',
  ],
  [
    'a node pool, which has no conditions',
    seen(),
    { kind: 'KafkaNodePool', group: 'kafka.strimzi.io', seconds: 6 },
    'ready',
  ],
  ['an ExternalSecret that is not synced yet', synced(1), { seconds: 60 }, 'pending'],
  ['one that is', synced(2), {}, 'ready'],
  ["one that can't be", synced(1, is('Ready', 'False', 'SecretSyncedError')), {}, BROKEN],
  ['one that never refreshes', synced(1), { spec: { refreshInterval: '0s' } }, 'ready, rollout-held'],
  ['an old Ready that names no generation', { conditions: [OLD_READY] }, { seconds: 19 }, 'pending'],
  ['the same, long unanswered', { conditions: [OLD_READY] }, { seconds: 20 }, 'ready, status-missing'],
  ['the same, in a status that is being rewritten', { conditions: [OLD_READY] }, { answered: 1 }, 'pending'],
  ['the same, in one that has been', { conditions: [OLD_READY] }, { answered: 1, seconds: 4 }, 'ready'],
  ['the same, of a spec that never changed', { conditions: [OLD_READY] }, { generation: 1 }, 'ready'],
  ['a new Ready that names no generation', { conditions: [{ ...OLD_READY, lastTransitionTime: at(1) }] }, {}, 'ready'],
  ['a Postgres cluster that is upgrading', postgres('Upgrading cluster'), {}, SLOW],
  ['one that is failing over', postgres('Failing over'), {}, SLOW],
  ['one that has no image', postgres('Cluster has incomplete or invalid image catalog'), {}, BROKEN],
  [
    'a first certificate',
    { conditions: [is('Ready', 'False', 'DoesNotExist', NOW), is('Issuing', 'True', 'DoesNotExist', NOW)] },
    {},
    SLOW,
  ],
  [
    'one that was refused',
    { conditions: [is('Ready', 'False', 'DoesNotExist', NOW), is('Issuing', 'False', 'Failed', NOW)] },
    {},
    BROKEN,
  ],
  [
    'one that is being renewed',
    { conditions: [is('Ready', 'True', 'Ready', NOW), is('Issuing', 'True', 'Renewing', NOW)] },
    {},
    'ready',
  ],
  ['a Canary that failed', { conditions: [is('Promoted', 'False', 'Failed')] }, {}, BROKEN],
  ['one that is initializing', { conditions: [is('Promoted', 'Unknown', 'Initializing')] }, {}, SLOW],
  [
    'an operator that is not Progressing, as it should be',
    seen(is('Available', 'True'), is('Progressing', 'False', 'AsExpected')),
    {},
    'ready',
  ],
])('%s', (_name, status, more, wanted) => {
  expect(stateOf(status, more)).toBe(wanted)
})

const other = (namespace, status) => object('Widget', 'other', { metadata: { namespace }, status })

test.each([
  ['one in its namespace has', [other('shop', seen(OLD_READY))], 'recoverable no-status'],
  ['one elsewhere has', [other('bank', seen(OLD_READY))], 'recoverable no-status'],
  ['no other has', [other('shop')], 'ready'],
])('an object with no status, where %s one', (_name, others, wanted) => {
  expect(stateOf(undefined, { seconds: 6, others })).toBe(wanted)
})

const AVAILABLE = is('Available', 'True')
const gaveUp = (reason, seconds) => is('Progressing', 'False', reason, { lastUpdateTime: at(seconds) })
const pausing = (pause) => ({ strategy: { canary: { steps: [{ pause }] } } })

test.each([
  ['is healthy', { phase: 'Healthy' }, {}, 'ready'],
  ['was healthy at the spec before', { phase: 'Healthy', observedGeneration: '1' }, {}, 'pending'],
  ['is Available on its old pods', { phase: 'Progressing' }, {}, SLOW],
  [
    'has passed its deadline',
    { conditions: [AVAILABLE, gaveUp('ProgressDeadlineExceeded', 2)] },
    {},
    'permanent object-stalled',
  ],
  [
    'passed it before the change',
    { phase: 'Degraded', conditions: [AVAILABLE, gaveUp('ProgressDeadlineExceeded', -9)] },
    {},
    BROKEN,
  ],
  [
    'was aborted',
    { phase: 'Degraded', conditions: [AVAILABLE, gaveUp('RolloutAborted', 2)] },
    {},
    'permanent object-stalled',
  ],
  ['has an invalid spec', { phase: 'Degraded' }, {}, BROKEN],
  ['pauses for a while', { phase: 'Paused' }, pausing({ duration: '1m' }), SLOW],
  ['pauses until it is promoted', { phase: 'Paused' }, pausing({}), 'ready, rollout-held'],
])('an Argo Rollout that %s', (_name, status, spec, wanted) => {
  expect(stateOf({ observedGeneration: '2', conditions: [AVAILABLE], ...status }, { kind: 'Rollout', spec })).toBe(
    wanted,
  )
})
