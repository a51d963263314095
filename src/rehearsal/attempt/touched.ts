import { type Change, idOf } from '../../findings.ts'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { type FluxObject, objectId, referenceId, refOf } from '../../flux/objects.ts'
import { at, textOf } from '../../repo/values.ts'
import { isBuilt } from '../build/builder.ts'
import { refOfBuilt } from '../build/output.ts'
import type { Edit } from '../compare/edits.ts'
import type { Graph } from '../compare/graph.ts'
import type { Removal } from '../compare/removals.ts'
import { isFlux } from '../live.ts'
import { onBaseOf } from '../plan.ts'
import type { Touched } from './excuses.ts'

/** Everything that the change may touch, which can make a refusal of something else untrue by the time of the deploy. */
export function touchedBy(
  edits: Edit[],
  removals: Removal[],
  ofCharts: Change[],
  { planned, next, present }: Graph,
): Touched[] {
  const { future } = planned
  const touched = edits.map(
    ({ plan, ref, object, live, action, evidence }): Touched => ({
      ref,
      layer: plan.id,
      action: action === 'created' ? action : 'changed',
      versions: [onBaseOf(plan, ref) ?? live ?? [], object].flat(),
      unsure: evidence === 'none',
      opaque:
        isFlux(ref, 'Kustomization') &&
        !isBuilt(future.plans.get(idOf(ref))?.next) &&
        (action === 'created' || isForeign(next.get(idOf(ref)))),
    }),
  )
  for (const { ref, holder } of removals.filter(({ action }) => action === 'deleted')) {
    touched.push({
      ref,
      layer: objectId(holder),
      action: 'deleted',
      versions: [onBaseOf(future.plans.get(objectId(holder)), ref) ?? []].flat(),
    })
  }

  function isForeign(layer?: FluxObject): boolean {
    return layer?.spec?.sourceRef !== undefined && !planned.artifacts.has(referenceId(layer, layer.spec.sourceRef))
  }

  // A policy changes with its parameters.
  const names = new Set(touched.filter(({ unsure }) => !unsure).map(({ ref }) => ref.name))
  for (const { object, plan } of future.declared.values()) {
    const parameters = textOf(at(object, 'spec', 'paramRef', 'name'))
    if (parameters && names.has(parameters))
      touched.push({ ref: refOfBuilt(object), layer: plan.id, action: 'changed', versions: [object] })
  }

  // A release changes with its spec or its chart, and a layer of another source with that source.
  const ids = new Set([...touched.map(({ ref }) => ref), ...ofCharts.map(({ object }) => object)].map(idOf))
  for (const [id, object] of new Map([...present, ...next])) {
    const feed = object.kind === 'HelmRelease' ? object.spec?.chartRef : isForeign(object) && object.spec?.sourceRef
    if (!(object.kind === 'HelmRelease' && ids.has(id)) && !(feed && ids.has(referenceId(object, feed)))) continue
    const ref = refOf(object)
    const common = { layer: future.layerOf(ref) ?? id, versions: [] }
    if (next.has(id)) touched.push({ ...common, ref, action: present.has(id) ? 'changed' : 'created', opaque: true })
    for (const entry of inventoryOf(present.get(id) ?? {}))
      touched.push({ ...common, ref: parseInventoryId(entry), action: 'changed' })
  }
  return touched
}
