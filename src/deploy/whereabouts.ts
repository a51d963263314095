import type { ObjectRef } from '../findings.ts'
import { ownerIdOf } from '../flux/objects.ts'
import { isExemptFromPrune } from '../flux/prune.ts'
import { ApiError, type Cluster, type Metadata, type Resource } from '../kube/cluster.ts'

export type Whereabouts =
  /** Gone, adopted by another Kustomization, or marked for Flux to leave alone. */
  | { state: 'cleared' }
  | { state: 'present'; resource: Resource; metadata: Metadata }
  | { state: 'unknown'; error: ApiError }

/** What became of an object that a layer failed to delete. Flux names no API group, so each one with the kind is asked. */
export async function whereabouts(
  cluster: Cluster,
  object: ObjectRef,
  layerId: string,
  inGroup: (group: string) => boolean = () => true,
): Promise<Whereabouts> {
  const unknown = (error: unknown): Whereabouts => {
    if (error instanceof ApiError) return { state: 'unknown', error }
    throw error
  }
  const lookUp = async (resource: Resource): Promise<Whereabouts> => {
    const metadata = await cluster.getMetadata(resource, object)
    const isOrphan = metadata && (ownerIdOf({ metadata }) ?? layerId) === layerId && !isExemptFromPrune(metadata)
    return isOrphan ? { state: 'present', resource, metadata } : { state: 'cleared' }
  }
  try {
    const resources = (await cluster.resourcesOfKind(object.kind)).filter(
      (it) => it.namespaced === Boolean(object.namespace) && inGroup(it.group),
    )
    const results = await Promise.all(resources.map((resource) => lookUp(resource).catch(unknown)))
    const first = (wanted: Whereabouts['state']) => results.find(({ state }) => state === wanted)
    return first('present') ?? first('unknown') ?? { state: 'cleared' }
  } catch (error) {
    return unknown(error)
  }
}
