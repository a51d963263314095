/**
 * Looks up what became of an object that a Kustomization failed to delete. The engine asks before it confirms a
 * PruneFailed, and the `prune` check asks after the verdict.
 */
import type { ObjectRef } from '../findings.ts'
import { ownerIdOf } from '../flux/objects.ts'
import { isExemptFromPrune } from '../flux/ownership.ts'
import { ApiError, type Cluster, type Metadata, type Resource } from '../kube/cluster.ts'

export type UnprunedObject =
  /** Gone, adopted by another Kustomization, or marked for Flux to leave alone. */
  | { state: 'resolved' }
  | { state: 'present'; resource: Resource; metadata: Metadata }
  | { state: 'unknown'; error: ApiError }

/** Flux names no API group, so each group that has the kind is asked. */
export async function lookUpUnpruned(
  cluster: Cluster,
  object: ObjectRef,
  layerId: string,
  inGroup: (group: string) => boolean = () => true,
): Promise<UnprunedObject> {
  const unknown = (error: unknown): UnprunedObject => {
    if (error instanceof ApiError) return { state: 'unknown', error }
    throw error
  }
  const lookUp = async (resource: Resource): Promise<UnprunedObject> => {
    const metadata = await cluster.getMetadata(resource, object)
    const isOrphan = metadata && (ownerIdOf({ metadata }) ?? layerId) === layerId && !isExemptFromPrune(metadata)
    return isOrphan ? { state: 'present', resource, metadata } : { state: 'resolved' }
  }
  try {
    const resources = (await cluster.resourcesOfKind(object.kind)).filter(
      (it) => it.namespaced === Boolean(object.namespace) && inGroup(it.group),
    )
    const results = await Promise.all(resources.map((resource) => lookUp(resource).catch(unknown)))
    const first = (wanted: UnprunedObject['state']) => results.find(({ state }) => state === wanted)
    return first('present') ?? first('unknown') ?? { state: 'resolved' }
  } catch (error) {
    return unknown(error)
  }
}
