/** What became of the objects of a Kustomization or HelmRelease that the deploy deleted. */
import type { FluxObject } from '../../flux/objects.ts'
import { changeLogOf } from './events.ts'
import { type LayerChanges, type LayerEvidence, UNCHANGED } from './evidence.ts'
import { deletedByHelm, implied, objectsOf, prunes } from './inventories.ts'
import { loggedChanges, unlogged } from './logged.ts'
import { leftRunning, search, workloadKindsIn } from './writes.ts'

function keepsObjects(layer: FluxObject): boolean {
  const { suspend, deletionPolicy = 'MirrorPrune' } = layer.spec ?? {}
  if (suspend || layer.kind === 'HelmRelease') return suspend === true
  return deletionPolicy === 'Orphan' || (deletionPolicy === 'MirrorPrune' && !prunes(layer))
}

/** `last` is absent if the layer had gone before the gate looked. */
export function removedLayerChanges(id: string, last: FluxObject | undefined, evidence: LayerEvidence): LayerChanges {
  const held = objectsOf(last)
  if (last && keepsObjects(last) && last.status?.inventory) {
    return { ...UNCHANGED, changes: implied('left-running', held, id) }
  }
  const isRelease = id.startsWith('HelmRelease/')
  // Its last Event bears the last revision that it applied, which is not this deploy's.
  const events = isRelease ? { items: [] } : evidence.events()
  if (!events) return { ...UNCHANGED, pending: true }
  const log = changeLogOf(events.items, { ...evidence.period, includes: undefined, until: Infinity })
  const logged = loggedChanges(log, id, [], held).filter(
    ({ action }) => action === 'deleted' || action === 'left-running',
  )
  if (last?.status?.inventory || logged.length > 0) {
    const rest = unlogged(held, log)
    const hasFailed = events.items.some(({ message }) => message?.includes('unable to prune'))
    return {
      ...UNCHANGED,
      changes: [...logged, ...(isRelease ? deletedByHelm(rest, id) : implied('deleted', hasFailed ? [] : rest, id))],
    }
  }
  const strays = search(evidence, last && !keepsObjects(last) ? [] : workloadKindsIn(), true)
  return { changes: leftRunning(strays, id), gaps: ['unseen-before'], refusals: [], pending: strays.pending }
}
