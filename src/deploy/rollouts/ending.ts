/** When the wait for Flux and the wait for the rollouts end, given how the other stands. */
import { idOf } from '../../findings.ts'
import { unhealthyObjects } from '../../flux/failure-message.ts'
import { type FluxOutcome, isReady } from '../outcome.ts'
import { isFailureProblem, type Problem } from '../rules/problem.ts'
import type { Standing } from '../rules/standing.ts'
import type { Rollout } from './rollout.ts'

/** Flux looks at the health of its objects every 5 s. */
const FLUX_LOOKS_MS = 7000

/** The causes of a layer's failure that say only that its objects did not become healthy. */
const WAITED_IN_VAIN = ['health-check-failed', 'helm-wait-timeout', 'helm-hook-failed']

/** The rollouts that a layer waited for in vain. */
export function rolloutsBehind(problem: Problem, rollouts: Rollout[]): Rollout[] {
  if (!isFailureProblem(problem) || !WAITED_IN_VAIN.includes(problem.cause.cause)) return []
  const named = unhealthyObjects(problem.failure.message).map(({ object }) => idOf(object))
  return rollouts.filter(({ ref, layer }) => (named.length > 0 ? named.includes(idOf(ref)) : layer === problem.id))
}

/** Whether Flux failed only because the infrastructure held pods up, so that another pass may yet succeed. */
export const mayPassLater = ({ ending, problems }: FluxOutcome, rollouts: Rollout[]): boolean =>
  ending.by === 'verdict' &&
  problems.length > 0 &&
  problems.every((problem) => {
    const behind = rolloutsBehind(problem, rollouts)
    return (
      problem.id.startsWith('Kustomization/') &&
      behind.length > 0 &&
      behind.every(({ fault }) => fault?.outlook === 'passing')
    )
  })

/** The rollouts that are still worth a wait once Flux's is over. */
export function awaitedAfter(flux: FluxOutcome, rollouts: Rollout[], isFluxFatal: boolean): Rollout[] {
  if (isReady(flux) || !isFluxFatal || mayPassLater(flux, rollouts)) return rollouts
  // A failure that clears the change must not be the last word while the change itself may yet fail.
  const clearsChange = flux.ending.by === 'verdict' && flux.problems.every(({ code }) => code === 'retries-exhausted')
  return clearsChange ? rollouts.filter(({ layer }) => flux.standings.get(layer)?.activity === 'done') : []
}

/** Whether a rollout can say more than Flux would, which knows nothing of pods. */
export const knowsWhy = ({ fault, state }: Rollout): boolean => {
  const symptom = fault ?? state?.symptom
  return (
    symptom !== undefined &&
    (symptom.pod !== undefined || !['progress-deadline', 'object-stalled'].includes(symptom.cause))
  )
}

/**
 * How long Flux is still awaited once a rollout has failed. Layers that are about to finish should get to, since the
 * report says whether they did, and one that is applying may yet mend the rollout.
 */
export function patienceWithFlux(failed: Rollout[], activities: ReadonlyMap<string, Standing['activity']>): number {
  const isApplying = [...activities].some(([id, activity]) => activity === 'working' && id.startsWith('Kustomization/'))
  const holdsFluxUp = failed.some((rollout) => activities.get(rollout.layer) !== 'done' && knowsWhy(rollout))
  return holdsFluxUp && !isApplying ? 0 : FLUX_LOOKS_MS
}
