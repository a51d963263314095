import { sourceIdOf } from '../../flux/objects.ts'
import { isBusy } from '../state/object.ts'
import type { Facts } from './facts.ts'
import { assessHelmRelease } from './helm-release.ts'
import { assessKustomization } from './kustomization.ts'
import { isJudged } from './membership.ts'
import { mayYetApply, pendingParents } from './parents.ts'
import { askForPass } from './requests.ts'
import { type Assessment, done, failed, waiting, working } from './standing.ts'
import { upstreamOf } from './upstream.ts'

/** How long after its parent's pass a child may take to show on its own watch. */
const WATCH_LAG_MS = 1000

/** Picks the rule for any object but the source. Undefined for one that has no part in this deploy. */
export function assess(facts: Facts, id: string): Assessment | undefined {
  const isRelease = id.startsWith('HelmRelease/')
  if (isRelease ? !isJudged(facts, id) : !id.startsWith('Kustomization/')) return undefined
  const state = isRelease ? facts.get(id) : facts.peek(id)
  if (!state) return assessAbsent(facts, id)
  if (isRelease) return { ...assessHelmRelease(facts, state), role: 'layer' }

  const upstream = upstreamOf(facts, sourceIdOf(state.object))
  if (!upstream) return undefined
  if (facts.options.kustomizations.has(id)) return { ...assessKustomization(facts, state, upstream), role: 'layer' }
  return { ...(mayYetApply(facts, state) ? working('not selected') : done()), role: 'bystander' }
}

/** A child that a layer's inventory holds, but the cluster does not: the layer's next pass puts it back. */
function assessAbsent(facts: Facts, id: string): Assessment | undefined {
  const isRelease = id.startsWith('HelmRelease/')
  const holderId = facts.holdersOf(id).find((holder) => isJudged(facts, holder))
  const holder = holderId && (isRelease || facts.options.kustomizations.has(id)) ? facts.get(holderId) : undefined
  if (!holder || facts.get(id)) return undefined
  const role = isRelease ? 'layer' : 'candidate'
  const parents = pendingParents(facts, [id])
  if (parents.length > 0) return { ...waiting(parents), role }
  const detail = `applied by ${holder.id}, but not found`
  if (isBusy(holder) || !facts.isPast(holder.passes.endedAt.now + WATCH_LAG_MS)) return { ...working(detail), role }
  if (holder.passes.freshSince < (holder.history.applied?.tick ?? 0))
    return { ...askForPass(facts, holder, 'wake', detail), role }
  return { ...failed({ id, code: 'child-missing', parent: holder.id }, detail), role }
}
