/**
 * What the change would delete or stop managing: what leaves a layer's build or a release's manifest, and all that goes
 * with it at any depth. Kustomizations and HelmReleases take what they applied, and owners take what they own.
 */

import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxObject, objectId, refOf, timeOf } from '../../flux/objects.ts'
import {
  applierIdOf,
  CLAIM,
  DATA_KINDS,
  deletesOnRemoval,
  FIELD_MANAGERS,
  HOOK,
  isExemptFromPrune,
  isKeptByHelm,
  prunes,
  RESOURCE_POLICY,
} from '../../flux/ownership.ts'
import { snapshotsOf } from '../../flux/release.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import { mapAtMost } from '../../lists.ts'
import { at, listOf, textOf } from '../../repo/values.ts'
import { type AffectedLayer, keyIn } from '../build/affected-layer.ts'
import { isBuilt } from '../build/builder.ts'
import { isRendered } from '../build/helm/result.ts'
import type { Builds } from '../build/index.ts'
import type { BuiltObject } from '../build/output.ts'
import { type AffectedRelease, doubtAbout, isSettled } from '../build/releases.ts'
import { findIn, type StaleEntry, staleEntries, staleIn } from '../build/stale.ts'
import { couldBe, hasStandIn } from '../build/stand-ins.ts'
import { isDefinition, isFlux, isNamespace, isOfKind } from '../kinds.ts'
import type { DeletionReason } from '../problems.ts'
import { type GroupKind, READS_AT_ONCE, readable } from '../view.ts'
import { isRemote, takesEffect } from './appliers.ts'
import type { Edit } from './edits.ts'
import { claimsDeletedWith, claimsScaledAway, STATEFUL_SET } from './stateful-sets.ts'

export interface PlannedDeletion {
  ref: ObjectRef
  /** The live Kustomization or HelmRelease that applied it, or that applied its owner. */
  holder: FluxObject
  /** Id of the layer whose change causes it. */
  layer: string
  /** An `at-risk` object is deleted if a race goes the wrong way, or if an unreadable name turns out to be its own. */
  action: 'deleted' | 'left-running' | 'at-risk'
  reason: DeletionReason
  /** Id of another layer or release that goes on applying it. */
  adopter?: string
  /** Ids of the layers that it concerns, for `kustomizations`: the one that causes it, those removed, the adopter. */
  concerns: string[]
  /** The base lacks it too, so an earlier commit causes it. */
  pending: boolean
  /** Something that we can't read may keep it. */
  unproven: boolean
  /** Kubernetes deletes it, or its holder, along with an owner or a Namespace. */
  cascaded?: boolean
  /** The object that Flux or Helm deletes, where Kubernetes deletes this one as its dependent. */
  owner?: ObjectRef
  /** Its manifest on the base, if we have that. */
  before?: BuiltObject
}

/** What is known of a deletion before its object has been looked at. */
interface Cause
  extends Pick<PlannedDeletion, 'holder' | 'layer' | 'action'>,
    Partial<Pick<PlannedDeletion, 'reason' | 'concerns' | 'pending' | 'unproven' | 'cascaded'>> {
  /** The holder is a release that Helm uninstalls, rather than upgrades. */
  uninstall?: boolean
}

export class Deletions {
  readonly #builds: Builds
  readonly #found = new Map<string, PlannedDeletion>()

  constructor(builds: Builds) {
    this.#builds = builds
  }

  get all(): PlannedDeletion[] {
    return [...this.#found.values()]
  }

  /** Finds what the builds no longer have. Certain deletions come first, so that a race does not report them again. */
  async plan(): Promise<void> {
    const { after, layers, firstPasses, releases } = this.#builds
    for (const affected of after.affected.values())
      await this.#planLayer(affected, prunes(affected.layer) ? 'deleted' : 'left-running')
    for (const [id, layer] of layers) if (!after.affected.has(id)) await this.#planUnbuiltLayer(id, layer)
    for (const affected of releases.affected.values()) await this.#planRelease(affected)
    for (const first of firstPasses.values()) if (prunes(first.layer)) await this.#planLayer(first, 'at-risk')
  }

  async #planLayer(affected: AffectedLayer, action: Cause['action']): Promise<void> {
    const { id: layer, live: holder } = affected
    if (holder) await this.#letGoOfAll(staleIn(affected), { holder, layer, action })
  }

