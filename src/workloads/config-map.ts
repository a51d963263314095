/** What a change to a ConfigMap or Secret means for the pods that go on running. */
import { idOf, type ObjectRef } from '../findings.ts'
import { timeOf } from '../flux/objects.ts'
import { someOf } from '../words.ts'
import { isTouched, type Neighbours, podsOf, REVISION_KINDS, revisionsQuery } from './neighbours.ts'
import type { Pod, TemplateRevision, Workload } from './objects.ts'
import { statusesOf } from './pods/record.ts'
import { isLive } from './pods/steady.ts'
import { type Need, needsOf } from './references.ts'
import { ready, type WorkloadState } from './state.ts'
import { hasNewTemplate } from './templates.ts'

/** The ids of the workloads that read a ConfigMap only at start, and have not started since it changed. */
export function unrestartedReaders(ref: ObjectRef, neighbours: Neighbours): string[] {
  const startedBefore = (pod: Pod) =>
    statusesOf(pod).some(({ state }) => timeOf(state?.running?.startedAt) < neighbours.since)
  return usersOf(ref, neighbours, (need, pod) => need.readAtStart && startedBefore(pod))
}

export function deletedConfigState(ref: ObjectRef, neighbours: Neighbours): WorkloadState {
  const users = usersOf(ref, neighbours, ({ optional }) => !optional)
  if (users.length === 0) return ready('deleted')
  const warning = {
    code: 'reference-missing',
    title: `Running pods need the deleted ${ref.kind} ${ref.name}`,
    message: `was deleted, and without it no new pod of ${someOf(users, 5)} can start`,
    advice: `Restore the ${ref.kind} before a pod restarts, or remove the reference to it.`,
  } as const
  return { ...ready('deleted'), warnings: [warning] }
}

/** The ids of the workloads whose running pods have such a need, and are not being replaced. */
function usersOf(ref: ObjectRef, neighbours: Neighbours, counts: (need: Need, pod: Pod) => boolean): string[] {
  const pods = neighbours.list<Pod>({ group: '', kind: 'Pod', namespace: ref.namespace, once: true, isOptional: true })
  const owners = (pods ?? [])
    .filter((pod) => isLive(pod) && needsOf(pod).some((need) => idOf(need.target) === idOf(ref) && counts(need, pod)))
    .map(workloadOf)
  const unique = new Map(owners.map((owner) => [idOf(owner), owner]))
  return [...unique].flatMap(([id, owner]) => (keepsItsPods(owner, neighbours) ? [id] : [])).sort()
}

export function workloadOf({ metadata: { namespace, name, labels, ownerReferences } }: Pod): ObjectRef {
  const owner = ownerReferences?.[0] ?? { kind: 'Pod', name }
  const suffix = `-${labels?.['pod-template-hash']}`
  return owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix)
    ? { kind: 'Deployment', namespace, name: owner.name.slice(0, -suffix.length) }
    : { kind: owner.kind, namespace, name: owner.name }
}

function keepsItsPods(ref: ObjectRef, neighbours: Neighbours): boolean {
  const revisionKind = REVISION_KINDS[ref.kind as keyof typeof REVISION_KINDS]
  // A Job's pod does not start again, and an Argo Rollout's ReplicaSet does not say whether it is being replaced.
  if (!revisionKind) return ref.kind !== 'Job' && ref.kind !== 'ReplicaSet' && !isTouched(ref, neighbours)
  const workload = neighbours.get<Workload>({ ...ref, group: 'apps' }, { isOptional: true })
  const pods = workload && !workload.metadata.deletionTimestamp && workload.spec?.replicas !== 0 && podsOf(workload)
  const revisions =
    pods && neighbours.list<TemplateRevision>({ ...revisionsQuery(pods, revisionKind), isOptional: true })
  return Boolean(revisions && !hasNewTemplate(workload, revisions, neighbours.since))
}
