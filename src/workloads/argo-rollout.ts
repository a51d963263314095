/** An Argo Rollout is Available on its old pods, so only its phase says how the new ones are doing. */
import { type Conditioned, conditionsState } from './conditions.ts'
import { diagnosis, held, notReady, type Surroundings, UNOBSERVED, type WorkloadState } from './state.ts'

type ArgoRollout = Conditioned & {
  spec?: {
    paused?: boolean
    strategy?: {
      canary?: { steps?: { pause?: { duration?: number | string } }[] }
      blueGreen?: { autoPromotionEnabled?: boolean }
    }
  }
  status?: { message?: string; currentStepIndex?: number }
}

export function argoRolloutState(rollout: ArgoRollout, around: Surroundings): WorkloadState {
  const state = conditionsState(rollout, around)
  const { phase, message } = rollout.status ?? {}
  if (state === UNOBSERVED || state.diagnosis?.category === 'permanent' || !phase || phase === 'Healthy') return state
  if (phase === 'Paused' && !resumesByItself(rollout)) {
    return held('it is paused until someone promotes it', 'Run `kubectl argo rollouts promote` to go on.')
  }
  const found = diagnosis('object-not-ready', `it is ${phase}`, { evidence: message })
  return notReady(phase === 'Degraded' ? found : { ...found, category: 'slow' })
}

function resumesByItself({ spec, status }: ArgoRollout): boolean {
  const { canary, blueGreen } = spec?.strategy ?? {}
  if (spec?.paused || status?.message?.startsWith('Inconclusive')) return false
  if (blueGreen) return blueGreen.autoPromotionEnabled !== false
  return canary?.steps?.[status?.currentStepIndex ?? 0]?.pause?.duration !== undefined
}
