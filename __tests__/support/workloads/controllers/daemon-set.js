import { mergePatch } from '../../cluster/protocol.js'
import { createPod, ensureRevision, hasEnded, hashOf, isAvailable, isReady, nonZero, scaled } from './common.js'
import { pinnedNodeOf, whyUnfit } from './scheduler.js'

const HASH = 'controller-revision-hash'
const TOLERATIONS = [
  { key: 'node.kubernetes.io/not-ready', operator: 'Exists', effect: 'NoExecute' },
  { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' },
  { key: 'node.kubernetes.io/unschedulable', operator: 'Exists', effect: 'NoSchedule' },
]

function pinnedTo(name) {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] }]
  return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } }
}

export async function syncDaemonSet(sync, set) {
  const { template, updateStrategy } = set.spec
  await ensureRevision(sync, set, HASH)
  const pods = sync.ownedBy(set, 'Pod')
  const tolerations = [...(template.spec.tolerations ?? []), ...TOLERATIONS]
  const nodes = sync.all('Node').filter((node) => !whyUnfit(mergePatch(template.spec, { tolerations }), node))
  const names = nodes.map(({ metadata }) => metadata.name)
  const placed = pods.filter((pod) => names.includes(pinnedNodeOf(pod.spec)))
  const staying = placed.filter((pod) => !pod.metadata.deletionTimestamp)
  const isUpdated = (pod) => pod.metadata.labels[HASH] === hashOf(set)
  const isUp = (pod) => isAvailable(sync, set, pod)

  for (const name of names.filter((each) => !placed.some(({ spec }) => pinnedNodeOf(spec) === each))) {
    await createPod(sync, set, {
      metadata: { labels: { [HASH]: hashOf(set) } },
      spec: { tolerations, ...pinnedTo(name) },
    })
  }
  const doomed = staying.filter(hasEnded)
  if (updateStrategy.type === 'RollingUpdate') {
    const old = staying.filter((pod) => !isUpdated(pod))
    const allowed = scaled(updateStrategy.rollingUpdate.maxUnavailable, names.length, Math.ceil) || 1
    const spare = allowed - (names.length - staying.filter(isUp).length)
    doomed.push(...old.filter((pod) => !isUp(pod)), ...old.filter(isUp).slice(0, Math.max(0, spare)))
  }
  for (const pod of doomed) await sync.client.delete(pod)

  const numberAvailable = staying.filter(isUp).length
  await sync.report(set, {
    observedGeneration: set.metadata.generation,
    desiredNumberScheduled: names.length,
    currentNumberScheduled: staying.length,
    numberMisscheduled: pods.length - placed.length,
    numberReady: staying.filter(isReady).length,
    ...nonZero({
      updatedNumberScheduled: staying.filter(isUpdated).length,
      numberAvailable,
      numberUnavailable: names.length - numberAvailable,
    }),
  })
}
