/**
 * The changed objects, plain and rendered alike, with the cluster before and after them. It is made from the edits and
 * deletions, for the checks of references, images and Pod Security.
 */

import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { objectId } from '../../flux/objects.ts'
import { isRendered } from '../build/helm/result.ts'
import type { Builds } from '../build/index.ts'
import { type BuiltObject, refOfBuilt } from '../build/output.ts'
import { isOfKind } from '../kinds.ts'
import type { ChangedObject, ChangeSet, View } from '../view.ts'
import { takesEffect } from './appliers.ts'
import type { PlannedDeletion } from './deletions.ts'
import { type Edit, isOfThisChange } from './edits.ts'
import type { Supplier } from './suppliers.ts'

/** A view in which the objects of `overlay`, by inventory id, replace those of `base`. `undefined` deletes one. */
function overlaid(base: View, overlay: Map<string, BuiltObject | undefined>): View {
  return {
    get: async (ref) => (overlay.has(inventoryId(ref)) ? overlay.get(inventoryId(ref)) : base.get(ref)),
    async list(kind, namespace) {
      const listed = await base.list(kind, namespace)
      if (listed === 'unreadable') return listed
      const isAsked = (ref: ObjectRef) => isOfKind(ref, kind) && ref.namespace === (namespace ?? ref.namespace)
      return [
        ...listed.filter((object) => !overlay.has(inventoryId(refOfBuilt(object)))),
        ...[...overlay.values()].filter((object): object is BuiltObject => !!object && isAsked(refOfBuilt(object))),
      ]
    },
  }
}

export function changeSetOf(
  edits: Edit[],
  deletions: PlannedDeletion[],
  suppliers: Supplier[],
  builds: Builds,
): ChangeSet {
  const { current, releases, appliers } = builds
  const applied = edits.filter((edit) => takesEffect(edit, builds))
  const deleted = deletions.filter(
    ({ action, layer, holder }) =>
      action === 'deleted' && takesEffect({ layer, applier: appliers.get(objectId(holder)) ?? holder }, builds),
  )
  // With no cluster, what a chart has now is known only from its render.
  const rendered = [...(current.cluster ? [] : releases.affected.values())].flatMap(({ base }) =>
    isRendered(base) ? [...base.objects] : [],
  )
  const now = overlaid(current, new Map(rendered))
  const hooks = [...releases.affected.values()].flatMap(({ next }) => (isRendered(next) ? [...next.hooks] : []))
  const afterwards = new Map<string, BuiltObject | undefined>([
    ...deleted.map(({ ref }) => [inventoryId(ref), undefined] as const),
    ...hooks,
    ...applied.map(({ ref, object }) => [inventoryId(ref), object] as const),
  ])
  const changed: ChangedObject[] = [
    ...applied.filter(isOfThisChange).map(({ ref, applier, before, object, hook }) => ({
      ref,
      applier: objectId(applier),
      before,
      after: object,
      hook,
    })),
    ...deleted
      .filter(({ ref, pending }) => !pending && !afterwards.get(inventoryId(ref)))
      .map(({ ref, holder, before }) => ({ ref, applier: objectId(holder), before })),
  ]
  const supplierOf = (ref: ObjectRef) => suppliers.find((it) => it.id !== idOf(ref) && it.mayCreate(ref))?.id
  const unlistedUsersOf = async (ref: ObjectRef) => (current.cluster ? [] : releases.objectsNaming(ref))
  return { changed, now, after: overlaid(now, afterwards), unlistedUsersOf, supplierOf }
}
