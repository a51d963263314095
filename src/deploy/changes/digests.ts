/** Whether a Kustomization's manifests changed, by the digests in its `status.history`. That costs no request. */
import { type FluxObject, type HistoryEntry, sourceIdOf, timeOf } from '../../flux/objects.ts'
import type { Period } from './period.ts'

type RecordedPass = HistoryEntry & { totalReconciliations?: number }

export interface Digests {
  changed: 'yes' | 'no' | 'maybe'
  since: number
  /** When the present manifests were first applied in full. What Flux wrote later was a correction of drift. */
  until: number
  /** The deploy took several builds or tries, so no one Event tells all. */
  isPiecemeal: boolean
}

const passesOf = (layer: FluxObject | undefined): RecordedPass[] => layer?.status?.history ?? []
const revisionsOf = ({ metadata }: RecordedPass) => [metadata?.revision, metadata?.originRevision]

/** An entry is kept for each digest and outcome, newest first, and bears the last revision that came to it. */
export function compareDigests(layer: FluxObject, before: FluxObject | undefined, period: Period): Digests {
  const passes = passesOf(layer)
  const [latest] = passes
  const end = passes.findIndex(({ digest }) => digest !== latest?.digest)
  const present = end < 0 ? passes : passes.slice(0, end)
  const previous = passes[end]
  const firstAt = Math.min(...present.map(({ firstReconciled }) => timeOf(firstReconciled)))
  const succeededAt = timeOf(
    present.find((it) => it.lastReconciledStatus === 'ReconciliationSucceeded')?.firstReconciled,
  )
  // A revert takes up an old entry, whose `firstReconciled` then says nothing of it.
  const isRevived = timeOf(previous?.lastReconciled) >= firstAt && timeOf(previous?.lastReconciled) >= succeededAt
  const isOwn = (pass: RecordedPass) => revisionsOf(pass).some(period.includes)
  const recent = passes.filter(({ lastReconciled }) => timeOf(lastReconciled) >= period.since)
  const result = (changed: Digests['changed'], since = period.since): Digests => ({
    changed,
    since,
    until: (!isRevived && succeededAt) || Infinity,
    isPiecemeal: recent.filter(isOwn).length > 1,
  })

  if (!latest?.digest) return result('maybe')
  const [was] = passesOf(before)
  if (was?.digest) {
    if (was.digest !== latest.digest) return result('yes')
    // Manifests that failed to apply before are applied by this deploy, though it did not write them.
    return result(was.lastReconciledStatus === 'ReconciliationFailed' ? 'maybe' : 'no')
  }
  const isOnSource = sourceIdOf(layer) === period.source
  // These two hold whatever the clocks say, and if source-controller has restarted and dated its artifact anew.
  const replacesParent = previous && (isOwn(previous) || revisionsOf(previous).some(period.follows))
  const isFirstBuild = present.length === 1 && isOwn(latest) && latest.totalReconciliations === 1
  if (isOnSource && (replacesParent || isFirstBuild)) {
    const isMisdated = (isRevived ? timeOf(latest.lastReconciled) : firstAt) < period.since
    const beganAt = Math.max(period.committedAt ?? 0, timeOf(previous?.lastReconciled) || 0)
    return result('yes', isMisdated ? Math.min(period.since, beganAt) : period.since)
  }
  if (firstAt > period.since) return result('yes')
  return result(firstAt >= period.earliest || isRevived || succeededAt > period.since ? 'maybe' : 'no')
}
