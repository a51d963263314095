/** Questions about the layers of a finished deploy that `reconcile`, `prune` and `rollout` all ask. */
import type { DeployOutcome } from '../deploy/outcome.ts'
import type { ObjectState } from '../deploy/state/object.ts'
import { dependencyIds, type FluxObject, sourceIdOf } from '../flux/objects.ts'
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

/** Whether every layer was Ready at the revision. */
export const isReady = ({ ending, problems, target, standings }: DeployOutcome): boolean =>
  ending.by === 'verdict' &&
  problems.length === 0 &&
  target !== undefined &&
  [...standings.values()].every(
    ({ role, activity }) => activity === 'done' || role === 'source' || role === 'unselected',
  )

/** The selected Kustomizations on the source. */
export const kustomizationsOf = ({ standings, objects }: DeployOutcome): ObjectState[] =>
  [...standings].flatMap(([id, { role }]) =>
    role === 'layer' && id.startsWith('Kustomization/') ? (objects.get(id) ?? []) : [],
  )

/** The id of the layer that applies another. */
export const parentOf = ({ layers }: DeployOutcome, layer: string): string | undefined =>
  layers.find(({ id }) => id === layer)?.parent

/** A layer on a generated artifact keeps its revision through commits that don't touch it. */
export const sharesRevisions = ({ options }: DeployOutcome, layer: FluxObject): boolean =>
  sourceIdOf(layer) === options.source
