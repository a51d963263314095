import type { ObjectState } from '../state/object.ts'
import { isOfDeploy } from '../state/target.ts'
import { awaitConfig } from './config.ts'
import { awaitDependencies, unblock } from './dependencies.ts'
import type { Facts } from './facts.ts'
import { classified, inProgress } from './failure.ts'
import { assessKustomizationFailure, failedAt, failsAsBefore } from './kustomization-failure.ts'
import { suspendedOrTerminating } from './lifecycle.ts'
import { pendingParents, unlessParentPending } from './parents.ts'
import { askForPass, expectPass } from './requests.ts'
import { hasBeenReady } from './revisions.ts'
import { done, type Standing, waiting } from './standing.ts'
import type { Upstream } from './upstream.ts'

export function assessKustomization(facts: Facts, layer: ObjectState, upstream: Upstream): Standing {
  const { reading } = layer
  const unavailable = suspendedOrTerminating(facts, layer)
  if (unavailable?.activity === 'failed' && facts.target)
    return unlessParentPending(facts, layer, () => unavailable, unavailable.problem)
  if (upstream.pending) {
    const { pending, generator } = upstream
    return generator && pending.problem ? unlessParentPending(facts, generator, () => pending) : pending
  }
  if (unavailable) return unavailable

  if (hasBeenReady(facts, layer, upstream.revision)) {
    const stale = awaitConfig(facts, layer, { since: layer.passes.readySince })
    // Ready with old variables proves nothing, so a failure since then counts.
    if (!stale || reading.phase !== 'failed') return stale ?? assessReady(facts, layer, upstream.revision)
  }
  if (reading.phase === 'running') {
    const standing = inProgress(layer, reading.detail)
    const hasChange = reading.revision === upstream.revision || isOfDeploy(facts, reading.revision)
    return reading.applied && hasChange
      ? (failsAsBefore(facts, layer) ?? { ...standing, activity: 'checking' })
      : standing
  }
  if (reading.phase === 'failed' && failedAt(facts, layer, upstream.revision)) {
    const known = classified(facts, reading.failure)
    const judge = () => assessKustomizationFailure(facts, layer, reading.failure)
    if (known.cause.class !== 'real') return judge()
    return unlessParentPending(facts, layer, judge, { id: layer.id, code: 'reconcile-failed', ...known })
  }
  const blocked = awaitDependencies(facts, layer)
  if (blocked) return blocked
  if (reading.phase === 'blocked') return unblock(facts, layer)
  if (reading.phase === 'failed' && reading.revision === undefined) {
    return askForPass(
      facts,
      layer,
      'wake',
      `failed at an unknown revision: ${classified(facts, reading.failure).cause.summary}`,
    )
  }
  const last = layer.object.status?.lastAppliedRevision
  const detail = last && last !== upstream.revision ? `still at ${last}` : 'not reconciled yet'
  // A new revision wakes a layer, unless that is the one it attempted last.
  const wakesIt = reading.phase === 'unseen' || layer.object.status?.lastAttemptedRevision !== upstream.revision
  return expectPass(facts, layer, detail, wakesIt)
}

function assessReady(facts: Facts, layer: ObjectState, served: string): Standing {
  // A selected parent is awaited in its own right.
  const unselected = pendingParents(facts, [layer.id]).filter((id) => !facts.options.kustomizations.has(id))
  if (unselected.length > 0) return waiting(unselected)
  // Flux starts a dependant only once this layer has the source's latest revision.
  const isBehind = layer.reading.phase === 'blocked' && layer.object.status?.lastAppliedRevision !== served
  if (!isBehind) return done()
  const { waitsFor, request } = awaitDependencies(facts, layer) ?? unblock(facts, layer)
  return { ...done(), waitsFor, request }
}
