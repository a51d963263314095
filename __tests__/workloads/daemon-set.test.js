import { expect, test } from 'vitest'
import { daemonSetState } from '../../src/workloads/daemon-set.ts'
import { around, CRASHING, gist, pod, RUNNING, STARTING, template } from './objects.js'

const on = (nodeName, hash, container = RUNNING) =>
  pod(container, { owner: 'agent', spec: { nodeName }, metadata: { labels: { 'controller-revision-hash': hash } } })
const revision = (hash, version) => ({
  metadata: { labels: { 'controller-revision-hash': hash }, ownerReferences: [{ uid: 'agent' }] },
  revision: version,
  data: { spec: { template: { $patch: 'replace', ...template(version) } } },
})
const node = (status, taints) => ({
  metadata: { name: 'c' },
  spec: { taints },
  status: { conditions: [{ type: 'Ready', status }] },
})
const TAINTED = node('Unknown', [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }])
const TWO = [on('a', 'new'), on('b', 'new')]

test.each([
  ['every node is updated', 2, { pods: TWO }, 'ready'],
  ['one is not', 3, { pods: [...TWO, on('c', 'old')] }, 'pending'],
  ['its new revision has not been seen', 1, { revisions: [revision('old', 1)], pods: [on('a', 'old')] }, 'pending'],
  ['a new pod crashes', 3, { pods: [...TWO, on('c', 'new', CRASHING)] }, 'recoverable container-crashed'],
  [
    'a pod is slow on a live node',
    3,
    { pods: [...TWO, on('c', 'new', STARTING)], nodes: [node('True')] },
    'slow probe-failing',
  ],
  ['a pod is on a dead node', 3, { pods: [...TWO, on('c', 'old', STARTING)], nodes: [node('Unknown')] }, 'ready'],
  ['a dead node is counted no longer', 2, { pods: [...TWO, on('c', 'new', STARTING)], nodes: [TAINTED] }, 'ready'],
  [
    'a dead node is not taken off twice',
    2,
    { pods: [TWO[0], on('b', 'old'), on('c', 'old', STARTING)], nodes: [TAINTED] },
    'pending',
  ],
  ['its only node is dead', 1, { pods: [on('c', 'new', STARTING)], nodes: [node('False')] }, 'pending'],
  ['a node has joined since', 3, { pods: [...TWO, on('c', 'new', STARTING)], firstWanted: 2 }, 'ready'],
  ['no node is to run it', 0, {}, 'ready'],
  ['OnDelete', 2, { pods: [on('a', 'old'), on('b', 'new')], type: 'OnDelete' }, 'ready, rollout-held'],
])('%s', (_name, desiredNumberScheduled, { type, ...seen }, wanted) => {
  const set = {
    metadata: { name: 'agent', uid: 'agent', generation: 2 },
    spec: { template: template(2), updateStrategy: { type } },
    status: { observedGeneration: 2, desiredNumberScheduled },
  }
  expect(gist(daemonSetState(set, around({ revisions: [revision('old', 1), revision('new', 2)], ...seen })))).toBe(
    wanted,
  )
})
