/** When the wait for Flux and the wait for the rollouts end, given how the other stands. */
import { type FluxOutcome, isReady } from '../outcome.ts'
import type { Standing } from '../rules/standing.ts'
import { knowsWhy, rolloutsBehind } from './blame.ts'
import type { Rollout } from './rollout.ts'

/** Flux looks at the health of its objects every 5 s. */
const FLUX_LOOKS_MS = 7000
/** How long a verdict that is already red waits for what would explain it. */
const EXPLAINING_MS = 2000

export type FluxEnd = FluxOutcome & {
  endedAt: number
  /** Flux has been followed again, after the pods that it failed on came up. */
  isSecondChance?: boolean
}

interface Situation {
  rollouts: Rollout[]
  /** Absent while Flux is being followed. */
  flux?: FluxEnd
  activities: ReadonlyMap<string, Standing['activity']>
  /** Since when a rollout has been failed. */
  failedAt?: number
  /** It is not yet known what some layer changed. */
  isListing: boolean
  /** False where a failure of Flux's only warns. */
  isFluxFatal: boolean
  now: number
}

export interface Endings {
  /** A rollout has failed, and Flux is not worth waiting for. */
  abandonsFlux?: boolean
  isOver?: boolean
  /** Flux's verdict is out of date. */
  followsAgain?: 'replaced' | 'healed'
  wakeAt: number
}

export function endingsOf(situation: Situation): Endings {
  const { rollouts, flux, failedAt, isListing, isFluxFatal, now } = situation
  const isAwaited = ({ phase }: Rollout) => phase === 'reading' || phase === 'pending'
  // A failure that clears the change must not be the last word while the change itself may yet fail.
  const isToBlame = rollouts.some(
    (it) => it.phase === 'failed' && !it.alreadyFailing && it.fault?.outlook !== 'passing',
  )
  if (!isToBlame && !flux && rollouts.some(isAwaited)) return { wakeAt: Infinity }
  if (!flux) {
    const abandonAt = failedAt === undefined ? Infinity : failedAt + patienceWithFlux(situation)
    return abandonAt <= now ? { abandonsFlux: true, wakeAt: Infinity } : { wakeAt: abandonAt }
  }
  // A later commit may have replaced the rollout, and then it is that commit which runs.
  if (isReady(flux) && rollouts.some(({ rewrittenAt = 0 }) => rewrittenAt > flux.endedAt)) {
    return { followsAgain: 'replaced', wakeAt: Infinity }
  }
  const hasFailed = failedAt !== undefined
  if (!isToBlame && stillWorthAWait(flux, situation).some(isAwaited)) return { wakeAt: Infinity }

  const isRed = hasFailed || (isFluxFatal && !isReady(flux))
  const lastAt = isRed ? Math.max(flux.endedAt, failedAt ?? 0) + EXPLAINING_MS : Infinity
  const isReading = isListing || rollouts.some(({ phase, isLooking }) => phase === 'reading' || (isRed && isLooking))
  if (isReading && now < lastAt) return { wakeAt: lastAt }
  return !hasFailed && mayPassLater(flux, rollouts)
    ? { followsAgain: 'healed', wakeAt: Infinity }
    : { isOver: true, wakeAt: Infinity }
}

/**
 * How long Flux is still awaited once a rollout has failed. Layers that are about to finish should get to, since the
 * report says whether they did, and one that is applying may yet mend the rollout.
 */
function patienceWithFlux({ rollouts, activities }: Situation): number {
  const isApplying = [...activities].some(([id, activity]) => activity === 'working' && id.startsWith('Kustomization/'))
  const holdsFluxUp = rollouts.some(
    (it) => it.phase === 'failed' && activities.get(it.layer) !== 'done' && knowsWhy(it),
  )
  return holdsFluxUp && !isApplying ? 0 : FLUX_LOOKS_MS
}

function stillWorthAWait(flux: FluxEnd, { rollouts, isFluxFatal }: Situation): Rollout[] {
  if (isReady(flux) || !isFluxFatal || mayPassLater(flux, rollouts)) return rollouts
  const reds = [...flux.standings.values()].filter(({ problem }) => flux.problems.some(({ id }) => id === problem?.id))
  const clearsChange = reds.length > 0 && reds.every(({ mayBeUnrelated }) => mayBeUnrelated)
  return clearsChange ? rollouts.filter(({ layer }) => flux.standings.get(layer)?.activity === 'done') : []
}

/** Whether Flux failed only because the infrastructure held pods up, so that another pass may yet succeed. */
function mayPassLater({ problems, isSecondChance }: FluxEnd, rollouts: Rollout[]): boolean {
  if (isSecondChance || problems.length === 0) return false
  return problems.every((problem) => {
    const behind = problem.id.startsWith('Kustomization/') ? rolloutsBehind(problem, rollouts) : []
    return behind.length > 0 && behind.every(({ fault }) => fault?.outlook === 'passing')
  })
}
