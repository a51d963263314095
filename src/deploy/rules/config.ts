/**
 * Holds a Kustomization or HelmRelease back until it has read its present `substituteFrom` or `valuesFrom`. A change to
 * those neither bumps its generation nor wakes it, and no status says which values were read. So it must make a pass
 * that began after they were applied.
 */
import { changesSince, configIdsOf } from '../../flux/config.ts'
import { dependencyIds, sourceIdOf } from '../../flux/objects.ts'
import { lastDeployedAt } from '../../flux/release.ts'
import { isBusy, type ObjectState } from '../state/object.ts'
import { type Standing, waiting, working } from '../state/standing.ts'
import { appliedAt, changedAt, firstAppliedAt, isBeforeDeploy, parentsOf } from './applied.ts'
import { awaitDependencies } from './dependencies.ts'
import type { Facts } from './facts.ts'
import { pendingParents } from './parents.ts'
import { askForPass, canRequest } from './requests.ts'

interface ConfigQuestion {
  /** The tick after which the pass in question began. */
  since?: number
  /** Another pass would be slow, so it is asked for only if the time of a change is known. */
  needsEvidence?: boolean
}

/** Undefined once a pass is known to have read the present values or variables. */
export function awaitConfig(facts: Facts, state: ObjectState, question: ConfigQuestion = {}): Standing | undefined {
  const { since = state.passes.configReadAfterTick, needsEvidence } = question
  const isRelease = state.object.kind === 'HelmRelease'
  const all = configIdsOf(state.object)
  const suppliers = pendingParents(facts, all).filter((id) => id !== state.id)
  if (suppliers.length > 0) return waiting(suppliers)
  // A release's values often come from an operator, which the same commit may have set off.
  const ids = all.filter(
    (id) => (isRelease || facts.holdersOf(id).length > 0) && !beganAfterApply(facts, state, since, id),
  )
  if (ids.length === 0) return undefined

  const detail = `has not acted on its current ${isRelease ? 'values' : 'variables'} yet`
  const time = changedAt(facts, ids, !isRelease)
  if (time === undefined) return working(detail)
  if (needsEvidence && Number.isNaN(time)) return undefined
  const asks = canRequest(facts, state)
  // With no way to ask, a pass since the artifact arrived has to do, though a superseded commit came earlier.
  const isOld = asks ? isBeforeDeploy(facts, time) : time < (facts.target?.arrivedAt ?? 0)
  if (isOld && (!isRelease || time <= lastDeployedAt(state.object))) return undefined
  if (!asks) return probablyRead(facts, state, ids, time) ? undefined : working(detail)
  return (isBusy(state) ? undefined : awaitDependencies(facts, state)) ?? askForPass(facts, state, 'reread', detail)
}

/** Whether a pass began after every layer that holds the ConfigMap or Secret had applied it. */
function beganAfterApply(facts: Facts, state: ObjectState, since: number, id: string): boolean {
  const holders = parentsOf(facts, id)
  if (holders.length === 0) return since >= 0
  return holders.every((holder) => {
    if (holder === state.id) return since >= (firstAppliedAt(facts, state)?.tick ?? 0)
    return since >= appliedAt(facts, [holder]).tick || waitsForRevisionOf(facts, state, holder)
  })
}

/** Flux itself holds a layer back until its dependencies on the same source have applied the same revision. */
function waitsForRevisionOf(facts: Facts, { object }: ObjectState, holder: string): boolean {
  const layer = facts.peek(holder)
  const dependency = object.spec?.dependsOn?.[dependencyIds(object).indexOf(holder)]
  if (!layer || !dependency || dependency.readyExpr || layer.history.reappliedAt) return false
  return sourceIdOf(layer.object) === sourceIdOf(object)
}

/** With no way to ask, the next pass may be an hour away, so weaker evidence has to do. */
function probablyRead(facts: Facts, state: ObjectState, ids: string[], time: number): boolean {
  const holders = ids.flatMap((id) => facts.holdersOf(id))
  const isRelease = state.object.kind === 'HelmRelease'
  if (holders.length === 0 || (!isRelease && Number.isNaN(time))) return true
  // A new spec starts a pass, and one layer applies ConfigMaps and Secrets before anything that reads them.
  const specAt = changedAt(facts, [state.id], false) ?? Number.NaN
  const wasOnePass = holders.every(
    (holder) => facts.holdersOf(state.id).includes(holder) && changesSince(facts.peek(holder)?.object, time) <= 1,
  )
  const hadNewSpec = !isRelease || specAt <= lastDeployedAt(state.object)
  return hadNewSpec && (time < specAt || (time === specAt && wasOnePass))
}
