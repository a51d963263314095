/** Any other kind, by the conditions that Kubernetes' conventions, kstatus and the common operators give a meaning. */
import type { WorkloadCause } from '../flux/causes/workloads.ts'
import { type Condition, timeOf } from '../flux/objects.ts'
import type { KubeObject } from '../kube/cluster.ts'
import {
  type Diagnosis,
  diagnosis,
  held,
  notReady,
  pending,
  ready,
  type Surroundings,
  UNOBSERVED,
  type WorkloadState,
} from './state.ts'

export type Conditioned = KubeObject & {
  apiVersion?: string
  kind?: string
  spec?: { suspend?: boolean; refreshPolicy?: string; refreshInterval?: string }
  status?: {
    observedGeneration?: number | string
    conditions?: Condition[]
    phase?: string
    syncedResourceVersion?: string
  }
}

/** The first of these that an object has says whether it is healthy. Only `NotReady` should be False. */
const MAIN = ['Ready', 'Available', 'Promoted', 'NotReady', 'Synced']

/** How long a controller has to write a first status, before the kind is taken to have none. */
const FIRST_STATUS_MS = 5000
/** These always get a status, though perhaps only once all their pods run. */
const ALWAYS_REPORTED =
  /^(?:kafka\.strimzi\.io\/Kafka\w*|cert-manager\.io\/\w+|external-secrets\.io\/ExternalSecret|postgresql\.cnpg\.io\/Cluster|argoproj\.io\/Rollout|flagger\.app\/Canary)$/
/** How long a controller that names no generation has to answer a change. It need not, if nothing is to be done. */
const ANSWER_MS = 20_000
/** Such a controller may write its status several times before it turns a condition. */
const NEXT_WRITE_MS = 3000

/** No convention says whether a False condition is a fault or still under way, but its reason mostly does. */
const UNDER_WAY =
  /progress|pending|wait|(?:creat|provision|issu|initiali[sz]|start|reconcil|updat|upgrad|scal|deploy)ing|NotAssigned|NotReconciled|IsNotReady/i
/** CloudNativePG gives one reason in every phase but the healthy one, so only the phase tells of a fault. */
const FAILED_PHASE = /\b(?:unable|cannot|unrecoverable|invalid|failed|error)\b/i

export const isCurrent = ({ observedGeneration }: Condition, { metadata }: KubeObject): boolean =>
  observedGeneration === undefined || observedGeneration >= (metadata.generation ?? 0)

/** The diagnosis for a condition that does not have the status that it should. */
export function conditionDiagnosis(cause: WorkloadCause, { type, status, reason, message }: Condition): Diagnosis {
  const said = `${type}=${status}${reason ? ` (${reason})` : ''}`
  const found = diagnosis(cause, `it reports ${said}`, { evidence: message && `${said}: ${message}` })
  const isSlow = found.category !== 'permanent' && (status === 'Unknown' || UNDER_WAY.test(reason ?? ''))
  return isSlow ? { ...found, category: 'slow' } : found
}

const conditionsOf = ({ status }: Conditioned): Condition[] =>
  Array.isArray(status?.conditions) ? status.conditions : []

const mainOf = (object: Conditioned) =>
  MAIN.flatMap((type) => conditionsOf(object).filter((it) => it.type === type)).at(0)

const timeOfCondition = (it: Condition) => timeOf(it.lastUpdateTime ?? it.lastTransitionTime)

