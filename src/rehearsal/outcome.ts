/** What a rehearsal returns. */
import type { Change, Location, ObjectRef } from '../findings.ts'
import type { Classification } from '../flux/failure.ts'
import type { FluxObject } from '../flux/objects.ts'
import type { ApiError } from '../kube/cluster.ts'
import type { Recovery } from './attempt/retrier.ts'

/** How an object comes to be deleted. */
export interface Road {
  /**
   * What the change does. A `moved` object may be pruned before its new layer has adopted it. An `overtaken` layer
   * may build the new commit before its new spec has reached it.
   */
  how: 'removed' | 'moved' | 'overtaken' | 'recreated' | 'reinstalled'
  /** What it does that to: the object itself, or whatever holds it. */
  object: ObjectRef
}

export const isRace = ({ how }: Road): boolean => how === 'moved' || how === 'overtaken'

export type Trouble = {
  /** Id of the Kustomization. */
  layer: string
  location?: Location
  /** It is so on the base too. */
  alreadyFailing?: boolean
  /** It may not happen, or may not be the change's doing, so it is no error. */
  unproven?: boolean
} & (
  | { code: 'build-failed' | 'layer-not-built'; message: string; cause: Classification }
  | { code: 'apply-refused' | 'prune-refused'; object: ObjectRef; message: string; cause: Classification }
  | {
      code: 'reference-missing'
      object: ObjectRef
      target: ObjectRef
      field: string
      deleted: boolean
      supplier?: string
    }
  | { code: 'chart-missing' | 'chart-not-released'; object: ObjectRef; path: string }
  | { code: 'dependency-circular'; cycle: string[] }
  | { code: 'data-loss'; object: ObjectRef; road: Road; contents: ObjectRef[]; ofRelease: boolean }
  | { code: 'prune-race'; how: 'moved' | 'overtaken'; objects: ObjectRef[] }
  | { code: 'labels-dropped'; object: ObjectRef; field: 'labels' | 'annotations'; key: string }
  | { code: 'field-dropped'; object: ObjectRef; fields: string[] }
  | { code: 'not-decrypted'; object: ObjectRef }
  | { code: 'variable-unset'; name: string }
  | { code: 'layer-failing'; message: string }
  | { code: 'layer-suspended' }
)

export interface Rehearsal {
  source: string
  changes: Change[]
  /** Why `changes` may lack something, a sentence each. */
  gaps: string[]
  troubles: Trouble[]
  /** The dry runs that RBAC refused. */
  forbidden: ApiError['request'][]
  /** The cluster's Kustomizations, by id. */
  liveLayers: ReadonlyMap<string, FluxObject>
  retries: number
  recoveries: Recovery[]
  /** The base has commits that the checkout lacks. */
  behind: boolean
  /** The id of the layer that would apply an object after the change. */
  applierOf(ref: ObjectRef): string | undefined
}
