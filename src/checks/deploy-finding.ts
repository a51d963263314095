/** The findings that `reconcile`, `prune` and `rollout` hand to `deploy.ts`, and where they are annotated. */
import type { ObjectRef } from '../findings.ts'
import { refusedBy } from '../flux/failure-message.ts'
import { refOfId } from '../flux/objects.ts'
import type { Place, PlacedFinding } from '../locate/place.ts'

/** A finding of a check that reads a deploy, with what it takes to see that two checks tell of one cause. */
export type DeployFinding = PlacedFinding & {
  /** The id of the layer whose refused prune it reports. */
  refusedPruneOf?: string
  /** The ids of all the Flux objects whose failure it reports. */
  failing?: string[]
}

/** Where to annotate a refusal, best first: the policy, the object, and the layer `id`. */
export function placesOf(message: string, object: ObjectRef | undefined, id: string): Place[] {
  const policies = refusedBy(message).policies.map((policy) => ({ policy }))
  return [...policies, ...(object ? [{ object, error: message }] : []), { object: refOfId(id), error: message }]
}
