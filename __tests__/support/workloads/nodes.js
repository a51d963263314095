import { timestamp } from '../cluster/protocol.js'

const ROOM = { cpu: '1000', memory: '1000Gi', pods: '10000' }

const readiness = (status, reason, message) => [
  { type: 'Ready', status, reason, message, lastHeartbeatTime: timestamp(), lastTransitionTime: timestamp() },
]

/** Registers a node, as its kubelet would. */
export async function addNode(client, name, labels) {
  const metadata = { name, labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels } }
  const node = await client.apply({ apiVersion: 'v1', kind: 'Node', metadata, spec: {} })
  const conditions = readiness('True', 'KubeletReady', 'kubelet is posting ready status')
  await client.patchStatus(node, { capacity: ROOM, allocatable: ROOM, conditions })
}

/** What the node lifecycle controller does about a node that has gone silent, until it evicts the pods minutes later. */
export async function markUnreachable(client, name) {
  const node = { apiVersion: 'v1', kind: 'Node', metadata: { name } }
  const taints = ['NoSchedule', 'NoExecute'].map((effect) => ({ key: 'node.kubernetes.io/unreachable', effect }))
  await client.patchStatus(node, {
    conditions: readiness('Unknown', 'NodeStatusUnknown', 'Kubelet stopped posting node status.'),
  })
  await client.patch(node, { spec: { taints } })
  for (const pod of await client.list({ apiVersion: 'v1', kind: 'Pod' })) {
    if (pod.spec.nodeName !== name) continue
    const conditions = pod.status.conditions?.map((each) =>
      each.type === 'Ready' ? { type: 'Ready', status: 'False', lastTransitionTime: timestamp() } : each,
    )
    await client.patchStatus(pod, { conditions })
  }
}
