import type { DeployOptions } from '../options.ts'
import type { Collection } from '../state/collection.ts'
import type { Lookup, LookupResults } from '../state/lookups.ts'
import type { ObjectState } from '../state/object.ts'
import type { Target } from '../state/target.ts'

/**
 * All that a rule may read. The same facts always give the same standing, and the engine runs a rule again
 * whenever one that it read has changed, the time included.
 */
export interface Facts {
  readonly options: DeployOptions
  readonly now: number
  /** Undefined until the source serves the change. */
  readonly target: Target | undefined
  /** Undefined if the object does not exist. A standing that rests on a kind not yet listed is not used. */
  get(id: string): ObjectState | undefined
  /** Like `get`, for a kind that the account need not be allowed to list. */
  find(id: string): ObjectState | 'forbidden' | undefined
  /** Like `get`, but never has a kind listed for the sake of this one object. */
  peek(id: string): ObjectState | undefined
  /** The last state of an object that went away during the run. */
  departed(id: string): ObjectState | undefined
  /** The Kustomizations of a namespace. It looks through every object. */
  kustomizationsIn(namespace: string): ObjectState[]
  /** The Kustomizations whose inventories hold an object, or the generators that declare it, once `among` is listed. */
  holdersOf(id: string, among?: Collection): string[]
  /** Undefined until the result is in. */
  lookUp<About extends Lookup['about']>(lookup: Lookup & { about: About }): LookupResults[About] | undefined
  isPast(time: number): boolean
  /** Whether no Flux object has changed for this long. */
  isQuietFor(ms: number): boolean
  /** Whether every worker of kustomize-controller may be busy, or was since a tick: an idle layer may be queued. */
  isSaturated(since?: number): boolean
}