  /** We can't build a layer of another source, but a new target namespace empties the old one. */
  async #planUnbuiltLayer(layer: string, next: FluxObject): Promise<void> {
    const holder = this.#builds.after.liveLayers.get(layer)
    const [from, to] = [holder, next].map((it) => textOf(at(it?.spec, 'targetNamespace')))
    if (!holder || from === to || !to || !prunes(next)) return
    const left = inventoryOf(holder).filter((id) => !couldBe(to, parseInventoryId(id).namespace ?? to))
    await this.#letGoOfAll(entriesOf(left), { holder, layer, action: 'deleted' })
  }

  async #planRelease({ live: holder, layer, next, base, reinstalled }: AffectedRelease): Promise<void> {
    if (!holder) return
    // Whatever the base says, it is this change that sets off the upgrade.
    const cause = { holder, layer, action: 'deleted', pending: false } as const
    const held = await this.#heldBy(holder)
    if (reinstalled) {
      const reason = { how: 'reinstalled', object: refOf(holder) } as const
      await this.#letGoOfAll(entriesOf(held), { ...cause, reason, uninstall: true })
    } else if (isRendered(next)) {
      const stale = staleEntries(held, next.objects, isRendered(base) && isSettled(holder) ? base.objects : undefined)
      // The doubtful ones go first, since the first entry for an object is the one that is kept.
      const doubtful = stale.filter(({ id }) => doubtAbout(next, id))
      await this.#letGoOfAll(doubtful, { ...cause, unproven: true })
      await this.#letGoOfAll(stale, cause)
    }
  }

  /** Adds what an edit deletes: the object itself, if `force` makes it anew, or the claims of pods that it scales away. */
  async addSideEffectsOf(edit: Edit, isRecreated: boolean): Promise<void> {
    const { ref, applier: holder, layer, object, before, live } = edit
    const known = { holder, layer, action: 'deleted' as const, concerns: [layer], pending: false, unproven: false }
    if (isRecreated && holder.kind === 'Kustomization')
      return this.#add({ ...known, ref, reason: { how: 'recreated', object: ref } })
    if (!isOfKind(ref, STATEFUL_SET) || !takesEffect(edit, this.#builds)) return
    // The base counts before the live object, since pods that an autoscaler added are not this change's doing.
    for (const claim of claimsScaledAway(ref, before ?? live, object)) {
      if (!(await this.#builds.current.get(claim))) continue
      const reason = { how: 'scaled-down', object: ref } as const
      await this.#add({ ...known, ref: claim, reason, cascaded: true, unproven: edit.doubt !== undefined })
    }
  }

  #letGoOfAll(entries: StaleEntry[], cause: Cause): Promise<unknown> {
    return mapAtMost(READS_AT_ONCE, entries, (entry) => this.#letGoOf(entry, cause))
  }

  /** Decides what becomes of an object that its holder lets go of. */
  async #letGoOf({ id, doubt }: StaleEntry, cause: Cause): Promise<void> {
    const { holder, layer } = cause
    const ref = parseInventoryId(id)
    const base = await this.#baseOf(holder)
    const before = base && findIn(base, id)
    const found = isRemote(holder) ? 'unreadable' : await this.#builds.current.get(ref)
    const live = readable(found)
    if (!found || (live && !isDeletableBy(holder, live, id))) return

    const isKept =
      cause.action === 'left-running' || isMarkedToKeep(cause, live, before) || isOfFailedUpgrade(cause, live)
    const adopter = this.#adopterOf(id, holder)
    if (adopter && (isKept || this.#isHandedOver(id, cause, adopter))) return
    const isInstalledAgain = this.#builds.releases.declarersOf(id).includes(objectId(holder))
    if (isKept && (cause.action === 'at-risk' || doubt || isInstalledAgain)) return

    const mayNotPrune = hasStandIn(String(at((this.#builds.layers.get(objectId(holder)) ?? holder).spec, 'prune')))
    const isLayer = isFlux(ref, 'Kustomization')
    await this.#add({
      ref,
      holder,
      layer,
      adopter,
      before,
      action: isKept ? 'left-running' : adopter || doubt ? 'at-risk' : cause.action,
      reason: cause.reason ?? reasonFor(ref, cause, adopter, doubt),
      concerns: [...(cause.concerns ?? [layer]), ...(isLayer ? [idOf(ref)] : []), ...(adopter ? [adopter] : [])],
      pending: cause.pending ?? (base !== undefined && !before),
      unproven: Boolean(cause.unproven) || mayNotPrune || doubt === 'maybe-kept' || !(live ?? before),
      cascaded: cause.cascaded,
    })
  }

  /** Records a deletion, and then all that goes with it. */
  async #add(deletion: PlannedDeletion): Promise<void> {
    const { ref, holder, action } = deletion
    const keyOf = (action: string) => `${action} ${objectId(holder)} ${inventoryId(ref)}`
    // A delete that Flux sends itself takes the place of the same one seen through an owner.
    const known = this.#found.get(keyOf(action)) ?? this.#found.get(keyOf('deleted'))
    if (known && (!known.cascaded || deletion.cascaded)) return
    this.#found.set(keyOf(action), deletion)
    if (action === 'left-running' || isRemote(holder)) return

    const child = this.#builds.liveAppliers.get(idOf(ref))
    if (child && isFlux(ref, child.kind) && (deletesOnRemoval(child) || action === 'deleted')) {
      await this.#letGoOfAll(entriesOf(await this.#heldBy(child)), {
        ...deletion,
        holder: child,
        uninstall: child.kind === 'HelmRelease',
        action: deletesOnRemoval(child) ? action : 'left-running',
      })
    }
    const dependents = await this.#dependentsOf(deletion)
    const cascade = { ...deletion, adopter: undefined, before: undefined, cascaded: true, owner: deletion.owner ?? ref }
    await mapAtMost(READS_AT_ONCE, dependents, (ref) => this.#add({ ...cascade, ref }))
  }

  /** Our build of what a layer or release has now. */
  async #baseOf(holder: FluxObject): Promise<Map<string, BuiltObject> | undefined> {
    const { after, firstPasses, releases } = this.#builds
    if (holder.kind === 'HelmRelease') {
      const rendered = await releases.onBase(holder)
      return isRendered(rendered) ? rendered.objects : undefined
    }
    const { base } = after.affected.get(objectId(holder)) ?? firstPasses.get(objectId(holder)) ?? {}
    return isBuilt(base) ? base.objects : undefined
  }

  /**
   * The ids of what a layer or release may have applied. A release has no inventory before Flux 2.8, and after a failed
   * upgrade it can lack entries, so its chart and its labels are asked too.
   */
  async #heldBy(holder: FluxObject): Promise<string[]> {
    const inventory = inventoryOf(holder)
    if (holder.kind !== 'HelmRelease') return inventory
    const { current } = this.#builds
    const rendered = [...((await this.#baseOf(holder))?.keys() ?? [])]
    const labels = { [`${FLUX_GROUPS.HelmRelease}/namespace`]: holder.metadata.namespace ?? '' }
    const isOwn = ({ metadata }: KubeObject) =>
      applierIdOf(metadata, 'HelmRelease') === objectId(holder) &&
      // An operator may copy its resource's labels to what it makes.
      metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGERS.HelmRelease) !== false
    const isComplete = (holder.status?.inventory && isSettled(holder)) || isRemote(holder)
    const labelled = await Promise.all(
      (isComplete ? [] : [...DATA_KINDS, STATEFUL_SET]).map(async (kind) =>
        refsOf(kind, (await current.find(kind, { labels })).filter(isOwn)),
      ),
    )
    const ids = [...inventory, ...rendered.filter((id) => !current.cluster || !hasStandIn(id))]
    return [...new Set([...ids, ...labelled.flat().map(inventoryId)])]
  }

  /** The layer or release, other than the holder, that would go on applying an object. */
  #adopterOf(id: string, holder: FluxObject): string | undefined {
    const { after, layers, releases } = this.#builds
    const key = keyIn(holder, id)
    const declarers = [...after.declarersOf(key).filter((it) => layers.has(it)), ...releases.declarersOf(key)]
    return declarers.find((it) => it !== objectId(holder))
  }

  /**
   * Whether the adopter is sure to have put its labels on an object before the prune, which then leaves it. That holds
   * only between layers: Helm deletes whatever leaves its manifest, and its own apply leaves a layer's labels on.
   */
  #isHandedOver(id: string, { holder, layer }: Cause, adopter: string): boolean {
    const { firstPasses, waitsFor } = this.#builds
    if (holder.kind === 'HelmRelease') return false
    const isInFirstPass = (of: string) => {
      const first = firstPasses.get(of)?.next
      return isBuilt(first) ? findIn(first.objects, id) !== undefined : undefined
    }
    const isAdoptedFirst = adopter === layer || (waitsFor(layer, adopter) && isInFirstPass(adopter) !== false)
    const from = objectId(holder)
    // A layer that is deleted with the object still in its build may take it back first.
    return isAdoptedFirst && (from === layer || (firstPasses.has(from) && !isInFirstPass(from)))
  }

  /** What Kubernetes deletes with an object and may lead to a loss: a database's claims, or a Namespace's releases. */
  async #dependentsOf({ ref, before }: PlannedDeletion): Promise<ObjectRef[]> {
    const { kind, namespace, name } = ref
    const { current } = this.#builds
    if (!current.cluster && isOfKind(ref, STATEFUL_SET))
      return claimsDeletedWith(ref, before ?? (await current.get(ref)))
    const appliers = [...this.#builds.liveAppliers.values()]
    if (isNamespace(ref)) return appliers.filter(({ metadata }) => metadata.namespace === name).map(refOf)
    if (!namespace) return []
    const isOwned = ({ metadata }: KubeObject) =>
      metadata.namespace === namespace &&
      listOf(metadata.ownerReferences).some((owner) => at(owner, 'kind') === kind && at(owner, 'name') === name)
    const owned = async (kind: GroupKind) => refsOf(kind, (await current.find(kind, { namespace })).filter(isOwned))
    return [...appliers.filter(isOwned).map(refOf), ...(await Promise.all([CLAIM, STATEFUL_SET].map(owned))).flat()]
  }
}

const entriesOf = (ids: string[]): StaleEntry[] => ids.map((id) => ({ id }))

export const refsOf = (kind: GroupKind, objects: KubeObject[]): ObjectRef[] =>
  objects.map(({ metadata: { namespace, name } }) => ({ ...kind, namespace, name }))

/** A layer deletes only what still has its labels. Helm deletes what is in its manifest, but never a chart's crds/. */
function isDeletableBy(holder: FluxObject, { metadata }: BuiltObject, id: string): boolean {
  if (metadata.deletionTimestamp) return false
  if (holder.kind !== 'HelmRelease') return applierIdOf(metadata, 'Kustomization') === objectId(holder)
  const { annotations = {} } = metadata
  if (annotations[HOOK] || (isDefinition(parseInventoryId(id)) && !annotations['meta.helm.sh/release-name']))
    return false
  return applierIdOf(metadata, 'HelmRelease') === objectId(holder) || inventoryOf(holder).includes(id)
}

/** `before` is the object's manifest on the base, which stands in for a live object that we can't read. */
function isMarkedToKeep({ holder, uninstall }: Cause, live?: BuiltObject, before?: BuiltObject): boolean {
  const { metadata } = live ?? before ?? {}
  if (!metadata) return false
  if (holder.kind !== 'HelmRelease') return isExemptFromPrune(metadata)
  if (!uninstall || !live) return isKeptByHelm(metadata, uninstall ? 'uninstall' : 'upgrade')
  // An uninstall reads only the stored manifest, so an annotation that was added by hand does not count.
  const isFromChart =
    (before && isKeptByHelm(before.metadata)) ||
    metadata.managedFields?.some(
      ({ manager, fieldsV1 }) =>
        manager === FIELD_MANAGERS.HelmRelease && at(fieldsV1, 'f:metadata', 'f:annotations', `f:${RESOURCE_POLICY}`),
    )
  return isKeptByHelm(metadata) && Boolean(isFromChart)
}

/** An upgrade starts from the last revision that was deployed, so it never deletes what only a failed one created. */
function isOfFailedUpgrade({ holder, uninstall }: Cause, live?: BuiltObject): boolean {
  const snapshots = holder.kind === 'HelmRelease' && !uninstall ? snapshotsOf(holder) : []
  const index = snapshots.findIndex(({ status }) => status === 'deployed')
  const [deployedAt = 0, failedAt = Number.NaN] = [snapshots[index], snapshots[index - 1]].map((it) =>
    timeOf(it?.lastDeployed),
  )
  const createdAt = timeOf(live?.metadata.creationTimestamp)
  return createdAt >= failedAt && createdAt > deployedAt
}

function reasonFor(object: ObjectRef, cause: Cause, adopter?: string, doubt?: StaleEntry['doubt']): DeletionReason {
  if (adopter) return { how: 'moved', object }
  if (cause.action === 'at-risk') return { how: 'first-pass', object: refOf(cause.holder) }
  if (doubt) return { how: 'unreadable-name', object }
  return cause.holder.kind === 'HelmRelease'
    ? { how: 'upgraded', object: refOf(cause.holder) }
    : { how: 'removed', object }
}
