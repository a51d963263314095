import { isSuspended } from '../../flux/objects.ts'
import type { ObjectState } from '../state/object.ts'
import type { Facts } from './facts.ts'
import { request } from './requests.ts'
import { failed, type Standing, working } from './standing.ts'

/** A suspended object acknowledges requests without acting, and a terminating one can stay Ready. */
export function suspendedOrTerminating(facts: Facts, state: ObjectState): Standing | undefined {
  const { id, object, history } = state
  const { terminatingSince } = history
  if (terminatingSince === undefined) {
    return isSuspended(object) ? failed({ id, code: 'suspended' }, 'suspended') : undefined
  }
  const boundedByFlux = object.spec?.deletionPolicy === 'WaitForTermination'
  if (boundedByFlux || !facts.isPast(terminatingSince + facts.options.retryWindowMs)) {
    // What refused the delete before the run may have been lifted, and Flux's own retries are far apart by now.
    const isStale = history.firstSeen.metadata.deletionTimestamp && !boundedByFlux && !state.requests.sent.confirm
    return working('being deleted', {
      state: 'terminating',
      request: isStale ? request(facts, state, 'confirm') : undefined,
    })
  }
  return { ...failed({ id, code: 'deletion-stuck' }, 'its deletion does not finish'), state: 'terminating' }
}
