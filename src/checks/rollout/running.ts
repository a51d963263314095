/** What the cluster runs now that something has failed. */
import { snapshotsOf } from '../../deploy/changes/helm-release.ts'
import type { RolloutsOutcome } from '../../deploy/rollouts/outcome.ts'
import type { Rollout } from '../../deploy/rollouts/rollout.ts'
import type { ObjectState } from '../../deploy/state/object.ts'
import type { Finding } from '../../findings.ts'
import { conditionOf } from '../../flux/conditions.ts'
import type { FluxObject } from '../../flux/objects.ts'

type Running = Finding['running']

/** By the pods that are Ready. A Job has no version that runs, and any other object is live once it is applied. */
export function runningIn(rollouts: Rollout[]): Running {
  const counts = rollouts.flatMap(({ state }) => state?.pods ?? [])
  if (counts.length === 0) return undefined
  const [hasNew, hasOld] = [counts.some(({ ready }) => ready > 0), counts.some(({ oldReady }) => oldReady > 0)]
  return hasNew ? (hasOld ? 'both' : 'new') : hasOld ? 'old' : 'nothing'
}

/** What Helm's own remediation has left, if it has acted. */
export function remediationOf(release: FluxObject): Running {
  const reason = conditionOf(release, 'Remediated')?.reason
  return reason === 'RollbackSucceeded' ? 'rollback' : reason === 'UninstallSucceeded' ? 'nothing' : undefined
}

/** For a layer that failed. */
export function runningOfLayer({ id, object, reading }: ObjectState, seen: RolloutsOutcome): Running {
  const ofPods = runningIn(seen.rollouts.filter(({ layer }) => layer === id))
  const hasWritten = seen.changes.some(({ layer }) => layer === id)
  if (reading.phase !== 'failed') return undefined
  if (object.kind === 'Kustomization') {
    if (reading.applied) return ofPods ?? (reading.failure.reason === 'PruneFailed' ? 'new' : undefined)
    return hasWritten ? 'both' : object.status?.inventory ? 'old' : 'nothing'
  }
  if (object.kind !== 'HelmRelease') return undefined
  const [latest] = snapshotsOf(object)
  // A rollback or an uninstall is under way.
  if (reading.busy) return undefined
  if (remediationOf(object)) return remediationOf(object)
  if (reading.failure.reason === 'TestFailed') return 'new'
  if (!latest) return 'nothing'
  return latest.status === 'failed' ? ofPods : 'old'
}
