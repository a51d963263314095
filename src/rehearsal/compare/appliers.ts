/** Where and when a layer or release acts. */
import type { ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import type { Builds } from '../build/index.ts'

/** Whether a layer or release applies to another cluster. */
export const isRemote = ({ spec }: FluxObject): boolean => Boolean(spec?.kubeConfig)

/** Objects in other clusters can share an inventory id with each other, and with one in this cluster. */
export const keyAcrossClusters = (ref: ObjectRef, applier: FluxObject): string =>
  `${inventoryId(ref)} ${isRemote(applier) ? objectId(applier) : ''}`

/** Whether what this layer or release would do happens in this cluster, and now. */
export const takesEffect = ({ layer, applier }: { layer: string; applier: FluxObject }, { after }: Builds): boolean =>
  !isRemote(applier) && !applier.spec?.suspend && !after.affected.get(layer)?.layer.spec?.suspend
