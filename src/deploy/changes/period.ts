/** Which revisions and which stretch of time are this deploy's. Flux's times are whole seconds, so they often tie. */
import { parseRevision, sameRevision } from '../../flux/revision.ts'
import type { Commit } from '../../repo/commit.ts'
import type { DeployOptions } from '../options.ts'
import { isOfDeploy } from '../outcome.ts'
import type { Target } from '../state/target.ts'

/** How long the API server keeps an Event by default. */
const EVENT_LIFE_MS = 3_600_000

export interface Period {
  source: string
  /** Nothing before this second is the deploy's doing, unless it bears one of its revisions. */
  since: number
  /** How far back such a thing may lie. */
  earliest: number
  committedAt?: number
  includes(revision: string | undefined): boolean
  /** Whether a revision is that of the commit just before the change. */
  follows(revision: string | undefined): boolean
}

/** If the first artifact that was seen to include the change was a later commit's, the change came before it. */
export function periodOf(options: DeployOptions, target: Target, commit: Commit | undefined): Period {
  const arrivedAt = Number.isNaN(target.arrivedAt) ? options.clusterStart : target.arrivedAt
  const since = Math.floor(Math.min(arrivedAt, (!target.sawArrival && commit?.committedAt) || Infinity) / 1000) * 1000
  return {
    source: options.source,
    since,
    earliest: !target.sawArrival && !commit ? since - EVENT_LIFE_MS : since,
    committedAt: commit?.committedAt,
    includes: (revision) => isOfDeploy({ options, target }, revision),
    follows: (revision) =>
      commit?.parents.some((parent) => sameRevision(parseRevision(parent), parseRevision(revision ?? ''))) ?? false,
  }
}
