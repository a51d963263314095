/**
 * The one way in which the stages look objects up. live-cluster.ts answers under `rehearse`, and build/base-cluster.ts
 * under `render`.
 */
import type { ObjectRef } from '../findings.ts'
import type { FluxKind, FluxObject } from '../flux/objects.ts'
import type { Cluster, KubeObject } from '../kube/cluster.ts'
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

export const readable = <T>(answer: T | 'unreadable'): T | undefined => (answer === 'unreadable' ? undefined : answer)

export interface MetadataQuery {
  namespace?: string
  name?: string
  labels?: Record<string, string>
}

/** What exists now. The API server answers for `rehearse`, and the build of the base for `render`. */
export interface Current extends View {
  /** It is absent under `render`. */
  cluster?: Cluster
  /** `version` is the API version to read it in. The answer has its managed fields. */
  get(ref: ObjectRef, version?: string): Promise<BuiltObject | 'unreadable' | undefined>
  /** Every object of a Flux kind, by id. */
  flux(kind: FluxKind): Promise<Map<string, FluxObject>>
  /** The metadata of the objects that match, as far as we may see them. */
  find(kind: GroupKind, query: MetadataQuery): Promise<KubeObject[]>
  /** The answer is undefined for a kind that is not known yet, such as one whose CRD comes in the change. */
  isNamespaced(kind: GroupKind): Promise<boolean | undefined>
  /** What a chart sees as `.Capabilities`. Without a cluster, each is absent unless an input gives it. */
  capabilities(): Promise<{ kubeVersion?: string; apiVersions?: string[] }>
}

export const READS_AT_ONCE = 16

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
  /** What may name this object, though no view lists it: with no cluster, the objects of an untouched release. */
  unlistedUsersOf(ref: ObjectRef): Promise<BuiltObject[]>
  /** The id of something in the change whose objects we can't list, and that may create this one. */
  supplierOf(ref: ObjectRef): string | undefined
}
