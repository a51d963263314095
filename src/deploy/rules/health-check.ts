/** Looks behind a Kustomization's failed health check, at the Flux objects or the rollouts that it waited for. */
import { idOf } from '../../findings.ts'
import type { Failure } from '../../flux/conditions.ts'
import { classify } from '../../flux/failure.ts'
import { unhealthyObjects } from '../../flux/failure-message.ts'
import { isFluxKind } from '../../flux/objects.ts'
import { isFault } from '../../workloads/state.ts'
import type { ObjectState } from '../state/object.ts'
import type { Rollout } from '../state/rollouts.ts'
import { type Standing, waiting, working } from '../state/standing.ts'
import type { Facts } from './facts.ts'
import { assessFailure, failureProblem } from './failure.ts'
import { isJudged } from './membership.ts'
import { askForPass, canRepeat } from './requests.ts'
import { rolloutsBehind } from './rollout.ts'

/** How long a failed health check waits for its pods to be read. */
const READ_PODS_MS = 2000
/** How long a Deployment's status may take to follow its pods. */
const LAGGING_DEPLOYMENT_MS = 5000

/** Undefined if the layer's own failure is all that there is to judge. */
export function followHealthCheck(facts: Facts, layer: ObjectState, failure: Failure): Standing | undefined {
  if (failure.reason !== 'HealthCheckFailed') return undefined
  return followChildren(facts, layer, failure) ?? followRollouts(facts, layer, failure)
}

/** When only Flux objects failed a health check, their own state says why. */
function followChildren(facts: Facts, layer: ObjectState, failure: Failure): Standing | undefined {
  const named = unhealthyObjects(failure.message).map(({ object }) => object)
  if (layer.object.spec?.kubeConfig || named.length === 0 || !named.every(({ kind }) => isFluxKind(kind)))
    return undefined
  const children = named.map((object) => facts.getIfAllowed(idOf(object))).filter((child) => typeof child === 'object')
  if (children.length < named.length) return undefined
  const unready = children.filter(({ reading }) => reading.phase !== 'ready')
  if (unready.length === 0) {
    // They have recovered since. One more pass shows whether the layer does too.
    const recoveredAt = Math.max(...children.map((child) => child.passes.endedAt.now))
    const isNews = recoveredAt > layer.passes.endedAt.now || layer.passes.freshAfterTick < 0
    return isNews ? askForPass(facts, layer, 'confirm', 'its children are Ready now') : undefined
  }
  for (const { id, reading } of unready) {
    if (!isJudged(facts, id) && reading.phase === 'failed')
      return assessFailure(facts, layer, reading.failure, { root: id })
  }
  const judged = unready.map(({ id }) => id).filter((id) => isJudged(facts, id))
  if (judged.length === 0) return undefined
  return waiting(judged, failureProblem(facts, layer.id, failure))
}

const wasHeldUpByInfrastructure = ({ phase, fault }: Rollout) =>
  phase !== 'failed' && fault?.category === 'infrastructure'

/** A Deployment still shows the deadline that its last version missed, and Flux's health check fails on it at once. */
const isDeploymentWithoutFault = ({ ref, phase, state }: Rollout) =>
  ref.kind === 'Deployment' && phase !== 'failed' && state !== undefined && !isFault(state.diagnosis)

/** When the pods are not to blame for a failed health check, they are waited for, and the check is then repeated. */
function followRollouts(facts: Facts, layer: ObjectState, failure: Failure): Standing | undefined {
  if (!facts.options.checksRollouts) return undefined
  const problem = failureProblem(facts, layer.id, failure)
  const { summary, cause } = problem.cause
  const failedAt = layer.passes.endedAt.now
  const { layers, rollouts } = facts.results
  const behind = rolloutsBehind(problem, [...rollouts.values()])
  const followed = layers.get(layer.id)
  const isReading =
    followed?.object !== layer.object ||
    followed.isPending ||
    behind.some((it) => it.phase === 'reading' || it.isLooking)
  if (isReading && !facts.isPast(failedAt + READ_PODS_MS)) return working(summary, { problem })
  if (behind.length === 0) return undefined

  const isTransient = behind.every(wasHeldUpByInfrastructure)
  const isOutdated = canRepeat(facts, layer, failure) && behind.every(isDeploymentWithoutFault)
  if (!isTransient && !isOutdated) return undefined
  if (behind.some(({ phase }) => phase !== 'ready')) return working(summary, { activity: 'checking', problem })
  // The infrastructure's fault is retried like any transient one, as if `retry-also` named its cause.
  if (isTransient)
    return assessFailure(facts, layer, failure, { known: { failure, cause: classify(failure, [cause]) } })
  // A check that fails well after the pods were ready did not fail on an outdated status.
  const lastReadyAt = Math.max(...behind.map(({ readyAt = 0 }) => readyAt))
  if (failedAt > lastReadyAt + LAGGING_DEPLOYMENT_MS) return undefined
  return askForPass(facts, layer, 'confirm', 'what had stalled is ready now')
}
