/** What goes into the engine, and what comes out. */
import type { FluxObject, KubeEvent } from '../../flux/objects.ts'
import type { Problem } from '../rules/problem.ts'
import type { ReconcileRequest } from '../rules/standing.ts'
import type { Collection } from '../state/collection.ts'
import type { Lookup, LookupResult } from '../state/lookups.ts'

export type Observation =
  /** No `objects` means that the cluster does not serve the kind. */
  | { type: 'list'; collection: Collection; objects?: FluxObject[] }
  | { type: 'forbidden'; collection: Collection }
  | { type: 'upsert' | 'remove'; collection: Collection; object: FluxObject }
  /** The collection's last list began after the decision that had this tick. */
  | { type: 'synced'; collection: Collection; since: number }
  | { type: 'warning'; event: KubeEvent }
  /** A request was not written, because the object had changed. */
  | { type: 'refused'; id: string }
  | { type: 'result'; lookup: Lookup; result: LookupResult }

export interface Decision {
  tick: number
  /** No problems means green. */
  verdict?: { problems: Problem[] }
  requests: (ReconcileRequest & { object: FluxObject })[]
  lookups: Lookup[]
  /** To be listed and watched, or listed again. */
  lists: Collection[]
  /** The objects whose standing may have changed. */
  assessed: Set<string>
  /** When to decide again, if nothing is observed before. */
  wakeAt: number
}
