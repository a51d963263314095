/** Which rollouts a layer's failure comes down to. */
import { idOf } from '../../findings.ts'
import { unhealthyObjects } from '../../flux/failure-message.ts'
import { isFailureProblem, type Problem } from '../rules/problem.ts'
import type { Rollout } from './rollout.ts'

/** The rollouts that a layer waited for in vain. None if it also waited for something else. */
export function rolloutsBehind(problem: Problem, rollouts: Rollout[]): Rollout[] {
  if (!isFailureProblem(problem)) return []
  const own = rollouts.filter(({ layer }) => layer === problem.id)
  const { cause } = problem.cause
  if (cause === 'helm-hook-failed') return own.filter(({ ref }) => ref.kind === 'Job')
  if (cause !== 'health-check-failed' && cause !== 'helm-wait-timeout') return []
  const named = new Set(unhealthyObjects(problem.failure.message).map(({ object }) => idOf(object)))
  const behind = rollouts.filter(({ ref, phase }) => named.has(idOf(ref)) && phase !== 'unread')
  return named.size === 0 ? own : behind.length < named.size ? [] : behind
}

/** Whether a rollout can say more than Flux would, which knows nothing of pods. */
export function knowsWhy({ fault, state }: Rollout): boolean {
  const symptom = fault ?? state?.symptom
  if (!symptom) return false
  return symptom.pod !== undefined || (symptom.cause !== 'progress-deadline' && symptom.cause !== 'object-stalled')
}
