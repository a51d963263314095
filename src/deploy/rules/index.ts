/** Picks the rule for a Flux object by its kind. The source's is in `source.ts`, and a changed workload's in `rollout.ts`. */
import { isKind, sourceIdOf } from '../../flux/objects.ts'
import { isSoftened } from '../../settings/warn-only.ts'
import { done, type StandingWithRole, working } from '../state/standing.ts'
import { LAYER_WARNINGS } from '../state/store.ts'
import { wasAlreadyFailing } from './already-failing.ts'
import { eventsOnce } from './applied.ts'
import { assessAbsent, assessOnOtherSource } from './children.ts'
import type { Facts } from './facts.ts'
import { assessHelmRelease } from './helm-release.ts'
import { assessKustomization } from './kustomization.ts'
import { periodOf } from './layer-changes.ts'
import { isJudged } from './membership.ts'
import { mayYetApply } from './parents.ts'
import { assessResourceSet } from './resource-set.ts'
import { upstreamOf } from './upstream.ts'

/** What must have been listed before any rule runs, and what is asked for early so that it delays no verdict. */
export function readFirst(facts: Facts): void {
  const { source, namespaces = [''], watchesReleases, checksRollouts } = facts.options
  facts.get(source)
  for (const namespace of namespaces) {
    facts.get(`Kustomization/${namespace}/`)
    // A removed release that is stuck in its uninstall is in no inventory, so nothing else would lead to it.
    if (watchesReleases) facts.getIfAllowed(`HelmRelease/${namespace}/`)
  }
  facts.viewAfter(0).list(LAYER_WARNINGS)
  if (checksRollouts) periodOf(facts)
}

/** Where any object but the source stands. Undefined for one that has no part in this deploy. */
export function assess(facts: Facts, id: string): StandingWithRole | undefined {
  const standing = byKind(facts, id)
  const isRed = standing?.activity === 'failed' || standing?.activity === 'deferred'
  return isRed ? { ...standing, letsOthersFinish: letsOthersFinish(facts, standing) } : standing
}

function byKind(facts: Facts, id: string): StandingWithRole | undefined {
  if (isKind(id, 'ResourceSet')) {
    const standing = assessResourceSet(facts, id)
    return standing && { ...standing, role: 'candidate' }
  }
  if (isKind(id, 'HelmRelease')) {
    if (!isJudged(facts, id)) return undefined
    const release = facts.get(id)
    return release ? { ...assessHelmRelease(facts, release), role: 'layer' } : assessAbsent(facts, id)
  }
  const layer = facts.peek(id)
  if (!layer) return assessAbsent(facts, id)
  const upstream = upstreamOf(facts, sourceIdOf(layer.object))
  if (!upstream) return assessOnOtherSource(facts, layer)
  if (facts.options.kustomizations.has(id)) return { ...assessKustomization(facts, layer, upstream), role: 'layer' }
  return { ...(mayYetApply(facts, layer) ? working('not selected') : done()), role: 'unselected' }
}

/** Whether the problem will only be a warning or not this change's, or that is still being looked up. */
function letsOthersFinish(facts: Facts, { problem }: StandingWithRole): boolean {
  const { fluxCheck: check, warnOnly } = facts.options
  if (problem && isSoftened({ check, code: problem.code }, warnOnly)) return true
  if (!problem || !('failure' in problem) || !problem.failure) return false
  if (problem.cause?.class === 'transient') return true
  const state = facts.peek(problem.id)
  if (!state || state.history.wasEverReady) return false
  const events = isKind(state.id, 'Kustomization') ? eventsOnce(facts.viewAfter(0), state.id) : []
  return !events || wasAlreadyFailing(facts, state, problem.failure, events)
}
