import type { ObjectRef } from '../../findings.ts'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import type { FluxObject } from '../../flux/objects.ts'
import { keyOf, type SeenChange } from './evidence.ts'

export const objectsOf = (layer: FluxObject | undefined): ObjectRef[] =>
  layer ? inventoryOf(layer).map(parseInventoryId) : []

export function without(objects: ObjectRef[], others: ObjectRef[]): ObjectRef[] {
  const keys = new Set(others.map(keyOf))
  return objects.filter((object) => !keys.has(keyOf(object)))
}

/** What an inventory implies of these objects. */
export const implied = (action: SeenChange['action'], objects: ObjectRef[], layer: string): SeenChange[] =>
  objects.map((object) => ({ action, object, layer, unconfirmed: true }))

/** Of several words on one object, the first stands. */
export const firstOfEach = (changes: SeenChange[]): SeenChange[] => [
  ...new Map(changes.toReversed().map((change) => [keyOf(change.object), change])).values(),
]

export const prunes = ({ spec }: FluxObject): boolean => (spec as { prune?: boolean } | undefined)?.prune === true

/** Helm never deletes the CRDs that a chart ships. */
export const deletedByHelm = (objects: ObjectRef[], layer: string): SeenChange[] =>
  implied(
    'deleted',
    objects.filter(({ kind }) => kind !== 'CustomResourceDefinition'),
    layer,
  )
