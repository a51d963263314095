/** Owns what is known of a deploy's changes and their rollouts. It does no I/O and reads no clock. */
import { idOf } from '../../findings.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import type { Commit } from '../../repo/commit.ts'
import { ruleOf } from '../../workloads/index.ts'
import { keyOf, type SeenChange } from '../changes/evidence.ts'
import { mergeChanges } from '../changes/merge.ts'
import { type Period, periodOf } from '../changes/period.ts'
import type { LayerUpdate } from '../follow.ts'
import type { DeployOptions } from '../options.ts'
import { type FluxOutcome, isReady } from '../outcome.ts'
import type { Standing } from '../rules/standing.ts'
import type { Target } from '../state/target.ts'
import { assessRollout } from './assess.ts'
import { type CollectionQuery, Collections, type CollectionUpdate } from './collections.ts'
import { type Endings, endingsOf, type FluxEnd } from './ending.ts'
import { ChangedLayers, type FollowedLayer } from './layers.ts'
import type { RolloutsOutcome } from './outcome.ts'
import { type Rollout, unread } from './rollout.ts'

/** Beyond so many rollouts, one that is ready is watched no longer: each takes three connections. */
const MOST_WATCHED = 40

export interface TrackerDecision extends Endings {
  open: Map<string, CollectionQuery>
  close: string[]
  assessed: Rollout[]
}

const runs = ({ action, object }: SeenChange) =>
  action !== 'deleted' && action !== 'left-running' && object.group !== undefined && ruleOf(object)

export class RolloutTracker {
  readonly rollouts = new Map<string, Rollout>()
  readonly #options: DeployOptions
  readonly #collections = new Collections()
  readonly #layers = new ChangedLayers(this.#collections)
  readonly #activities = new Map<string, Standing['activity']>()
  /** The layers and rollouts that have news, and those that are due at a time. */
  readonly #stale = new Set<string>()
  readonly #due = new Map<string, number>()
  readonly #pending = new Set<string>()
  readonly #isFluxFatal: boolean
  /** Flux may be followed again, and that follower does not see the change arrive. */
  #first?: Target
  #period?: Period
  #flux?: FluxEnd
  #failedAt?: number

  /** `isFluxFatal` is false where a failure of Flux's only warns. */
  constructor(options: DeployOptions, isFluxFatal = true) {
    this.#isFluxFatal = isFluxFatal
    this.#options = options
  }

