import type * as api from '@kubernetes/client-node'
import { type KubeEvent, timeOf } from '../flux/objects.ts'
import { FIELD_MANAGERS } from '../flux/ownership.ts'
import type { AsJson, KubeObject, ManagedFieldsEntry } from '../kube/cluster.ts'

type Typed<T> = KubeObject & Omit<AsJson<T>, 'metadata'>

export type Pod = Typed<api.V1Pod>
export type Deployment = Typed<api.V1Deployment>
type ReplicaSet = Typed<api.V1ReplicaSet>
export type StatefulSet = Typed<api.V1StatefulSet>
export type DaemonSet = Typed<api.V1DaemonSet>
export type Job = Typed<api.V1Job>
export type ClusterNode = Typed<api.V1Node>
export type Service = Typed<api.V1Service>
export type EndpointSlice = Typed<api.V1EndpointSlice>
export type Claim = Typed<api.V1PersistentVolumeClaim>
export type PodTemplate = AsJson<api.V1PodTemplateSpec>
export type Container = AsJson<api.V1Container>
export type ContainerStatus = AsJson<api.V1ContainerStatus>
export type LabelSelector = AsJson<api.V1LabelSelector>

/** What Deployments, StatefulSets, DaemonSets and Jobs have in common. */
export type Workload = KubeObject & {
  kind?: string
  spec?: { template?: PodTemplate; selector?: LabelSelector; replicas?: number }
}

/** A ReplicaSet or a ControllerRevision: one version of a workload's pod template. */
export type TemplateRevision = ReplicaSet & { revision?: number; data?: { spec?: { template?: PodTemplate } } }

export const conditionIn = <Condition extends { type: string }>(
  holder: { conditions?: Condition[] } | undefined,
  type: string,
): Condition | undefined => holder?.conditions?.find((condition) => condition.type === type)

export const isOwnedBy = ({ metadata }: Pod | TemplateRevision, owner: KubeObject | undefined): boolean =>
  metadata.ownerReferences?.some(({ uid }) => uid === owner?.metadata.uid) ?? false

export const isObserved = ({ metadata, status }: KubeObject & { status?: { observedGeneration?: number } }): boolean =>
  (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0)

export const isFluxWrite = ({ manager, subresource }: ManagedFieldsEntry): boolean =>
  !subresource && Object.values<unknown>(FIELD_MANAGERS).includes(manager)

/** When Flux last wrote to an object. A write that only removes fields leaves no time, so its creation is the floor. */
export const appliedAt = ({ metadata }: KubeObject): number =>
  Math.max(
    timeOf(metadata.creationTimestamp) || 0,
    ...(metadata.managedFields ?? []).filter(isFluxWrite).map(({ time }) => timeOf(time) || 0),
  )

export const occurrences = (events: KubeEvent[]): number => events.reduce((sum, { count }) => sum + (count || 1), 0)

export const containersOf = ({ spec }: PodTemplate = {}): Container[] => [
  ...(spec?.initContainers ?? []),
  ...(spec?.containers ?? []),
]

/** A selector as the `labelSelector` of a request. */
export function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): string {
  const expressions = matchExpressions.map(({ key, operator, values }) =>
    values?.length ? `${key} ${operator.toLowerCase()} (${values})` : `${operator === 'Exists' ? '' : '!'}${key}`,
  )
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join()
}
