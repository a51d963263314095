/** Layers and releases that would wait for each other. */
import { checksHealthOf, type FluxObject, refOfId } from '../../flux/objects.ts'
import { cyclesAmong } from '../../graph.ts'
import { at, listOf, type Path } from '../../repo/values.ts'
import type { Builds } from '../build/index.ts'
import { awaitedBy } from '../build/order.ts'
import type { Problem } from '../problems.ts'

/** For each id, the ids that it waits for, each with the field of its own spec that says so. */
type Waits = Map<string, Map<string, Path | undefined>>

function waitsAmong(objects: Map<string, FluxObject>, { after, liveAppliers }: Builds): Waits {
  const waits: Waits = new Map([...objects.keys()].map((id) => [id, new Map()]))
  const parentOf = (id: string) => after.layerOf(refOfId(id)) ?? ''
  for (const [id, object] of objects) {
    // A new object is made only once the layers above it, as far up as the first that exists, may run.
    const above = new Set([id])
    for (const each of above) if (!liveAppliers.has(each)) above.add(parentOf(each))
    for (const each of above) for (const other of awaitedBy(objects.get(each))) waits.get(id)?.set(other, undefined)
    for (const other of awaitedBy(object)) {
      const entry = listOf(object.spec?.dependsOn).findIndex((it) => at(it, 'name') === refOfId(other).name)
      waits.get(id)?.set(other, ['dependsOn', entry])
    }
    const parent = objects.get(parentOf(id))
    if (parent && parent !== object && checksHealthOf(parent, id))
      waits.get(parentOf(id))?.set(id, [parent.spec?.wait ? 'wait' : 'healthChecks'])
  }
  return waits
}

/** The cycles through any of the `affected` ids. Each is blamed on the wait that the change adds. */
export function cycleProblems(builds: Builds, affected: Set<string>): (Problem & { cycle: string[] })[] {
  const waits = waitsAmong(builds.appliers, builds)
  const found = cyclesAmong(new Set(waits.keys()), (id) => [...(waits.get(id)?.keys() ?? [])])
  return found
    .filter((cycle) => cycle.some((id) => affected.has(id)))
    .map((cycle) => {
      const before = waitsAmong(builds.liveAppliers, builds)
      const awaited = (id: string) => cycle[(cycle.indexOf(id) + 1) % cycle.length] as string
      const fieldOf = (id: string) => waits.get(id)?.get(awaited(id))
      const added = cycle.filter((id) => !before.get(id)?.has(awaited(id)))
      const suspects = added.length > 0 ? added : cycle
      // A `dependsOn` entry is the likeliest mistake, and then a health check.
      const culprit =
        suspects.find((id) => fieldOf(id)?.[0] === 'dependsOn') ?? suspects.find(fieldOf) ?? (suspects[0] as string)
      const object = refOfId(culprit)
      return {
        code: 'dependency-circular',
        layer: builds.layerAround(culprit),
        cycle: [...cycle.slice(cycle.indexOf(culprit)), ...cycle.slice(0, cycle.indexOf(culprit))],
        alreadyFailing: added.length === 0,
        places: [{ object, field: ['spec', ...(fieldOf(culprit) ?? [])] }],
      }
    })
}
