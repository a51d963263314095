/**
 * The `rollout` check. It picks the rollouts that get a finding, and has the other files of this folder word them.
 * Where a pod says why a layer failed, the pod's error replaces the layer's.
 */

import type { RunContext } from '../../context.ts'
import type { DeployOutcome, Rollout, RolloutsOutcome } from '../../deploy/outcome.ts'
import { explainsMoreThanFlux, rolloutsBehind } from '../../deploy/rules/rollout.ts'
import { idOf, type ObjectRef } from '../../findings.ts'
import { append, groupBy } from '../../lists.ts'
import type { Settings } from '../../settings/settings.ts'
import { isSoftened } from '../../settings/warn-only.ts'
import { elapsed, someOf } from '../../words.ts'
import { isFault } from '../../workloads/state.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { heldUp, parentOf } from '../deploy-layers.ts'
import { changeFindings } from './changes-findings.ts'
import { type EndedBy, sameCauseKey, type UnreadyRollout, unreadyFinding } from './failure.ts'
import { remarksOnReady, uncheckedFindings } from './remarks.ts'
import { leftByRemediation } from './running.ts'

interface RolloutFindings {
  findings: DeployFinding[]
  /** The layers whose failure, or whose lateness, these errors explain. */
  explained: Set<string>
}

const ORDER: EndedBy[] = ['failed', 'layer-failed', 'timeout', 'unfinished']

export function checkRollout(
  { settings, interrupt }: RunContext,
  deploy: DeployOutcome,
  seen: RolloutsOutcome,
  retired: ObjectRef[],
): RolloutFindings {
  const hasTimedOut = seen.cutShort?.by === 'stopped' && !interrupt.aborted
  // Where a second layer has overwritten an object, the error that names both layers is the one that stands.
  const overwritten = seen.faults.flatMap((it) =>
    it.fault === 'declared-twice' && it.isOverwritten ? idOf(it.object) : [],
  )
  const unready = unreadyRollouts(settings, deploy, seen, hasTimedOut).filter(
    (it) => !overwritten.includes(idOf(it.rollout.ref)),
  )
  unready.sort((a, b) => ORDER.indexOf(a.endedBy) - ORDER.indexOf(b.endedBy))
  const errors = groupBy(unready, sameCauseKey).map((group) => {
    const [{ rollout, endedBy }] = group
    const finding = unreadyFinding(group, settings, parentOf(deploy, rollout.layer))
    const running = endedBy === 'layer-failed' && leftByRemediation(deploy.objects.get(rollout.layer)?.object)
    return running ? { ...finding, running, serving: undefined } : finding
  })
  const reported = new Set(unready.flatMap(({ rollout }) => (rollout.phase === 'failed' ? idOf(rollout.ref) : [])))
  const faults = seen.faults.filter((it) => it.fault !== 'object-missing' || !reported.has(idOf(it.object)))
  const remarks = seen.rollouts.filter(({ phase }) => phase === 'ready').flatMap(remarksOnReady)
  return {
    findings: [
      ...errors,
      ...(hasTimedOut ? unobserved(seen, settings) : []),
      // Several changes can lead to one warning, as when two deleted workloads served the same Service.
      ...groupBy(remarks, ({ message }) => message).map(([first]) => first),
      ...uncheckedFindings(seen, settings),
      ...changeFindings({ ...seen, faults }, { retired, context: settings.context }),
    ],
    explained: new Set(errors.flatMap((it) => (isSoftened(it, settings.warnOnly) ? [] : (it.blocked ?? [])))),
  }
}

/** The error for workloads that were Ready when time ran out, but not yet for as long as `observe` says. */
function unobserved({ rollouts }: RolloutsOutcome, { observeMs, timeoutMs }: Settings): DeployFinding[] {
  const ids = rollouts.filter(({ isBeingObserved }) => isBeingObserved).map(({ ref }) => idOf(ref))
  if (ids.length === 0) return []
  return [
    {
      check: 'rollout',
      code: 'timeout',
      severity: 'error',
      class: 'timeout',
      title: `${someOf(ids, 2)} could not be observed for ${elapsed(observeMs)}`,
      message: `The gate timed out after ${elapsed(timeoutMs)}. By then ${someOf(ids, 5)} had become Ready, but not for long enough.`,
      advice: 'Raise `timeout`, so that it covers both the rollout and `observe`.',
    },
  ]
}

/** The rollouts that get a finding, each with what ended the wait for it and the layers that it holds up. */
function unreadyRollouts(
  { warnOnly }: Settings,
  deploy: DeployOutcome,
  seen: RolloutsOutcome,
  hasTimedOut: boolean,
): UnreadyRollout[] {
  const heldUpBy = heldUp(deploy)
  const failedLayersOf = new Map<Rollout, string[]>()
  for (const problem of deploy.problems) {
    for (const rollout of rolloutsBehind(problem, seen.rollouts)) append(failedLayersOf, rollout, problem.id)
  }
  const isLayerSoftened = isSoftened({ check: deploy.options.fluxCheck, code: 'reconcile-failed' }, warnOnly)

  return seen.rollouts.flatMap((rollout): UnreadyRollout[] => {
    const { phase, layer, state, fault, alreadyFailing } = rollout
    const reportAs = (endedBy: EndedBy, layers: string[]) => [
      { rollout, endedBy, blocked: heldUpBy(withWaitingParents(deploy, layers)) },
    ]
    const mayReplaceLayerError =
      !isLayerSoftened && !isSoftened({ check: 'rollout', code: 'rollout-failed', alreadyFailing }, warnOnly)
    const failedLayers = failedLayersOf.get(rollout)
    if (failedLayers) {
      // One that is ready by now is the cause only if a rollback made it so, or the fault was the infrastructure's.
      const isUndone = leftByRemediation(deploy.objects.get(layer)?.object) !== undefined
      const isCause = phase !== 'ready' || (fault !== undefined && (isUndone || fault.category === 'infrastructure'))
      if (!isCause || !explainsMoreThanFlux(rollout))
        return phase === 'failed' && isLayerSoftened ? reportAs('failed', []) : []
      if (mayReplaceLayerError) return reportAs('layer-failed', failedLayers)
    }
    const waiting = isAwaitedByLayer(deploy, rollout) ? [layer] : []
    if (phase === 'failed') return reportAs('failed', waiting)
    if (phase === 'ready' || phase === 'unread') return []
    // Flux's own report of the timeout will do for a layer whose pods add nothing.
    const addsNothing = waiting.length > 0 && !explainsMoreThanFlux(rollout) && mayReplaceLayerError
    if (hasTimedOut) return addsNothing ? [] : reportAs('timeout', waiting)
    return isFault(state?.diagnosis) ? reportAs('unfinished', []) : []
  })
}

/** Whether the object's layer is still waiting for its health. */
function isAwaitedByLayer({ standings, objects }: DeployOutcome, { layer, ref }: Rollout): boolean {
  const activity = standings.get(layer)?.activity
  const { kind, spec } = objects.get(layer)?.object ?? {}
  if (kind === 'HelmRelease') return activity === 'working'
  const isChecked = spec?.wait || spec?.healthChecks?.some((check) => idOf({ ...ref, ...check }) === idOf(ref))
  return activity === 'checking' && isChecked === true
}

function withWaitingParents(deploy: DeployOutcome, layers: string[]): string[] {
  const all = new Set(layers)
  for (const layer of all) {
    const parent = parentOf(deploy, layer)
    if (parent && deploy.standings.get(parent)?.activity === 'checking') all.add(parent)
  }
  return [...all]
}
