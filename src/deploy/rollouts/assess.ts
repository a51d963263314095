/** Gathers what the rule of an object's kind needs, and applies it. */
import type { ObjectRef } from '../../findings.ts'
import { type KubeEvent, timeOf } from '../../flux/objects.ts'
import type { KubeObject } from '../../kube/cluster.ts'
import { symptom } from '../../workloads/causes.ts'
import { type KindRule, ruleOf } from '../../workloads/index.ts'
import { vanishedJobState } from '../../workloads/job.ts'
import {
  type ClusterNode,
  type LabelSelector,
  type Pod,
  selectorText,
  type TemplateRevision,
} from '../../workloads/objects.ts'
import { recordOf } from '../../workloads/pods/record.ts'
import { ailing, type Surroundings, type WorkloadState } from '../../workloads/state.ts'
import { imageChanges, type Templated } from '../../workloads/templates.ts'
import type { Listed } from '../changes/evidence.ts'
import { writtenAt } from '../changes/writes.ts'
import type { DeployOptions } from '../options.ts'
import type { CollectionQuery } from './collections.ts'
import { type Rollout, withState } from './rollout.ts'

/** A list of Events scans all those of its namespace, so a rollout that is this quick is spared it. */
const QUICK_ROLLOUT_MS = 1000

type Workload = Templated & { spec?: { selector?: LabelSelector } }

export interface Reader {
  read<T extends KubeObject>(query: CollectionQuery): (Listed<T> & { hasStatus?: boolean }) | undefined
  options: Pick<DeployOptions, 'retryAlso' | 'retryWindowMs'>
  now: number
  /** The run is about to end, and this is the last chance to learn why. */
  isUrgent: boolean
}

export function assessRollout(before: Rollout, reader: Reader): Rollout {
  const { ref, occasion, since } = before
  const { read, now } = reader
  const { group = '', kind, namespace, name } = ref
  const rule = ruleOf(ref) as KindRule
  const fieldSelector = `metadata.name=${name}`
  const orGet = rule.optional ? name : undefined
  const found = read<Workload>({ group, kind, namespace, fieldSelector, managedFields: 'managers', orGet, occasion })
  const object = found?.items[0]
  // The selector can't change, so the pods stay in view while the object is read anew.
  const labelSelector = rule.hasPods && selectorText((object ?? (before.memory.lastSeen as Workload))?.spec?.selector)
  const pods = labelSelector ? read<Pod>({ group: '', kind: 'Pod', namespace, labelSelector }) : { items: [] }
  const revisions =
    labelSelector && rule.revisions
      ? read<TemplateRevision>({
          group: 'apps',
          kind: rule.revisions,
          namespace,
          labelSelector,
          managedFields: 'managers',
        })
      : { items: [] }
  const refusal = found?.refusal ?? pods?.refusal ?? revisions?.refusal
  if (refusal) return { ...before, phase: 'unread', refusal, recheckAt: undefined, isLooking: false }
  if (!found || !pods || !revisions) return { ...before, phase: 'reading', recheckAt: undefined }

  const watched = kind === 'Pod' && object ? [object as Pod] : pods.items
  const records = new Map(
    watched.map((pod) => [pod.metadata.uid, recordOf(pod, before.memory.records.get(pod.metadata.uid), now)]),
  )
  const appliedAt = object ? writtenAt(object) : before.memory.appliedAt
  // A Job that has been cleaned up was not written again.
  const version = object
    ? JSON.stringify([appliedAt, object.spec?.template])
    : kind === 'Job'
      ? before.memory.version
      : 'deleted'
  const firstWanted = version === before.memory.version ? before.memory.firstWanted : undefined
  const around = {
    pods: pods.items,
    revisions: revisions.items,
    records,
    since,
    appliedAt,
    firstWanted,
    now,
    hasStatus: found.hasStatus,
  }
  const judge = (more: Pick<Surroundings, 'events' | 'nodes'>) => stateOf(ref, rule, object, { ...around, ...more })

  const plain = judge({ events: new Map(), nodes: [] })
  const patientUntil = before.firstSeenAt + QUICK_ROLLOUT_MS
  const isCurious = reader.isUrgent || now >= patientUntil || !object || plain.symptom?.field === 'image'
  const extras = lookAt(isCurious ? (plain.suspects ?? []) : [], namespace, reader)
  const state = extras.events.size + extras.nodes.length > 0 ? judge(extras) : plain
  const rollout = withState(before, state, reader.options, now)
  const culprit = pods.items.find(({ metadata }) => metadata.name === state.symptom?.pod)
  return {
    ...rollout,
    versions: object && rule.hasPods ? imageChanges(object, revisions.items, since) : before.versions,
    alreadyFailing: timeOf(culprit?.metadata.creationTimestamp) < since,
    memory: {
      records,
      appliedAt,
      firstWanted: firstWanted ?? state.pods?.wanted,
      lastSeen: object ?? before.memory.lastSeen,
      version,
    },
    rewrittenAt: (before.memory.version ?? version) === version ? before.rewrittenAt : now,
    isLooking: extras.isLooking,
    recheckAt: Math.min(rollout.recheckAt ?? Infinity, state.ready ? Infinity : nextLook(state, patientUntil, now)),
  }
}

/** A pull that failed long enough ago counts as two, and that takes no news. */
const nextLook = ({ symptom: found }: WorkloadState, patientUntil: number, now: number) =>
  now < patientUntil
    ? patientUntil
    : found?.cause === 'image-not-found' && found.outlook !== 'lasting'
      ? now + 1000
      : Infinity

function stateOf(ref: ObjectRef, rule: KindRule, object: KubeObject | undefined, around: Surroundings): WorkloadState {
  if (!object && ref.kind === 'Job') return vanishedJobState(ref.name, around)
  const isGone = !object || (object.metadata.deletionTimestamp && ref.kind !== 'Job')
  return isGone
    ? ailing(symptom('object-deleted', 'it was deleted after Flux applied it'))
    : rule.stateOf(object, around)
}

/** Both are a help that the account need not have. */
function lookAt(suspects: ObjectRef[], namespace: string | undefined, { read }: Reader) {
  const seen = { events: new Map<string, KubeEvent[]>(), nodes: [] as ClusterNode[], isLooking: false }
  for (const { kind, name } of suspects) {
    const list =
      kind === 'Node'
        ? read({ group: '', kind, fieldSelector: `metadata.name=${name}` })
        : read({
            group: '',
            kind: 'Event',
            namespace,
            fieldSelector: `involvedObject.kind=${kind},involvedObject.name=${name}`,
          })
    if (!list) seen.isLooking = true
    else if (kind === 'Node') seen.nodes.push(...list.items)
    else seen.events.set(name, list.items as KubeEvent[])
  }
  return seen
}
