/** The one way in which the stages look objects up, whether the API server answers or a build does. */
import type { ObjectRef } from '../findings.ts'
import type { BuiltObject } from './build/output.ts'

export type GroupKind = Pick<ObjectRef, 'group' | 'kind'>

/**
 * The objects of a cluster at one time: now, or after the change. `unreadable` means that we can't tell: the account
 * may not read the object, it is a Secret that no build declares, or there is no cluster to ask and Git lacks it.
 */
export interface View {
  get(ref: ObjectRef): Promise<BuiltObject | 'unreadable' | undefined>
  list(kind: GroupKind, namespace?: string): Promise<BuiltObject[] | 'unreadable'>
}

/** An object, plain or rendered from a chart, that the change creates, alters or deletes. */
export interface ChangedObject {
  ref: ObjectRef
  /** Id of the Kustomization or HelmRelease that applies it. */
  applier: string
  /** The object in the build of the base. It is absent for a new object, and when the base could not be built. */
  before?: BuiltObject
  /** The object in the build of the change. It is absent for a deleted object. */
  after?: BuiltObject
  /** Helm makes it anew for each install or upgrade. */
  hook?: boolean
}

/** What the checks of images, references and pods are given. */
export interface ChangeSet {
  changed: ChangedObject[]
  now: View
  after: View
  /** The id of something in the change whose objects we can't list, and that may create this one. */
  supplierOf(ref: ObjectRef): string | undefined
}
