/** From the built layers to changes and troubles. */
import type { Selector } from '../deploy/selection.ts'
import { type Change, idOf, type ObjectRef } from '../findings.ts'
import { inventoryId } from '../flux/inventory.ts'
import { objectId, refOfId } from '../flux/objects.ts'
import { append, mapAtMost } from '../lists.ts'
import { DryRuns } from './attempt/dry-runs.ts'
import type { Retrier } from './attempt/retrier.ts'
import { touchedBy } from './attempt/touched.ts'
import { buildTroubles, standingTroubles } from './compare/builds.ts'
import { compareCharts } from './compare/charts.ts'
import { cycles } from './compare/cycles.ts'
import { editsOf } from './compare/edits.ts'
import { gapsOf, suppliersOf } from './compare/gaps.ts'
import { graphOf } from './compare/graph.ts'
import { type Loss, lossesOf } from './compare/losses.ts'
import { missingReferences, stranded } from './compare/references.ts'
import { type Removal, removalsOf } from './compare/removals.ts'
import { Lines } from './lines.ts'
import { isFlux, isNamespace, type Live } from './live.ts'
import { isRace, type Trouble } from './outcome.ts'
import type { Planned } from './planner.ts'
import type { Revisions } from './source/base.ts'
import { tryEdit, tryRemoval } from './trials.ts'

/** As many as kustomize-controller sends for one layer. */
const DRY_RUNS_AT_ONCE = 4

interface Examination {
  planned: Planned
  revisions: Revisions
  live: Live
  retrier: Retrier
  selection: Selector
  accepted: ObjectRef[]
}

export async function examine({ planned, revisions, live, retrier, selection, accepted }: Examination) {
  const { future, layers } = planned
  const lines = new Lines(planned, revisions)
  const [edits, removals] = await Promise.all([editsOf(future, live), removalsOf(planned, live)])
  const graph = await graphOf(planned, live, lines, edits, removals)
  const charts = await compareCharts(graph)
  const dryRuns = new DryRuns(live, retrier, touchedBy(edits, removals, charts.changes, graph))

  // What no layer applies can't be left out. A layer's own manifest is judged with it, whoever applies that.
  const isJudged = (id: string) => !id.startsWith('Kustomization/') || selection.has(id)
  const inJudged = ({ layer }: { layer: string }) => isJudged(layer)
  const judgedRemovals = removals.filter(({ concerns }) => concerns.some(isJudged))
  const judgedEdits = edits.filter(
    ({ plan, ref }) => isJudged(plan.id) || (isFlux(ref, 'Kustomization') && isJudged(idOf(ref))),
  )
  const trials = [
    ...judgedRemovals.map((it) => () => tryRemoval(it, layers.get(objectId(it.holder)), dryRuns, lines)),
    ...judgedEdits.filter(({ evidence }) => evidence !== 'none').map((it) => () => tryEdit(it, dryRuns, lines)),
  ]
  const tried = await mapAtMost(DRY_RUNS_AT_ONCE, trials, (trial) => trial())
  const refusals = tried.flatMap((it) => it.troubles)
  const refused = refusals.flatMap((it) => (it.code === 'apply-refused' ? it : []))
  const reinstalled = charts.reinstalled.filter(
    ({ ref, origin }) => isJudged(origin) && !refused.some(({ object }) => idOf(object) === idOf(ref)),
  )
  const losses = await lossesOf([...tried.flatMap((it) => it.doomed), ...reinstalled], live)
  const acceptedLosses = losses.filter(
    ({ ref, road, remote }) => road.how === 'removed' && !remote && isAmong(accepted, ref),
  )
  // Flux never acts on a layer or a release whose own manifest is invalid.
  const invalid = refused.flatMap(({ object, cause }) => (cause.cause === 'invalid-field' ? idOf(object) : []))
  const isValid = (it: Trouble) => !invalid.includes('object' in it ? idOf(it.object) : it.layer)
  const plans = [...future.plans.values()].filter(({ id }) => isJudged(id))
  const layerOf = (id: string) => (layers.has(id) ? id : (future.layerOf(refOfId(id)) ?? id))

  const troubles = [
    ...plans.flatMap((plan) => buildTroubles(plan, retrier, lines)).filter(isValid),
    ...(await missingReferences(graph, await suppliersOf(planned, edits, live))).filter(inJudged).filter(isValid),
    ...cycles(graph).filter(({ cycle }) => cycle.map(layerOf).some(isJudged)),
    ...charts.troubles.filter(inJudged),
    ...lossTroubles(losses, accepted, lines),
    ...raceTroubles(judgedRemovals, losses, lines),
    ...stranded(graph, acceptedLosses).filter(inJudged),
    ...refusals,
  ]
  const listed = [...tried.flatMap((it) => it.changes), ...charts.changes.filter(inJudged)]
  const isReinstalled = ({ object }: Change) => reinstalled.some(({ ref }) => idOf(ref) === idOf(object))
  const changes = withLosses(
    listed.map((change) => (isReinstalled(change) ? { ...change, action: 'recreated' } : change)),
    losses,
  )
  troubles.push(...standingTroubles(planned, troubles, changes).filter(inJudged).filter(isValid))

  // A suspended layer may have been left broken on purpose, so only what the change does to it counts.
  for (const trouble of troubles) {
    const { spec } = future.plans.get(trouble.layer)?.layer ?? layers.get(trouble.layer) ?? {}
    const mayBeOld = trouble.alreadyFailing || (!revisions.base && future.liveLayers.get(trouble.layer)?.spec?.suspend)
    if (spec?.suspend && mayBeOld) trouble.unproven = true
  }

  return {
    changes,
    troubles,
    gaps: gapsOf(planned, plans, edits, revisions),
    forbidden: dryRuns.forbidden,
    applierOf: (ref: ObjectRef) => {
      const isLetGo = removals.some((it) => it.action !== 'at-risk' && inventoryId(it.ref) === inventoryId(ref))
      return isLetGo ? undefined : future.layerOf(ref)
    },
  }
}

