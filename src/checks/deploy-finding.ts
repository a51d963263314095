/** The type of the findings that `reconcile`, `prune` and `rollout` hand to `deploy.ts`. */
import type { PlacedFinding } from '../locate/place.ts'

/** A finding of a check that reads a deploy, with what it takes to see that two checks tell of one cause. */
export type DeployFinding = PlacedFinding & {
  /** The id of the layer whose refused prune it reports. */
  refusedPruneOf?: string
  /** The ids of all the Flux objects whose failure it reports. */
  failing?: string[]
}
