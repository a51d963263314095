import { createHash } from 'node:crypto'
import { mergePatch, StatusError, timestamp } from '../../cluster/protocol.js'
import { conditionOf, holds } from '../../flux/types.js'

export const hashOf = ({ spec }) =>
  createHash('sha256').update(JSON.stringify(spec.template)).digest('hex').slice(0, 10)

export const hasEnded = ({ status }) => ['Succeeded', 'Failed'].includes(status.phase)
export const isActive = (pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp
export const isReady = (pod) => holds(pod, 'Ready')

export const sum = (items, count) => items.reduce((total, item) => total + (count(item) ?? 0), 0)

/** A number, or a percentage of `total`. */
export const scaled = (value, total, round) =>
  typeof value === 'number' ? value : round((Number.parseInt(value, 10) * total) / 100)

/** The API leaves out most counts that are zero. */
export const nonZero = (counts) => Object.fromEntries(Object.entries(counts).filter(([, count]) => count))

/** A condition of `object`, which keeps its times while it stays the same. */
export function condition(object, type, status, reason, message) {
  const earlier = conditionOf(object, type)
  if (earlier?.status === status && earlier.reason === reason) return earlier
  const lastTransitionTime = earlier?.status === status ? earlier.lastTransitionTime : timestamp()
  return { type, status, reason, message, lastTransitionTime }
}

export const childOf = ({ apiVersion, kind, metadata: { namespace, name, uid } }, metadata) => ({
  ...metadata,
  namespace,
  ownerReferences: [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }],
})

export function isAvailable(sync, { spec }, pod) {
  if (!isReady(pod)) return false
  return sync.isPast(Date.parse(conditionOf(pod, 'Ready').lastTransitionTime) + (spec.minReadySeconds ?? 0) * 1000)
}

/** Creates a pod from a template, with `additions`. Returns the refusal, if there is one. */
export async function createPod(sync, owner, additions, template = owner.spec.template) {
  const { name } = additions?.metadata ?? {}
  const metadata = childOf(owner, { ...template.metadata, generateName: `${owner.metadata.name}-` })
  const component = `${owner.kind.toLowerCase()}-controller`
  const named = `create Pod ${name} in StatefulSet ${owner.metadata.name}`
  try {
    const pod = await sync.client.create(
      mergePatch({ apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec }, additions ?? {}),
    )
    const message = name ? `${named} successful` : `Created pod: ${pod.metadata.name}`
    return void sync.record(owner, { type: 'Normal', reason: 'SuccessfulCreate', message, component })
  } catch (error) {
    if (!(error instanceof StatusError)) throw error
    const message = name ? `${named} failed error: ${error.message}` : `Error creating: ${error.message}`
    sync.record(owner, { type: 'Warning', reason: 'FailedCreate', message, component })
    sync.backOffFrom(owner)
    return error.message
  }
}

/** Makes the ControllerRevision of the present template the newest, and returns its name. */
export async function ensureRevision(sync, owner, hashLabel) {
  const name = `${owner.metadata.name}-${hashOf(owner)}`
  const revisions = sync.ownedBy(owner, 'ControllerRevision')
  const newest = Math.max(0, ...revisions.map(({ revision }) => revision))
  if (revisions.some(({ metadata, revision }) => metadata.name === name && revision === newest)) return name
  const { template } = owner.spec
  await sync.client.apply({
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: childOf(owner, { name, labels: { ...template.metadata.labels, [hashLabel]: hashOf(owner) } }),
    data: { spec: { template: { ...template, $patch: 'replace' } } },
    revision: newest + 1,
  })
  return name
}
