import type { ObjectState } from '../state/object.ts'
import type { Facts } from './facts.ts'
import { failed, type Standing, working } from './standing.ts'

/** A suspended object acknowledges requests without acting, and a terminating one can stay Ready. */
export function suspendedOrTerminating(facts: Facts, { id, object, history }: ObjectState): Standing | undefined {
  const { terminatingSince } = history
  if (terminatingSince === undefined) {
    return object.spec?.suspend ? failed({ id, code: 'suspended' }, 'suspended') : undefined
  }
  const boundedByFlux = object.spec?.deletionPolicy === 'WaitForTermination'
  if (boundedByFlux || !facts.isPast(terminatingSince + facts.options.retryWindowMs)) {
    return working('being deleted', { state: 'terminating' })
  }
  return { ...failed({ id, code: 'deletion-stuck' }, 'its deletion does not finish'), state: 'terminating' }
}
