import { type DeployOutcome, kustomizationsOf, sharesRevisions } from '../../deploy/outcome.ts'
import type { ObjectState } from '../../deploy/state/object.ts'
import { isOfDeploy } from '../../deploy/state/target.ts'
import { idOf } from '../../findings.ts'
import type { KubeEvent } from '../../flux/objects.ts'
import { type Sighting, sightingOfEvent, sightingsInStatus } from './evidence.ts'

/** A layer on the source that has failed to prune at some time. */
export interface Suspect {
  id: string
  /** Absent if it was deleted before the run began. */
  layer?: ObjectState
  sightings: Sighting[]
}

export function suspectsOf(deploy: DeployOutcome, events: KubeEvent[]): Suspect[] {
  const { options, objects } = deploy
  const layers = kustomizationsOf(deploy)
  const departed = deploy.departed.filter(
    ({ id, object }) =>
      options.kustomizations.has(id) && object.kind === 'Kustomization' && sharesRevisions(deploy, object),
  )
  const suspects = new Map<string, Suspect>()
  for (const layer of [...departed, ...layers]) {
    const sightings = [...(suspects.get(layer.id)?.sightings ?? []), ...sightingsInStatus(layer)]
    suspects.set(layer.id, { id: layer.id, layer, sightings })
  }
  const wasServed = (revision: string | undefined) =>
    isOfDeploy(deploy, revision) ||
    (revision !== undefined &&
      layers.some(({ object }) => object.status?.history?.some(({ metadata }) => metadata?.revision === revision)))
  for (const event of events) {
    const id = idOf(event.involvedObject)
    const sighting = sightingOfEvent(event)
    // A Kustomization that has gone was on this source if its revision was.
    const wasOurs =
      !suspects.has(id) && !objects.has(id) && options.kustomizations.has(id) && wasServed(sighting.revisions[0])
    if (wasOurs) suspects.set(id, { id, sightings: [] })
    suspects.get(id)?.sightings.push(sighting)
  }
  return [...suspects.values()].filter(({ sightings }) => sightings.length > 0)
}
