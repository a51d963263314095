/**
 * Follows a deploy to its verdict. This is the I/O around the engine. In each turn, watches.ts and lookups.ts feed
 * state/; engine/stages.ts repeats the rules/ whose facts have changed; and the engine then sends requests, waits or
 * gives its verdict. outcome.ts makes the result.
 */
import type { RunContext } from '../context.ts'
import { FLUX_GROUPS, REQUESTED_AT, RESET_AT, refOf } from '../flux/objects.ts'
import type { Cluster } from '../kube/cluster.ts'
import { type Decision, Engine, type Observation } from './engine/index.ts'
import { lookupsIn } from './lookups.ts'
import { expectedText, resolveOptions } from './options.ts'
import { type CutShort, type DeployOutcome, outcomeOf } from './outcome.ts'
import { DeployProgress } from './progress.ts'
import { queryKey } from './state/store.ts'
import { Watches } from './watches.ts'

export async function followDeploy(context: RunContext, cluster: Cluster): Promise<DeployOutcome> {
  const options = await resolveOptions(context, cluster)
  context.progress.note(`Judging ${expectedText(options)} on ${options.source}`)
  const engine = new Engine(options)
  const progress = new DeployProgress(engine.state, context.progress)
  const lookUp = lookupsIn(context, cluster)

  return new Promise((resolve) => {
    const watches = new Watches(cluster, { observe, fail })
    let isDue = false
    let timer: NodeJS.Timeout | undefined
    let cutShort: CutShort | undefined
    let hasEnded = false
    let underWay = 0
    let lastTokenAt = 0

    function end(): void {
      if (hasEnded) return
      hasEnded = true
      clearTimeout(timer)
      const fluxEnd = engine.stop(performance.now())
      resolve(
        outcomeOf(engine.state, fluxEnd, { cutShort, layers: progress.layers(fluxEnd), outage: cluster.outage() }),
      )
      setImmediate(() => watches.close())
    }

    /** After the timeout, the engine gets a moment to finish the list of changes. */
    function stop(): void {
      cutShort ??= { by: 'stopped' }
      engine.stop(performance.now())
      if (context.interrupt.aborted || options.isSnapshot) end()
      else schedule()
    }

    function fail(error: unknown): void {
      cutShort ??= context.signal.aborted ? { by: 'stopped' } : { by: 'error', error }
      end()
    }

    function observe(observation: Observation): void {
      if (hasEnded) return
      engine.observe(observation, performance.now())
      schedule()
    }

    /** One decision serves all the events of a network read. */
    function schedule(): void {
      if (isDue) return
      isDue = true
      setImmediate(() => {
        isDue = false
        try {
          if (!hasEnded) decide()
        } catch (error) {
          fail(error)
        }
      })
    }

    function decide(): void {
      const decision = engine.decide(performance.now(), cluster.now())
      if (!options.isSnapshot) progress.log(decision)
      if (decision.refusal) throw decision.refusal
      if (!decision.verdict) carryOut(decision)
      const hasSnapshot = options.isSnapshot && underWay === 0
      if (hasSnapshot) engine.endSnapshot(performance.now())
      if (hasSnapshot || decision.verdict) end()
    }

    function carryOut({ lists, closes, requests, lookups, tick, wakeAt }: Decision): void {
      const hasApplied = engine.state.store.flux.lastAppliedTick > 0
      watches.close(closes.map(queryKey))
      for (const query of lists) {
        const listed = watches.list(query, tick, hasApplied)
        if (query.isFlux) begin(listed)
      }
      for (const request of requests) begin(annotate(request))
      for (const lookup of lookups) begin(lookUp(lookup).then((result) => observe({ type: 'result', lookup, result })))
      clearTimeout(timer)
      timer = setTimeout(schedule, Math.ceil(Math.min(Math.max(wakeAt - performance.now(), 0), options.timeoutMs)))
    }

    /** Counts the work that a snapshot waits for. */
    function begin(task: Promise<unknown>): void {
      underWay++
      task.then(() => {
        underWay--
        schedule()
      }, fail)
    }

    async function annotate({ id, object, reset }: Decision['requests'][number]): Promise<void> {
      const resource = await cluster.resource(FLUX_GROUPS[object.kind], object.kind)
      lastTokenAt = Math.max(Date.now(), lastTokenAt + 1)
      const token = new Date(lastTokenAt).toISOString()
      const annotations = { [REQUESTED_AT]: token, ...(reset && { [RESET_AT]: token }) }
      // The precondition keeps a request from landing in a pass that has begun since the decision.
      const result =
        resource && (await cluster.annotate(resource, refOf(object), annotations, object.metadata.resourceVersion))
      if (result !== 'done') observe({ type: 'conflict', id })
    }

    context.signal.addEventListener('abort', () => hasEnded || stop())
    if (context.signal.aborted) stop()
    else schedule()
  })
}
