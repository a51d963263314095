/** The I/O around the engine: it feeds it from watches, and carries out what it decides. */
import type { RunContext } from '../context.ts'
import { FLUX_GROUPS, type FluxKind, REQUESTED_AT, RESET_AT, refOf, refOfId } from '../flux/objects.ts'
import type { Cluster } from '../kube/cluster.ts'
import { namespacesOf } from '../settings/selection.ts'
import { Engine } from './engine/index.ts'
import type { Decision, Observation } from './engine/messages.ts'
import { lookupsIn } from './lookups.ts'
import type { DeployOptions } from './options.ts'
import type { Ending, FluxOutcome } from './outcome.ts'
import { LayerProgress } from './progress.ts'
import type { Problem } from './rules/problem.ts'
import type { Assessment } from './rules/standing.ts'
import type { ObjectState } from './state/object.ts'
import type { Target } from './state/target.ts'
import type { WarningEvents } from './warning-events.ts'
import { Watches } from './watches.ts'

/** A judged Kustomization or HelmRelease, as it is now. */
export type LayerUpdate = ObjectState & { standing: Assessment }

interface Following {
  options: DeployOptions
  warnings: WarningEvents
  /** End as soon as the present state is known, without waiting for Flux. */
  snapshot: boolean
  /** Hears of the layers that may have changed, after each decision once the source serves the change. */
  onLayers?(layers: LayerUpdate[], target: Target): void
  /** Ends the wait early. */
  abandon?: AbortSignal
}

export function followFlux(context: RunContext, cluster: Cluster, following: Following): Promise<FluxOutcome> {
  const { options, warnings, snapshot, onLayers, abandon } = following
  const engine = new Engine(options)
  const progress = new LayerProgress(engine, context.progress)
  const lookUp = lookupsIn(context, cluster)

  return new Promise((resolve) => {
    const watches = new Watches(cluster, { observe, fail })
    let phase: 'starting' | 'idle' | 'due' | 'ended' = 'starting'
    let timer: NodeJS.Timeout | undefined
    let underWay = 0
    let lastTokenAt = 0

    function end(ending: Ending, problems: Problem[] = []): void {
      if (phase === 'ended') return
      phase = 'ended'
      clearTimeout(timer)
      const { objects, target } = engine.state
      resolve({
        options,
        ending,
        problems,
        target,
        standings: engine.standings.byId,
        objects: objects.states,
        departed: objects.departed,
        layers: progress.layers(),
        unfinished: progress.unfinished(),
        outage: cluster.outage(),
      })
    }

    function stop(): void {
      end({ by: 'stopped' }, engine.unrefutedProblems())
    }

    function fail(error: unknown): void {
      if (context.signal.aborted) stop()
      else end({ by: 'error', error })
    }

    function observe(observation: Observation): void {
      if (phase === 'ended') return
      engine.observe(observation, performance.now())
      schedule()
    }

    /** One decision serves all the events of a network read. */
    function schedule(): void {
      if (phase !== 'idle') return
      phase = 'due'
      setImmediate(() => {
        try {
          if (phase === 'due') decide()
        } catch (error) {
          fail(error)
        }
      })
    }

    function begin(task: Promise<unknown>): void {
      underWay++
      task.then(() => {
        underWay--
        schedule()
      }, fail)
    }

    function decide(): void {
      phase = 'idle'
      const decision = engine.decide(performance.now())
      if (!snapshot) progress.tell(decision)
      const { target } = engine.state
      if (target) onLayers?.([...decision.assessed].flatMap(updateOf), target)
      if (decision.verdict && !snapshot) end({ by: 'verdict' }, decision.verdict.problems)
      else carryOut(decision)
      if (snapshot && underWay === 0) end({ by: 'verdict' }, engine.problemsOfSnapshot())
    }

    function carryOut({ lists, requests, lookups, tick, wakeAt }: Decision): void {
      for (const collection of lists) begin(watches.list(collection, tick))
      for (const request of requests) begin(annotate(request))
      for (const lookup of lookups) begin(lookUp(lookup).then((result) => observe({ type: 'result', lookup, result })))
      clearTimeout(timer)
      timer = setTimeout(schedule, Math.ceil(Math.min(wakeAt - performance.now(), context.settings.timeoutMs)))
    }

    function updateOf(id: string): LayerUpdate[] {
      const [state, standing] = [engine.state.objects.states.get(id), engine.standings.byId.get(id)]
      return state && standing?.role === 'layer' ? [{ ...state, standing }] : []
    }

    async function annotate({ id, object, reset }: Decision['requests'][number]): Promise<void> {
      const resource = await cluster.resource(FLUX_GROUPS[object.kind], object.kind)
      lastTokenAt = Math.max(Date.now(), lastTokenAt + 1)
      const token = new Date(lastTokenAt).toISOString()
      const annotations = { [REQUESTED_AT]: token, ...(reset && { [RESET_AT]: token }) }
      // The precondition keeps a request from landing in a pass that has begun since the decision.
      const result =
        resource && (await cluster.annotate(resource, refOf(object), annotations, object.metadata.resourceVersion))
      if (result !== 'done') observe({ type: 'refused', id })
    }

    /** Anything less than the whole cluster could miss a layer, unless the selection says where they all are. */
    function listAll(kind: FluxKind, optional?: true): Promise<unknown> {
      const namespaces = namespacesOf(context.settings.kustomizations) ?? [undefined]
      return Promise.all(namespaces.map((namespace) => watches.list({ kind, namespace, optional }, 0)))
    }

    if (context.signal.aborted) return stop()
    context.signal.addEventListener('abort', stop)
    abandon?.addEventListener('abort', () => end({ by: 'abandoned' }))
    warnings.listen((event) => observe({ type: 'warning', event }))
    const { kind, namespace, name } = refOfId(options.source)
    // A removed release that is stuck in its uninstall is in no inventory, so nothing else would lead to it.
    const releases = !snapshot && context.settings.helmReleases !== 'none' && listAll('HelmRelease', true)
    Promise.all([
      watches.list({ kind: kind as FluxKind, namespace, name }, 0),
      listAll('Kustomization'),
      releases,
    ]).then(() => {
      if (phase === 'starting') phase = 'idle'
      schedule()
    }, fail)
  })
}
