/** The I/O around the tracker. It runs beside Flux's follower, and either can end the other's wait. */
import type { RunContext } from '../../context.ts'
import type { Cluster } from '../../kube/cluster.ts'
import { readCommit } from '../../repo/commit.ts'
import { followFlux } from '../follow.ts'
import type { FluxOutcome } from '../outcome.ts'
import type { Endings } from './ending.ts'
import type { RolloutsOutcome } from './outcome.ts'
import { narrate } from './progress.ts'
import { Reads } from './reads.ts'
import { RolloutTracker } from './tracker.ts'

export async function followRollouts(
  context: RunContext,
  cluster: Cluster,
  following: Parameters<typeof followFlux>[2],
): Promise<{ flux: FluxOutcome; rollouts?: RolloutsOutcome }> {
  const { settings, workflow, signal } = context
  const { options } = following
  const { expected } = options
  const tracker = new RolloutTracker(options, !settings.warnOnly.includes('reconcile'))
  const commit = Promise.resolve(
    expected.kind === 'commit' ? readCommit(workflow.workspace, expected.hex, signal) : undefined,
  )
  const narrator = narrate(context.progress, tracker, cluster)
  const reads = new Reads(
    cluster,
    (update) => {
      tracker.see(update)
      schedule()
    },
    (error) => cut(signal.aborted ? { by: 'stopped' } : { by: 'error', error }),
  )
  const abandon = new AbortController()
  let cutShort: RolloutsOutcome['cutShort']
  let wake = (_again?: Endings['followsAgain']) => {}
  let earlierRetries = 0
  let due: NodeJS.Immediate | undefined
  let timer: NodeJS.Timeout | undefined

  function cut(why: RolloutsOutcome['cutShort']): void {
    cutShort ??= why
    wake()
  }

  /** One decision serves all the events of a network read. */
  function schedule(): void {
    due ??= setImmediate(() => {
      due = undefined
      try {
        if (!cutShort) decide()
      } catch (error) {
        cut({ by: 'error', error })
      }
    })
  }

  function decide(): void {
    const decision = tracker.decide(cluster.now())
    decision.assessed.forEach(narrator.tell)
    reads.close(decision.close)
    for (const [key, query] of decision.open) reads.open(key, query)
    // A failure that only warns must not keep Flux's own verdict from being reached.
    if (decision.abandonsFlux && !settings.warnOnly.includes('rollout')) abandon.abort()
    if (decision.isOver || decision.followsAgain) wake(decision.followsAgain)
    clearTimeout(timer)
    timer = setTimeout(schedule, Math.min(decision.wakeAt - cluster.now(), settings.timeoutMs))
  }

  async function followBoth(isSecondChance = false): Promise<FluxOutcome> {
    tracker.seeFluxBegin()
    const flux = await followFlux({ ...context, progress: narrator.progress }, cluster, {
      ...following,
      options: isSecondChance ? { ...options, retryAlso: [...options.retryAlso, 'health-check-failed'] } : options,
      abandon: abandon.signal,
      async onLayers(layers, target) {
        tracker.seeLayers(layers, target, await commit, cluster.now())
        schedule()
      },
    })
    await commit
    if (signal.aborted || flux.ending.by === 'error' || cutShort) return flux
    tracker.seeFluxEnd({ ...flux, endedAt: cluster.now(), isSecondChance })
    schedule()
    const again = await new Promise<Endings['followsAgain']>((resolve) => {
      wake = resolve
    })
    if (!again) return flux
    for (const { attempts } of flux.objects.values()) earlierRetries += attempts.retries
    return followBoth(again === 'healed')
  }

  signal.addEventListener('abort', () => cut({ by: 'stopped' }))
  const flux = await followBoth()
  clearImmediate(due)
  clearTimeout(timer)
  reads.close()
  return { flux, rollouts: flux.target && { ...tracker.outcome(flux), earlierRetries, cutShort } }
}
