/** From the built layers to changes and troubles. */
import type { Selector } from '../deploy/selection.ts'
import { type Change, idOf, type ObjectRef } from '../findings.ts'
import { inventoryId } from '../flux/inventory.ts'
import { objectId } from '../flux/objects.ts'
import { mapAtMost } from '../lists.ts'
import { DryRuns } from './attempt/dry-runs.ts'
import type { Retrier } from './attempt/retrier.ts'
import { touchedBy } from './attempt/touched.ts'
import { buildTroubles, standingTroubles } from './compare/builds.ts'
import { compareCharts } from './compare/charts.ts'
import { cycles } from './compare/cycles.ts'
import { editsOf } from './compare/edits.ts'
import { gapsOf } from './compare/gaps.ts'
import { graphOf } from './compare/graph.ts'
import { type Loss, lossesOf } from './compare/losses.ts'
import { missingReferences, stranded } from './compare/references.ts'
import { removalsOf } from './compare/removals.ts'
import { Lines } from './lines.ts'
import { isNamespace, type Live } from './live.ts'
import type { Trouble } from './outcome.ts'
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
  const charts = compareCharts(graph)
  const dryRuns = new DryRuns(live, retrier, touchedBy(edits, removals, charts.changes, graph))

  const trials = [
    ...removals
      .filter(({ origin }) => selection.has(origin))
      .map((it) => () => tryRemoval(it, layers.get(objectId(it.holder)), dryRuns, lines)),
    ...edits
      .filter(({ plan, evidence }) => selection.has(plan.id) && evidence !== 'none')
      .map((it) => () => tryEdit(it, dryRuns, lines)),
  ]
  const tried = await mapAtMost(DRY_RUNS_AT_ONCE, trials, (trial) => trial())
  const doomed = tried.flatMap((it) => it.doomed)
  const losses = await lossesOf(doomed, live)
  const acceptedLosses = losses.filter(({ ref, road }) => road.how === 'removed' && isAmong(accepted, ref))
  const refusals = tried.flatMap((it) => it.troubles)
  // A layer whose own manifest is refused is never built that way.
  const refused = refusals.flatMap((it) =>
    it.code === 'apply-refused' && it.cause.cause === 'invalid-field' ? idOf(it.object) : [],
  )
  const plans = [...future.plans.values()].filter(({ id }) => selection.has(id))

  const troubles = [
    ...plans.filter(({ id }) => !refused.includes(id)).flatMap((plan) => buildTroubles(plan, retrier, lines)),
    ...(await missingReferences(graph)),
    ...cycles(graph),
    ...charts.troubles,
    ...lossTroubles(losses, accepted, lines),
    ...stranded(graph, acceptedLosses),
    ...refusals,
  ].filter(({ layer }) => !layer.startsWith('Kustomization/') || selection.has(layer))
  const changes = withLosses([...tried.flatMap((it) => it.changes), ...charts.changes], losses)
  troubles.push(...standingTroubles(planned, troubles, changes).filter(({ layer }) => selection.has(layer)))

  const isDormant = (id: string) => {
    const { spec } = future.plans.get(id)?.layer ?? layers.get(id) ?? {}
    return spec?.suspend || spec?.kubeConfig
  }

  return {
    changes,
    troubles,
    gaps: gapsOf(planned, plans, edits, revisions),
    forbidden: dryRuns.forbidden,
    dormant: new Set([...layers.keys()].filter(isDormant)),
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
    .map(({ ref, road, origin, holder, contents, pending }) => ({
      code: 'data-loss',
      layer: origin,
      object: ref,
      road,
      contents,
      ofRelease: holder.startsWith('HelmRelease/'),
      alreadyFailing: pending,
      location: road.how === 'removed' ? lines.ofRemoval(road.object, origin) : lines.ofObject(road.object),
    }))
}

/** Adds the losses that are no layer's own deletes, such as a release's claims. */
function withLosses(changes: Change[], losses: Loss[]): Change[] {
  const listed = new Set(changes.map(({ object }) => inventoryId(object)))
  const unlisted = losses.filter(
    ({ ref, road, pending }) => !pending && road.how !== 'moved' && !listed.has(inventoryId(ref)),
  )
  return [
    ...changes,
    ...unlisted.map(({ ref, holder }) => ({ action: 'deleted' as const, object: ref, layer: holder })),
  ]
}
