/**
 * A change to `valuesFrom` or `substituteFrom` neither bumps the generation nor wakes the object that reads it, and
 * no status says which values were read. So that object must make a pass that began after they were applied.
 */
import { configIdsOf } from '../../flux/config.ts'
import { dependencyIds, sourceIdOf } from '../../flux/objects.ts'
import { lastDeployedAt } from '../../flux/release.ts'
import type { ObjectState } from '../state/object.ts'
import type { Facts } from './facts.ts'
import { changedAt, isBeforeDeploy } from './last-change.ts'
import { parentsOf } from './membership.ts'
import { pendingParents } from './parents.ts'
import { askForPass, canRequest } from './requests.ts'
import { appliedAt, firstAppliedAt } from './revisions.ts'
import { type Standing, waiting, working } from './standing.ts'

/** Layers that apply each other's variables would otherwise take turns for ever. */
const MOST_REREADS = 4

/** Undefined once the object's last outcome is known to come from the present values or variables. */
export function awaitConfig(facts: Facts, state: ObjectState): Standing | undefined {
  const isRelease = state.object.kind === 'HelmRelease'
  const all = configIdsOf(state.object)
  const suppliers = pendingParents(facts, all).filter((id) => id !== state.id)
  if (suppliers.length > 0) return waiting(suppliers)
  // A release's values often come from an operator, which the same commit may have set off.
  const ids = all.filter((id) => (isRelease || facts.holdersOf(id).length > 0) && !passedAfter(facts, state, id))
  if (ids.length === 0) return undefined

  const detail = `has not acted on its current ${isRelease ? 'values' : 'variables'} yet`
  const time = changedAt(facts, ids, !isRelease)
  if (time === undefined) return working(detail)
  if (isBeforeDeploy(facts, time) && (!isRelease || time <= lastDeployedAt(state.object))) return undefined
  if (!canRequest(facts, state)) return readOnly(facts, state, ids, time) ? undefined : working(detail)
  const isSpent = (state.requests.sent.reread ?? 0) >= MOST_REREADS && !state.requests.pending
  return isSpent ? undefined : askForPass(facts, state, 'reread', detail)
}

/** Whether the last pass is known to have begun after every layer that holds the ConfigMap or Secret applied it. */
function passedAfter(facts: Facts, state: ObjectState, id: string): boolean {
  const { freshSince, beganAt } = state.passes
  // Kustomizations share one watch, so their passes are seen in their true order.
  const began = state.object.kind === 'Kustomization' ? Math.max(freshSince, beganAt - 1) : freshSince
  const holders = parentsOf(facts, id)
  if (holders.length === 0) return freshSince >= 0
  return holders.every((holder) => {
    if (holder === state.id) return began >= (firstAppliedAt(facts, state)?.tick ?? 0)
    return began >= appliedAt(facts, [holder]).tick || waitsForRevisionOf(facts, state, holder)
  })
}

/** Flux itself holds a layer back until its dependencies on the same source have applied the same revision. */
function waitsForRevisionOf(facts: Facts, { object }: ObjectState, holder: string): boolean {
  const layer = facts.peek(holder)
  const dependency = object.spec?.dependsOn?.[dependencyIds(object).indexOf(holder)]
  if (!layer || !dependency || dependency.readyExpr || layer.requests.sent.reread) return false
  return sourceIdOf(layer.object) === sourceIdOf(object)
}

/** With no way to ask, the next pass may be an hour away, so weaker evidence has to do. */
function readOnly(facts: Facts, state: ObjectState, ids: string[], time: number): boolean {
  const holders = ids.flatMap((id) => facts.holdersOf(id))
  const isRelease = state.object.kind === 'HelmRelease'
  if (holders.length === 0 || (!isRelease && Number.isNaN(time))) return true
  // A new spec starts a pass, and one layer applies ConfigMaps and Secrets before anything that reads them.
  const specAt = changedAt(facts, [state.id], false) ?? Number.NaN
  const areSiblings = holders.every((holder) => facts.holdersOf(state.id).includes(holder))
  const hadNewSpec = !isRelease || specAt <= lastDeployedAt(state.object)
  return hadNewSpec && (time < specAt || (time === specAt && areSiblings))
}
