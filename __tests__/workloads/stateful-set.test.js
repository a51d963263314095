import { expect, test } from 'vitest'
import { statefulSetState } from '../../src/workloads/stateful-set.ts'
import { around, CRASHING, DENIED, event, gist, pod, RUNNING, STARTING } from './objects.js'

const member = (index, hash, container = RUNNING) =>
  pod(container, { owner: 'db', metadata: { name: `db-${index}`, labels: { 'controller-revision-hash': hash } } })
const partition = (at) => ({ updateStrategy: { rollingUpdate: { partition: at } } })
const ON_DELETE = { updateStrategy: { type: 'OnDelete' } }

const stateOf = (spec, pods, events) =>
  statefulSetState(
    {
      metadata: { name: 'db', uid: 'db', generation: 2 },
      spec: { replicas: 2, ...spec },
      status: { observedGeneration: 2, currentRevision: 'old', updateRevision: 'new' },
    },
    around({ pods, events }),
  )

test.each([
  ['all are updated', {}, [member(0, 'new'), member(1, 'new')], 'ready'],
  ['one is not', {}, [member(0, 'old'), member(1, 'new')], 'pending'],
  ['one is being scaled away', {}, [member(0, 'old'), member(1, 'new'), member(2, 'new')], 'pending'],
  ['a new pod crashes', {}, [member(0, 'old'), member(1, 'new', CRASHING)], 'recoverable container-crashed'],
  ['a partition is reached', partition(1), [member(0, 'old'), member(1, 'new')], 'ready, rollout-held'],
  ['a partition is not reached', partition(1), [member(0, 'old'), member(1, 'old')], 'pending'],
  ['a partition holds every pod', partition(5), [member(0, 'old'), member(1, 'old')], 'ready, rollout-held'],
  [
    'ordinals start later',
    { ...partition(1), ordinals: { start: 4 } },
    [member(4, 'old'), member(5, 'new')],
    'ready, rollout-held',
  ],
  ['OnDelete', ON_DELETE, [member(0, 'old'), member(1, 'old')], 'ready, rollout-held'],
  ['OnDelete, and newly made', ON_DELETE, [member(0, 'new', CRASHING)], 'recoverable container-crashed'],
  ['a crashing old pod blocks it', {}, [member(0, 'old'), member(1, 'old', CRASHING)], 'recoverable old-pod-stuck'],
  ['an old pod is still starting', {}, [member(0, 'old'), member(1, 'old', STARTING)], 'slow old-pod-stuck'],
  ['deleting the old pod would bring it back', partition(1), [member(0, 'old', CRASHING), member(1, 'old')], 'pending'],
  ['no replicas', { replicas: 0 }, [], 'ready'],
])('%s', (_name, spec, pods, wanted) => {
  expect(gist(stateOf(spec, pods))).toBe(wanted)
})

test('a denial is read from its Events', () => {
  expect(stateOf({}, []).suspects).toEqual([{ kind: 'StatefulSet', name: 'db' }])
  expect(gist(stateOf({}, [], { db: [event('FailedCreate', DENIED)] }))).toBe('permanent admission-denied')
})
