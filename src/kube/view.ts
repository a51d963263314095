/**
 * How a pure rule looks at the cluster. A read does no I/O: it returns what is already known, and is recorded. Whoever
 * runs the rule then fetches what was missing, and runs the rule again whenever anything that it read has changed.
 */
import type { ObjectRef } from '../findings.ts'
import type { ApiError, KubeObject } from './cluster.ts'

/** `value` is set once the answer is known. Until then it is still `loading`, or the API server gave a `refusal`. */
export interface Seen<T> {
  value?: T
  loading?: true
  refusal?: ApiError
  /** The kind has a `status` subresource. */
  hasStatus?: boolean
}

export interface ReadOptions {
  /** Only `metadata` is fetched. That is always so for a Secret. */
  metadataOnly?: boolean
  /** The answer need not be kept up to date, which saves a watch. */
  once?: boolean
  /** The cluster may well not serve the kind, so discovery is not repeated for it. */
  isGuess?: boolean
  /** Keeps `fieldsV1` in `managedFields`. Who wrote when is always kept. */
  withFields?: boolean
}

export interface Selection extends ReadOptions {
  /** Empty for the core group. */
  group: string
  kind: string
  /** Absent for all namespaces. */
  namespace?: string
  labelSelector?: string
  fieldSelector?: string
}

/** A kind that the cluster does not serve has no objects. */
export interface ClusterView {
  /** Epoch milliseconds by the API server's clock. */
  readonly now: number
  /** Whether that time has come. If it has not, the rule is run again when it does. */
  isPast(time: number): boolean
  /** An object that does not exist has no `value`, and is neither loading nor refused. */
  get<T extends KubeObject>(object: ObjectRef, options?: ReadOptions): Seen<T>
  list<T extends KubeObject>(selection: Selection): Seen<T[]>
  /** The Events about an object, including those that have expired or been overwritten since they were first read. */
  events<T extends KubeObject>(object: ObjectRef): Seen<T[]>
}
