/** Layers and releases that would wait for each other. */
import { checksHealthOf, dependencyIds, type FluxObject, objectId, refOf, refOfId } from '../../flux/objects.ts'
import { cyclesAmong } from '../../graph.ts'
import { at, listOf } from '../../repo/values.ts'
import type { Trouble } from '../outcome.ts'
import type { Graph } from './graph.ts'

export function cycles({ planned: { future }, lines, next, present, affected }: Graph): Trouble[] {
  const dependenciesIn = (objects: Map<string, FluxObject>, id: string) => {
    const object = objects.get(id)
    // An expression may accept a dependency that is not Ready.
    const dependsOn = object?.spec?.dependsOn?.filter(({ readyExpr }) => !readyExpr)
    return object ? dependencyIds({ ...object, spec: { dependsOn } }) : []
  }
  const edges = new Map([...next.keys()].map((id) => [id, dependenciesIn(next, id)]))
  for (const child of [...affected].flatMap((id) => next.get(id) ?? [])) {
    const parent = next.get(future.layerOf(refOf(child)) ?? '')
    if (!parent || parent === child) continue
    // A new child is made only once its parent's dependencies are Ready, and a parent that checks it waits for it.
    if (!present.has(objectId(child))) edges.get(objectId(child))?.push(...dependenciesIn(next, objectId(parent)))
    if (checksHealthOf(parent, objectId(child))) edges.get(objectId(parent))?.push(objectId(child))
  }
  return cyclesAmong(new Set(edges.keys()), (id) => [...(edges.get(id) ?? [])])
    .filter((cycle) => cycle.some((id) => affected.has(id)))
    .map((cycle) => {
      const after = (id: string) => cycle[(cycle.indexOf(id) + 1) % cycle.length] as string
      const isNew = (id: string) =>
        dependenciesIn(next, id).includes(after(id)) && !dependenciesIn(present, id).includes(after(id))
      const culprit = cycle.find(isNew) ?? (cycle[0] as string)
      const ref = refOfId(culprit)
      const entry = listOf(next.get(culprit)?.spec?.dependsOn).findIndex(
        (it) => at(it, 'name') === refOfId(after(culprit)).name,
      )
      return {
        code: 'dependency-circular',
        layer: ref.kind === 'Kustomization' ? culprit : (future.layerOf(ref) ?? culprit),
        cycle: [...cycle.slice(cycle.indexOf(culprit)), ...cycle.slice(0, cycle.indexOf(culprit))],
        alreadyFailing: cycle.every((id) => dependenciesIn(present, id).includes(after(id))),
        location: lines.ofObject(ref, ['spec', 'dependsOn', entry]),
      }
    })
}
