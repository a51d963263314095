/** The versions of a workload's pod template. */
import { isDeepStrictEqual } from 'node:util'
import type { VersionChange } from '../findings.ts'
import { timeOf } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { containersOf, isOwnedBy, type PodTemplate, type TemplateRevision } from './objects.ts'

export type Templated = KubeObject & { spec?: { template?: PodTemplate } }

export const REVISION = 'deployment.kubernetes.io/revision'

const templateOf = ({ spec, data }: TemplateRevision) => spec?.template ?? data?.spec?.template

const numberOf = ({ revision, metadata }: TemplateRevision) => revision ?? Number(metadata.annotations?.[REVISION] ?? 0)

function essence({ metadata, spec }: PodTemplate = {}) {
  const { 'pod-template-hash': _hash, ...labels } = metadata?.labels ?? {}
  return [labels, metadata?.annotations ?? {}, spec]
}

/** Newest first. */
const revisionsOf = (workload: Templated, revisions: TemplateRevision[]) =>
  revisions.filter((it) => isOwnedBy(it, workload)).sort((a, b) => numberOf(b) - numberOf(a))

/** As the controllers find it: by content. The newest is still the old one until they have acted on a change. */
export const currentRevision = (workload: Templated, revisions: TemplateRevision[]): TemplateRevision | undefined =>
  revisionsOf(workload, revisions).find((it) =>
    isDeepStrictEqual(essence(templateOf(it)), essence(workload.spec?.template)),
  )

/** Whether the pod template has changed since a time. A revert takes an old revision up again, and renumbers it. */
export function hasNewTemplate(workload: Templated, revisions: TemplateRevision[], since: number): boolean {
  const current = currentRevision(workload, revisions)
  if (!current) return true
  const born = timeOf(current.metadata.creationTimestamp)
  const wasRevived = revisionsOf(workload, revisions).some(({ metadata }) => timeOf(metadata.creationTimestamp) > born)
  const writes = (current.metadata.managedFields ?? []).filter(({ subresource }) => !subresource)
  return born >= since || (wasRevived && !writes.every(({ time }) => timeOf(time) < since))
}

/** The images that differ from those of the template before. */
export function imageChanges(workload: Templated, revisions: TemplateRevision[], since: number): VersionChange[] {
  if (!hasNewTemplate(workload, revisions, since)) return []
  const current = currentRevision(workload, revisions)
  const previous = revisionsOf(workload, revisions).find((it) => it !== current)
  const before = containersOf(previous && templateOf(previous))
  return containersOf(workload.spec?.template).flatMap(({ name, image: to }) => {
    const from = before.find((it) => it.name === name)?.image
    return from === to ? [] : [{ of: 'image', name, ...(from && { from }), to }]
  })
}
