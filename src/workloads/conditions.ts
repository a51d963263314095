/** Any other kind, by the conditions that Kubernetes' conventions and kstatus give a meaning. */
import type { Condition } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { symptom, type WorkloadCause } from './causes.ts'
import { conditionIn } from './objects.ts'
import { ailing, pending, ready, type Surroundings, type Symptom, UNOBSERVED, type WorkloadState } from './state.ts'

export type Conditioned = KubeObject & {
  spec?: { suspend?: boolean }
  status?: { observedGeneration?: number | string; conditions?: Condition[] }
}

/** How long a controller has to write a first status, before the kind is taken to have none. */
const FIRST_STATUS_MS = 5000

/** No convention tells a False that is on its way from one that is a fault, but the reasons mostly do. */
const UNDER_WAY =
  /progress|pending|wait|(?:creat|provision|issu|initiali[sz]|start|reconcil|updat|upgrad|scal|deploy)ing|NotAssigned|NotReconciled/i

export const isCurrent = ({ observedGeneration }: Condition, { metadata }: KubeObject): boolean =>
  observedGeneration === undefined || observedGeneration >= (metadata.generation ?? 0)

/** For a condition that does not have the status that it should. */
export function conditionSymptom(cause: WorkloadCause, { type, status, reason, message }: Condition): Symptom {
  const said = `${type}=${status}${reason ? ` (${reason})` : ''}`
  const found = symptom(cause, `it reports ${said}`, { evidence: message && `${said}: ${message}` })
  const isSlow = found.outlook !== 'lasting' && (status === 'Unknown' || UNDER_WAY.test(reason ?? ''))
  return isSlow ? { ...found, outlook: 'slow' } : found
}

export function conditionsState(object: Conditioned, around: Surroundings): WorkloadState {
  const { metadata, spec, status } = object
  if (spec?.suspend === true) return ready('suspended')
  const conditions = Array.isArray(status?.conditions) ? status.conditions : []
  const observed = Number(status?.observedGeneration)
  const main = conditionIn({ conditions }, 'Ready') ?? conditionIn({ conditions }, 'Available')
  const holding = (type: string) =>
    conditions.find((it) => it.type === type && it.status === 'True' && isCurrent(it, object))

  // Some controllers move `status.observedGeneration` only on success, so a condition's own outranks it.
  const isStale = (it?: Condition) =>
    it?.observedGeneration === undefined ? observed < (metadata.generation ?? 0) : !isCurrent(it, object)
  const stalled = holding('Stalled')
  if (stalled && !isStale(stalled)) return ailing(conditionSymptom('object-stalled', stalled))
  if (isStale(main)) return UNOBSERVED
  const reconciling = holding('Reconciling')
  if (reconciling && reconciling.reason !== 'ProgressingWithRetry') {
    return ailing({ ...conditionSymptom('object-not-ready', reconciling), outlook: 'slow' })
  }
  if (main) return main.status === 'True' ? ready(main.type) : ailing(conditionSymptom('object-not-ready', main))
  const recheckAt = around.appliedAt + FIRST_STATUS_MS
  const mayReport = around.hasStatus && conditions.length === 0 && around.now < recheckAt
  return mayReport ? { ...pending('it has no conditions yet'), recheckAt } : ready('it has no standard conditions')
}
