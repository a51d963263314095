import { setTimeout as sleep } from 'node:timers/promises'
import { abandonmentOf } from '../flux/abandoned.ts'
import { EVENTS, type KubeEvent } from '../flux/objects.ts'
import { isPruneFailure } from '../flux/prune.ts'
import type { Cluster, Mirror } from '../kube/cluster.ts'
import { type FluxOutcome, kustomizationsOf } from './outcome.ts'
import type { ObjectState } from './state/object.ts'

const fieldSelector = 'involvedObject.kind=Kustomization,type=Warning'

const FEW_NAMESPACES = 10
const PATIENCE_MS = 30

const keyOf = ({ metadata }: KubeEvent) => `${metadata.namespace}/${metadata.name}`

const hasCleanHistory = ({ object, history }: ObjectState) =>
  history.refusedPrunes.size === 0 &&
  object.status?.history?.every(({ lastReconciledStatus }) => lastReconciledStatus !== 'PruneFailed')

/**
 * The Events that say what a Kustomization's status may not: a failed prune, and an abandoned pass. They are watched
 * from the start, so that reading them costs the verdict no time.
 */
export class WarningEvents {
  readonly #cluster: Cluster
  /** An Event that expires or is overwritten during the run is still evidence. */
  readonly #seen = new Map<string, KubeEvent>()
  #mirror: Promise<Mirror | undefined>
  #listener?: (event: KubeEvent) => void

  constructor(cluster: Cluster) {
    this.#cluster = cluster
    // Whatever stops the watch will stop the list in `failedPrunes` too, and be reported there.
    this.#mirror = this.#watch().catch(() => undefined)
  }

  /** Passes on those seen so far, and each one from now on. */
  listen(listener: (event: KubeEvent) => void): void {
    this.#listener = listener
    for (const event of this.#seen.values()) listener(event)
  }

  async failedPrunes(flux: FluxOutcome): Promise<KubeEvent[]> {
    const layers = [...kustomizationsOf(flux), ...flux.departed.filter(({ object }) => object.kind === 'Kustomization')]
    const namespaces = [...new Set(layers.map(({ object }) => object.metadata.namespace ?? ''))]
    const listEach = () => Promise.all(namespaces.map((namespace) => this.#list(namespace)))
    const areFew = namespaces.length <= FEW_NAMESPACES
    // The API server reads every Event in scope to filter them, which takes seconds in a noisy cluster.
    const isWatched = await Promise.race([this.#mirror, ...(areFew ? [sleep(PATIENCE_MS, false)] : [])])
    // Where every layer's history is clean, an Event still on its way can't matter.
    const mayLag = flux.departed.length > 0 || !layers.every(hasCleanHistory)
    if (!isWatched || mayLag) await (areFew || !isWatched ? listEach() : this.#list(undefined))
    return [...this.#seen.values()].filter(isPruneFailure)
  }

  readonly #keep = (event: KubeEvent): void => {
    if (!isPruneFailure(event) && !abandonmentOf(event)) return
    this.#seen.set(`${keyOf(event)} ${event.message}`, event)
    this.#listener?.(event)
  }

  async #watch(): Promise<Mirror> {
    return this.#cluster.mirror<KubeEvent>(
      EVENTS,
      { fieldSelector },
      {
        replace: (events) => events.forEach(this.#keep),
        upsert: this.#keep,
        remove: this.#keep,
        fail: () => {
          this.#mirror = Promise.resolve(undefined)
        },
      },
    )
  }

  async #list(namespace: string | undefined): Promise<void> {
    for (const event of await this.#cluster.list<KubeEvent>(EVENTS, { namespace, fieldSelector })) this.#keep(event)
  }
}
