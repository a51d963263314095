import { idOf, type Layer, type Progress } from '../../findings.ts'
import type { Cluster } from '../../kube/cluster.ts'
import type { Rollout } from './rollout.ts'
import type { RolloutTracker } from './tracker.ts'

const STATES: Partial<Record<Rollout['phase'], Layer['state']>> = {
  pending: 'progressing',
  ready: 'ready',
  failed: 'failed',
}

/** Tells the live log of the rollouts, and adds them to what Flux's follower says is awaited. */
export function narrate(progress: Progress, tracker: RolloutTracker, cluster: Cluster) {
  const told = new Map<string, string>()
  const awaited = () =>
    [...tracker.rollouts.values()]
      .filter(({ phase }) => phase === 'pending')
      .map(({ ref, state, firstSeenAt }) => ({
        subject: idOf(ref),
        detail: state?.detail ?? '',
        forMs: cluster.now() - firstSeenAt,
      }))
  return {
    progress: {
      ...progress,
      awaiting: (layers) => progress.awaiting(() => [...layers(), ...awaited()]),
    } satisfies Progress,
    tell({ ref, phase, state }: Rollout): void {
      const news = [phase, state?.symptom?.summary].join()
      const layerState = STATES[phase]
      if (!layerState || told.get(idOf(ref)) === news) return
      told.set(idOf(ref), news)
      progress.changed(idOf(ref), layerState, state?.detail ?? '')
    },
  }
}
