/**
 * Which revisions, and which stretch of time, belong to this deploy. After the source serves the change,
 * rules/layer-changes.ts derives it on each run, and passes it to baseline.ts and the later steps.
 */
import { parseRevision, sameRevision } from '../../flux/revision.ts'
import type { Commit } from '../../repo/commit.ts'
import type { DeployOptions } from '../options.ts'
import { isOfDeploy, type Target } from '../state/target.ts'

/** How long the API server keeps an Event by default. */
const EVENT_LIFE_MS = 3_600_000

export interface Period {
  source: string
  /** When the change arrived, or was committed if the gate missed that. It is rounded down to a second, as Flux's times are. */
  since: number
  /** This is `since`, unless the time of the change is unknown. Then it is how far back the gate searches. */
  searchFrom: number
  committedAt?: number
  includes(revision: string | undefined): boolean
  /** Whether a revision is that of the commit just before the change. */
  isParentCommit(revision: string | undefined): boolean
}

/** If the gate first saw the change in a later commit's artifact, the change arrived at some time since its commit. */
export function periodOf(options: DeployOptions, target: Target, commit: Commit | undefined): Period {
  const arrivedAt = Number.isNaN(target.arrivedAt) ? options.clusterStart : target.arrivedAt
  const since = Math.floor(Math.min(arrivedAt, (!target.sawArrival && commit?.committedAt) || Infinity) / 1000) * 1000
  return {
    source: options.source,
    since,
    searchFrom: !target.sawArrival && !commit ? since - EVENT_LIFE_MS : since,
    committedAt: commit?.committedAt,
    includes: (revision) => isOfDeploy({ options, target }, revision),
    isParentCommit: (revision) =>
      commit?.parents.some((parent) => sameRevision(parseRevision(parent), parseRevision(revision ?? ''))) ?? false,
  }
}
