/** Where `reconcile` and `prune` annotate something that the API server refused. */
import type { ObjectRef } from '../findings.ts'
import { refusedBy } from '../flux/failure-message.ts'
import { refOfId } from '../flux/objects.ts'
import type { Place } from '../locate/place.ts'

/** Where to annotate a refusal, best first: the policy, the object, and the layer `id`. */
export function placesOf(message: string, object: ObjectRef | undefined, id: string): Place[] {
  const policies = refusedBy(message).policies.map((policy) => ({ policy }))
  return [...policies, ...(object ? [{ object, error: message }] : []), { object: refOfId(id), error: message }]
}
