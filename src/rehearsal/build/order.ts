/** Which layers are sure to apply the new commit before which others. */
import { dependencyIds, type FluxObject, sourceIdOf } from '../../flux/objects.ts'
import { oncePer } from '../../once.ts'

export type WaitsFor = (id: string, other: string | undefined) => boolean

/** The dependencies that must be Ready. One with a `readyExpr` is left out, since that may accept any state. */
export function awaitedBy(object: FluxObject | undefined): string[] {
  const dependsOn = object?.spec?.dependsOn?.filter(({ readyExpr }) => !readyExpr)
  return object ? dependencyIds({ ...object, spec: { dependsOn } }) : []
}

/** A layer may meet the commit with its old spec or its new one, so a dependency counts only if both have it. */
export function orderOf(...versions: Map<string, FluxObject>[]): WaitsFor {
  function direct(id: string): string[] {
    const lists = versions.flatMap((layers) => {
      const layer = layers.get(id)
      // Flux compares revisions within one source only.
      const sharesSource = (other?: FluxObject) => layer && other && sourceIdOf(other) === sourceIdOf(layer)
      return layer ? [awaitedBy(layer).filter((other) => sharesSource(layers.get(other)))] : []
    })
    return (lists[0] ?? []).filter((other) => lists.every((list) => list.includes(other)))
  }

  const allAwaitedBy = oncePer((id: string) => {
    const found = new Set(direct(id))
    for (const each of found) for (const next of direct(each)) found.add(next)
    return found
  })
  return (id, other) => other !== undefined && allAwaitedBy(id).has(other)
}
