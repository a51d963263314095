import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId, inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxObject, objectId } from '../../flux/objects.ts'
import { applierIdOf } from '../../flux/ownership.ts'
import type { Cluster, KubeObject } from '../../kube/cluster.ts'
import type { Survivor } from './list.ts'

/** Says how Flux still holds an object, if it does. */
export type Holders = (survivor: Survivor) => Promise<string | undefined>

interface Definition extends KubeObject {
  spec?: { group?: string; names?: { kind?: string } }
}

/** Reads every inventory afresh, whatever its source: another tenant's object is not ours to delete either. */
export async function readHolders(cluster: Cluster): Promise<Holders> {
  const lists = (['Kustomization', 'HelmRelease'] as const).map(async (kind) => {
    const resource = await cluster.resource(FLUX_GROUPS[kind], kind)
    return resource ? cluster.list<FluxObject>(resource) : []
  })
  const layers = (await Promise.all(lists)).flat()
  const holderOf = new Map(layers.flatMap((layer) => inventoryOf(layer).map((id) => [id, objectId(layer)] as const)))

  return async (survivor) => {
    const holder = holderOf.get(inventoryId(survivor.object))
    if (holder) return `the inventory of ${holder} still holds it`
    const release = releaseWithoutInventory(layers, survivor)
    if (release) return `${release} installed it, and keeps no inventory to show that it has let go`
    const goesWithIt = await cascadeOf(cluster, survivor)
    if (!goesWithIt) return undefined
    for (const [id, layer] of holderOf) {
      const object = parseInventoryId(id)
      if (goesWithIt(object)) return `${idOf(object)} would go with it, and the inventory of ${layer} still holds that`
    }
    return undefined
  }
}

/** Older helm-controllers keep no inventory, which leaves only the labels that they set. */
function releaseWithoutInventory(layers: FluxObject[], { metadata }: Survivor): string | undefined {
  const id = applierIdOf(metadata, 'HelmRelease')
  return id && layers.some((layer) => objectId(layer) === id && !layer.status?.inventory) ? id : undefined
}

/** A namespace takes its contents with it, and a CRD every object of its kind. */
async function cascadeOf(cluster: Cluster, { object, resource }: Survivor) {
  if (object.group === '' && object.kind === 'Namespace') return ({ namespace }: ObjectRef) => namespace === object.name
  if (object.group !== 'apiextensions.k8s.io' || object.kind !== 'CustomResourceDefinition') return undefined
  const { spec } = (await cluster.get<Definition>(resource, object)) ?? {}
  return ({ group, kind }: ObjectRef) => group === spec?.group && kind === spec?.names?.kind
}
