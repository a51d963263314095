/**
 * What is wrong with the planned deletions: they lose data, race with a move, or take away what others still need. It
 * runs after try/, since only a dry run shows that `force` would delete an object.
 */

import type { ObjectRef } from '../../findings.ts'
import { inventoryId, parseInventoryId } from '../../flux/inventory.ts'
import { objectId, refOfId } from '../../flux/objects.ts'
import { CLAIM, holdsData } from '../../flux/ownership.ts'
import { groupBy, mapAtMost } from '../../lists.ts'
import { at, textOf } from '../../repo/values.ts'
import { ROLLING_KINDS } from '../../workloads/neighbours.ts'
import type { Builds } from '../build/index.ts'
import { isDefinition, isNamespace, isOfKind } from '../kinds.ts'
import { type Problem, placesOf } from '../problems.ts'
import { type Current, type GroupKind, READS_AT_ONCE } from '../view.ts'
import { isRemote, keyAcrossClusters } from './appliers.ts'
import { type PlannedDeletion, refsOf } from './deletions.ts'

/** The kinds that a finding lists as lost with a Namespace. */
const NAMED_WITH_A_NAMESPACE = [CLAIM, ...ROLLING_KINDS]

/** These take their pods or their address with them. Other kinds that move between layers are back a moment later. */
const SERVING = [...ROLLING_KINDS.map(({ kind }) => kind), 'Service', 'HelmRelease']

export const isLoss = ({ ref, action }: PlannedDeletion): boolean => action !== 'left-running' && holdsData(ref)

/** If several items have the same key, the first is kept. */
const firstOfEach = <Item>(items: Item[], keyOf: (item: Item) => string): Item[] =>
  groupBy(items, keyOf).map(([first]) => first)

/** `accepted` are the objects on the retired list, whose loss is meant. */
export async function deletionProblems(
  deletions: PlannedDeletion[],
  accepted: ObjectRef[],
  builds: Builds,
): Promise<Problem[]> {
  const losses = firstOfEach(deletions.filter(isLoss), (it) => keyAcrossClusters(it.ref, it.holder))
  // Like kubectl, the retired list ignores a namespace that is given for a cluster-scoped kind.
  const isAccepted = ({ ref }: PlannedDeletion) =>
    accepted.some((it) => inventoryId({ ...it, namespace: ref.namespace && it.namespace }) === inventoryId(ref))
  // The finding about a Namespace names the claims in it.
  const namespaces = new Set(losses.filter(({ ref }) => isNamespace(ref)).map(({ ref }) => ref.name))
  const reported = losses.filter((loss) => !isAccepted(loss) && !namespaces.has(loss.ref.namespace ?? ''))
  const meant = losses.filter((loss) => isAccepted(loss) && loss.reason.how === 'removed' && !isRemote(loss.holder))
  const deleted = new Set(deletions.filter(({ action }) => action === 'deleted').map(({ ref }) => inventoryId(ref)))
  return [
    ...(await mapAtMost(READS_AT_ONCE, reported, (loss) => lossProblem(loss, losses, builds.current))),
    ...raceProblems(deletions, losses),
    ...(await mapAtMost(READS_AT_ONCE, meant, ({ ref }) => strandedBy(ref, deleted, builds))).flat(),
  ]
}

async function lossProblem(loss: PlannedDeletion, losses: PlannedDeletion[], current: Current): Promise<Problem> {
  const { ref, reason, layer, holder, owner, pending, unproven } = loss
  // With no cluster, the claims of a release are known only from its own deletion.
  const lostWithIt = isNamespace(ref) ? losses.map((it) => it.ref).filter((it) => it.namespace === ref.name) : []
  const contents = [...lostWithIt, ...(isRemote(holder) ? [] : await contentsOf(ref, current))]
  return {
    code: 'data-loss',
    layer,
    object: ref,
    reason,
    holder: objectId(holder),
    owner,
    contents: firstOfEach(contents, inventoryId),
    alreadyFailing: pending,
    unproven,
    places: reason.how === 'removed' ? [{ removed: reason.object, layer }] : placesOf(reason.object, objectId(holder)),
  }
}

