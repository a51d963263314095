/**
 * Whether a Flux object was failing in the same way before this revision. The engine then lets the other layers finish,
 * and the report says that the change is not to blame, so it takes evidence.
 */
import { idOf } from '../../findings.ts'
import type { Failure } from '../../flux/conditions.ts'
import { unhealthyObjects } from '../../flux/failure-message.ts'
import { errorText } from '../../flux/failure-text.ts'
import { type KubeEvent, lastSeenAt, revisionsOf, timeOf } from '../../flux/objects.ts'
import type { DeployOptions } from '../options.ts'
import type { ObjectState } from '../state/object.ts'
import { isOfDeploy, type Target } from '../state/target.ts'

/** The outcome of some pass. History has no message, and only one end of a repeated entry or Event has a revision. */
interface PassOutcome {
  at: number
  reason?: string
  message?: string
  revisions?: (string | undefined)[]
}

const SUCCESS = 'ReconciliationSucceeded'
const NO_OUTCOME = ['Progressing', 'DependencyNotReady', 'HealthCheckCanceled']

export function wasAlreadyFailing(
  deploy: { options: DeployOptions; target?: Target },
  state: ObjectState,
  failure: Failure,
  events: KubeEvent[],
): boolean {
  const { target } = deploy
  if (!target) return false
  const { kind, metadata } = state.object
  const isSame = ({ reason, message }: PassOutcome) =>
    reason === failure.reason && (message === undefined || saysTheSame(message, failure.message))
  const isEarlier = ({ at, reason, revisions = [] }: PassOutcome) => {
    if (reason === SUCCESS) return at < target.arrivedAt
    if (revisions.some((revision) => isOfDeploy(deploy, revision))) return false
    // A superseded commit arrived at some unknown time before the artifact did.
    return at < target.arrivedAt && (!target.superseded || revisions.some(Boolean))
  }

  const first = state.history.firstFailure
  const seen =
    first && first.generation === metadata.generation ? { ...first.failure, revisions: [first.revision] } : undefined
  if (kind !== 'Kustomization') return seen !== undefined && isSame(seen) && isEarlier(seen)
  // A failure that the gate saw at an earlier revision came first, whatever the clocks say.
  const isOtherRevision =
    first?.revision && first.revision !== state.reading.revision && !isOfDeploy(deploy, first.revision)
  if (seen && isOtherRevision) return isSame(seen)

  const earlier = [...outcomesOf(state, events), ...(seen ? [seen] : [])].filter(isEarlier)
  const lastSuccess = Math.max(...earlier.filter(({ reason }) => reason === SUCCESS).map(({ at }) => at))
  const failures = earlier.filter(({ at }) => at > lastSuccess).sort((a, b) => b.at - a.at)
  const worded = failures.find(({ message }) => message !== undefined)
  return failures[0] !== undefined && isSame(failures[0]) && (!worded || isSame(worded))
}

function outcomesOf({ object }: ObjectState, events: KubeEvent[]): PassOutcome[] {
  const history = (object.status?.history ?? []).flatMap(({ lastReconciledStatus: reason, metadata, ...times }) => [
    { reason, at: timeOf(times.firstReconciled) },
    { reason, at: timeOf(times.lastReconciled), revisions: [metadata?.revision, metadata?.originRevision] },
  ])
  const ends = events.filter(({ reason = '' }) => !NO_OUTCOME.includes(reason))
  return [
    ...history,
    ...ends.flatMap((event) => [
      { reason: event.reason, message: event.message, at: timeOf(event.firstTimestamp), revisions: revisionsOf(event) },
      { reason: event.reason, message: event.message, at: lastSeenAt(event) },
    ]),
  ]
}

/** Durations, ports and temporary folders differ from pass to pass, as does the order of unhealthy objects. */
function saysTheSame(earlier: string, present: string): boolean {
  const [before = [], now = []] = [earlier, present].map((it) => unhealthyObjects(it).map(({ object }) => idOf(object)))
  if (now.length > 0) return now.every((id) => before.includes(id))
  const [a, b] = [earlier, present].map((it) => errorText(it).replace(/(?<![\w-])[\d.]+|(?<=kustomization-)\d+/g, '0'))
  return a === b
}
