import type { ObjectRef } from '../findings.ts'
import type { FluxObject } from './objects.ts'

const RBAC_GROUP = 'rbac.authorization.k8s.io'

/** Flux's `<namespace>_<name>_<group>_<Kind>`. */
export function inventoryId({ namespace = '', name, group = '', kind }: ObjectRef): string {
  return `${namespace}_${group === RBAC_GROUP ? name.replaceAll(':', '__') : name}_${group}_${kind}`
}

/** Names can hold underscores, so the other fields are taken from the two ends. */
export function parseInventoryId(id: string): ObjectRef {
  const [, namespace, name = '', group = '', kind = ''] = /^([^_]*)_(.*)_([^_]*)_([^_]*)$/s.exec(id) ?? []
  return {
    group,
    kind,
    namespace: namespace || undefined,
    name: group === RBAC_GROUP ? name.replaceAll('__', ':') : name,
  }
}

/** The inventory ids of a Kustomization or HelmRelease. */
export function inventoryOf({ status }: Pick<FluxObject, 'status'>): string[] {
  const inventory = status?.inventory
  return Array.isArray(inventory) ? [] : (inventory?.entries ?? []).map((entry) => entry.id)
}

export const objectsOf = (layer: FluxObject | undefined): ObjectRef[] =>
  layer ? inventoryOf(layer).map(parseInventoryId) : []

/** The inventory's entry for an object. Flux's messages name no API group, so an absent group matches any. */
export function findInInventory(layer: FluxObject, wanted: ObjectRef): ObjectRef | undefined {
  return inventoryOf(layer)
    .filter((id) => id.endsWith(`_${wanted.kind}`))
    .map(parseInventoryId)
    .find(
      ({ group, namespace = '', name }) =>
        name === wanted.name && namespace === (wanted.namespace ?? '') && group === (wanted.group ?? group),
    )
}
