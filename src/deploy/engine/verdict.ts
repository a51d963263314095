/**
 * When the whole run has its verdict. Green waits for Flux and for every rollout. A failure that is surely this
 * change's ends the wait at once. Any other lets the rest finish, because the change itself may yet fail.
 */
import { isKind } from '../../flux/objects.ts'
import { isSoftened } from '../../settings/warn-only.ts'
import { explainsMoreThanFlux } from '../rules/rollout.ts'
import type { DeployState, FluxEnd } from '../state/index.ts'
import { isUnsettled, type Rollout } from '../state/rollouts.ts'

/** Flux looks at the health of its objects every 5 s, so within this time it has looked again. */
const NEXT_HEALTH_POLL_MS = 7000
/** How long a red waits for the reads that would explain it, and how long a run that is out of time does. */
const EXPLAINING_MS = 2000
const OVERTIME_MS = 1000

const failedRollouts = ({ rollouts, options }: DeployState) =>
  [...rollouts.values()].filter(
    ({ phase, alreadyFailing }) =>
      phase === 'failed' && !isSoftened({ check: 'rollout', code: 'rollout-failed', alreadyFailing }, options.warnOnly),
  )

const isSurelyTheChange = ({ alreadyFailing, fault }: Rollout) =>
  !alreadyFailing && fault?.category !== 'infrastructure'

const firstFailedAt = (failed: Rollout[]) => Math.min(...failed.map(({ failedAt = Infinity }) => failedAt))

/** When a failed rollout ends the wait for Flux. */
export function abandonFluxAt(state: DeployState): number {
  const failed = failedRollouts(state)
  if (failed.length === 0) return Infinity
  if (!failed.some(isSurelyTheChange) && [...state.rollouts.values()].some(isUnsettled)) return Infinity
  const { working, done } = state.standings.byActivity
  const holdsFluxUp = failed.some((it) => !done.has(it.layer) && explainsMoreThanFlux(it))
  // A layer that is applying may yet mend the rollout, and one that is about to finish belongs in the report.
  const isApplying = [...working].some((id) => isKind(id, 'Kustomization'))
  return firstFailedAt(failed) + (holdsFluxUp && !isApplying ? 0 : NEXT_HEALTH_POLL_MS)
}

/** Whether Flux's objects must be judged further: a later commit may have replaced a rollout, or a failed one healed. */
export function isFluxEndOutdated(state: DeployState): boolean {
  const { fluxEnd, rollouts, store } = state
  if (fluxEnd?.by === 'abandoned') return failedRollouts(state).length === 0
  const hasMovedOn = (layer: string) => store.flux.states.get(layer)?.object !== fluxEnd?.objects.get(layer)?.object
  return fluxEnd?.problems.length === 0 && [...rollouts.values()].some((it) => it.wasReplaced && hasMovedOn(it.layer))
}

/** When the run is over, unless something is observed before. */
export function verdictAt(state: DeployState, fluxEnd: FluxEnd, stoppedAt: number | undefined): number {
  const rollouts = [...state.rollouts.values()]
  const isListingChanges = state.changes?.pending || [...state.layers.values()].some(({ isPending }) => isPending)
  if (stoppedAt !== undefined) return isListingChanges ? stoppedAt + OVERTIME_MS : 0

  const failed = failedRollouts(state)
  const { problems, at, by } = fluxEnd
  const { fluxCheck: check, warnOnly } = state.options
  const errors = problems.filter(({ code }) => !isSoftened({ check, code }, warnOnly))
  if (!failed.some(isSurelyTheChange) && stillJudged(state, errors, rollouts).some(isUnsettled)) return Infinity
  const isRed = failed.length + errors.length > 0 || by !== 'verdict'
  if (!isListingChanges && !rollouts.some((it) => it.phase === 'reading' || (isRed && it.isLooking))) return 0
  return isRed ? Math.max(at.now, failed.length > 0 ? firstFailedAt(failed) : 0) + EXPLAINING_MS : Infinity
}

/** The rollouts that are awaited although Flux has these errors. */
function stillJudged({ standings, options }: DeployState, errors: FluxEnd['problems'], rollouts: Rollout[]): Rollout[] {
  if (errors.length === 0) return rollouts
  const reds = [...standings.byId.values()].filter(({ problem }) => errors.some(({ id }) => id === problem?.id))
  if (reds.length === 0 || !reds.every(({ letsOthersFinish }) => letsOthersFinish)) return []
  // If the errors may end as warnings, a failing layer's other objects decide the verdict too.
  if (options.warnOnly.includes('already-failing')) return rollouts
  return rollouts.filter(({ layer }) => standings.byActivity.done.has(layer))
}
