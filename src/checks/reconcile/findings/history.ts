/** Whether an object was failing before this revision. It clears the change, so it takes evidence. */
import { classify } from '../../../flux/failure.ts'
import { type KubeEvent, lastSeenAt, timeOf } from '../../../flux/objects.ts'
import type { Explained } from '../step.ts'
import type { Tracked } from '../tracked.ts'
import type { Target } from '../view.ts'

interface Mark {
  at: number
  reason?: string
  message?: string
}

const NO_OUTCOME = ['Progressing', 'DependencyNotReady', 'HealthCheckCanceled']

export function wasAlreadyFailing(
  tracked: Tracked,
  { failure, cause }: Explained,
  target: Target,
  events: KubeEvent[],
): boolean {
  const { kind, status } = tracked.object
  const revision = tracked.reading.revision
  const isSame = ({ reason, message }: Mark) =>
    reason === failure.reason && (message === undefined || classify({ kind, reason, message }).cause === cause.cause)
  const first = tracked.firstFailure
  const isAsFirstSeen =
    first !== undefined && first.generation === tracked.object.metadata.generation && isSame(first.failure)
  if (kind !== 'Kustomization') return isAsFirstSeen && first.failure.at < target.arrivedAt
  const firstRevision = first?.revision
  if (isAsFirstSeen && firstRevision && firstRevision !== revision) return true

  const marks: Mark[] = [
    ...(status?.history ?? []).flatMap(({ firstReconciled, lastReconciled, lastReconciledStatus: reason }) =>
      [firstReconciled, lastReconciled].map((time) => ({ at: timeOf(time), reason })),
    ),
    ...events.flatMap((event) =>
      [timeOf(event.firstTimestamp), lastSeenAt(event)].map((at) => ({
        at,
        reason: event.reason,
        message: event.message,
      })),
    ),
    ...(first ? [first.failure] : []),
  ]
  const before = marks.filter(({ at, reason = '' }) => at < target.arrivedAt && !NO_OUTCOME.includes(reason))
  const latest = Math.max(...before.map(({ at }) => at))
  const last = before.filter(({ at }) => at === latest)
  return last.length > 0 && last.every(isSame)
}
