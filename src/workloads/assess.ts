/** Gathers what the rule of an object's kind needs, and applies it. */
import type { Change, ObjectRef } from '../findings.ts'
import { type KubeEvent, timeOf } from '../flux/objects.ts'
import type { ApiError, KubeObject } from '../kube/cluster.ts'
import type { ClusterView } from '../kube/view.ts'
import { deletedConfigState, unrestartedReaders } from './config-map.ts'
import { type KindRule, ruleOf } from './index.ts'
import { deletedBackendState, ingressState } from './ingress.ts'
import { vanishedJobState } from './job.ts'
import { type Neighbours, neighboursIn, podsOf, ROLLING_KINDS, revisionsQuery } from './neighbours.ts'
import { appliedAt, type ClusterNode, type Pod, type TemplateRevision, type Workload } from './objects.ts'
import { recordOf } from './pods/record.ts'
import { deletedWorkloadState, serviceState } from './service.ts'
import { diagnosis, notReady, ready, type Surroundings, type WorkloadState } from './state.ts'
import { withTemplateChange } from './template-change.ts'
import { imageChanges } from './templates.ts'

/** A list of Events scans all those of its namespace, so none is made for a rollout that ends this quickly. */
const QUICK_ROLLOUT_MS = 1000

type Subject = Pick<Change, 'action' | 'object'>

interface DeployContext {
  /** When the deploy reached the object's layer. */
  since: number
  /** The run is about to end, and this is the last chance to learn why. */
  isEnding: boolean
  /** What the deploy has changed so far. */
  changesIn(namespace: string | undefined): Subject[]
}

/** What the objects said earlier, and may say no longer. */
export interface Memory extends Pick<Surroundings, 'records' | 'appliedAt' | 'firstWanted' | 'wasReady'> {
  firstSeenAt: number
  lastSeen?: Workload
  version?: string
}

export interface Assessed {
  phase: 'assessed'
  state: WorkloadState
  /** It differs once the object has been written again, or deleted. */
  version: string
  /** The pod at fault is older than the deploy. */
  alreadyFailing: boolean
  /** Something that would explain the state is still being read. */
  isLooking: boolean
  /** What the report's entry for this change gains. */
  change: Pick<Change, 'versions' | 'notRestarted'>
}

type Assessment = { memory: Memory } & (Assessed | { phase: 'reading' } | { phase: 'unread'; refusal: ApiError })

type NeighbourRule = (ref: ObjectRef, neighbours: Neighbours) => { state: WorkloadState; change?: Assessed['change'] }

const stateOnly =
  (stateOf: (ref: ObjectRef, neighbours: Neighbours) => WorkloadState): NeighbourRule =>
  (ref, neighbours) => ({ state: stateOf(ref, neighbours) })

const changedConfigMap: NeighbourRule = (ref, neighbours) => {
  const notRestarted = unrestartedReaders(ref, neighbours)
  return { state: ready('applied'), change: notRestarted.length > 0 ? { notRestarted } : {} }
}

/** These changes have no status to wait for. They are judged by the objects that they name, or that name them. */
const NEIGHBOUR_RULES: Record<string, Partial<Record<Change['action'], NeighbourRule>>> = {
  '/Service': { changed: stateOnly(serviceState), deleted: stateOnly(deletedBackendState) },
  '/ConfigMap': { changed: changedConfigMap, recreated: changedConfigMap, deleted: stateOnly(deletedConfigState) },
  '/Secret': { deleted: stateOnly(deletedConfigState) },
  'networking.k8s.io/Ingress': {
    created: stateOnly(ingressState),
    changed: stateOnly(ingressState),
    recreated: stateOnly(ingressState),
  },
  ...Object.fromEntries(
    ROLLING_KINDS.map(({ kind }) => [`apps/${kind}`, { deleted: stateOnly(deletedWorkloadState) }]),
  ),
}

const neighbourRuleOf = ({ action, object }: Subject) => NEIGHBOUR_RULES[`${object.group}/${object.kind}`]?.[action]

const kindRuleOf = ({ action, object }: Subject) =>
  action === 'deleted' || action === 'left-running' || object.group === undefined ? undefined : ruleOf(object)

export const isAssessed = (change: Subject): boolean => Boolean(neighbourRuleOf(change) ?? kindRuleOf(change))

export function assess(change: Subject, view: ClusterView, context: DeployContext, earlier?: Memory): Assessment {
  const memory = earlier ?? { records: new Map(), appliedAt: context.since, firstSeenAt: view.now }
  const neighbours = neighboursIn(view, context)
  const judged = neighbourRuleOf(change)?.(change.object, neighbours)
  const found: Assessment = judged
    ? { phase: 'assessed', version: '', alreadyFailing: false, isLooking: false, change: {}, memory, ...judged }
    : assessObject(change, view, { context, neighbours, memory })
  if (found.phase !== 'assessed') return found
  // A rule goes on without the neighbours that are still being read, so its green must wait for them.
  if (neighbours.isLoading && found.state.ready) return { phase: 'reading', memory: found.memory }
  const state = neighbours.refusals.length > 0 ? { ...found.state, unchecked: neighbours.refusals } : found.state
  const wasReady = found.memory.wasReady || (state.ready && Boolean(state.pods?.ready))
  return { ...found, state, isLooking: found.isLooking || neighbours.isLoading, memory: { ...found.memory, wasReady } }
}

