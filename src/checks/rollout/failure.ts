/** The finding for objects that do not run, for one cause. */

import type { Code } from '../../codes.ts'
import type { Rollout } from '../../deploy/outcome.ts'
import { type FailureClass, idOf } from '../../findings.ts'
import { refOfId } from '../../flux/objects.ts'
import type { Group } from '../../lists.ts'
import type { Settings } from '../../settings/settings.ts'
import { count, elapsed, someOf } from '../../words.ts'
import { type Diagnosis, diagnosis } from '../../workloads/state.ts'
import { ALREADY_FAILING } from '../advice.ts'
import { kubectl, kubectlLogs } from '../commands.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { runningIn, servingIn } from './running.ts'

/** Why the wait for an object ended: it failed, its layer gave up on it, the run timed out, or another error came first. */
export type EndedBy = 'failed' | 'layer-failed' | 'timeout' | 'unfinished'

export interface UnreadyRollout {
  rollout: Rollout
  endedBy: EndedBy
  /** The layers that fail or wait because of it. */
  blocked: string[]
}

/** After a rollback, or between two crashes, the present state shows no fault. Then the last one is reported. */
function diagnosisOf({ state, fault }: Rollout): Diagnosis {
  const present = state?.ready ? undefined : state?.diagnosis
  const isBetweenFaults =
    !present || (present.category === 'slow' && fault?.pod !== undefined && fault.container?.restarted)
  return (
    (isBetweenFaults ? fault : undefined) ??
    present ??
    diagnosis('pod-starting', state?.detail ?? 'it has not been read yet')
  )
}

/** The summary of these names the object at fault, which several workloads may need. */
const SHARED_CAUSES = ['config-missing', 'volume-missing', 'endpoints-lost']

/** Failures that one fix would end have the same key. */
export function sameCauseKey({ rollout, endedBy }: UnreadyRollout): string {
  const { cause, summary, container, category } = diagnosisOf(rollout)
  const isShared = category === 'infrastructure' || container !== undefined || SHARED_CAUSES.includes(cause)
  return [endedBy === 'timeout', cause, summary, isShared ? container?.image : idOf(rollout.ref)].join()
}

function verdictOf(endedBy: EndedBy, { category }: Diagnosis): { code: Code; class: FailureClass } {
  if (category === 'infrastructure') return { code: 'rollout-failed', class: 'infrastructure' }
  return endedBy === 'timeout' && category === 'slow'
    ? { code: 'timeout', class: 'timeout' }
    : { code: 'rollout-failed', class: 'real' }
}

function verbOf(endedBy: EndedBy, { category }: Diagnosis, alreadyFailing: boolean): string {
  if (endedBy === 'unfinished') return 'had not settled'
  if (category === 'slow') return 'was not ready in time'
  return alreadyFailing ? 'was already failing' : 'failed'
}

function whyTheWaitEnded(
  { endedBy, rollout }: UnreadyRollout,
  found: Diagnosis,
  settings: Settings,
): string | undefined {
  if (endedBy === 'timeout') return `The gate timed out after ${elapsed(settings.timeoutMs)}.`
  if (endedBy === 'layer-failed') return 'Flux has given up waiting for it.'
  if (endedBy === 'unfinished') return 'Another error ended the run, so this may yet heal.'
  if (rollout.failedAtOnce) return `It has ended this way ${found.endings} times, and no pod serves.`
  return found.category === 'permanent' ? undefined : `That lasted ${elapsed(settings.retryWindowMs)}.`
}

const whereOf = ({ pod, container }: Diagnosis) =>
  pod && `Pod ${pod}${container ? `, container ${container.name}, image ${container.image}` : ''}.`

function adviceOf({ ref, log }: Rollout, found: Diagnosis, { context, logLines }: Settings): string {
  const { cause, container, advice } = found
  const pod = found.pod && { kind: 'Pod', namespace: ref.namespace, name: found.pod }
  if (pod && cause === 'old-pod-stuck') return `${advice} Free it with ${kubectl('delete', { object: pod }, context)}.`
  const describe = kubectl('describe', { object: pod || ref }, context)
  if (!pod || !container?.hasLog) return `${advice} See ${describe}.`
  const see = `${advice} See ${kubectlLogs(pod, container, context)} and ${describe}.`
  if (logLines === 0) return `${see} To have the end of that log quoted here, set \`log-lines\`.`
  if (!log || 'text' in log) return see
  return log.refusal.missingPermission
    ? `${see} The account may not read that log: apply rbac/logs.yaml.`
    : `${see} The gate could not read that log.`
}

function logLinesOf({ log }: Rollout, { container }: Diagnosis, { logLines }: Settings): string[] | undefined {
  const text = container?.hasLog && log && 'text' in log && log.text.trimEnd()
  return text ? text.split(/\r?\n/).slice(-logLines) : undefined
}

export function unreadyFinding(
  group: Group<UnreadyRollout>,
  settings: Settings,
  parent: string | undefined,
): DeployFinding {
  const [first] = group
  const { rollout, endedBy } = first
  const { ref, layer } = rollout
  const found = diagnosisOf(rollout)
  const { cause, summary, container, field, value } = found
  const ids = group.map((it) => idOf(it.rollout.ref))
  const alreadyFailing = group.every((it) => it.rollout.alreadyFailing)
  const blocked = [...new Set(group.flatMap((it) => it.blocked))]
  const subject = ids.length > 1 ? count(ids.length, 'object') : ids[0]
  const title = `${subject} ${verbOf(endedBy, found, alreadyFailing)}: ${summary}`
  const sentences = [
    `${title} (${cause}).`,
    whereOf(found),
    ids.length > 1 && `They are ${someOf(ids, 5)}.`,
    // What is withheld from the evidence depends on the layer that the message names.
    `Applied by ${someOf([...new Set(group.map((it) => it.rollout.layer))], 5)}.`,
    whyTheWaitEnded(first, found, settings),
    alreadyFailing && ALREADY_FAILING,
  ]
  const hint = { container: container?.name, image: container?.image, field, text: value }
  const log = logLinesOf(rollout, found, settings)
  const text = {
    check: 'rollout' as const,
    title,
    message: sentences.filter(Boolean).join(' '),
    advice: adviceOf(rollout, found, settings),
    evidence: found.evidence ? [found.evidence] : undefined,
    ...(log && { log }),
    object: ref,
    cause,
    ...(blocked.length > 0 && { blocked }),
    // What the infrastructure did is no line's fault.
    places: [ref, refOfId(layer), ...(parent ? [refOfId(parent)] : [])].map((object) => ({
      object,
      ...(found.category !== 'infrastructure' && hint),
    })),
  }
  if (endedBy === 'unfinished') return { ...text, code: 'rollout-unfinished', severity: 'warning' }
  return {
    ...text,
    ...verdictOf(endedBy, found),
    severity: 'error',
    running: runningIn([rollout]),
    serving: rollout.state?.ready ? undefined : servingIn([rollout]),
    ...(alreadyFailing && { alreadyFailing }),
  }
}