export function conditionsState(object: Conditioned, around: Surroundings): WorkloadState {
  const { metadata, spec, status } = object
  if (spec?.suspend === true) return ready('suspended')
  const observed = Number(status?.observedGeneration)
  // Some controllers move `status.observedGeneration` only on success, so a condition's own outranks it.
  const isStale = (it?: Condition) =>
    it?.observedGeneration === undefined ? observed < (metadata.generation ?? 0) : !isCurrent(it, object)
  const find = (type: string, wanted: string) =>
    conditionsOf(object).find((it) => it.type === type && it.status === wanted && !isStale(it))
  const reporting = (it: Condition, category?: Diagnosis['category']) =>
    notReady({ ...conditionDiagnosis('object-not-ready', it), ...(category && { category }) })

  const stalled = find('Stalled', 'True')
  if (stalled) return notReady(conditionDiagnosis('object-stalled', stalled))
  const stopped = find('Progressing', 'False')
  if (stopped && /DeadlineExceeded|Aborted/.test(stopped.reason ?? '')) {
    // The controller may have given up before the change, which may be the cure.
    const isOld = timeOfCondition(stopped) < around.appliedAt
    return isOld ? reporting(stopped, 'recoverable') : notReady(conditionDiagnosis('object-stalled', stopped))
  }
  // Ready goes on speaking of the last spec that worked.
  const unsynced = find('Synced', 'False')
  if (unsynced?.reason === 'ReconcilePaused' || find('ReconciliationPaused', 'True')) {
    return held('its reconciliation is paused', 'Remove the annotation that pauses it.')
  }
  if (unsynced) return reporting(unsynced)

  const main = mainOf(object)
  if (isStale(main)) return UNOBSERVED
  const working = find('Reconciling', 'True') ?? (main?.status === 'True' ? undefined : find('Issuing', 'True'))
  if (working && working.reason !== 'ProgressingWithRetry') return reporting(working, 'slow')
  if (!main) return unreportedState(object, around)
  if (main.status !== (main.type === 'NotReady' ? 'False' : 'True')) {
    const phase = String(status?.phase)
    if (FAILED_PHASE.test(phase))
      return notReady(diagnosis('object-not-ready', 'its phase tells of a fault', { evidence: phase }))
    return reporting(find('Issuing', 'False') ?? main)
  }
  const isDated = observed >= 0 || conditionsOf(object).some((it) => it.observedGeneration !== undefined)
  return (isDated ? undefined : unansweredState(object, main, around)) ?? ready(main.type)
}

/** A healthy status that names no generation may be that of the spec before. Undefined once it is known to be new. */
function unansweredState(
  object: Conditioned,
  main: Condition,
  { appliedAt, now }: Surroundings,
): WorkloadState | undefined {
  const { metadata, spec, status } = object
  const { generation = 1, managedFields = [] } = metadata
  // An ExternalSecret's `syncedResourceVersion` begins with the generation that was synced.
  const synced = Number(/^(\d+)-/.exec(String(status?.syncedResourceVersion))?.[1])
  if (generation === 1 || synced >= generation) return undefined
  const isSyncedOnce =
    spec?.refreshPolicy === 'CreatedOnce' ||
    (spec?.refreshPolicy !== 'OnChange' && /^[0hms]+$/.test(String(spec?.refreshInterval)))
  if (synced < generation) {
    return isSyncedOnce ? held('it is synced only once', 'Delete its Secret to have it synced again.') : UNOBSERVED
  }
  if (timeOfCondition(main) >= appliedAt) return undefined

  const writes = managedFields.filter(({ subresource }) => subresource === 'status').map(({ time }) => timeOf(time))
  const answeredAt = Math.max(...writes.filter((time) => time >= appliedAt))
  const recheckAt = Math.min(appliedAt + ANSWER_MS, answeredAt > 0 ? answeredAt + NEXT_WRITE_MS : Infinity)
  if (now < recheckAt) return { ...UNOBSERVED, recheckAt }
  if (answeredAt > 0) return undefined
  const warning = {
    code: 'status-missing',
    title: 'A controller has not answered the change',
    message: `still has the ${main.type}=${main.status} that it had before this deploy`,
    advice: 'That is right if the change needed no work. Otherwise check that its controller runs.',
  } as const
  return { ...ready(`${main.type} from before the change`), warnings: [warning] }
}

/** An object with none of the conditions that are known here. */
function unreportedState(object: Conditioned, { hasStatus, appliedAt, now, neighbours }: Surroundings): WorkloadState {
  const { apiVersion = '', kind = '', metadata, status } = object
  const none = ready('it has no standard conditions')
  if (!hasStatus || conditionsOf(object).length > 0) return none
  const recheckAt = appliedAt + FIRST_STATUS_MS
  if (now < recheckAt) return { ...pending('it has no conditions yet'), recheckAt }
  if (Object.keys(status ?? {}).length > 0) return none

  const [group = ''] = apiVersion.split('/')
  if (ALWAYS_REPORTED.test(`${group}/${kind}`))
    return notReady(diagnosis('no-status', 'it has no status yet', { category: 'slow' }))
  const reportsIn = (namespace?: string) =>
    neighbours.list<Conditioned>({ group, kind, namespace, once: true, isOptional: true })?.some(mainOf)
  return reportsIn(metadata.namespace) || reportsIn()
    ? notReady(diagnosis('no-status', `it has no status, though another ${kind} has one`))
    : none
}
