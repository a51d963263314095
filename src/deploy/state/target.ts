import { type Artifact, timeOf } from '../../flux/objects.ts'
import type { Moment } from './moment.ts'

/** The Flux revision that is being judged, and the moment when the source was first seen to serve it. */
export interface Target extends Moment {
  readonly revision: string
  /** When the first revision of this deploy arrived, by the cluster's clock. */
  readonly arrivedAt: number
  /** Every Flux revision and commit that counts as this deploy. */
  readonly includes: readonly string[]
  readonly superseded: boolean
}

/** An artifact that includes the change. `between` is there when it supersedes the expected commit. */
export interface Served {
  artifact: Artifact
  between?: string[]
}

export const targetAfter = (previous: Target | undefined, { artifact, between }: Served, moment: Moment): Target => ({
  ...moment,
  revision: artifact.revision,
  arrivedAt: previous?.arrivedAt ?? timeOf(artifact.lastUpdateTime),
  includes: [...(previous?.includes ?? []), ...(between ?? []), artifact.revision],
  superseded: between !== undefined,
})
