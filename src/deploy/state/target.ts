/** Which revision is being judged. The source's rule sets it, and every other rule measures its object by it. */
import { type Artifact, timeOf } from '../../flux/objects.ts'
import { parseRevision, sameRevision } from '../../flux/revision.ts'
import type { DeployOptions } from '../options.ts'
import type { Moment } from './moment.ts'

/** The Flux revision that is being judged, and the moment when the source was first seen to serve it. */
export interface Target extends Moment {
  readonly revision: string
  /** When the first revision of this deploy arrived, by the cluster's clock. */
  readonly arrivedAt: number
  /** The tick at which the gate first saw a revision of this deploy. */
  readonly firstTick: number
  /** That first revision was the expected one. If not, the change may have arrived at any time before. */
  readonly sawArrival: boolean
  /** What the source served before the change, if the gate was there to see it. */
  readonly previous?: string
  /** Every Flux revision and commit that counts as this deploy. */
  readonly includes: readonly string[]
  readonly superseded: boolean
}

/** An artifact that includes the change. `between` is there when it supersedes the expected commit. */
export interface ServedArtifact {
  artifact: Artifact
  between?: string[]
  /** What the source served at first sight. */
  first?: string
}

export const targetAfter = (
  before: Target | undefined,
  { artifact, between, first }: ServedArtifact,
  moment: Moment,
): Target => ({
  ...moment,
  revision: artifact.revision,
  arrivedAt: before?.arrivedAt ?? timeOf(artifact.lastUpdateTime),
  firstTick: before?.firstTick ?? moment.tick,
  sawArrival: before?.sawArrival ?? between === undefined,
  previous: before ? before.previous : first === artifact.revision ? undefined : first,
  includes: [...(before?.includes ?? []), ...(between ?? []), artifact.revision],
  superseded: between !== undefined,
})

/** Whether a revision includes the change: the expected one, the judged one, or one in between. */
export function isOfDeploy(
  { options: { expected }, target }: { options: Pick<DeployOptions, 'expected'>; target?: Target },
  revision: string | undefined,
): boolean {
  if (revision === undefined) return false
  if (target?.includes.includes(revision)) return true
  const parsed = parseRevision(revision)
  if (expected.kind !== 'source' && sameRevision(parsed, expected)) return true
  return target?.includes.some((it) => sameRevision(parsed, parseRevision(it))) ?? false
}
