/** Applies `changes/` to each judged layer and then to the whole deploy, and picks the objects whose rollout is judged. */
import type { Change } from '../../findings.ts'
import { findInInventory, inventoryId } from '../../flux/inventory.ts'
import { type FluxObject, isLayerKind } from '../../flux/objects.ts'
import { read } from '../../flux/reading.ts'
import { isReleasing, snapshotsOf } from '../../flux/release.ts'
import { parseRevision, sameRevision, shaOf } from '../../flux/revision.ts'
import { isAssessed } from '../../workloads/assess.ts'
import { isUninstalled } from '../changes/baseline.ts'
import { judgeChanges } from '../changes/faults.ts'
import { layerChanges } from '../changes/index.ts'
import type { Period } from '../changes/period.ts'
import type { DeployChanges } from '../changes/results.ts'
import type { DeployState } from '../state/index.ts'
import type { ObjectState } from '../state/object.ts'
import type { FollowedLayer, RolloutSubject } from '../state/rollouts.ts'
import { isOfDeploy, type Target } from '../state/target.ts'
import type { Facts } from './facts.ts'

/** How long the API server keeps an Event by default. */
const EVENT_LIFE_MS = 3_600_000

/** A text that differs whenever the layer may have written its objects again. Undefined while it has yet to apply. */
function passOf(layer: FluxObject): string | undefined {
  if (layer.kind === 'HelmRelease') return [isReleasing(layer), snapshotsOf(layer)[0]?.version].join()
  const { applied, phase } = read(layer)
  if (!applied && phase !== 'failed') return undefined
  // A retry, or a pass with new variables, writes again at the same revision.
  const { lastAttemptedRevision, lastHandledReconcileAt, history } = layer.status ?? {}
  return [lastAttemptedRevision, layer.metadata.generation, phase, lastHandledReconcileAt, history?.[0]?.digest].join()
}

/** Notes a new state of a judged layer. */
export function followLayer(
  before: FollowedLayer | undefined,
  { id, object, history }: ObjectState,
  target: Target,
  { tick, clusterNow }: { tick: number; clusterNow: number },
): FollowedLayer {
  const pass = passOf(object) ?? before?.pass ?? ''
  const { firstSeen, firstSeenAt } = history
  const seenBeforeDeploy = firstSeenAt.tick < target.firstTick && target.previous !== undefined
  const known = before ?? { id, firstSeen, seenBeforeDeploy, isPending: true, judged: new Map() }
  const { wroteAt, seenAt } = before?.pass === pass ? before : { wroteAt: tick, seenAt: clusterNow }
  return { ...known, object, pass, wroteAt, seenAt }
}

/** Undefined until the source serves the change, and its commit has been read from the checkout. */
export function periodOf(facts: Facts): Period | undefined {
  const { options, target } = facts
  const sha = shaOf(options.expected)
  const found = sha ? facts.lookUp({ about: 'commit', sha }) : 'unknown'
  if (!target || !found) return undefined
  const commit = found === 'unknown' ? undefined : found
  const arrivedAt = Number.isNaN(target.arrivedAt) ? options.clusterStart : target.arrivedAt
  // If the gate first saw the change in a later commit's artifact, the change arrived at some time since its commit.
  const earliest = target.sawArrival ? arrivedAt : Math.min(arrivedAt, commit?.committedAt || Infinity)
  const since = Math.floor(earliest / 1000) * 1000
  return {
    source: options.source,
    since,
    searchFrom: !target.sawArrival && !commit ? since - EVENT_LIFE_MS : since,
    committedAt: commit?.committedAt,
    includes: (revision) => isOfDeploy({ options, target }, revision),
    isParentCommit: (revision) =>
      commit?.parents.some((parent) => sameRevision(parseRevision(parent), parseRevision(revision ?? ''))) ?? false,
  }
}

/** Adds what the layer has changed so far. */
export function withChanges(facts: Facts, layer: FollowedLayer): FollowedLayer {
  const period = periodOf(facts)
  if (!period) return layer
  const result = layerChanges(layer, period, facts.viewAfter(layer.wroteAt))
  const isPending = result.pending === true || facts.isLoading
  // Only a layer that has finished can show that an object is no longer its own, and not merely deleted.
  const hasFinished = !isPending && read(layer.object).phase === 'ready'
  const kept = [...layer.judged.values()].filter((it) => !hasFinished || findInInventory(layer.object, it))
  const judged = new Map([...kept, ...result.toJudge].map((object) => [inventoryId(object), object]))
  // The last whole result stands meanwhile, but what is judged already must be dated by the new one.
  const interim = layer.result && { ...layer.result, since: result.since ?? layer.result.since }
  return { ...layer, result: (isPending && interim) || result, isPending, judged }
}

/** One layer can delete what another has applied, so this waits until Flux's part is over. */
export function deployChanges(facts: Facts): (DeployChanges & { pending?: boolean }) | undefined {
  const { fluxEnd } = facts
  const period = fluxEnd && periodOf(facts)
  if (!period) return undefined
  const isLayer = ({ object }: ObjectState) => isLayerKind(object.kind)
  const deploy = {
    results: new Map([...facts.layers].flatMap(([id, { result }]) => (result ? [[id, result]] : []))),
    layers: new Map([...fluxEnd.objects.values()].filter(isLayer).map(({ id, object }) => [id, object])),
    removed: new Map(fluxEnd.departed.filter(isLayer).map(({ id, history }) => [id, history.firstSeen])),
  }
  return { ...judgeChanges(deploy, period, facts.viewAfter(fluxEnd.at.tick)), pending: facts.isLoading }
}

/** All that the deploy is known to have changed so far. */
export const allChanges = ({ changes, layers }: DeployState): Change[] =>
  changes?.changes ?? [...layers.values()].flatMap(({ result }) => result?.changes ?? [])

/** The objects that are judged: what each layer wrote and, once that is confirmed, what the deploy removed. */
export function rolloutSubjects({ layers, changes, fluxEnd, target }: DeployState): Map<string, RolloutSubject> {
  const subjects = new Map<string, RolloutSubject>()
  for (const { id: layer, result, judged, wroteAt } of layers.values()) {
    if (judged.size === 0) continue
    const actions = new Map(result?.changes.map(({ object, action }) => [inventoryId(object), action]))
    for (const [key, ref] of judged) {
      const subject = { ref, action: actions.get(key) ?? 'changed', layer, since: result?.since ?? 0 }
      if (!subjects.has(key)) subjects.set(key, { ...subject, freshAfter: wroteAt })
    }
  }
  for (const { object: ref, action, layer } of changes?.changes ?? []) {
    const holder = layers.get(layer) ?? fluxEnd?.departed.find(({ id }) => id === layer)
    const since = layers.get(layer)?.result?.since ?? target?.arrivedAt ?? 0
    // The deletion of a judged object may be the very failure that ended the wait for Flux, or Helm's answer to it.
    const judged = subjects.get(inventoryId(ref))
    if (judged && (fluxEnd?.by === 'abandoned' || (holder && isUninstalled(holder.object)))) continue
    if (!holder?.object.spec?.kubeConfig && (action === 'deleted' || action === 'left-running')) {
      subjects.set(inventoryId(ref), { ref, action, layer, since, freshAfter: fluxEnd?.at.tick ?? 0 })
    }
  }
  return new Map([...subjects].filter(([, { ref, action }]) => isAssessed({ action, object: ref })))
}
