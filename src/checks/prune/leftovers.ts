/** Step 3 of `prune`: looks up what became of each object that a layer failed to delete. */
import type { DeployOutcome } from '../../deploy/outcome.ts'
import type { ObjectState } from '../../deploy/state/object.ts'
import { lookUpUnpruned, type UnprunedObject } from '../../deploy/unpruned.ts'
import { type Classification, classify } from '../../flux/failure.ts'
import { findInInventory } from '../../flux/inventory.ts'
import type { Cluster } from '../../kube/cluster.ts'
import type { LayerPrunes, Refusal } from './failed-prunes.ts'

/** `kept` is Flux 2.9's way: still in the inventory. `remote` is in another cluster, where the gate can't look. */
type Found = Exclude<UnprunedObject, { state: 'resolved' }> | { state: 'kept' | 'remote' }

export type Leftover = Refusal & { found: Found; cause: Classification }

export async function leftoverOf(
  cluster: Cluster,
  deploy: DeployOutcome,
  prunes: LayerPrunes,
  refusal: Refusal,
): Promise<Leftover | undefined> {
  const found = await find(cluster, deploy, prunes, refusal)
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
  { id, layer }: LayerPrunes,
  refusal: Refusal,
): Promise<Found | undefined> {
  const exists = layer !== undefined && objects.get(id) === layer
  const holds = (group?: string) => exists && findInInventory(layer.object, { ...refusal.object, group }) !== undefined
  const look = async (inGroup?: (group: string) => boolean) =>
    layer?.object.spec?.kubeConfig
      ? ({ state: 'remote' } as const)
      : lookUpUnpruned(cluster, refusal.object, id, inGroup)
  if (!exists || !holds()) {
    const wasPruned = exists && layer.history.lastReady !== undefined && refusal.retried
    const found = wasPruned ? undefined : await look()
    return found && found.state !== 'resolved' ? found : undefined
  }
  // What the inventory holds may be the object's successor in another API group.
  const namesake = await look((group) => !holds(group))
  if (namesake.state === 'present') return namesake
  if (!isStillRefused(layer)) return namesake.state === 'unknown' ? namesake : undefined
  return (await look()).state === 'resolved' ? undefined : { state: 'kept' }
}
