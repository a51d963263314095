/** Flux's own objects before and after the change, for the checks of how they refer to each other. */
import { idOf } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import type { FluxObject } from '../../flux/objects.ts'
import type { Lines } from '../lines.ts'
import type { Live } from '../live.ts'
import type { Planned } from '../planner.ts'
import type { Edit } from './edits.ts'
import type { Removal } from './removals.ts'

export interface Graph {
  planned: Planned
  live: Live
  lines: Lines
  /** Kustomizations and HelmReleases, as the change leaves them and as they are. */
  next: Map<string, FluxObject>
  present: Map<string, FluxObject>
  /** The ids of those that the change creates or alters, or that Flux has yet to apply. */
  affected: Set<string>
  /** Of these, the ones that are the change's own doing. */
  altered: Set<string>
  /** The inventory ids of what the change deletes. */
  deleted: Set<string>
}

export async function graphOf(
  planned: Planned,
  live: Live,
  lines: Lines,
  edits: Edit[],
  removals: Removal[],
): Promise<Graph> {
  const { future, layers } = planned
  const releases = await live.flux('HelmRelease')
  const here = edits.filter(({ plan }) => !plan.layer.spec?.kubeConfig)
  const deleted = removals.filter(({ action, holder }) => action === 'deleted' && !holder.spec?.kubeConfig)
  const unapplied = [...future.plans.values()].filter(({ applied }) => !applied)
  return {
    planned,
    live,
    lines,
    next: new Map([...layers, ...future.flux('HelmRelease', releases)]),
    present: new Map([...future.liveLayers, ...releases]),
    affected: new Set([...here.map(({ ref }) => idOf(ref)), ...unapplied.map(({ id }) => id)]),
    altered: new Set(here.filter(({ evidence }) => evidence !== 'pending').map(({ ref }) => idOf(ref))),
    deleted: new Set(deleted.map(({ ref }) => inventoryId(ref))),
  }
}
