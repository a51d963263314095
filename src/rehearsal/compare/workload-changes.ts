/** What the checks of references, images and pod admission share. */
import type { ObjectRef } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { at, type Path } from '../../repo/values.ts'
import { ROLLING_KINDS } from '../../workloads/neighbours.ts'
import type { BuiltObject } from '../build/output.ts'
import { hasStandIn } from '../build/stand-ins.ts'
import { type ChangedObject, type GroupKind, readable, type View } from '../view.ts'

export interface WorkloadProblem {
  /** The changed object that causes the problem, with the field that does. The field is empty for a deletion. */
  object: ObjectRef
  field: Path
  applier: string
  warning?: boolean
}

/** The built-in kinds that have pods, and Pods themselves, since a custom resource may run them. */
export const POD_KINDS: GroupKind[] = [
  ...ROLLING_KINDS,
  ...['CronJob', 'Job'].map((kind) => ({ group: 'batch', kind })),
  { group: '', kind: 'Pod' },
]

export const problemAt = ({ ref, applier }: ChangedObject, field: Path): WorkloadProblem => ({
  object: ref,
  applier,
  field,
})

export const isSame = (one: ObjectRef, other: ObjectRef): boolean => inventoryId(one) === inventoryId(other)

/** Whether a kind is an operator's, and neither Kubernetes' nor Flux's. */
export const isCustom = ({ group = '' }: GroupKind): boolean =>
  group.includes('.') && !/\.(k8s|fluxcd)\.io$/.test(group)

/** Whether any text in a value depends on a variable that we can't read. */
export const isUnknown = (value: object): boolean => hasStandIn(JSON.stringify(value))

/** Whether a workload is scaled to zero or suspended, or a Pod has ended. */
export const isIdle = (object: BuiltObject): boolean =>
  at(object, 'spec', 'replicas') === 0 ||
  at(object, 'spec', 'suspend') === true ||
  object.metadata.deletionTimestamp !== undefined ||
  ['Succeeded', 'Failed'].includes(String(at(object, 'status', 'phase')))

/** The object in the build of the base or, failing that, the one that exists now. */
export const versionBefore = async ({ ref, before }: ChangedObject, now: View): Promise<BuiltObject | undefined> =>
  before ?? readable(await now.get(ref))

/** The objects of these kinds that we may read. */
export async function listAll(view: View, kinds: GroupKind[], namespace?: string): Promise<BuiltObject[]> {
  const lists = await Promise.all(kinds.map((kind) => view.list(kind, namespace)))
  return lists.flatMap((list) => readable(list) ?? [])
}

export const controllerOf = ({ metadata }: BuiltObject): { kind: string; name: string } | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller)

/** Whether a built-in workload runs this Pod or Job, so that the workload's template speaks for it. */
export function isRunByWorkload(object: BuiltObject): boolean {
  const kind = controllerOf(object)?.kind
  // A ReplicaSet without this label belongs to something other than a Deployment, such as an Argo Rollout.
  if (kind === 'ReplicaSet') return object.metadata.labels?.['pod-template-hash'] !== undefined
  return POD_KINDS.some((it) => it.kind === kind)
}
