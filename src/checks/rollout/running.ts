/** What the cluster runs now that something has failed. */
import type { Rollout, RolloutsOutcome } from '../../deploy/outcome.ts'
import type { ObjectState } from '../../deploy/state/object.ts'
import type { Finding } from '../../findings.ts'
import { classify } from '../../flux/failure.ts'
import type { FluxObject } from '../../flux/objects.ts'
import { isReleaseOutcome } from '../../flux/reading.ts'
import { remediationOf, snapshotsOf } from '../../flux/release.ts'
import type { PodCounts } from '../../workloads/state.ts'

type Running = Finding['running']

/** The pods that serve. Undefined for a Job, which has no version that runs, and for a kind without pods. */
export function servingIn(rollouts: Rollout[]): Finding['serving'] {
  const counts = rollouts.flatMap(({ state }) => state?.pods ?? [])
  const sum = (key: keyof PodCounts) => counts.reduce((total, it) => total + it[key], 0)
  return counts.length > 0 ? { old: sum('oldReady'), new: sum('ready'), wanted: sum('wanted') } : undefined
}

export function runningIn(rollouts: Rollout[]): Running {
  if (rollouts.some(({ state }) => state?.diagnosis?.cause === 'rollout-undone')) return 'old'
  const serving = servingIn(rollouts)
  if (!serving) return undefined
  if (serving.new > 0) return serving.old > 0 ? 'both' : 'new'
  return serving.old > 0 ? 'old' : 'nothing'
}

/** What Helm's own remediation leaves of a failed release. */
export function leftByRemediation(release: FluxObject | undefined): Running {
  const remediation = release && remediationOf(release)
  return remediation === 'uninstall' ? 'nothing' : remediation
}

/** What runs after a layer has failed. */
export function runningOfLayer({ id, object, reading }: ObjectState, seen: RolloutsOutcome): Running {
  if (reading.phase !== 'failed') return undefined
  const ofPods = runningIn(seen.rollouts.filter(({ layer }) => layer === id))
  const hasWritten = seen.changes.some(({ layer }) => layer === id)
  if (object.kind === 'Kustomization') {
    if (reading.applied) return ofPods ?? (reading.failure.reason === 'PruneFailed' ? 'new' : undefined)
    return hasWritten ? 'both' : object.status?.inventory ? 'old' : 'nothing'
  }
  if (object.kind !== 'HelmRelease') return undefined
  const [latest] = snapshotsOf(object)
  // A chart that does not render stores no release, and leaves nothing to undo.
  if (classify(reading.failure).cause === 'helm-render-error') return latest ? 'old' : 'nothing'
  const remediated = leftByRemediation(object)
  if (remediated) return remediated
  if (reading.failure.reason === 'TestFailed') return 'new'
  if (!latest) return 'nothing'
  // An upgrade that failed may have applied any part of the chart.
  return isReleaseOutcome(reading.failure) ? ofPods : 'old'
}
