/** Whether this deploy changed an object. Times are the cluster's, in whole seconds. */
import { unchangedSince } from '../../flux/config.ts'
import type { ObjectState } from '../state/object.ts'
import type { Facts } from './facts.ts'
import { parentsOf } from './membership.ts'
import { appliedAt } from './revisions.ts'

/** A superseded commit may have arrived at any time before the artifact that was first seen. */
export const isBeforeDeploy = ({ target }: Facts, time: number): boolean =>
  target?.sawArrival === true && time < target.arrivedAt

export const mayBeOfDeploy = (facts: Facts, time: number): boolean =>
  !Number.isNaN(time) && !isBeforeDeploy(facts, time)

/**
 * When the last of these objects was changed: undefined while that is looked up, NaN if unknown. Where it need not
 * be exact, `anyTimeBefore` lets the history of the layers that apply them spare the lookup.
 */
export function changedAt(facts: Facts, ids: string[], anyTimeBefore: boolean): number | undefined {
  const times = ids.map((id) => {
    const holders = parentsOf(facts, id)
    const layers = holders.map((holder) => facts.peek(holder)?.object)
    const bound = Math.max(...layers.map((layer) => (layer ? unchangedSince(layer) : Number.NaN)))
    if (anyTimeBefore && holders.length > 0 && isBeforeDeploy(facts, bound)) return bound
    const since = facts.target?.arrivedAt ?? 0
    return facts.lookUp({ about: 'lastChange', occasion: appliedAt(facts, holders).tick, id, holders, since })
  })
  return times.includes(undefined) ? undefined : Math.max(...(times as number[]))
}

/** Whether this deploy created an object or changed its spec. Undefined while that is looked up. */
export function isTouched(facts: Facts, { id, object, history }: ObjectState): boolean | undefined {
  const { firstSeen, firstSeenAt } = history
  // What was seen is surer than whole seconds.
  const wasSeenBefore = firstSeenAt.tick < (facts.target?.tick ?? 0) && facts.target?.previous !== undefined
  if (wasSeenBefore && firstSeen.metadata.generation === object.metadata.generation) return false
  const time = changedAt(facts, [id], true)
  return time === undefined ? undefined : mayBeOfDeploy(facts, time)
}
