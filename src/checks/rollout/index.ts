/** Turns the rollouts into findings. One cause stays one error: where a pod says why a layer failed, the pod's stands. */
import type { DeployOutcome } from '../../deploy/outcome.ts'
import { knowsWhy, rolloutsBehind } from '../../deploy/rollouts/blame.ts'
import type { RolloutsOutcome } from '../../deploy/rollouts/outcome.ts'
import type { Rollout } from '../../deploy/rollouts/rollout.ts'
import { idOf } from '../../findings.ts'
import { append } from '../../lists.ts'
import type { Settings } from '../../settings/settings.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { heldUp } from '../held-up.ts'
import { changeWarnings } from './changes.ts'
import { type Occasion, sameCauseKey, troubleFinding, type UnreadyRollout } from './failure.ts'
import { remarksOnReady, uncheckedFindings } from './remarks.ts'
import { remediationOf } from './running.ts'

interface RolloutFindings {
  findings: DeployFinding[]
  /** The layers whose failure, or whose lateness, these errors explain. */
  explained: Set<string>
}

const ORDER: Occasion[] = ['failed', 'layer-failed', 'timeout', 'unfinished']

export function checkRollout(
  settings: Settings,
  deploy: DeployOutcome,
  seen: RolloutsOutcome,
  isInterrupted: boolean,
): RolloutFindings {
  const troubles = troublesOf(settings, deploy, seen, isInterrupted)
  const groups = new Map<string, [UnreadyRollout, ...UnreadyRollout[]]>()
  for (const trouble of troubles.sort((a, b) => ORDER.indexOf(a.occasion) - ORDER.indexOf(b.occasion))) {
    append(groups, sameCauseKey(trouble), trouble)
  }
  const errors = [...groups.values()].map((group) => {
    const [{ rollout, occasion }] = group
    const finding = troubleFinding(group, settings, parentOf(deploy, rollout.layer))
    const running = occasion === 'layer-failed' && remediationOf(deploy.objects.get(rollout.layer)?.object)
    return running ? { ...finding, running } : finding
  })
  const remarks = seen.rollouts.filter(({ phase }) => phase === 'ready').flatMap(remarksOnReady)
  return {
    findings: [...errors, ...remarks, ...uncheckedFindings(seen, settings), ...changeWarnings(seen)],
    explained: new Set(settings.warnOnly.includes('rollout') ? [] : troubles.flatMap(({ blocked }) => blocked)),
  }
}

function troublesOf(
  { warnOnly }: Settings,
  deploy: DeployOutcome,
  seen: RolloutsOutcome,
  isInterrupted: boolean,
): UnreadyRollout[] {
  const heldUpBy = heldUp(deploy)
  const gaveUp = new Map<Rollout, string[]>()
  for (const problem of deploy.problems) {
    for (const rollout of rolloutsBehind(problem, seen.rollouts)) append(gaveUp, rollout, problem.id)
  }
  const hasTimedOut = seen.cutShort?.by === 'stopped' && !isInterrupted
  const mayStandIn = !warnOnly.includes('reconcile') && !warnOnly.includes('rollout')

  return seen.rollouts.flatMap((rollout): UnreadyRollout[] => {
    const { phase, layer, state, fault } = rollout
    const trouble = (occasion: Occasion, layers: string[]) => [
      { rollout, occasion, blocked: heldUpBy(withWaitingParents(deploy, layers)) },
    ]
    const failedLayers = gaveUp.get(rollout)
    if (failedLayers) {
      // One that is ready by now is the cause only if a rollback made it so, or the fault was the infrastructure's.
      const isUndone = remediationOf(deploy.objects.get(layer)?.object) !== undefined
      const isCause = phase !== 'ready' || (fault !== undefined && (isUndone || fault.outlook === 'passing'))
      if (!isCause || !knowsWhy(rollout))
        return phase === 'failed' && warnOnly.includes('reconcile') ? trouble('failed', []) : []
      if (mayStandIn) return trouble('layer-failed', failedLayers)
    }
    const waiting = awaits(deploy, rollout) ? [layer] : []
    if (phase === 'failed') return trouble('failed', waiting)
    if (phase === 'ready' || phase === 'unread') return []
    // Flux's own report of the timeout will do for a layer whose pods add nothing.
    if (hasTimedOut) return waiting.length > 0 && !knowsWhy(rollout) && mayStandIn ? [] : trouble('timeout', waiting)
    return (state?.symptom?.outlook ?? 'slow') === 'slow' ? [] : trouble('unfinished', [])
  })
}

/** Whether the object's layer is still waiting for its health. */
function awaits({ standings, objects }: DeployOutcome, { layer, ref }: Rollout): boolean {
  const activity = standings.get(layer)?.activity
  const { kind, spec } = objects.get(layer)?.object ?? {}
  if (kind === 'HelmRelease') return activity === 'working'
  const isChecked = spec?.wait || spec?.healthChecks?.some((check) => idOf({ ...ref, ...check }) === idOf(ref))
  return activity === 'checking' && isChecked === true
}

const parentOf = ({ layers }: DeployOutcome, layer: string) => layers.find(({ id }) => id === layer)?.parent

function withWaitingParents(deploy: DeployOutcome, layers: string[]): string[] {
  const all = new Set(layers)
  for (const layer of all) {
    const parent = parentOf(deploy, layer)
    if (parent && deploy.standings.get(parent)?.activity === 'checking') all.add(parent)
  }
  return [...all]
}