function assessObject(
  change: Subject,
  view: ClusterView,
  { context, neighbours, memory }: { context: DeployContext; neighbours: Neighbours; memory: Memory },
): Assessment {
  const { object: ref } = change
  const { since } = context
  const { now } = view
  const rule = kindRuleOf(change) as KindRule
  const found = view.get<Workload>(ref, { withFields: rule.revisions !== undefined })
  const object = found.value
  // The selector can't change, so the pods stay in view while the object is read anew.
  const lastSeen = object ?? memory.lastSeen
  const selection = rule.hasPods && lastSeen && podsOf(lastSeen)
  const pods = selection ? view.list<Pod>(selection) : {}
  const revisions =
    selection && rule.revisions ? view.list<TemplateRevision>(revisionsQuery(selection, rule.revisions)) : {}
  const refusal = found.refusal ?? pods.refusal ?? revisions.refusal
  if (refusal) return { phase: 'unread', refusal, memory }
  if (found.loading || pods.loading || revisions.loading) return { phase: 'reading', memory: { ...memory, lastSeen } }

  const writtenAt = object ? appliedAt(object) : memory.appliedAt
  // A Job that has been cleaned up was not written again.
  const gone = ref.kind === 'Job' ? (memory.version ?? 'deleted') : 'deleted'
  const version = object ? JSON.stringify([writtenAt, object.spec?.template]) : gone
  const { firstWanted, wasReady } = version === memory.version ? memory : ({} as Partial<Memory>)
  const watched = ref.kind === 'Pod' && object ? [object as Pod] : (pods.value ?? [])
  const records = new Map(
    watched.map((pod) => [pod.metadata.uid, recordOf(pod, memory.records.get(pod.metadata.uid), now)]),
  )
  const remembered = { records, appliedAt: writtenAt, firstWanted, wasReady }
  const around = {
    ...remembered,
    pods: pods.value ?? [],
    revisions: revisions.value ?? [],
    neighbours,
    hasStatus: found.hasStatus,
    since,
    now,
  }

  const plain = stateOf(ref, rule, object, { ...around, events: new Map(), nodes: [] })
  const readEventsAt = memory.firstSeenAt + QUICK_ROLLOUT_MS
  const needsEvents = context.isEnding || now >= readEventsAt || !object || plain.diagnosis?.field === 'image'
  const { isLooking, ...more } = readSuspects(needsEvents ? (plain.suspects ?? []) : [], ref.namespace, watched, view)
  const state = more.events.size + more.nodes.length > 0 ? stateOf(ref, rule, object, { ...around, ...more }) : plain

  // A failed pull counts as two once it is old enough, so the state can change while no object does.
  const isAgeing = state.diagnosis?.cause === 'image-not-found' && state.diagnosis.category !== 'permanent'
  const nextLook = now < readEventsAt ? readEventsAt : isAgeing ? now + 1000 : Infinity
  const { cause, pod } = state.diagnosis ?? {}
  const culprit = around.pods.find(({ metadata }) => metadata.name === pod)
  const versions = object && rule.hasPods && cause !== 'rollout-undone' && imageChanges(object, around.revisions, since)
  return {
    phase: 'assessed',
    state: { ...state, recheckAt: Math.min(state.recheckAt ?? Infinity, state.ready ? Infinity : nextLook) },
    version,
    // A stuck pod is old, but it is this change that it keeps from running.
    alreadyFailing: cause !== 'old-pod-stuck' && timeOf(culprit?.metadata.creationTimestamp) < since,
    isLooking,
    change: versions && versions.length > 0 ? { versions } : {},
    memory: { ...memory, ...remembered, firstWanted: firstWanted ?? state.pods?.wanted, lastSeen, version },
  }
}

function stateOf(ref: ObjectRef, rule: KindRule, object: KubeObject | undefined, around: Surroundings): WorkloadState {
  if (!object && ref.kind === 'Job') return vanishedJobState(ref.name, around)
  if (!object || (object.metadata.deletionTimestamp && ref.kind !== 'Job')) {
    return notReady(diagnosis('object-deleted', 'it was deleted after Flux applied it'))
  }
  const state = rule.stateOf(object, around)
  return rule.revisions ? withTemplateChange({ ...object, kind: ref.kind }, state, around) : state
}

/** Events and Nodes only explain a state, so the account need not be allowed to read them. */
function readSuspects(suspects: ObjectRef[], namespace: string | undefined, pods: Pod[], view: ClusterView) {
  const seen = { events: new Map<string, KubeEvent[]>(), nodes: [] as ClusterNode[], isLooking: false }
  for (const { kind, name } of suspects) {
    if (kind === 'Node') {
      const { value, loading } = view.get<ClusterNode>({ group: '', kind, name })
      if (value) seen.nodes.push(value)
      seen.isLooking ||= loading === true
    } else {
      const { value, loading } = view.events<KubeEvent>({ kind, namespace, name })
      // A StatefulSet's new pod has the name of the old one, whose Events are still there.
      const uid = kind === 'Pod' && pods.find(({ metadata }) => metadata.name === name)?.metadata.uid
      const own = value?.filter(({ involvedObject }) => !uid || (involvedObject.uid ?? uid) === uid)
      // Without its Events, a Job that has been cleaned up would be awaited for ever.
      if (own || (!loading && kind !== 'Pod')) seen.events.set(name, own ?? [])
      seen.isLooking ||= loading === true
    }
  }
  return seen
}
