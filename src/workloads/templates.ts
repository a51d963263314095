/** The versions of a workload's pod template. */
import { isDeepStrictEqual } from 'node:util'
import type { VersionChange } from '../findings.ts'
import { timeOf } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { containersOf, isOwnedBy, type PodTemplate, type TemplateRevision } from './objects.ts'

export type Templated = KubeObject & { spec?: { template?: PodTemplate } }

export const REVISION = 'deployment.kubernetes.io/revision'

export const templateOf = ({ spec, data }: TemplateRevision) => spec?.template ?? data?.spec?.template

const numberOf = ({ revision, metadata }: TemplateRevision) => revision ?? Number(metadata.annotations?.[REVISION] ?? 0)

function withoutHash({ metadata, spec }: PodTemplate = {}) {
  const { 'pod-template-hash': _hash, ...labels } = metadata?.labels ?? {}
  return [labels, metadata?.annotations ?? {}, spec]
}

/** Newest first. */
export const revisionsOf = (workload: Templated, revisions: TemplateRevision[]): TemplateRevision[] =>
  revisions.filter((it) => isOwnedBy(it, workload)).sort((a, b) => numberOf(b) - numberOf(a))

/** Finds it by content, as the controllers do. The newest revision is the old one until they have acted on a change. */
export const currentRevision = (workload: Templated, revisions: TemplateRevision[]): TemplateRevision | undefined =>
  revisionsOf(workload, revisions).find((it) =>
    isDeepStrictEqual(withoutHash(templateOf(it)), withoutHash(workload.spec?.template)),
  )

function previousRevision(workload: Templated, revisions: TemplateRevision[]): TemplateRevision | undefined {
  const current = currentRevision(workload, revisions)
  return revisionsOf(workload, revisions).find((it) => it !== current)
}

export function previousTemplate(workload: Templated, revisions: TemplateRevision[]): PodTemplate | undefined {
  const previous = previousRevision(workload, revisions)
  return previous && templateOf(previous)
}

/** Whether the pod template has changed since a time. A revert takes an old revision up again, and renumbers it. */
export function hasNewTemplate(workload: Templated, revisions: TemplateRevision[], since: number): boolean {
  const current = currentRevision(workload, revisions)
  const all = revisionsOf(workload, revisions)
  if (!current || current !== all[0]) return true
  const born = timeOf(current.metadata.creationTimestamp)
  if (born >= since) return true
  const isUntouched = ({ metadata }: TemplateRevision) =>
    (metadata.managedFields ?? []).every(({ subresource, time }) => subresource || timeOf(time) < since)
  if (isUntouched(current) || !all.some(({ metadata }) => timeOf(metadata.creationTimestamp) > born)) return false
  // Scaling also writes to a ReplicaSet that was taken up earlier, but it leaves the one before it alone.
  const previous = previousRevision(workload, revisions)
  return previous?.spec?.replicas !== 0 || !isUntouched(previous)
}

/** The images that differ from those of the template before. */
export function imageChanges(workload: Templated, revisions: TemplateRevision[], since: number): VersionChange[] {
  if (!hasNewTemplate(workload, revisions, since)) return []
  const before = containersOf(previousTemplate(workload, revisions))
  return containersOf(workload.spec?.template).flatMap(({ name, image: to }) => {
    const from = before.find((it) => it.name === name)?.image
    return from === to ? [] : [{ of: 'image', name, ...(from && { from }), to }]
  })
}
