import { isKind, sourceIdOf } from '../../flux/objects.ts'
import { wasAlreadyFailing } from '../already-failing.ts'
import { assessAbsent, assessTenant } from './children.ts'
import type { Facts } from './facts.ts'
import { assessHelmRelease } from './helm-release.ts'
import { assessKustomization } from './kustomization.ts'
import { isJudged } from './membership.ts'
import { mayYetApply } from './parents.ts'
import { assessResourceSet } from './resource-set.ts'
import { type Assessment, done, working } from './standing.ts'
import { upstreamOf } from './upstream.ts'

/** Where any object but the source stands. Undefined for one that has no part in this deploy. */
export function assess(facts: Facts, id: string): Assessment | undefined {
  const standing = byKind(facts, id)
  const isRed = standing?.activity === 'failed' || standing?.activity === 'deferred'
  return isRed ? { ...standing, mayBeUnrelated: mayBeUnrelated(facts, standing) } : standing
}

function byKind(facts: Facts, id: string): Assessment | undefined {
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
  if (!upstream) return assessTenant(facts, layer)
  if (facts.options.kustomizations.has(id)) return { ...assessKustomization(facts, layer, upstream), role: 'layer' }
  return { ...(mayYetApply(facts, layer) ? working('not selected') : done()), role: 'bystander' }
}

/** Whether the report would say that this change is not to blame, or that is still being looked up. */
function mayBeUnrelated(facts: Facts, { problem }: Assessment): boolean {
  if (!problem || !('failure' in problem) || !problem.failure) return false
  if (problem.cause?.class === 'transient') return true
  const state = facts.peek(problem.id)
  if (!state || state.history.wasEverReady) return false
  const events = isKind(state.id, 'Kustomization') ? facts.lookUp({ about: 'events', occasion: 0, id: state.id }) : []
  return !events || wasAlreadyFailing(facts, state, problem.failure, events)
}
