import { mergePatch, timestamp } from '../../cluster/protocol.js'
import { conditionOf } from '../../flux/types.js'
import { childOf, condition, hasEnded, hashOf, nonZero, scaled, sum } from './common.js'

const REVISION = 'deployment.kubernetes.io/revision'

const revisionOf = (set) => Number(set.metadata.annotations[REVISION])
const wantedBy = (set) => set.spec.replicas
const availableIn = (set) => set.status.availableReplicas ?? 0

function limitsOf({ replicas, strategy: { type, rollingUpdate } }) {
  if (type === 'Recreate') return { surge: 0, unavailable: 0 }
  const surge = scaled(rollingUpdate.maxSurge, replicas, Math.ceil)
  return { surge, unavailable: scaled(rollingUpdate.maxUnavailable, replicas, Math.floor) || (surge ? 0 : 1) }
}

function createSet(sync, deployment, revision) {
  const { template, selector, minReadySeconds } = deployment.spec
  const hash = { 'pod-template-hash': hashOf(deployment) }
  const name = `${deployment.metadata.name}-${hashOf(deployment)}`
  const labels = { ...template.metadata.labels, ...hash }
  return sync.client.create({
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: childOf(deployment, { name, labels, annotations: { [REVISION]: String(revision) } }),
    spec: {
      replicas: 0,
      minReadySeconds,
      selector: mergePatch(selector, { matchLabels: hash }),
      template: mergePatch(template, { metadata: { labels } }),
    },
  })
}

/** One step of a rollout: the new ReplicaSet grows by the surge, and the old ones give up what can be spared. */
async function roll({ spec }, current, old, scale) {
  const { surge, unavailable } = limitsOf(spec)
  const total = sum([current, ...old], wantedBy)
  const grown = Math.min(spec.replicas, wantedBy(current) + Math.max(0, spec.replicas + surge - total))
  if (grown !== wantedBy(current)) return scale(current, grown)
  let spare = sum(old, wantedBy) + availableIn(current) - (spec.replicas - unavailable)
  for (const set of old.toSorted((a, b) => availableIn(a) - availableIn(b))) {
    const cut = Math.min(spare, wantedBy(set))
    if (cut > 0) await scale(set, wantedBy(set) - cut)
    spare -= cut
  }
}

function progressOf(sync, deployment, current, counts) {
  const { spec, status } = deployment
  const earlier = conditionOf(deployment, 'Progressing')
  const progressing = (state, reason, message) => ({
    lastUpdateTime: timestamp(),
    ...condition(deployment, 'Progressing', state, reason, message),
  })
  if (spec.paused) return progressing('Unknown', 'DeploymentPaused', 'Deployment is paused')
  if (!current) return earlier
  const subject = `ReplicaSet "${current.metadata.name}"`
  const isSameSet = earlier?.message.startsWith(subject)
  const isAllNew = counts.replicas === counts.updatedReplicas
  const isComplete = isAllNew && counts.replicas === spec.replicas && counts.availableReplicas === spec.replicas
  const done = `${subject} has successfully progressed.`
  // A finished rollout stays finished, whatever becomes of its pods.
  if (isSameSet && isAllNew && earlier.reason === 'NewReplicaSetAvailable') return earlier
  if (isComplete) return { ...progressing('True', 'NewReplicaSetAvailable'), message: done }
  const grew = ['updatedReplicas', 'readyReplicas', 'availableReplicas'].some((key) => counts[key] > (status[key] ?? 0))
  if (grew || !isSameSet || counts.replicas < status.replicas) {
    return {
      ...progressing('True', 'ReplicaSetUpdated'),
      message: `${subject} is progressing.`,
      lastUpdateTime: timestamp(),
    }
  }
  if (!sync.isPast(Date.parse(earlier.lastUpdateTime) + (spec.progressDeadlineSeconds + 1) * 1000)) return earlier
  return progressing('False', 'ProgressDeadlineExceeded', `${subject} has timed out progressing.`)
}

function statusOf(sync, deployment, current, sets) {
  const { spec, metadata } = deployment
  const total = (key) => sum(sets, ({ status }) => status[key])
  const counts = {
    replicas: total('replicas'),
    updatedReplicas: current?.status.replicas ?? 0,
    readyReplicas: total('readyReplicas'),
    availableReplicas: total('availableReplicas'),
    unavailableReplicas: Math.max(0, sum(sets, wantedBy) - total('availableReplicas')),
  }
  const availability =
    counts.availableReplicas >= spec.replicas - limitsOf(spec).unavailable
      ? ['True', 'MinimumReplicasAvailable', 'Deployment has minimum availability.']
      : ['False', 'MinimumReplicasUnavailable', 'Deployment does not have minimum availability.']
  const conditions = [
    condition(deployment, 'Available', ...availability),
    progressOf(sync, deployment, current, counts),
    [current, ...sets].map((set) => conditionOf(set, 'ReplicaFailure')).find(Boolean),
  ]
  return { observedGeneration: metadata.generation, ...nonZero(counts), conditions: conditions.filter(Boolean) }
}

export async function syncDeployment(sync, deployment) {
  const { spec } = deployment
  const sets = sync.ownedBy(deployment, 'ReplicaSet')
  const old = sets.filter(({ metadata }) => metadata.labels['pod-template-hash'] !== hashOf(deployment))
  const scale = (set, replicas) => sync.client.patch(set, { spec: { replicas } })
  const revision = Math.max(0, ...old.map(revisionOf)) + 1
  const isOldRunning = old.some((set) => wantedBy(set) || !sync.ownedBy(set, 'Pod').every(hasEnded))
  let current = sets.find((set) => !old.includes(set))
  if (spec.paused) return sync.report(deployment, statusOf(sync, deployment, current, sets))
  if (spec.strategy.type === 'Recreate' && isOldRunning) {
    for (const set of old) await scale(set, 0)
    return sync.report(deployment, statusOf(sync, deployment, current, sets))
  }
  current ??= await createSet(sync, deployment, revision)
  const metadata = { annotations: { [REVISION]: String(Math.max(revision, revisionOf(current))) } }
  if (revisionOf(current) < revision) await sync.client.patch(current, { metadata })
  await roll(deployment, current, old, scale)
  return sync.report(deployment, statusOf(sync, deployment, current, [current, ...old]), metadata)
}
