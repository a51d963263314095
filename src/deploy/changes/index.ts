/**
 * What a deploy changed. Flux's history, inventories and labels say where to look, and each object's metadata says
 * what happened to it. The steps, in order, are baseline.ts, applied.ts, removed.ts and faults.ts. None does I/O.
 */
import { idOf, type ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { FLUX_GROUPS, isLayerKind, objectId } from '../../flux/objects.ts'
import type { ClusterView } from '../../kube/view.ts'
import { kustomizationChanges, releaseChanges } from './applied.ts'
import type { SeenLayer } from './baseline.ts'
import type { Period } from './period.ts'
import { contentsOf, fateOf, type Layers } from './removed.ts'
import type { ChangeList, LayerChanges, SeenChange } from './results.ts'

/** Steps 1 and 2, for one layer. They run while Flux works, so that rollouts are judged from their start. */
export const layerChanges = (layer: SeenLayer, period: Period, view: ClusterView): LayerChanges =>
  (layer.object.kind === 'HelmRelease' ? releaseChanges : kustomizationChanges)(layer, period, view)

const isLayer = ({ group, kind }: ObjectRef) => isLayerKind(kind) && group === FLUX_GROUPS[kind]

/**
 * Step 3, which also leaves one entry for each object. It runs once Flux has finished, since a layer can delete what
 * another applied.
 */
export function confirmChanges(results: LayerChanges[], layers: Layers, since: number, view: ClusterView): ChangeList {
  // Objects in other clusters can share a name with each other, and with one in this cluster.
  const isRemote = (layer: string) => (layers.present.get(layer) ?? layers.removed.get(layer))?.spec?.kubeConfig
  const slotOf = ({ object, layer }: SeenChange) =>
    inventoryId(object) + (isRemote(layer) && idOf(object) !== layer ? layer : '')
  const changes = new Map<string, SeenChange>()
  for (const change of results.flatMap((result) => result.changes)) {
    // A release reports its chart's versions, and its parent reports the release.
    const other = changes.get(slotOf(change))
    const kept = other && change.layer === idOf(change.object) ? other : change
    changes.set(slotOf(change), { ...kept, versions: other?.versions ?? change.versions })
  }

  const gaps = results.flatMap((result) => result.gaps)
  const removals = results.flatMap((result) => result.removals)
  // The loop also visits what it appends: the contents of each layer that turns out to be deleted.
  for (const removal of removals) {
    const fate = fateOf(removal, layers, since, view)
    if (!fate) continue
    if ('reason' in fate) {
      gaps.push(fate)
      continue
    }
    const earlier = changes.get(slotOf(fate))
    changes.set(slotOf(fate), { ...fate, versions: fate.action === 'moved' ? earlier?.versions : undefined })
    const isNewlyDeleted = fate.action === 'deleted' && earlier?.action !== 'deleted'
    if (!isNewlyDeleted || !isLayer(fate.object) || isRemote(objectId(removal.layer))) continue
    const contents = contentsOf(fate.object, layers, since, view)
    removals.push(...contents.removals)
    gaps.push(...contents.gaps)
  }
  return { changes: [...changes.values()], gaps, refusals: results.flatMap(({ refusals }) => refusals) }
}
