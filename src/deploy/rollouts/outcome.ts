import type { ApiError } from '../../kube/cluster.ts'
import type { Gap, SeenChange } from '../changes/evidence.ts'
import type { Rollout } from './rollout.ts'

/** What the deploy changed and how that runs, as it stood when the wait ended. */
export interface RolloutsOutcome {
  rollouts: Rollout[]
  changes: SeenChange[]
  gaps: { layer: string; gap: Gap }[]
  /** The searches for changed objects that were refused. */
  refusals: ApiError[]
  /** A later commit was judged, and the checkout does not say when this one was made. */
  isUndated: boolean
  /** Those of earlier waits for Flux, if it had to be followed again. */
  earlierRetries: number
  /** What ended the wait, if it was no verdict. */
  cutShort?: { by: 'stopped' } | { by: 'error'; error: unknown }
}
