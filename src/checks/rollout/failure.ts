/** The finding for objects that do not run, for one cause. */
import type { Rollout } from '../../deploy/rollouts/rollout.ts'
import { type FailureClass, idOf } from '../../findings.ts'
import { refOfId } from '../../flux/objects.ts'
import type { Settings } from '../../settings/settings.ts'
import { count, elapsed, someOf } from '../../words.ts'
import { symptom } from '../../workloads/causes.ts'
import type { Symptom } from '../../workloads/state.ts'
import { ALREADY_FAILING } from '../advice.ts'
import { kubectl, kubectlLogs } from '../commands.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { runningIn } from './running.ts'

/** `failed` is the rollout's own verdict. Otherwise its layer gave up on it, the run timed out, or another error ended the run. */
export type Occasion = 'failed' | 'layer-failed' | 'timeout' | 'unfinished'

export interface UnreadyRollout {
  rollout: Rollout
  occasion: Occasion
  /** The layers that fail or wait because of it. */
  blocked: string[]
}

/** A rollback takes the evidence away, so the last fault stands in for it. */
export function symptomOf({ state, fault }: Rollout): Symptom {
  const present = state?.ready ? undefined : state?.symptom
  const isBetweenFaults =
    !present || (present.outlook === 'slow' && fault?.pod !== undefined && fault.container?.restarted)
  return (
    (isBetweenFaults ? fault : undefined) ??
    present ??
    symptom('pod-starting', state?.detail ?? 'it has not been read yet')
  )
}

/** Troubles that one fix would end. */
export function sameCauseKey({ rollout, occasion }: UnreadyRollout): string {
  const { cause, summary, container, outlook } = symptomOf(rollout)
  const isShared = outlook === 'passing' || container !== undefined || cause === 'config-missing'
  return [occasion === 'timeout', cause, summary, isShared ? container?.image : idOf(rollout.ref)].join()
}

function verdictOf(occasion: Occasion, { outlook }: Symptom): { code: string; class: FailureClass } {
  if (outlook === 'passing') return { code: 'rollout-failed', class: 'infrastructure' }
  return occasion === 'timeout' && outlook === 'slow'
    ? { code: 'timeout', class: 'timeout' }
    : { code: 'rollout-failed', class: 'real' }
}

function spanOf(occasion: Occasion, { outlook }: Symptom, { timeoutMs, retryWindowMs }: Settings): string {
  if (occasion === 'failed') return outlook === 'lasting' ? '' : ` That lasted ${elapsed(retryWindowMs)}.`
  if (occasion === 'timeout') return ` The gate timed out after ${elapsed(timeoutMs)}.`
  return occasion === 'layer-failed'
    ? ' Flux has given up waiting for it.'
    : ' Another error ended the run, so this may yet heal.'
}

export function troubleFinding(
  troubles: [UnreadyRollout, ...UnreadyRollout[]],
  settings: Settings,
  parent: string | undefined,
): DeployFinding {
  const [{ rollout, occasion }] = troubles
  const { ref, layer, state } = rollout
  const found = symptomOf(rollout)
  const { cause, summary, container, pod, field, value } = found
  const ids = troubles.map((it) => idOf(it.rollout.ref))
  const alreadyFailing = troubles.every((it) => it.rollout.alreadyFailing)
  const blocked = [...new Set(troubles.flatMap((it) => it.blocked))]
  const isSlow = found.outlook === 'slow'
  const subject = ids.length > 1 ? count(ids.length, 'object') : ids[0]
  const where = container
    ? ` The container is ${container.name} of the pod ${pod}, with the image ${container.image}.`
    : pod
      ? ` The pod is ${pod}.`
      : ''
  const counts =
    state?.pods && !state.ready ? ` ${state.pods.ready} of ${count(state.pods.wanted, 'new pod')} running.` : ''
  const podRef = pod && { kind: 'Pod', namespace: ref.namespace, name: pod }
  const look = [
    kubectl('describe', { object: podRef || ref }, settings.context),
    ...(podRef && container ? [kubectlLogs(podRef, container, settings.context)] : []),
  ]
  const hint = { container: container?.name, image: container?.image, field, value }
  const text = {
    check: 'rollout' as const,
    title: `${subject} ${isSlow ? 'was not ready in time' : alreadyFailing ? 'was already failing' : 'failed'}: ${summary}`,
    message: `${someOf(ids, 5)}, applied by ${layer}, ${ids.length > 1 ? 'are' : 'is'} not ready: ${summary} (${cause}).${where}${counts}${spanOf(occasion, found, settings)}${alreadyFailing ? ` ${ALREADY_FAILING}` : ''}`,
    advice: `${found.advice} See ${look.join(' and ')}.`,
    evidence: found.evidence ? [found.evidence] : undefined,
    object: ref,
    cause,
    ...(blocked.length > 0 && { blocked }),
    // What the infrastructure did is no line's fault.
    places: [ref, refOfId(layer), ...(parent ? [refOfId(parent)] : [])].map((object) => ({
      object,
      ...(found.outlook !== 'passing' && { hint }),
    })),
  }
  if (occasion === 'unfinished')
    return { ...text, code: 'rollout-unfinished', severity: 'warning', title: `${subject} had not settled: ${summary}` }
  return {
    ...text,
    ...verdictOf(occasion, found),
    severity: 'error',
    running: runningIn([rollout]),
    ...(alreadyFailing && { alreadyFailing }),
  }
}
