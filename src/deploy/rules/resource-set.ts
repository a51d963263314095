/**
 * The rule for a Flux Operator ResourceSet. It is no layer, but one that this deploy changes may yet create or change
 * layers.
 */
import { unchangedSince } from '../../flux/config.ts'
import { isSuspended } from '../../flux/objects.ts'
import { deferred, done, type Standing, working } from '../state/standing.ts'
import { appliedAt, hasChangedSpec, isBeforeDeploy, parentsOf } from './applied.ts'
import type { Facts } from './facts.ts'
import { classified } from './failure.ts'
import { isJudged } from './membership.ts'

/** How long the operator is given to apply, where its status can't be read or it has gone on to health checks. */
const APPLY_MS = 5000

/** Where it stands once the layers above it have applied. Undefined if it has no part in this deploy. */
export function assessResourceSet(facts: Facts, id: string): Standing | undefined {
  const parents = parentsOf(facts, id).filter((parent) => isJudged(facts, parent))
  if (parents.length === 0) return undefined
  const state = facts.getIfAllowed(id)
  if (state === 'forbidden') return assessUnread(facts, parents)
  if (!state || isSuspended(state.object)) return done()
  const { reading, passes } = state
  if (reading.phase === 'ready') return done()
  const isChanged = hasChangedSpec(facts, state)
  if (!isChanged) return isChanged === undefined ? working('looking it up') : done()

  if (reading.phase === 'unseen') return working('not reconciled yet')
  if (reading.phase !== 'failed') {
    const since = Math.max(passes.runningSeenAt?.now ?? 0, appliedAt(facts, parents).now)
    return working(reading.detail, facts.isPast(since + APPLY_MS) ? { activity: 'checking' } : {})
  }
  // The operator retries by itself, and the gate may not ask it to.
  const known = classified(facts, reading.failure)
  const { retryWindowMs: forMs } = facts.options
  const mayMend = !reading.failure.stalled && !facts.isPast((state.history.failingSince?.now ?? 0) + forMs)
  if (mayMend || known.cause.class === 'waiting') return working(known.cause.summary, { activity: 'checking' })
  const how =
    known.cause.class === 'real'
      ? ({ code: 'reconcile-failed' } as const)
      : ({ code: 'retries-exhausted', retries: 0, forMs } as const)
  return deferred({ id, ...known, ...how }, known.cause.summary)
}

function assessUnread(facts: Facts, parents: string[]): Standing {
  const layers = parents.flatMap((parent) => facts.peek(parent)?.object ?? [])
  if (layers.every((layer) => isBeforeDeploy(facts, unchangedSince(layer)))) return done()
  if (!facts.isPast(appliedAt(facts, parents).now + APPLY_MS)) return working('may be applying')
  return { ...done(), warnings: [{ code: 'resourceset-unread' }] }
}
