import type { DeployOutcome } from '../deploy/outcome.ts'
import { dependencyIds } from '../flux/objects.ts'
import { append } from '../lists.ts'

/** The unfinished layers that wait, directly or not, for any of some objects. */
export function heldUp({ standings, objects }: DeployOutcome): (roots: string[]) => string[] {
  const waiters = new Map<string, string[]>()
  for (const [id, { waitsFor = [], problem, role, activity }] of standings) {
    const object = objects.get(id)?.object
    if (role !== 'layer' || activity === 'done') continue
    for (const awaited of new Set([...waitsFor, ...(object ? dependencyIds(object) : []), problem?.id ?? id])) {
      append(waiters, awaited, id)
    }
  }
  return (roots) => {
    const found = new Set(roots)
    for (const id of found) for (const waiter of waiters.get(id) ?? []) found.add(waiter)
    return [...found]
  }
}
