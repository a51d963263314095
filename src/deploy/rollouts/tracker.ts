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
import { Collections, type Report, type Selection } from './collections.ts'
import { awaitedAfter, mayPassLater, patienceWithFlux } from './ending.ts'
import { ChangedLayers, type FollowedLayer } from './layers.ts'
import type { RolloutsOutcome } from './outcome.ts'
import { type Rollout, unread } from './rollout.ts'

/** How long a verdict that is already red waits for what would explain it. */
const EXPLAINING_MS = 2000
/** Beyond so many rollouts, one that is ready is watched no longer: each takes three connections. */
const MOST_WATCHED = 40

export interface TrackerDecision {
  open: Map<string, Selection>
  close: string[]
  assessed: Rollout[]
  /** A rollout has failed, and Flux is not worth waiting for. */
  abandonsFlux: boolean
  isOver: boolean
  /** Flux's verdict is out of date: a later commit may have replaced a rollout, or what failed a layer has passed. */
  followsFluxAgain: boolean
  wakeAt: number
}

const runs = ({ action, object }: SeenChange) =>
  action !== 'deleted' && action !== 'left-running' && object.group !== undefined && ruleOf(object)

export class RolloutTracker {
  readonly rollouts = new Map<string, Rollout>()
  readonly #options: DeployOptions
  readonly #commit: Commit | undefined
  readonly #collections = new Collections()
  readonly #layers = new ChangedLayers(this.#collections)
  readonly #activities = new Map<string, Standing['activity']>()
  /** The layers and rollouts that have news, and those that are due at a time. */
  readonly #stale = new Set<string>()
  readonly #due = new Map<string, number>()
  readonly #pending = new Set<string>()
  readonly #isFluxFatal: boolean
  #first?: Target
  #period?: Period
  #flux?: FluxOutcome & { endedAt: number }
  #failedAt?: number
  #hasAskedAgain = false

  /** `isFluxFatal` is false where a failure of Flux's only warns. */
  constructor(options: DeployOptions, commit: Commit | undefined, isFluxFatal = true) {
    this.#isFluxFatal = isFluxFatal
    this.#options = options
    this.#commit = commit
  }

  seeLayers(updates: LayerUpdate[], target: Target, now: number): void {
    this.#first ??= target
    this.#period = periodOf(this.#options, this.#first, target, this.#commit)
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

  seeFluxEnd(flux: FluxOutcome, now: number): void {
    this.#flux = { ...flux, endedAt: now }
    for (const [id, { result, isShared }] of this.#layers.byId)
      if (isShared || result.changes.length > 0) this.#stale.add(id)
    for (const key of this.rollouts.keys()) this.#stale.add(key)
  }

  see(report: Report): void {
    for (const reader of this.#collections.take(report)) this.#stale.add(reader)
  }

  decide(now: number): TrackerDecision {
    for (const [id, at] of this.#due) if (at <= now) this.#stale.add(id)
    this.#examineLayers(now)
    const assessed = [...this.#stale].flatMap((key) => this.#assess(key, now) ?? [])
    this.#stale.clear()

    const all = [...this.rollouts.values()]
    const failed = all.filter(({ phase }) => phase === 'failed')
    this.#failedAt = failed.length > 0 ? (this.#failedAt ?? now) : undefined
    const flux = this.#flux
    const abandonAt = flux || !this.#failedAt ? Infinity : this.#failedAt + patienceWithFlux(failed, this.#activities)
    const awaited = flux ? awaitedAfter(flux, all, this.#isFluxFatal) : all
    const isRunning = (it: Rollout) => it.phase === 'ready' || it.phase === 'unread'
    const isDecided = flux !== undefined && (failed.length > 0 || awaited.every(isRunning))
    const isRed = isDecided && (failed.length > 0 || (this.#isFluxFatal && !isReady(flux)))
    const redAt = isRed ? Math.max(flux.endedAt, this.#failedAt ?? 0) + EXPLAINING_MS : Infinity
    const isExplained =
      this.#pending.size === 0 && all.every((it) => it.phase !== 'reading' && (!isRed || !it.isLooking))
    const isOver = isDecided && (isExplained || redAt <= now)
    const isReplaced =
      flux !== undefined && isReady(flux) && all.some(({ rewrittenAt = 0 }) => rewrittenAt > flux.endedAt)
    const hasPassed = isOver && failed.length === 0 && !this.#hasAskedAgain && mayPassLater(flux, all)
    this.#hasAskedAgain ||= hasPassed
    return {
      ...this.#collections.settle(),
      assessed,
      abandonsFlux: abandonAt <= now,
      isOver,
      followsFluxAgain: isReplaced || hasPassed,
      wakeAt: Math.min(abandonAt > now ? abandonAt : Infinity, redAt > now ? redAt : Infinity, ...this.#due.values()),
    }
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
    if (pending || result.recheckAt !== undefined) return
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
    const read = <T extends KubeObject>(selection: Selection) => this.#collections.read<T>(key, selection)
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
    const cutShort = [...this.#pending, ...unfinished.map(({ id }) => id)].filter((id) => this.#layers.byId.has(id))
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
