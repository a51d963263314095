/** The objects that Flux would create or alter: those in the layers' builds, and those in the releases' renders. */

import { isDeepStrictEqual } from 'node:util'
import type { ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { applierIdOf, isMarked, isSkippedOnApply } from '../../flux/ownership.ts'
import { mapAtMost } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { type AffectedLayer, appliedBuild, keyIn, onBaseOf } from '../build/affected-layer.ts'
import { isBuilt } from '../build/builder.ts'
import { ciphertextChanged, isEncrypted } from '../build/encrypted.ts'
import { isRendered } from '../build/helm/result.ts'
import type { Builds } from '../build/index.ts'
import { type BuiltObject, refOfBuilt, typeOfBuilt } from '../build/output.ts'
import { type AffectedRelease, doubtAbout, isSettled } from '../build/releases.ts'
import { couldBe, hasStandIn } from '../build/stand-ins.ts'
import { isDefinition, isNamespace } from '../kinds.ts'
import { mayAlter } from '../live-diff.ts'
import { READS_AT_ONCE, readable } from '../view.ts'
import { isRemote } from './appliers.ts'
import { crdsToApply } from './crds.ts'

const APPLIER_KINDS = ['Kustomization', 'HelmRelease'] as const

export interface Edit {
  ref: ObjectRef
  /** The object in the build of the change, and in that of the base. */
  object: BuiltObject
  before?: BuiltObject
  /** The live object, if there is one and we may read it. */
  live?: BuiltObject
  /** The Kustomization or HelmRelease that applies it, as the change leaves it. */
  applier: FluxObject
  /** Id of that Kustomization, or of the one that applies that HelmRelease. */
  layer: string
  action: 'created' | 'changed' | 'moved'
  /**
   * How we know of it. `base`: it differs from the base. `live`: there is no build of the base, and it seems to differ
   * from the live object. `pending`: the base has it so too, but Flux has yet to apply it. `none`: we can't tell.
   */
  evidence: 'base' | 'live' | 'pending' | 'none'
  /** Ids of other layers and releases that would apply it too. */
  rivals: string[]
  encrypted?: boolean
  /** It is a Helm hook, which is made anew for each install or upgrade. */
  hook?: boolean
  /** Why helm-controller may render it otherwise than we did. */
  doubt?: string
}

/** Whether an edit is known to be this change's doing. */
export const isOfThisChange = ({ evidence }: Edit): boolean => evidence === 'base' || evidence === 'live'

/** An object of a build, before the cluster has been asked about it. `differs` is undefined if there is no base. */
type Candidate = Pick<Edit, 'object' | 'before' | 'applier' | 'layer' | 'encrypted' | 'hook' | 'doubt'> & {
  id: string
  differs: boolean | undefined
  /** The change lets its layer apply what it could not before. */
  unblocked?: boolean
}

/** An object that its holder would let go of. `adopter` is another layer or release that goes on applying it. */
type Departure = { ref: ObjectRef; holder: FluxObject; adopter?: string }

export async function editsOf(builds: Builds, deletions: Departure[]): Promise<Edit[]> {
  const candidates = [
    ...[...builds.after.affected.values()].flatMap(candidatesOfLayer),
    ...(await Promise.all([...builds.releases.affected.values()].map((it) => candidatesOfRelease(it, builds)))).flat(),
  ]
  const adopted = new Map(deletions.filter(({ adopter }) => adopter).map((it) => [inventoryId(it.ref), it]))
  const edits = await mapAtMost(READS_AT_ONCE, candidates, (it) => editOf(it, builds, adopted.get(it.id)))
  return edits.filter((edit) => edit !== undefined)
}

function candidatesOfLayer(affected: AffectedLayer): Candidate[] {
  const { id: layer, layer: applier, live, next, base, applied } = affected
  const onBase = appliedBuild(affected) ?? (isBuilt(base) ? base : undefined)
  const unblocked = ['force', 'suspend', 'serviceAccountName'].some(
    (key) => live && (at(live.spec, key) || '') !== (at(applier.spec, key) || ''),
  )
  return [...(isBuilt(next) ? next.objects : [])].flatMap(([id, object]) => {
    const [before, encrypted] = [onBase?.objects.get(id), isEncrypted(object)]
    const differs =
      onBase && (!isDeepStrictEqual(before, object) || (encrypted && ciphertextChanged(affected, refOfBuilt(object))))
    return differs === false && applied ? [] : { id, object, before, applier, layer, encrypted, differs, unblocked }
  })
}

async function candidatesOfRelease(affected: AffectedRelease, { current }: Builds): Promise<Candidate[]> {
  const { release: applier, layer, live, next, base, reinstalled } = affected
  if (!isRendered(next)) return []
  const onBase = isRendered(base) ? base : undefined
  const candidatesIn = (part: 'objects' | 'hooks' | 'crds', objects = next[part]) =>
    [...objects].flatMap(([id, object]): Candidate[] => {
      const before = onBase?.[part].get(id)
      const isAsOnBase = isDeepStrictEqual(before, object)
      // An install applies everything. After a failed upgrade, only the live object tells what the next one alters.
      const isUnknown = !onBase || (isAsOnBase && !isSettled(live))
      const differs = !live || reinstalled || (isUnknown ? undefined : !isAsOnBase)
      const hook = part === 'hooks' || undefined
      return differs === false
        ? []
        : [{ id, object, before, applier, layer, hook, differs, doubt: doubtAbout(next, id) }]
    })
  const crds = await crdsToApply(affected, current)
  return [...candidatesIn('crds', crds), ...candidatesIn('objects'), ...candidatesIn('hooks')]
}

/** `deletion` is set if the object's old layer or release may delete it, though this one adopts it. */
async function editOf(candidate: Candidate, builds: Builds, deletion?: Departure): Promise<Edit | undefined> {
  const { id, differs: _differs, unblocked: _unblocked, ...known } = candidate
  const { object, before, applier, hook } = known
  const { after, releases, liveAppliers, appliers, current } = builds
  const [ref, own] = [refOfBuilt(object), objectId(applier)]
  const inventory = () => inventoryOf(liveAppliers.get(own) ?? {})
  if (hook) return { ...known, ref, action: before ? 'changed' : 'created', evidence: 'base', rivals: [] }

  // A name with a variable from a Secret is known only from an inventory.
  const liveId = (hasStandIn(id) && inventory().find((entry) => couldBe(id, entry))) || id
  const found = isRemote(applier)
    ? 'unreadable'
    : await current.get(liveId === id ? ref : parseInventoryId(liveId), typeOfBuilt(object).version)
  const live = readable(found)
  if (applier.kind === 'Kustomization' && isSkippedOnApply(object.metadata, live?.metadata)) return undefined

  const key = keyIn(applier, liveId)
  const isInOwnRelease = applier.kind === 'HelmRelease' && (before || inventory().includes(liveId))
  const holders = [
    ...(after.holders.get(key) ?? []),
    ...(deletion ? [deletion.holder] : []),
    ...(isInOwnRelease ? [applier] : []),
  ]
  // Owners apply the object now, and declarers would apply it after the change.
  const owners = live ? APPLIER_KINDS.flatMap((kind) => applierIdOf(live.metadata, kind) ?? []) : holders.map(objectId)
  const declarers = [...after.declarersOf(key), ...releases.declarersOf(key)].filter((it) => appliers.has(it))
  // Layers and charts often share a Namespace or a CRD, and `ssa: Merge` is for sharing an object.
  const isShared = isNamespace(ref) || isDefinition(ref) || isMarked(object.metadata, 'ssa', 'merge')
  const rivals = declarers.filter((it) => it !== own && !isShared)
  const exists = live !== undefined || (found === 'unreadable' && owners.length > 0)
  const hasMoved = !owners.includes(own) && owners.some((it) => liveAppliers.has(it) && !declarers.includes(it))
  const action = !exists ? 'created' : hasMoved ? 'moved' : 'changed'
  const evidence = evidenceOf(candidate, action, live)
  if (!evidence) return undefined

  // A moved object is compared with its old layer's build. With no cluster, what exists now is itself such a build.
  const [inOldLayer] = current.cluster
    ? owners.flatMap((it) => onBaseOf(after.affected.get(it), ref) ?? [])
    : [live && withoutStatus(live)]
  return { ...known, before: before ?? (hasMoved ? inOldLayer : undefined), ref, live, action, rivals, evidence }
}

const withoutStatus = ({ status: _status, ...manifest }: BuiltObject): BuiltObject => manifest

/** The result is undefined if the object would stay as it is. */
function evidenceOf(candidate: Candidate, action: Edit['action'], live?: BuiltObject): Edit['evidence'] | undefined {
  const { object, differs, unblocked, encrypted } = candidate
  if (differs) return 'base'
  // The object exists, but can't be compared with its manifest.
  if (action === 'changed' && (!live || encrypted)) return differs === false ? undefined : 'none'
  if (live && !mayAlter(live, object)) return undefined
  return differs === false && !unblocked ? 'pending' : 'live'
}
