import { idOf, type Progress } from '../../findings.ts'
import type { Cluster } from '../../kube/cluster.ts'
import { ruleToAdd } from '../../kube/permission.ts'
import type { Rollout } from './rollout.ts'
import type { RolloutTracker } from './tracker.ts'

/** Tells the live log of the rollouts, and adds them to what Flux's follower says is awaited. */
export function narrate(progress: Progress, tracker: RolloutTracker, cluster: Cluster) {
  const told = new Set<string>()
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
    tell({ ref, occasion, phase, state, refusal }: Rollout): void {
      const id = idOf(ref)
      // A crash loop would say the same two things for minutes.
      const news = [id, occasion, phase, state?.symptom?.summary].join()
      if (phase === 'reading' || told.has(news)) return
      told.add(news)
      if (phase !== 'unread') progress.changed(id, phase === 'pending' ? 'progressing' : phase, state?.detail ?? '')
      else if (refusal) progress.note(`${id}: not checked, as it may not be read. ${ruleToAdd(refusal.request)}`)
    },
  }
}