/** What goes with a Namespace or a CRD, as far as we may see. */
async function contentsOf(ref: ObjectRef, current: Current): Promise<ObjectRef[]> {
  const all = async (kind: GroupKind, namespace?: string) => refsOf(kind, await current.find(kind, { namespace }))
  if (isNamespace(ref)) return (await Promise.all(NAMED_WITH_A_NAMESPACE.map((kind) => all(kind, ref.name)))).flat()
  const kind = await kindDefinedBy(ref, current)
  return kind ? all(kind) : []
}

async function kindDefinedBy(ref: ObjectRef, current: Current): Promise<GroupKind | undefined> {
  const definition = isDefinition(ref) && (await current.get(ref))
  const [group, kind] = [at(definition, 'spec', 'group'), at(definition, 'spec', 'names', 'kind')].map(textOf)
  return group && kind ? { group, kind } : undefined
}

type Race = Pick<Extract<Problem, { code: 'prune-race' }>, 'how' | 'layer' | 'holder'>

/** The race that puts an object at risk, if it is worth a warning. */
function raceOf({ ref, reason, layer, holder, adopter }: PlannedDeletion): Race | undefined {
  if (reason.how === 'first-pass') return { how: reason.how, layer, holder: layer }
  if (holder.kind === 'HelmRelease' || adopter?.startsWith('HelmRelease/'))
    return adopter ? { how: 'helm', layer, holder: objectId(holder) } : undefined
  const matters = reason.how !== 'unreadable-name' && (SERVING.includes(ref.kind) || holdsData(ref))
  return matters ? { how: 'moved', layer: objectId(holder), holder: objectId(holder) } : undefined
}

/** One warning for each layer or release that may delete something in a race, unless a loss says so already. */
function raceProblems(deletions: PlannedDeletion[], losses: PlannedDeletion[]): Problem[] {
  const ofLosses = new Set(losses.map((loss) => JSON.stringify(raceOf(loss))))
  const races = new Map<string, Race & { objects: ObjectRef[] }>()
  for (const deletion of deletions.filter((it) => it.action === 'at-risk' && !it.pending && !it.cascaded)) {
    const race = raceOf(deletion)
    const key = JSON.stringify(race)
    if (!race || ofLosses.has(key)) continue
    if (!races.has(key)) races.set(key, { ...race, objects: [] })
    races.get(key)?.objects.push(deletion.ref)
  }
  return [...races.values()].map((race) => {
    const blamed = [...(race.how === 'first-pass' ? [] : race.objects.slice(0, 1)), refOfId(race.holder)]
    return { code: 'prune-race', ...race, places: blamed.map((object) => ({ object })) }
  })
}

/** An object that a layer would go on applying, though its Namespace or its CRD is deleted. */
async function strandedBy(target: ObjectRef, deleted: Set<string>, builds: Builds): Promise<Problem[]> {
  const { after, layers, current } = builds
  const kind = await kindDefinedBy(target, current)
  const needsIt = (ref: ObjectRef) =>
    isNamespace(target) ? ref.namespace === target.name : kind && isOfKind(ref, kind)
  // `keyIn` puts a space in the key of an object in another cluster.
  const object = [...after.declared.keys(), ...after.holders.keys()]
    .filter((id) => !deleted.has(id) && !id.includes(' ') && after.declarersOf(id).some((it) => layers.has(it)))
    .map(parseInventoryId)
    .find(needsIt)
  if (!object) return []
  const field = isNamespace(target) ? ['metadata', 'namespace'] : ['kind']
  const layer = after.layerOf(object) ?? ''
  const places = [{ object, field }]
  return [{ code: 'reference-missing', layer, object, target, field: field.join('.'), fate: 'deleted', places }]
}
