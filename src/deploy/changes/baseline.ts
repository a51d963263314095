/** Step 1: a layer's status says whether the deploy may have changed its objects, and what the layer was before. */
import { conditionOf, hasObservedGeneration } from '../../flux/conditions.ts'
import { type FluxObject, type KubeEvent, lastSeenAt, refOfId, sourceIdOf, timeOf } from '../../flux/objects.ts'
import { endedLongWait, read } from '../../flux/reading.ts'
import { isReleasing, type Snapshot, snapshotsOf } from '../../flux/release.ts'
import type { ClusterView } from '../../kube/view.ts'
import { at } from '../../repo/values.ts'
import { writtenAt } from './live-objects.ts'
import type { Period } from './period.ts'

/** A layer that is still at work after this long is waiting for something that it has applied. */
const BRIEF_PASS_MS = 500

/** A judged Kustomization or HelmRelease. */
export interface SeenLayer {
  id: string
  object: FluxObject
  firstSeen: FluxObject
  /** The gate saw `firstSeen` before the source served the change. */
  seenBeforeDeploy: boolean
  /** When the layer was first seen in its present phase, by the cluster's clock. */
  seenAt: number
}

export interface Baseline {
  /** What Flux wrote in or after this second is the deploy's doing. */
  since: number
  /** By then a Kustomization had applied its new manifests. What it wrote later corrected drift. */
  until?: number
  /** The layer before the deploy, if the gate was there in time and the layer had an inventory. */
  before?: FluxObject
  /** The deploy created the layer, so it held nothing before. */
  isNew: boolean
  /** When Flux last worked on an earlier deploy, or 0 if that is not known. */
  previousAt: number
}

export const readyChangedAt = (layer?: FluxObject) =>
  (layer && timeOf(conditionOf(layer, 'Ready')?.lastTransitionTime)) || 0

const specWrittenAt = ({ metadata }: FluxObject) => writtenAt(metadata, 'Kustomization')

/** A new spec can have Flux write the same manifests differently, which no digest or snapshot shows. */
function hasNewSpec({ object, firstSeen, seenBeforeDeploy }: SeenLayer, since: number): boolean {
  const { generation = 1 } = object.metadata
  if (generation !== (firstSeen.metadata.generation ?? 1)) return true
  return !seenBeforeDeploy && generation > 1 && specWrittenAt(object) >= since
}

/** Undefined if the deploy has not reached the layer, or has brought it the spec and manifests that it already had. */
export function kustomizationBaseline(layer: SeenLayer, period: Period, view: ClusterView): Baseline | undefined {
  const { object, firstSeen } = layer
  // The revision of a generated artifact says nothing of the commit.
  const isOnSource = sourceIdOf(object) === period.source
  const isOwn = (revision?: string) => (isOnSource ? period.includes(revision) : revision !== undefined)
  const wasUntouched = isOnSource
    ? !period.includes(firstSeen.status?.lastAttemptedRevision)
    : layer.seenBeforeDeploy || (read(firstSeen).phase === 'ready' && readyChangedAt(firstSeen) < period.since)
  const before = wasUntouched && firstSeen.status?.inventory ? firstSeen : undefined

  // The history has an entry for each set of manifests and outcome, with the last revision that led to it.
  const [latest, ...older] = object.status?.history ?? []
  const previous = older.find(({ digest }) => digest !== latest?.digest)
  const previousEnd = timeOf(previous?.lastReconciled) || 0
  const replacesParent = isOnSource && period.isParentCommit(previous?.metadata?.revision)
  // A revert takes an old entry up again, so the time of its first pass says nothing.
  const firstEnd = previousEnd > timeOf(latest?.firstReconciled) ? Infinity : timeOf(latest?.firstReconciled)
  // Whatever the clocks say, manifests that were built once, at this revision, are new.
  const mayBeNew = replacesParent || latest?.totalReconciliations === 1 || firstEnd >= period.searchFrom
  const isRecordedChange =
    isOwn(latest?.metadata?.revision) &&
    (before
      ? appliedDigestOf(before) !== latest?.digest || previousEnd > readyChangedAt(before)
      : mayBeNew || wasCanceled(object, period, view))
  const hasReached = isOwn(object.status?.lastAttemptedRevision)
  const hasUsedNewSpec = hasNewSpec(layer, period.since) && hasObservedGeneration(object)
  // The first pass with new manifests has recorded a new spec too, unless the spec came after it.
  const isSpecUnrecorded = hasUsedNewSpec && !(isRecordedChange && specWrittenAt(object) < firstEnd)
  const mayBeUnrecorded = hasReached && (isSpecUnrecorded || hasUnrecordedPass(layer, view))
  if (!isRecordedChange && !mayBeUnrecorded) return undefined

  // After a restart, source-controller dates its artifact anew. The history still knows when the parent commit ended.
  const beganAt = replacesParent && isRecordedChange ? Math.max(period.committedAt ?? 0, previousEnd + 1000) : Infinity
  const since = Math.min(period.since, beganAt)
  const until = !mayBeUnrecorded && firstEnd >= since ? firstEnd + 1000 : Infinity
  const isNew = !before && !previous && timeOf(object.metadata.creationTimestamp) >= since
  return { since, until, before, isNew, previousAt: Math.max(readyChangedAt(before), previousEnd) }
}

