/**
 * Part of step 2, for a release without server-side apply. There a write that only removes fields leaves the time in
 * `managedFields` as it was, so other traces must show it.
 */
import type { ObjectRef } from '../../findings.ts'
import { type FluxObject, timeOf } from '../../flux/objects.ts'
import { HOOK } from '../../flux/ownership.ts'
import { isReleasing } from '../../flux/release.ts'
import type { ClusterView } from '../../kube/view.ts'
import { ruleOf } from '../../workloads/index.ts'
import { isFluxWrite, isObserved } from '../../workloads/objects.ts'
import { hasNewTemplate } from '../../workloads/templates.ts'
import { type Baseline, readyChangedAt } from './baseline.ts'
import { type LayerObjects, type LiveObject, readRevisions, writtenAt } from './live-objects.ts'

interface UndatedEdits {
  /** The workloads that got a new pod template. */
  rolledOut: ObjectRef[]
  /** The objects that may have lost a field, for all that the cluster shows. */
  doubtful: ObjectRef[]
}

export function undatedEdits(
  release: FluxObject,
  baseline: Baseline,
  live: LayerObjects,
  view: ClusterView,
): UndatedEdits {
  const edits: UndatedEdits = { rolledOut: [], doubtful: [] }
  for (const found of live.found.values()) {
    const { object, metadata } = found
    const writes = metadata.managedFields?.filter(isFluxWrite) ?? []
    const isClientSide = writes.length > 0 && writes.every(({ operation }) => operation === 'Update')
    const isDated = writtenAt(metadata, release.kind) >= baseline.since
    if (!isClientSide || isDated || metadata.deletionTimestamp || metadata.annotations?.[HOOK]) continue
    if (wasRolledOut(found, release, baseline, view)) edits.rolledOut.push(object)
    else if (mayHaveLostField(found, baseline)) edits.doubtful.push(object)
  }
  return edits
}

function wasRolledOut(
  { object, ...workload }: LiveObject,
  release: FluxObject,
  { since }: Baseline,
  view: ClusterView,
) {
  if (!ruleOf(object)?.revisions) return false
  const entries = workload.metadata.managedFields ?? []
  // A controller answers each new spec in the status, so the revisions of a quiet workload need not be read.
  const isQuiet = isObserved(workload) && entries.every(({ time }) => timeOf(time) < since)
  const endedAt = isReleasing(release) ? Infinity : readyChangedAt(release)
  const wasEditedLater = entries.some(({ subresource, time }) => !subresource && timeOf(time) > endedAt)
  if (isQuiet || wasEditedLater) return false
  const revisions = readRevisions(object, workload, view)
  return revisions.length > 0 && hasNewTemplate(workload, revisions, since)
}

/** Only etcd orders resource versions across kinds, so they decide on a caveat and never on a verdict. */
function mayHaveLostField({ object, metadata }: LiveObject, { before, previousAt }: Baseline): boolean {
  if (!before || isReleasing(before)) return true
  if (Number(metadata.resourceVersion) < Number(before.metadata.resourceVersion)) return false
  // Another's write, as to the status, explains the new version, unless it may be the answer to a new spec.
  const mayHaveNewSpec = (metadata.generation ?? 1) > 1 && !ruleOf(object)?.revisions
  return mayHaveNewSpec || !metadata.managedFields?.some((it) => !isFluxWrite(it) && timeOf(it.time) >= previousAt)
}
