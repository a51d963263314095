/** The cluster as the rest of the program sees it: its objects, its errors and the calls that `connect.ts` provides. */
import type { V1ManagedFieldsEntry, V1ObjectMeta } from '@kubernetes/client-node'

/** One of client-node's types as it arrives in JSON, where a time is a string. */
export type AsJson<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T

export type ManagedFieldsEntry = AsJson<V1ManagedFieldsEntry>

export interface Metadata extends AsJson<V1ObjectMeta> {
  name: string
}

export interface KubeObject {
  metadata: Metadata
}

/** A kind as this cluster serves it. */
export interface Resource {
  /** Empty for the core group. */
  group: string
  version: string
  kind: string
  plural: string
  namespaced: boolean
  /** Set if it has a `status` subresource, so that some controller is meant to report on it. */
  hasStatus?: true
}

/** The gate never asks for more of a Secret than its metadata. */
export const isSecret = ({ group, kind }: { group?: string; kind: string }): boolean => kind === 'Secret' && !group

/** `kubectl apply` keeps a copy of the whole object in this annotation, a Secret's data included. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'

export interface ObjectName {
  namespace?: string
  name: string
}

export interface Query {
  namespace?: string
  fieldSelector?: string
  labelSelector?: string
  /** Whole objects lose their `managedFields`, unless this keeps who wrote when (`managers`), or `fieldsV1` too. */
  managedFields?: 'managers' | 'fields'
  /** Asks for metadata alone, so that no Secret's data is ever sent. */
  metadataOnly?: boolean
}

export interface MirrorQuery extends Query {
  /** Selects one object, which is polled if the account may get it but not list its kind. */
  name?: string
  /** It is listed at first and on each `resync`, and not watched in between. */
  once?: boolean
  /** Its first list may be taken from a shared watch, which can be a little behind. */
  mayLag?: boolean
}

export interface LogRequest {
  container: string
  /** The run before the present one. */
  previous: boolean
  tailLines: number
}

export interface MirrorHandlers<T> {
  /** Every object that matches: after the first list, and after each later one. */
  replace(objects: T[]): void
  upsert(object: T): void
  remove(object: T): void
  /** The mirror has stopped for good after its first list. Not called once the cluster is closed. */
  fail(error: Error): void
}

export interface Mirror {
  /** Resolves once `replace` has had a list that began after this call. Nothing older is delivered afterwards. */
  resync(): Promise<void>
  stop(): void
}

export interface ApplyOptions {
  fieldManager: string
  /** Takes fields over from other managers. */
  force?: boolean
}

export interface DryRun<T = KubeObject> {
  /** Below 300 if the write would succeed; 201 if it would create the object. */
  status: number
  /** The reason and whole message of a failure's Status. Empty on success. */
  reason: string
  message: string
  /** What the API server warns of, such as a deprecation. */
  warnings: string[]
  /** What an apply would store, with its `managedFields`. Of a Secret, only the metadata. */
  object?: T
  /** True for a refusal by RBAC, false for one by admission. */
  missingPermission: boolean
  request: ApiError['request']
}

/** The API server refused a request, and asking again would not help. */
export class ApiError extends Error {
  readonly status: number
  /** True for a refusal by RBAC, false for one by admission. */
  readonly missingPermission: boolean
  readonly request: { verb: string; resource: string; namespace?: string }

  constructor(message: string, details: Pick<ApiError, 'status' | 'missingPermission' | 'request'>) {
    super(message)
    this.status = details.status
    this.missingPermission = details.missingPermission
    this.request = details.request
  }
}

export const isForbidden = (error: unknown): error is ApiError => error instanceof ApiError && error.status === 403

/** The API server gave no usable answer throughout the retry window. */
export class UnreachableError extends Error {}

/** Every call rides out passing faults, and rejects with one of the errors above, a UsageError, or on abort. */
export interface Cluster {
  /** The served version of a kind: `version` if it is served, else the preferred one. */
  resource(group: string, kind: string, version?: string): Promise<Resource | undefined>
  /** The same for a kind that a person typed, which kubectl would take in any case. */
  resourceInAnyCase(group: string, kind: string, version?: string): Promise<Resource | undefined>
  /** Every served kind of this name, whatever its group. It rejects if discovery could not rule a group out. */
  resourcesOfKind(kind: string): Promise<Resource[]>
  /** Every kind in every version that is served, as far as its group answers. */
  servedResources(): Promise<Resource[]>
  /** The version of Kubernetes, such as `v1.34.1`. */
  version(): Promise<string | undefined>
  /** Drops what discovery has cached, since a deploy can add and remove kinds. */
  forgetDiscovery(): void
  get<T extends KubeObject>(
    resource: Resource,
    name: ObjectName,
    keep?: Pick<Query, 'managedFields'>,
  ): Promise<T | undefined>
  getMetadata(resource: Resource, name: ObjectName): Promise<Metadata | undefined>
  list<T extends KubeObject>(resource: Resource, query?: Query): Promise<T[]>
  /**
   * Lists, then watches. Resolves after the first `replace`, without waiting for the watch to open. Many mirrors of
   * one kind share their requests and their connection.
   */
  mirror<T extends KubeObject>(resource: Resource, query: MirrorQuery, handlers: MirrorHandlers<T>): Promise<Mirror>
  /** The end of a container's log. It is tried once, and undefined if the kubelet does not give it. */
  log(pod: ObjectName, request: LogRequest): Promise<string | undefined>
  /** Sets annotations, provided that the object is still at `resourceVersion`. */
  annotate(
    resource: Resource,
    name: ObjectName,
    annotations: Record<string, string>,
    resourceVersion: string | undefined,
  ): Promise<'done' | 'conflict' | 'gone'>
  delete(resource: Resource, name: ObjectName, uid: string): Promise<'done' | 'conflict' | 'gone'>
  /** A server-side apply that goes through admission and stores nothing. A refusal is its result, not an error. */
  dryRunApply<T extends KubeObject>(resource: Resource, object: T, options: ApplyOptions): Promise<DryRun<T>>
  dryRunMerge<T extends KubeObject>(resource: Resource, patch: T, options: ApplyOptions): Promise<DryRun<T>>
  dryRunCreate<T extends KubeObject>(resource: Resource, object: T, options: ApplyOptions): Promise<DryRun<T>>
  dryRunDelete(resource: Resource, name: ObjectName): Promise<DryRun>
  /** The time in epoch milliseconds by the API server's clock, to about a second. */
  now(): number
  /** Why requests or watches are failing at this moment, if they are. */
  outage(): string | undefined
  close(): void
}
