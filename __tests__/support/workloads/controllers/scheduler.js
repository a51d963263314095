import { condition } from './common.js'

export const pinnedNodeOf = ({ affinity }) =>
  affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0].matchFields?.[0]
    .values[0]

/** Why a pod with this spec can't go on a node, in kube-scheduler's words. It weighs taints and `nodeSelector` only. */
export function whyUnfit(spec, { metadata, spec: { taints = [] } }) {
  const isTolerated = (taint) =>
    spec.tolerations?.some(({ key = taint.key, effect = taint.effect }) => key === taint.key && effect === taint.effect)
  const taint = taints.find((each) => !isTolerated(each))
  if (taint) return `node(s) had untolerated taint {${taint.key}: ${taint.value ?? ''}}`
  const selected = Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => metadata.labels[key] === value)
  const matches = selected && (pinnedNodeOf(spec) ?? metadata.name) === metadata.name
  return matches ? undefined : "node(s) didn't match Pod's node affinity/selector"
}

function whyUnclaimed(sync, { metadata, spec }) {
  for (const name of (spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? [])) {
    const claim = sync
      .all('PersistentVolumeClaim')
      .find((each) => each.metadata.name === name && each.metadata.namespace === metadata.namespace)
    if (!claim) return `persistentvolumeclaim "${name}" not found`
    if (claim.status.phase !== 'Bound') return 'pod has unbound immediate PersistentVolumeClaims'
  }
  return undefined
}

export async function schedule(sync, pod) {
  const { namespace, name } = pod.metadata
  if (pod.spec.nodeName) return
  const component = 'default-scheduler'
  const nodes = sync.all('Node')
  const load = (node) => sync.all('Pod').filter(({ spec }) => spec.nodeName === node.metadata.name).length
  const [node] = nodes.filter((each) => !whyUnfit(pod.spec, each)).sort((a, b) => load(a) - load(b))
  const unclaimed = whyUnclaimed(sync, pod)
  if (node && !unclaimed) {
    pod.spec.nodeName = node.metadata.name
    const body = {
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name },
      target: { kind: 'Node', name: node.metadata.name },
    }
    await sync.client.request('POST', `/api/v1/namespaces/${namespace}/pods/${name}/binding`, { body })
    const message = `Successfully assigned ${namespace}/${name} to ${node.metadata.name}`
    return sync.record(pod, { type: 'Normal', reason: 'Scheduled', message, component })
  }
  if (pod.status.conditions) return
  const reasons = nodes.map((each) => whyUnfit(pod.spec, each))
  const counted = [...new Set(reasons)].map((reason) => `${reasons.filter((each) => each === reason).length} ${reason}`)
  const none = `0/${nodes.length} nodes are available:`
  const message = `${none} ${unclaimed ?? counted.sort().join(', ')}. preemption: ${none} ${nodes.length} Preemption is not helpful for scheduling.`
  sync.record(pod, { type: 'Warning', reason: 'FailedScheduling', message, component })
  await sync.report(pod, {
    phase: 'Pending',
    conditions: [condition(pod, 'PodScheduled', 'False', 'Unschedulable', message)],
  })
}
