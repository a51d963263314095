/** The plain data that this folder returns. */
import type { Change, ObjectRef } from '../../findings.ts'
import type { FluxObject } from '../../flux/objects.ts'
import type { ApiError } from '../../kube/cluster.ts'

/** `leftBecause` says why a `left-running` object was not deleted. */
export type SeenChange = Change & {
  leftBecause?: 'marked' | 'not-pruned' | 'not-uninstalled' | 'failed-upgrade' | 'delete-failed'
}

/** Why the list of changes may lack something. */
export type Gap = { layer: string } & (
  | { reason: 'removals-unknown' | 'other-cluster' | 'unfinished' | 'undated' }
  | { reason: 'edits-unread'; kinds: string[] }
  | { reason: 'edits-undated'; objects: ObjectRef[] }
  | { reason: 'removal-unread'; object: ObjectRef; why: string }
)

export interface ChangeList {
  changes: SeenChange[]
  gaps: Gap[]
  /** The lists of objects that the account was refused. */
  refusals: ApiError[]
}

export type ChangeFault = { object: ObjectRef; layer: string } & (
  | { fault: 'object-missing'; deletedBy?: string }
  | { fault: 'declared-twice'; otherLayer: string; isOverwritten: boolean }
  | { fault: 'claim-lost'; neededBy: string }
)

export type DeployChanges = ChangeList & { faults: ChangeFault[] }

/** An object that a layer may have deleted or given up. Only a look at the object tells which. */
export interface Removal {
  object: ObjectRef
  layer: FluxObject
  /** A time at which the object is known to have existed. It is absent if Flux may never have created the object. */
  existedAt?: number
  /** What Flux's Event says of the delete. */
  logged?: 'deleted' | 'skipped'
}

/** One layer's part of the list: `changes` has only what it created and changed. */
export interface LayerChanges extends ChangeList {
  /** The objects whose rollout is this deploy's. */
  toJudge: ObjectRef[]
  removals: Removal[]
  /** When the deploy reached the layer at the earliest. It is absent if the deploy left the layer alone. */
  since?: number
  before?: FluxObject
  /** The layer's Events are needed, and may still come. */
  pending?: true
}