/** A pass enters the history only after it has ended, and the history came with Flux 2.7. */
function hasUnrecordedPass({ object, seenAt }: SeenLayer, view: ClusterView): boolean {
  const reading = read(object)
  if (reading.phase === 'failed') return reading.applied || reading.failure.reason === 'ReconciliationFailed'
  if (reading.phase === 'ready') return !object.status?.history
  return reading.applied === true && view.isPast(seenAt + BRIEF_PASS_MS)
}

/** The manifests that a layer has applied in full. Undefined if its last pass failed midway, or has not ended. */
function appliedDigestOf({ status }: FluxObject): string | undefined {
  const [pass] = status?.history ?? []
  const isLastPass = pass?.metadata?.revision === status?.lastAttemptedRevision
  return isLastPass && pass?.lastReconciledStatus !== 'ReconciliationFailed' ? pass?.digest : undefined
}

/** A pass whose health check was cancelled leaves no history, so only an Event shows that the deploy may revert it. */
function wasCanceled({ spec, metadata }: FluxObject, { since, source }: Period, view: ClusterView): boolean {
  if (!spec?.wait && !spec?.healthChecks?.length) return false
  const fieldSelector = 'involvedObject.kind=Kustomization,reason=HealthCheckCanceled'
  // One list serves the layers beside the source, and one more serves all others, however many namespaces they are in.
  const namespace = metadata.namespace === refOfId(source).namespace ? metadata.namespace : undefined
  const { value: events = [] } = view.list<KubeEvent>({
    group: '',
    kind: 'Event',
    namespace,
    fieldSelector,
    once: true,
  })
  return events.some((event) => event.involvedObject.uid === metadata.uid && lastSeenAt(event) >= since)
}

/** Undefined if the deploy has had nothing written. `previous` is the last release before it that did not fail. */
export function releaseBaseline(
  layer: SeenLayer,
  { since }: Period,
  view: ClusterView,
): (Baseline & { previous?: Snapshot }) | undefined {
  const { object, firstSeen, seenBeforeDeploy, seenAt } = layer
  const seenBefore = seenBeforeDeploy ? snapshotsOf(firstSeen).map(({ digest }) => digest) : []
  const isOwn = ({ digest, lastDeployed }: Snapshot) => timeOf(lastDeployed) >= since && !seenBefore.includes(digest)
  if (!snapshotsOf(object).some(isOwn) && !(isReleasing(object) && view.isPast(seenAt + BRIEF_PASS_MS))) {
    // Without a new release Flux can only correct drift, so the inventory is still the one from before.
    const correctsDrift = at(object.spec, 'driftDetection', 'mode') === 'enabled' && hasObservedGeneration(object)
    if (!correctsDrift || !hasNewSpec(layer, since)) return undefined
    return { since, before: object, isNew: false, previous: snapshotsOf(object)[0], previousAt: since }
  }

  const earlier = [...snapshotsOf(object), ...snapshotsOf(firstSeen)].filter((it) => !isOwn(it))
  const before = firstSeen.status?.inventory && !snapshotsOf(firstSeen).some(isOwn) ? firstSeen : undefined
  const isNew = earlier.length === 0 && timeOf(object.metadata.creationTimestamp) >= since
  const previous = earlier.find(({ status }) => status !== 'failed')
  return { since, before, isNew, previous, previousAt: timeOf(earlier[0]?.lastDeployed) || 0 }
}

/** Whether the layer has applied all of its inventory without a failure, and is not about to replace it. */
export function hasSettled(layer: FluxObject): boolean {
  const { lastAppliedRevision, lastAttemptedRevision } = layer.status ?? {}
  const { phase, applied } = read(layer)
  if (phase === 'failed' || layer.metadata.deletionTimestamp) return false
  if (layer.kind === 'HelmRelease') return !isReleasing(layer) && snapshotsOf(layer)[0]?.status === 'deployed'
  return applied || (lastAppliedRevision !== undefined && lastAppliedRevision === lastAttemptedRevision)
}

/** Whether no release of it stands. After a remediation by uninstall, the inventory goes on listing what is gone. */
export function isUninstalled(layer: FluxObject): boolean {
  if (conditionOf(layer, 'Remediated')?.reason === 'UninstallSucceeded') return true
  return layer.kind === 'HelmRelease' && snapshotsOf(layer).every(({ status }) => status === 'failed')
}

/** When the objects of an inventory are known to have existed. A failed release can list some that Helm never created. */
export function inventoryTimeOf(layer: FluxObject): number | undefined {
  const [latest, ...earlier] = snapshotsOf(layer)
  const reading = read(layer)
  const appliedAll = reading.phase === 'failed' && endedLongWait(reading.failure)
  const hasRun = latest?.status === 'deployed' || (appliedAll && earlier.some(({ status }) => status !== 'failed'))
  return layer.kind === 'HelmRelease' && !hasRun ? undefined : readyChangedAt(layer)
}
