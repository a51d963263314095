/** What a Kustomization's status and Events say of a delete that failed. */
import { pruneFailures } from './failure-message.ts'
import { findInInventory } from './inventory.ts'
import type { FluxObject, KubeEvent } from './objects.ts'

/** From Flux 2.9 what could not be deleted stays in the inventory, and each pass tries again. */
export const keepsUnpruned = (layer: FluxObject, message: string): boolean =>
  pruneFailures(message).some(({ object }) => findInInventory(layer, object))

export const isPruneFailure = ({ reason, message = '', involvedObject }: KubeEvent): boolean =>
  involvedObject.kind === 'Kustomization' && (reason === 'PruneFailed' || message.includes('unable to prune objects'))
