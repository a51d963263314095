/**
 * The rules for a judged layer's child that can make no pass at all, because it does not exist or its source does not.
 */
import { idOf } from '../../findings.ts'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { dependencyIds, isKind, isSuspended, sourceIdOf } from '../../flux/objects.ts'
import { isBusy, type ObjectState } from '../state/object.ts'
import { deferred, failed, type StandingWithRole, waiting, working } from '../state/standing.ts'
import { appliedAt, parentsOf } from './applied.ts'
import type { Facts } from './facts.ts'
import { classified } from './failure.ts'
import { isChild, isJudged } from './membership.ts'
import { pendingParents } from './parents.ts'
import { askForPass } from './requests.ts'

/** How long after its parent's pass a child may take to show on its own watch. */
const WATCH_LAG_MS = 1000
/** A source may be made by a chart or an operator that this deploy has set off. */
const LATE_SOURCE_MS = 2000

/** A child that an inventory holds, but the cluster does not: the next pass of its holder puts it back. */
export function assessAbsent(facts: Facts, id: string): StandingWithRole | undefined {
  const isRelease = isKind(id, 'HelmRelease')
  const holderId = facts.holdersOf(id).find((holder) => isJudged(facts, holder))
  const holder = holderId && (isRelease || facts.options.kustomizations.has(id)) ? facts.get(holderId) : undefined
  if (!holder || facts.get(id)) return undefined
  const role = isRelease ? 'layer' : 'candidate'
  const parents = pendingParents(facts, [id])
  if (parents.length > 0) return { ...waiting(parents), role }
  const detail = `applied by ${holder.id}, but not found`
  if (isBusy(holder) || !facts.isPast(holder.passes.endedAt.now + WATCH_LAG_MS)) return { ...working(detail), role }
  if (holder.passes.freshAfterTick < appliedAt(facts, [holder.id]).tick) {
    return { ...askForPass(facts, holder, 'wake', detail), role }
  }
  return { ...failed({ id, code: 'child-missing', parent: holder.id }, detail), role }
}

/** A Kustomization on another source is not judged, unless that source does not exist. */
export function assessOnOtherSource(facts: Facts, state: ObjectState): StandingWithRole | undefined {
  const { id, object, reading } = state
  const source = sourceIdOf(object)
  const isOurs = facts.options.kustomizations.has(id) && isChild(facts, id)
  if (!source || !isOurs || isSuspended(object) || object.metadata.deletionTimestamp) return undefined
  const found = facts.getIfAllowed(source)
  const fluxMissesIt = reading.phase === 'failed' && / not found$/.test(reading.failure.message) && !reading.revision
  if (found && !(found === 'forbidden' && fluxMissesIt)) return undefined

  const parents = pendingParents(facts, [id])
  const detail = `its source ${source} does not exist`
  if (parents.length > 0) return { ...waiting(parents), role: 'candidate' }
  const since = appliedAt(facts, parentsOf(facts, id)).now
  const mayCome = maySourceBeOnItsWay(facts, state) && !facts.isPast(since + facts.options.retryWindowMs)
  if (mayCome || !facts.isPast(since + LATE_SOURCE_MS)) {
    return { ...working(detail, { activity: 'checking' }), role: 'candidate' }
  }
  return { ...deferred({ id, code: 'source-not-found', source }, detail), role: 'layer' }
}

/** A sibling or dependency on another source, which nothing else awaits, may be about to apply the missing one. */
function maySourceBeOnItsWay(facts: Facts, { id, object }: ObjectState): boolean {
  const parents = parentsOf(facts, id).flatMap((parent) => facts.peek(parent)?.object ?? [])
  const siblings = parents.flatMap(inventoryOf).map((entry) => idOf(parseInventoryId(entry)))
  return [...siblings, ...dependencyIds(object)].some((other) => {
    const sibling = isKind(other, 'Kustomization') && !isJudged(facts, other) ? facts.peek(other) : undefined
    if (!sibling || isSuspended(sibling.object) || !facts.getIfAllowed(sourceIdOf(sibling.object) ?? '')) return false
    const { reading } = sibling
    if (reading.phase === 'failed') return classified(facts, reading.failure).cause.class !== 'real'
    return reading.phase === 'running' || reading.phase === 'unseen'
  })
}
