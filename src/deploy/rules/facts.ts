/** All that a rule may read. Start here to write one: `index.ts` picks the rule, and it returns a `Standing`. */
import type { Change } from '../../findings.ts'
import type { ClusterView } from '../../kube/view.ts'
import type { DeployOptions } from '../options.ts'
import type { DeployState, FluxEnd, Lookup, LookupResults } from '../state/index.ts'
import type { ObjectState } from '../state/object.ts'
import type { FollowedLayer } from '../state/rollouts.ts'
import type { Target } from '../state/target.ts'

/**
 * No read does I/O. The engine records each one, has what is missing fetched, and runs the rule again whenever
 * something that it read has changed, the time included.
 */
export interface Facts {
  readonly options: DeployOptions
  /** In milliseconds on a monotonic clock. */
  readonly now: number
  /** Undefined until the source serves the change. */
  readonly target: Target | undefined
  /** Undefined while Flux's objects are still being judged. */
  readonly fluxEnd: FluxEnd | undefined
  /** The judged layers, with what each has changed. */
  readonly layers: ReadonlyMap<string, FollowedLayer>
  /** Some object or list that this run asked a view for has not been read yet. Watched Events don't count. */
  readonly isLoading: boolean
  /** What the rules have concluded so far, for one that must know how the rest of the deploy is going. */
  readonly results: Readonly<Pick<DeployState, 'standings' | 'layers' | 'rollouts'>>

  /** A Flux object, or undefined if it does not exist. A standing that rests on a kind not yet listed is not used. */
  get(id: string): ObjectState | undefined
  /** Like `get`, for a kind that the account need not be allowed to list. */
  getIfAllowed(id: string): ObjectState | 'forbidden' | undefined
  /** Like `get`, but never has a kind listed for the sake of this one object. */
  peek(id: string): ObjectState | undefined
  /** The last state of a Flux object that went away during the run. */
  departed(id: string): ObjectState | undefined
  /** The Kustomizations of a namespace. It looks through every object. */
  kustomizationsIn(namespace: string): ObjectState[]
  /** The Kustomizations whose inventories hold an object, or the generators that declare it. */
  holdersOf(id: string): string[]
  /** Objects of any other kind, from lists that began after this tick. */
  viewAfter(tick: number): ClusterView
  /** What the deploy is known to have changed in a namespace. */
  changesIn(namespace: string | undefined): Change[]
  /** Undefined until the result is in. */
  lookUp<About extends Lookup['about']>(lookup: Lookup & { about: About }): LookupResults[About] | undefined

  isPast(time: number): boolean
  /** Whether no Flux object has changed for this long. */
  isQuietFor(ms: number): boolean
  /** Whether every worker of kustomize-controller may be busy, or was since a tick: an idle layer may be queued. */
  areWorkersBusy(sinceTick?: number): boolean
}
