import { sourceIdOf } from '../../../flux/objects.ts'
import { done, failed, type Step, waiting, working } from '../step.ts'
import type { View } from '../view.ts'
import { feedOf } from './feed.ts'
import { assessLayer } from './layer.ts'
import { isJudged } from './membership.ts'
import { mayYetApply, pendingParents } from './parents.ts'
import { assessRelease } from './release.ts'
import { nudge } from './requests.ts'

/** How long after its parent's pass a child may take to show on its own watch. */
const WATCH_LAG_MS = 1000

export interface Assessment extends Step {
  /**
   * A `layer` is judged and reported. A `candidate` may turn out to be one, so green waits for it. A `bystander` is
   * on the source but not selected: it may still mend or change a layer.
   */
  role: 'source' | 'layer' | 'candidate' | 'bystander'
}

/** Undefined for an object that has no part in this deploy. */
export function assess(view: View, id: string): Assessment | undefined {
  const isRelease = id.startsWith('HelmRelease/')
  if (isRelease ? !isJudged(view, id) : !id.startsWith('Kustomization/')) return undefined
  const tracked = isRelease ? view.get(id) : view.peek(id)
  if (!tracked) return assessAbsent(view, id)
  if (isRelease) return { ...assessRelease(view, tracked), role: 'layer' }

  const feed = feedOf(view, sourceIdOf(tracked.object))
  if (!feed) return undefined
  if (view.rules.kustomizations.has(id)) return { ...assessLayer(view, tracked, feed), role: 'layer' }
  return { ...(mayYetApply(view, tracked) ? working('not selected') : done()), role: 'bystander' }
}

/** A child that a layer's inventory holds, but the cluster does not: the layer's next pass puts it back. */
function assessAbsent(view: View, id: string): Assessment | undefined {
  const isRelease = id.startsWith('HelmRelease/')
  const holderId = view.holdersOf(id).find((holder) => isJudged(view, holder))
  const holder = holderId && (isRelease || view.rules.kustomizations.has(id)) ? view.get(holderId) : undefined
  if (!holder || view.get(id)) return undefined
  const role = isRelease ? 'layer' : 'candidate'
  const parents = pendingParents(view, [id])
  if (parents.length > 0) return { ...waiting(parents), role }
  const detail = `applied by ${holder.id}, but not found`
  if (holder.isBusy || !view.isPast(holder.outcomeAt + WATCH_LAG_MS)) return { ...working(detail), role }
  if (holder.freshSince < (holder.applied?.tick ?? 0)) return { ...nudge(view, holder, 'wake', detail), role }
  return { ...failed({ id, code: 'child-missing', parent: holder.id }, detail), role }
}
