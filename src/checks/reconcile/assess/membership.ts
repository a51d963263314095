/** Which objects the verdict is about. */
import { ownerIdOf, sourceIdOf } from '../../../flux/objects.ts'
import type { View } from '../view.ts'
import { feedOf } from './feed.ts'

/** The Kustomizations that apply an object, by their inventories and by its labels. */
export function parentsOf(view: View, id: string): string[] {
  const object = view.peek(id)?.object
  const labelled = object && ownerIdOf(object)
  const holders = view.holdersOf(id).filter((holder) => holder.startsWith('Kustomization/'))
  return [...new Set([...(labelled ? [labelled] : []), ...holders])].filter((parent) => parent !== id)
}

export function isJudged(view: View, id: string): boolean {
  if (id.startsWith('Kustomization/')) {
    const layer = view.rules.kustomizations.has(id) ? view.peek(id) : undefined
    return layer !== undefined && feedOf(view, sourceIdOf(layer.object)) !== undefined
  }
  if (!id.startsWith('HelmRelease/') || !view.rules.helmReleases.has(id)) return false
  // A pruned release has left the inventory, but its uninstall is part of the deploy.
  const parents = view.peek(id)?.terminatingSince === undefined ? view.holdersOf(id) : parentsOf(view, id)
  return parents.some((parent) => isJudged(view, parent))
}
