/** Children of a judged layer that can make no pass at all: one that does not exist, and one whose source does not. */
import { isKind, isSuspended, sourceIdOf } from '../../flux/objects.ts'
import { isBusy, type ObjectState } from '../state/object.ts'
import type { Facts } from './facts.ts'
import { isChild, isJudged, parentsOf } from './membership.ts'
import { pendingParents } from './parents.ts'
import { askForPass } from './requests.ts'
import { appliedAt } from './revisions.ts'
import { type Assessment, deferred, failed, waiting, working } from './standing.ts'

/** How long after its parent's pass a child may take to show on its own watch. */
const WATCH_LAG_MS = 1000
/** A source may be made by a chart or an operator that this deploy has set off. */
const LATE_SOURCE_MS = 2000

/** A child that an inventory holds, but the cluster does not: the next pass of its holder puts it back. */
export function assessAbsent(facts: Facts, id: string): Assessment | undefined {
  const isRelease = isKind(id, 'HelmRelease')
  const holderId = facts.holdersOf(id).find((holder) => isJudged(facts, holder))
  const holder = holderId && (isRelease || facts.options.kustomizations.has(id)) ? facts.get(holderId) : undefined
  if (!holder || facts.get(id)) return undefined
  const role = isRelease ? 'layer' : 'candidate'
  const parents = pendingParents(facts, [id])
  if (parents.length > 0) return { ...waiting(parents), role }
  const detail = `applied by ${holder.id}, but not found`
  if (isBusy(holder) || !facts.isPast(holder.passes.endedAt.now + WATCH_LAG_MS)) return { ...working(detail), role }
  if (holder.passes.freshSince < appliedAt(facts, [holder.id]).tick) {
    return { ...askForPass(facts, holder, 'wake', detail), role }
  }
  return { ...failed({ id, code: 'child-missing', parent: holder.id }, detail), role }
}

/** A Kustomization on another source is a tenant's own business, provided that the source exists. */
export function assessTenant(facts: Facts, { id, object, reading }: ObjectState): Assessment | undefined {
  const source = sourceIdOf(object)
  const isOurs = facts.options.kustomizations.has(id) && isChild(facts, id)
  if (!source || !isOurs || isSuspended(object) || object.metadata.deletionTimestamp) return undefined
  const found = facts.find(source)
  const fluxMissesIt = reading.phase === 'failed' && / not found$/.test(reading.failure.message) && !reading.revision
  if (found && !(found === 'forbidden' && fluxMissesIt)) return undefined

  const parents = pendingParents(facts, [id])
  const detail = `its source ${source} does not exist`
  if (parents.length > 0) return { ...waiting(parents), role: 'candidate' }
  if (!facts.isPast(appliedAt(facts, parentsOf(facts, id)).now + LATE_SOURCE_MS)) {
    return { ...working(detail, { activity: 'checking' }), role: 'candidate' }
  }
  return { ...deferred({ id, code: 'source-not-found', source }, detail), role: 'layer' }
}
