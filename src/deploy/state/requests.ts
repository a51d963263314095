/** Part of an `ObjectState`: how many reconcile requests the gate has sent, and the one that Flux has yet to answer. */
import { type FluxObject, requestTokenOf } from '../../flux/objects.ts'
import type { Moment } from './moment.ts'

export type Purpose = 'wake' | 'unblock' | 'reread' | 'confirm' | 'retry' | 'fetch'

export interface PendingRequest extends Moment {
  readonly purpose: Purpose
  readonly resourceVersion?: string
  readonly generation?: number
  /** The tokens that the object had before. */
  readonly earlier: readonly (string | undefined)[]
  /** It was not written, because the object has a newer state. It is void once that state is here. */
  readonly hadConflict?: boolean
}

export interface Requests {
  readonly pending?: PendingRequest
  readonly sent: Readonly<Partial<Record<Purpose, number>>>
}

export const NO_REQUESTS: Requests = { sent: {} }

/** How long a request may be missing from a changed object before it is taken to have been removed. */
const LOST_AFTER_MS = 2000

const counted = ({ sent }: Requests, purpose: Purpose, step: number) => ({
  ...sent,
  [purpose]: (sent[purpose] ?? 0) + step,
})

export function withRequest(requests: Requests, purpose: Purpose, object: FluxObject, moment: Moment): Requests {
  const { resourceVersion, generation } = object.metadata
  const earlier = [undefined, requestTokenOf(object), object.status?.lastHandledReconcileAt]
  return { sent: counted(requests, purpose, 1), pending: { ...moment, purpose, resourceVersion, generation, earlier } }
}

export const withConflict = ({ sent, pending }: Requests): Requests => ({
  sent,
  pending: pending && { ...pending, hadConflict: true },
})

/** What a state of the object makes of the pending request. */
export function settle(requests: Requests, object: FluxObject): { requests: Requests; answered?: PendingRequest } {
  const { sent, pending } = requests
  if (pending?.hadConflict && pending.resourceVersion !== object.metadata.resourceVersion) {
    return { requests: { sent: counted(requests, pending.purpose, -1) } }
  }
  // Someone may overwrite the token, so any that is newer than the request answers it.
  const isAnswered = pending && !pending.earlier.includes(object.status?.lastHandledReconcileAt)
  return isAnswered ? { requests: { sent }, answered: pending } : { requests }
}

/** When to give up on a request, if the object has changed since and bears no trace of it. */
export function lostAt({ pending }: Requests, object: FluxObject): number | undefined {
  const hasChanged = pending && pending.resourceVersion !== object.metadata.resourceVersion
  return hasChanged && pending.earlier.includes(requestTokenOf(object)) ? pending.now + LOST_AFTER_MS : undefined
}