  seeLayers(updates: LayerUpdate[], target: Target, commit: Commit | undefined, now: number): void {
    this.#first ??= target
    const { arrivedAt, sawArrival } = this.#first
    this.#period = periodOf(this.#options, { ...target, arrivedAt, sawArrival }, commit)
    for (const update of updates) {
      this.#activities.set(update.id, update.standing.activity)
      if (this.#layers.byId.get(update.id)?.object === update.object) continue
      this.#layers.see(update, this.#period, now)
      this.#stale.add(update.id)
    }
  }

  seeFluxBegin(): void {
    this.#flux = undefined
  }

  seeFluxEnd(flux: FluxEnd): void {
    this.#flux = flux
    for (const [id, { result, crowd }] of this.#layers.byId) if (crowd || result.changes.length > 0) this.#stale.add(id)
    for (const key of this.rollouts.keys()) this.#stale.add(key)
  }

  see(update: CollectionUpdate): void {
    for (const reader of this.#collections.take(update)) this.#stale.add(reader)
  }

  decide(now: number): TrackerDecision {
    for (const [id, at] of this.#due) if (at <= now) this.#stale.add(id)
    this.#examineLayers(now)
    const assessed = [...this.#stale].flatMap((key) => this.#assess(key, now) ?? [])
    this.#stale.clear()

    const all = [...this.rollouts.values()]
    this.#failedAt = all.some(({ phase }) => phase === 'failed') ? (this.#failedAt ?? now) : undefined
    const endings = endingsOf({
      rollouts: all,
      flux: this.#flux,
      activities: this.#activities,
      failedAt: this.#failedAt,
      isListing: this.#pending.size > 0,
      isFluxFatal: this.#isFluxFatal,
      now,
    })
    const wakeAt = Math.min(endings.wakeAt, ...this.#due.values())
    return { ...this.#collections.settle(), assessed, ...endings, wakeAt }
  }

  #examineLayers(now: number): void {
    const period = this.#period
    if (!period) return
    const queue = [...this.#stale].filter((id) => this.#layers.byId.has(id))
    this.#layers.plan(queue, period, now)
    for (const id of queue) {
      const layer = this.#layers.byId.get(id) as FollowedLayer
      queue.push(...this.#layers.examine(layer, period, now, this.#flux !== undefined), ...this.#removalsBy(layer, now))
      this.#schedule(id, layer.result.recheckAt)
      if (layer.result.pending) this.#pending.add(id)
      else this.#pending.delete(id)
      this.#follow(layer, now)
    }
  }

  /** A deleted layer has done its deleting only once Flux's part is over. */
  #removalsBy({ result }: FollowedLayer, now: number): string[] {
    const flux = this.#flux
    const ids = result.changes.filter(({ action }) => action === 'deleted').map(({ object }) => idOf(object))
    return ids.filter((id) => {
      if (!flux || flux.objects.has(id) || !/^(?:Kustomization|HelmRelease)\//.test(id)) return false
      return this.#layers.remove(id, flux.departed.findLast((it) => it.id === id)?.object, now)
    })
  }

  #follow({ id: layer, object, occasion, result }: FollowedLayer, now: number): void {
    const { changes, since = 0, pending } = result
    const refs = new Map(
      (object?.spec?.kubeConfig ? [] : changes.filter(runs)).map((it) => [keyOf(it.object), it.object]),
    )
    for (const [key, ref] of refs) {
      const known = this.rollouts.get(key)
      if (known?.occasion === occasion || (known && known.layer !== layer)) continue
      const subject = { ref, layer, since, occasion }
      this.rollouts.set(key, known ? { ...known, ...subject, phase: 'reading' } : unread(subject, now))
      this.#stale.add(key)
    }
    // While a layer's evidence is read anew, its rollouts stay.
    if (pending) return
    for (const [key, rollout] of this.rollouts) {
      if (rollout.layer !== layer || refs.has(key)) continue
      this.rollouts.delete(key)
      this.#collections.begin(key)
      this.#due.delete(key)
    }
  }

  #assess(key: string, now: number): Rollout | undefined {
    const before = this.rollouts.get(key)
    const isCrowded = this.rollouts.size > MOST_WATCHED
    if (!before || (isCrowded && before.phase === 'ready')) return undefined
    this.#collections.begin(key)
    const read = <T extends KubeObject>(query: CollectionQuery) => this.#collections.read<T>(key, query)
    const rollout = assessRollout(before, {
      read,
      options: this.#options,
      now,
      isUrgent: this.#flux !== undefined && !isReady(this.#flux),
    })
    if (isCrowded && rollout.phase === 'ready') this.#collections.begin(key)
    this.rollouts.set(key, rollout)
    this.#schedule(key, rollout.phase === 'ready' ? undefined : rollout.recheckAt)
    return rollout
  }

  #schedule(id: string, at = Infinity): void {
    if (at < Infinity) this.#due.set(id, at)
    else this.#due.delete(id)
  }

  outcome({ objects, unfinished }: FluxOutcome): Omit<RolloutsOutcome, 'earlierRetries'> {
    const layers = [...this.#layers.byId.values()]
    const present = new Map([...objects].map(([id, { object }]) => [id, object]))
    const withImages = (change: SeenChange) => {
      const versions = runs(change) && this.rollouts.get(keyOf(change.object))?.versions
      return versions && versions.length > 0 ? { ...change, versions } : change
    }
    const mayYetWrite = (id: string) => {
      const { phase, applied } = objects.get(id)?.reading ?? {}
      return this.#layers.byId.has(id) && phase !== 'failed' && !(applied && this.#activities.get(id) === 'checking')
    }
    const cutShort = [...this.#pending, ...unfinished.map(({ id }) => id).filter(mayYetWrite)]
    return {
      rollouts: [...this.rollouts.values()],
      changes: mergeChanges(
        layers.flatMap(({ result }) => result.changes),
        present,
      ).map(withImages),
      gaps: [
        ...layers.flatMap(({ id, result }) => result.gaps.map((gap) => ({ layer: id, gap }))),
        ...[...new Set(cutShort)].map((layer) => ({ layer, gap: 'unfinished' as const })),
      ],
      refusals: layers.flatMap(({ result }) => result.refusals),
      isUndated: this.#period !== undefined && this.#period.earliest < this.#period.since,
    }
  }
}
