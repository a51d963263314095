/** The deletes that can't be undone by a revert: of Namespaces, claims, volumes and CRDs. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import type { FluxObject } from '../../flux/objects.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import { mapAtMost } from '../../lists.ts'
import { at, listOf, textOf } from '../../repo/values.ts'
import { isDefinition, isFlux, isKind, isNamespace, type Live, READS_AT_ONCE } from '../live.ts'
import type { Road } from '../outcome.ts'

const CLAIM = { group: '', kind: 'PersistentVolumeClaim' }
const PRECIOUS = [
  CLAIM,
  { group: '', kind: 'PersistentVolume' },
  { group: '', kind: 'Namespace' },
  { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' },
]
const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ group: 'apps', kind }))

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
}

export interface Loss extends Doomed {
  /** What goes with a Namespace or a CRD, as far as we may see. */
  contents: ObjectRef[]
  /** The kind that a CRD defines. */
  kind?: { group: string; kind: string }
}

const isPrecious = (ref: ObjectRef) => PRECIOUS.some(({ group, kind }) => isKind(ref, group, kind))
const refIn = (kind: Pick<ObjectRef, 'group' | 'kind'>, { metadata: { namespace, name } }: KubeObject) => ({
  ...kind,
  namespace,
  name,
})

/** helm-controller uninstalls a release whose name, namespaces or chart name change. */
export function isReinstalled(live: FluxObject, next: FluxObject): boolean {
  const target = ({ spec, metadata: { namespace, name } }: FluxObject) => {
    const own = textOf(at(spec, 'targetNamespace'))
    return [
      at(spec, 'releaseName') || (own ? `${own}-${name}` : name),
      own || namespace,
      at(spec, 'storageNamespace') || namespace,
    ].join()
  }
  // Elsewhere `chart` is a path, and the name is in Chart.yaml.
  const [from, to] = [live, next].map(
    ({ spec }) => spec?.chart?.spec?.sourceRef?.kind === 'HelmRepository' && at(spec, 'chart', 'spec', 'chart'),
  )
  const isOtherChart =
    Boolean(from && to) && from !== to && at(next.spec, 'upgrade', 'chartNameChangeStrategy') !== 'InPlaceUpdate'
  return target(live) !== target(next) || isOtherChart
}

export async function lossesOf(doomed: Doomed[], live: Live): Promise<Loss[]> {
  const all = [...doomed]
  for (const release of doomed.filter(({ ref, remote }) => isFlux(ref, 'HelmRelease') && !remote)) {
    const holder = idOf(release.ref)
    all.push(...(await uninstalled(release.ref, live)).map((ref) => ({ ...release, ref, holder })))
  }
  const owned = await mapAtMost(READS_AT_ONCE, all, async (owner) =>
    owner.remote ? [] : (await claimsOf(owner.ref, live)).map((ref) => ({ ...owner, ref })),
  )
  const precious = [...all, ...owned.flat()].filter(({ ref }) => isPrecious(ref))
  const distinct = [...new Map(precious.map((loss) => [inventoryId(loss.ref), loss])).values()]
  return mapAtMost(READS_AT_ONCE, distinct, async (loss) => ({
    ...loss,
    ...(loss.remote ? { contents: [] } : await takenWith(loss.ref, live)),
  }))
}

/** What uninstalling a release deletes. Before Flux 2.8 there is no inventory, and only labels tell. */
async function uninstalled(ref: ObjectRef, live: Live): Promise<ObjectRef[]> {
  const release = (await live.get(ref)) as FluxObject | 'unreadable' | undefined
  if (typeof release !== 'object' || release.spec?.suspend || release.spec?.kubeConfig) return []
  const labelSelector = `helm.toolkit.fluxcd.io/name=${ref.name},helm.toolkit.fluxcd.io/namespace=${ref.namespace}`
  const labelled = async (kind: typeof CLAIM) => (await live.list(kind, { labelSelector })).map((it) => refIn(kind, it))
  const refs = release.status?.inventory
    ? inventoryOf(release).map(parseInventoryId)
    : (await Promise.all([...PRECIOUS, ...WORKLOADS].map(labelled))).flat()
  const deleted = await mapAtMost(READS_AT_ONCE, refs, async (each) => {
    const object = await live.get(each)
    if (typeof object !== 'object') return object ? [each] : []
    const { annotations = {} } = object.metadata
    // Helm marks what it renders. It never deletes what came from the chart's crds/ folder.
    const isKept =
      annotations['helm.sh/resource-policy']?.trim().toLowerCase() === 'keep' ||
      (isDefinition(each) && !annotations['meta.helm.sh/release-name'])
    return isKept ? [] : [each]
  })
  return deleted.flat()
}

/** The claims that the garbage collector deletes with their owner, such as a database's. */
async function claimsOf({ kind, namespace, name }: ObjectRef, live: Live): Promise<ObjectRef[]> {
  const isOwned = ({ metadata }: KubeObject) =>
    listOf(at(metadata, 'ownerReferences')).some((owner) => at(owner, 'kind') === kind && at(owner, 'name') === name)
  const claims = namespace ? await live.list(CLAIM, { namespace }) : []
  return claims.filter(isOwned).map((claim) => refIn(CLAIM, claim))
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
