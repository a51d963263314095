/** The deletes that can't be undone by a revert: of Namespaces, claims, volumes and CRDs. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxObject, refOf } from '../../flux/objects.ts'
import { isExemptFromPrune } from '../../flux/prune.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import { mapAtMost } from '../../lists.ts'
import { at, listOf, textOf } from '../../repo/values.ts'
import type { BuiltObject } from '../build/output.ts'
import { deletesOnRemoval } from '../future.ts'
import { isDefinition, isFlux, isNamespace, isOfKind, type Live, READS_AT_ONCE } from '../live.ts'
import type { Road } from '../outcome.ts'
import { isHeldBy } from './removals.ts'

const CLAIM = { group: '', kind: 'PersistentVolumeClaim' }
const PRECIOUS = [
  CLAIM,
  { group: '', kind: 'PersistentVolume' },
  { group: '', kind: 'Namespace' },
  { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' },
]
const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ group: 'apps', kind }))
const HOLDERS = (['Kustomization', 'HelmRelease'] as const).map((kind) => ({ group: FLUX_GROUPS[kind], kind }))
const STATEFUL_SET = { group: 'apps', kind: 'StatefulSet' }

/** An object that would be deleted, or might be. */
export interface Doomed {
  ref: ObjectRef
  road: Road
  /** Id of the layer whose change causes it. */
  origin: string
  /** Id of the layer or release that applied it. */
  holder: string
  pending?: boolean
  /** It is in another cluster. */
  remote?: boolean
  /** It may be marked to be kept, for all that we can see. */
  unproven?: boolean
  /** If it is a layer, what it would prune is among the doomed already. */
  emptied?: boolean
}

export interface Loss extends Doomed {
  /** What goes with a Namespace or a CRD, as far as we may see. */
  contents: ObjectRef[]
  /** The kind that a CRD defines. */
  kind?: { group: string; kind: string }
}

const isPrecious = (ref: ObjectRef) => PRECIOUS.some(({ group, kind }) => isOfKind(ref, group, kind))
const refIn = (kind: Pick<ObjectRef, 'group' | 'kind'>, { metadata: { namespace, name } }: KubeObject) => ({
  ...kind,
  namespace,
  name,
})

/** Follows each delete to whatever it takes with it, at any depth. */
export async function lossesOf(doomed: Doomed[], live: Live): Promise<Loss[]> {
  const all = new Map<string, Doomed>()
  for (let level = doomed; level.length > 0; ) {
    const fresh = level.filter((it) => {
      const key = `${inventoryId(it.ref)} ${it.remote ? it.holder : ''}`
      return !all.has(key) && all.set(key, it)
    })
    level = (await mapAtMost(READS_AT_ONCE, fresh, (it) => followersOf(it, live))).flat()
  }
  const precious = [...all.values()].filter(({ ref }) => isPrecious(ref))
  return mapAtMost(READS_AT_ONCE, precious, async (loss) => ({
    ...loss,
    ...(loss.remote ? { contents: [] } : await takenWith(loss.ref, live)),
  }))
}

async function followersOf({ emptied, ...doomed }: Doomed, live: Live): Promise<Doomed[]> {
  const { ref, remote } = doomed
  if (remote) return []
  const collected = (await collectedWith(ref, live)).map((ref) => ({ ...doomed, ref }))
  const kind = HOLDERS.find(({ kind }) => isFlux(ref, kind))?.kind
  const holder = kind && !(emptied && kind === 'Kustomization') && (await live.flux(kind)).get(idOf(ref))
  if (!holder || (kind === 'HelmRelease' ? holder.spec?.suspend : !deletesOnRemoval(holder))) return collected
  const isRemote = Boolean(holder.spec?.kubeConfig)
  const held = isRemote
    ? inventoryOf(holder).map(parseInventoryId)
    : await (kind === 'HelmRelease' ? uninstalled : pruned)(holder, live)
  const by = { holder: idOf(ref), remote: isRemote, unproven: isRemote }
  return [...collected, ...held.map((ref) => ({ ...doomed, ...by, ref }))]
}

/** Those of the objects that exist and pass the test, or that we may not read. */
async function whichOf(refs: ObjectRef[], live: Live, test: (object: BuiltObject, ref: ObjectRef) => boolean) {
  const objects = await mapAtMost(READS_AT_ONCE, refs, (ref) => live.get(ref))
  return refs.filter((ref, index) => {
    const object = objects[index]
    return object === 'unreadable' || (object !== undefined && test(object, ref))
  })
}

const pruned = (layer: FluxObject, live: Live): Promise<ObjectRef[]> =>
  whichOf(
    inventoryOf(layer).map(parseInventoryId),
    live,
    (it) => isHeldBy(layer, it) && !isExemptFromPrune(it.metadata),
  )

/** What uninstalling a release deletes. Before Flux 2.8 there is no inventory, and only labels tell. */
async function uninstalled(release: FluxObject, live: Live): Promise<ObjectRef[]> {
  const { namespace, name } = release.metadata
  const labelSelector = `helm.toolkit.fluxcd.io/name=${name},helm.toolkit.fluxcd.io/namespace=${namespace}`
  const labelled = async (kind: typeof CLAIM) => (await live.list(kind, { labelSelector })).map((it) => refIn(kind, it))
  const refs = release.status?.inventory
    ? inventoryOf(release).map(parseInventoryId)
    : (await Promise.all([...PRECIOUS, ...WORKLOADS, ...HOLDERS].map(labelled))).flat()
  return whichOf(refs, live, ({ metadata: { annotations = {} } }, ref) => {
    // Helm marks what it renders. It never deletes what came from the chart's crds/ folder.
    const isKept =
      annotations['helm.sh/resource-policy']?.trim().toLowerCase() === 'keep' ||
      (isDefinition(ref) && !annotations['meta.helm.sh/release-name'])
    return !isKept
  })
}

/** What Kubernetes deletes with an object and may lead to a loss: a database's claims, or a Namespace's releases. */
async function collectedWith(ref: ObjectRef, live: Live): Promise<ObjectRef[]> {
  const { kind, namespace, name } = ref
  const holders = (await Promise.all(HOLDERS.map(({ kind }) => live.flux(kind)))).flatMap((all) => [...all.values()])
  if (isNamespace(ref)) return holders.filter(({ metadata }) => metadata.namespace === name).map(refOf)
  if (!namespace) return []
  const isOwned = ({ metadata }: KubeObject) =>
    metadata.namespace === namespace &&
    listOf(at(metadata, 'ownerReferences')).some((owner) => at(owner, 'kind') === kind && at(owner, 'name') === name)
  const owned = async (kind: typeof CLAIM) =>
    (await live.list(kind, { namespace })).filter(isOwned).map((it) => refIn(kind, it))
  return [...holders.filter(isOwned).map(refOf), ...(await Promise.all([CLAIM, STATEFUL_SET].map(owned))).flat()]
}

async function takenWith(ref: ObjectRef, live: Live): Promise<Pick<Loss, 'contents' | 'kind'>> {
  const all = async (kind: typeof CLAIM, namespace?: string) =>
    (await live.list(kind, { namespace })).map((it) => refIn(kind, it))
  if (isNamespace(ref))
    return { contents: (await Promise.all([CLAIM, ...WORKLOADS].map((kind) => all(kind, ref.name)))).flat() }
  const definition = isDefinition(ref) && (await live.get(ref))
  const [group, kind] = [at(definition, 'spec', 'group'), at(definition, 'spec', 'names', 'kind')].map(textOf)
  return group && kind ? { contents: await all({ group, kind }), kind: { group, kind } } : { contents: [] }
}
