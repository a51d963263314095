/** All that the engine knows of a deploy: what it has read, and what the rules have made of that. */
import type { Ancestry, AncestryQuestion } from '../../repo/ancestry.ts'
import type { Commit } from '../../repo/commit.ts'
import type { DeployChanges } from '../changes/results.ts'
import type { DeployOptions } from '../options.ts'
import type { Moment } from './moment.ts'
import type { ObjectState } from './object.ts'
import type { ContainerLog, FollowedLayer, Rollout } from './rollouts.ts'
import type { Problem, Standings } from './standing.ts'
import type { Store } from './store.ts'
import type { Target } from './target.ts'

export interface DeployState {
  options: DeployOptions
  store: Store
  /** By `lookupKey`. */
  lookups: Map<string, LookupResults[Lookup['about']]>
  target?: Target
  standings: Standings
  fluxEnd?: FluxEnd
  /** The last three stay empty unless the `rollout` check is chosen. */
  layers: Map<string, FollowedLayer>
  changes?: DeployChanges & { pending?: boolean }
  rollouts: Map<string, Rollout>
}

/**
 * How the wait for Flux ended, and its objects at that moment. While the rollouts finish, later commits are no part of
 * this deploy, so Flux's objects are not judged further.
 */
export interface FluxEnd {
  /** `abandoned` is for a failed rollout, and `stopped` for the timeout or a signal. */
  by: 'verdict' | 'abandoned' | 'stopped'
  problems: Problem[]
  at: Moment
  objects: ReadonlyMap<string, ObjectState>
  departed: readonly ObjectState[]
}

/** A question that the store can't answer. It is asked once, and again only with another `round`. */
export type Lookup = { round?: number } & (
  | ({ about: 'ancestry' } & AncestryQuestion)
  | { about: 'commit'; sha: string }
  | { about: 'changedFiles'; head?: string; previous?: string }
  | { about: 'prunedSince'; layer: string; message: string }
  | { about: 'log'; namespace?: string; pod: string; container: string; previous: boolean }
)

export interface LookupResults {
  ancestry: Ancestry
  commit: Commit | 'unknown'
  changedFiles: string[] | 'unknown'
  /** None of the objects that a failed prune names is left. */
  prunedSince: boolean
  log: ContainerLog | 'unknown'
}

export const lookupKey = (lookup: Lookup): string => JSON.stringify(lookup)