/** Like kubectl, it passes over the namespace of a kind that has none. */
const isAmong = (refs: ObjectRef[], ref: ObjectRef): boolean =>
  refs.some((it) => inventoryId({ ...it, namespace: ref.namespace && it.namespace }) === inventoryId(ref))

/** A Namespace speaks for the claims in it. */
function lossTroubles(losses: Loss[], accepted: ObjectRef[], lines: Lines): Trouble[] {
  const namespaces = losses.filter(({ ref }) => isNamespace(ref)).map(({ ref }) => ref.name)
  return losses
    .filter(({ ref }) => !isAmong(accepted, ref) && !namespaces.includes(ref.namespace ?? ''))
    .map(({ ref, road, origin, holder, contents, pending, unproven }) => ({
      code: 'data-loss',
      layer: origin,
      object: ref,
      road,
      contents,
      ofRelease: holder.startsWith('HelmRelease/'),
      alreadyFailing: pending,
      unproven,
      location: road.how === 'removed' ? lines.ofRemoval(road.object, origin) : lines.ofObject(road.object),
    }))
}

/** Others that move are back a moment later. These take their pods or their address with them. */
const SERVING = ['Deployment', 'StatefulSet', 'DaemonSet', 'Service', 'HelmRelease']

/** What a race may prune, where no loss says so already. */
function raceTroubles(removals: Removal[], losses: Loss[], lines: Lines): Trouble[] {
  const [overtaken, moved] = [new Map<string, ObjectRef[]>(), new Map<string, ObjectRef[]>()]
  for (const { ref, road, origin, holder, action, pending } of removals) {
    if (pending) continue
    if (road.how === 'overtaken') append(overtaken, origin, ref)
    else if (action === 'at-risk' && SERVING.includes(ref.kind)) append(moved, objectId(holder), ref)
  }
  for (const { road, origin, holder } of losses) {
    if (road.how === 'overtaken') overtaken.delete(origin)
    else moved.delete(holder)
  }
  const warn = (how: 'moved' | 'overtaken', byLayer: typeof moved) =>
    [...byLayer].map(([layer, objects]): Trouble => {
      const location = lines.ofObject(how === 'moved' ? (objects[0] as ObjectRef) : refOfId(layer))
      return { code: 'prune-race', layer, how, objects, location }
    })
  return [...warn('overtaken', overtaken), ...warn('moved', moved)]
}

/** Adds the losses that are no layer's own deletes, such as a release's claims. */
function withLosses(changes: Change[], losses: Loss[]): Change[] {
  const listed = new Set(changes.map(({ object }) => inventoryId(object)))
  const unlisted = losses.filter(({ ref, road, pending }) => !pending && !isRace(road) && !listed.has(inventoryId(ref)))
  return [
    ...changes,
    ...unlisted.map(({ ref, holder }) => ({ action: 'deleted' as const, object: ref, layer: holder })),
  ]
}
