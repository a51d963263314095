/**
 * What the rules for Kustomizations and HelmReleases do about `dependsOn`: wait, ask for a pass, or find that it can
 * never be met.
 */
import { hasObservedGeneration, isReady } from '../../flux/conditions.ts'
import { checksHealthOf, dependencyIds, sourceIdOf } from '../../flux/objects.ts'
import { latest } from '../state/moment.ts'
import type { ObjectState } from '../state/object.ts'
import { deferred, type Problem, type Standing, waiting, working } from '../state/standing.ts'
import { hasBeenReady } from './applied.ts'
import type { Facts } from './facts.ts'
import { classified } from './failure.ts'
import { isJudged } from './membership.ts'
import { askForPass } from './requests.ts'
import { upstreamOf } from './upstream.ts'

/** Longer than kustomize-controller takes between two looks at health. */
const HEALTH_POLL_MS = 6000

/** The dependencies that Flux itself would wait for. */
function unmet(facts: Facts, { object }: ObjectState): string[] {
  const source = sourceIdOf(object)
  return dependencyIds(object).filter((id) => {
    const dependency = facts.get(id)?.object
    if (!dependency || !isReady(dependency)) return true
    const revision = source === sourceIdOf(dependency) ? upstreamOf(facts, source)?.revision : undefined
    return revision !== undefined && dependency.status?.lastAppliedRevision !== revision
  })
}

/** Only Flux can evaluate a `readyExpr`, so a dependency with one is known to block only if it does not exist. */
const blocking = (facts: Facts, state: ObjectState): string[] => {
  const ids = dependencyIds(state.object)
  const withReadyExpr = ids.filter((_, index) => state.object.spec?.dependsOn?.[index]?.readyExpr)
  return unmet(facts, state).filter((id) => !withReadyExpr.includes(id) || !facts.get(id))
}

/** Undefined when nothing is in the way. */
export function awaitDependencies(facts: Facts, state: ObjectState): Standing | undefined {
  const all = unmet(facts, state)
  if (all.length === 0) return undefined
  const ids = blocking(facts, state)
  const judged = ids.filter((id) => isJudged(facts, id) && !isLeftOut(facts, facts.get(id)))
  const unjudged = ids.filter((id) => !judged.includes(id))
  const problem = deadlockWithParent(facts, state, ids) ?? stuckDependencyAmong(facts, state, unjudged)
  const standing = waiting(all)
  if (problem) return { ...deferred(problem, standing.detail), waitsFor: all }
  return judged.length > 0 ? { ...standing, waitsFor: judged } : working(standing.detail, { state: 'blocked' })
}

/** The dependency does not exist, or it has had the change and is done, so that nothing else would report it. */
const isLeftOut = (facts: Facts, layer: ObjectState | undefined): boolean =>
  !layer || (layer.reading.phase === 'failed' && hasBeenReady(facts, layer))

/**
 * Asks for a pass once the dependencies are Ready, since Flux would sleep for up to 30 s. If the object stays blocked,
 * as by a `readyExpr`, only Flux's message says why.
 */
export function unblock(facts: Facts, state: ObjectState): Standing {
  const { reading, passes } = state
  const detail =
    reading.phase === 'blocked' && passes.freshAfterTick >= 0 ? reading.detail : 'its dependencies are Ready'
  return askForPass(facts, state, 'unblock', detail)
}

/** A parent that awaits its child's health never becomes Ready for that child to start. */
function deadlockWithParent(facts: Facts, child: ObjectState, dependencies: string[]): Problem | undefined {
  const { id, object, reading, passes } = child
  const parent = facts.holdersOf(id).find((holder) => {
    const layer = dependencies.includes(holder) ? facts.get(holder) : undefined
    return layer?.reading.phase === 'running' && layer.reading.applied && checksHealthOf(layer.object, id)
  })
  if (!parent || reading.phase !== 'blocked') return undefined
  // The health check may have found the child Ready at the old revision just before, and be about to say so.
  const isCertain = !hasObservedGeneration(object) || facts.isPast(passes.endedAt.now + HEALTH_POLL_MS)
  return isCertain ? { id, code: 'dependency-circular', cycle: [id, parent] } : undefined
}

/** What will keep a blocked object blocked for good, found by following its dependencies. */
export function whyBlockedForGood(facts: Facts, state: ObjectState): Problem | undefined {
  return stuckDependencyAmong(facts, state, blocking(facts, state))
}

function stuckDependencyAmong(
  facts: Facts,
  dependant: ObjectState,
  ids: string[],
  path = [dependant.id],
  visited = new Set<string>(),
): Problem | undefined {
  for (const id of ids.filter((it) => !visited.has(it))) {
    if (path.includes(id)) return { id, code: 'dependency-circular', cycle: path.slice(path.indexOf(id)) }
    const dependency = facts.get(id)
    if (!dependency) return { id: dependant.id, code: 'dependency-missing', dependency: id }
    const problem =
      dependency.reading.phase === 'blocked' && !dependency.object.spec?.suspend
        ? stuckDependencyAmong(facts, dependency, blocking(facts, dependency), [...path, id], visited)
        : whyDependencyIsStuck(facts, dependency, dependant.id)
    if (problem) return problem
    visited.add(id)
  }
  return undefined
}

/** The gate asks nothing of an object that it doesn't judge, so only Flux's own retries can mend one. */
function whyDependencyIsStuck(facts: Facts, dependency: ObjectState, dependant: string): Problem | undefined {
  const { id, object, reading } = dependency
  if (object.spec?.suspend) return { id, code: 'dependency-stuck', dependant }
  if (reading.phase !== 'failed') return undefined
  const upstream = upstreamOf(facts, sourceIdOf(object))
  if (upstream && (upstream.pending || (reading.revision ?? upstream.revision) !== upstream.revision)) return undefined
  const known = classified(facts, reading.failure)
  const since = latest([dependency.history.failingSince, facts.target]).now
  const lasts = known.cause.class === 'real' || facts.isPast(since + facts.options.retryWindowMs)
  return lasts ? { id, code: 'dependency-stuck', dependant, ...known } : undefined
}
