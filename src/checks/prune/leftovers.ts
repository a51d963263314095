/** Looks up what became of the objects that a layer failed to delete. */
import type { DeployOutcome } from '../../deploy/outcome.ts'
import type { ObjectState } from '../../deploy/state/object.ts'
import { type Whereabouts, whereabouts } from '../../deploy/whereabouts.ts'
import { type Classification, classify } from '../../flux/failure.ts'
import { findInInventory } from '../../flux/inventory.ts'
import type { Cluster } from '../../kube/cluster.ts'
import type { Refusal } from './evidence.ts'
import type { Suspect } from './suspects.ts'

/** `kept` is Flux 2.9's way: still in the inventory. `remote` is in another cluster, where the gate can't look. */
type Found = Exclude<Whereabouts, { state: 'cleared' }> | { state: 'kept' | 'remote' }

export type Leftover = Refusal & { found: Found; cause: Classification }

export async function leftoverOf(
  cluster: Cluster,
  deploy: DeployOutcome,
  suspect: Suspect,
  refusal: Refusal,
): Promise<Leftover | undefined> {
  const found = await find(cluster, deploy, suspect, refusal)
  const failure = { kind: 'Kustomization', reason: 'PruneFailed', message: refusal.error ?? '' }
  return found && { ...refusal, found, cause: classify(failure, deploy.options.retryAlso) }
}

/** Flux's last word on the layer's prune was a failure. */
function isStillRefused({ object, reading }: ObjectState): boolean {
  if (reading.phase === 'failed') return reading.failure.reason === 'PruneFailed'
  return !reading.applied && object.status?.history?.[0]?.lastReconciledStatus === 'PruneFailed'
}

async function find(
  cluster: Cluster,
  { objects }: DeployOutcome,
  { id, layer }: Suspect,
  refusal: Refusal,
): Promise<Found | undefined> {
  const exists = layer !== undefined && objects.get(id) === layer
  const holds = (group?: string) => exists && findInInventory(layer.object, { ...refusal.object, group }) !== undefined
  const look = async (inGroup?: (group: string) => boolean) =>
    layer?.object.spec?.kubeConfig ? ({ state: 'remote' } as const) : whereabouts(cluster, refusal.object, id, inGroup)
  if (!exists || !holds()) {
    const wasPruned = exists && layer.history.lastReady !== undefined && refusal.retried
    const found = wasPruned ? undefined : await look()
    return found && found.state !== 'cleared' ? found : undefined
  }
  // What the inventory holds may be the object's successor in another API group.
  const namesake = await look((group) => !holds(group))
  if (namesake.state === 'present') return namesake
  if (!isStillRefused(layer)) return namesake.state === 'unknown' ? namesake : undefined
  return (await look()).state === 'cleared' ? undefined : { state: 'kept' }
}
