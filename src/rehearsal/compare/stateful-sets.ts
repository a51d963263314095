/** The claims that a StatefulSet makes, and those that its retention policy has Kubernetes delete. */
import type { ObjectRef } from '../../findings.ts'
import { CLAIM } from '../../flux/ownership.ts'
import { at, listOf } from '../../repo/values.ts'

export const STATEFUL_SET = { group: 'apps', kind: 'StatefulSet' }

/** One lost claim fails the check, so a vast StatefulSet need not have them all named. */
const MAX_ORDINALS = 100

const deletes = (statefulSet: unknown, when: 'whenDeleted' | 'whenScaled') =>
  at(statefulSet, 'spec', 'persistentVolumeClaimRetentionPolicy', when) === 'Delete'

/** A StatefulSet's claims are each named by one of these and an ordinal. */
export const claimPrefixesOf = (statefulSet: unknown): string[] =>
  listOf(at(statefulSet, 'spec', 'volumeClaimTemplates')).map(
    (template) => `${at(template, 'metadata', 'name')}-${at(statefulSet, 'metadata', 'name')}-`,
  )

/** The first ordinal, and the one after the last. Both are NaN if a variable that we can't read decides. */
function ordinalsOf(statefulSet: unknown): [number, number] {
  const first = Number(at(statefulSet, 'spec', 'ordinals', 'start') ?? 0)
  const end = first + Number(at(statefulSet, 'spec', 'replicas') ?? 1)
  return Number.isNaN(end) ? [end, end] : [first, end]
}

function claimsOf({ namespace }: ObjectRef, statefulSet: unknown, [first, end]: [number, number]): ObjectRef[] {
  const ordinals = Array.from({ length: Math.min(end - first, MAX_ORDINALS) }, (_it, index) => first + index)
  return claimPrefixesOf(statefulSet).flatMap((prefix) =>
    ordinals.map((ordinal) => ({ ...CLAIM, namespace, name: prefix + ordinal })),
  )
}

/** With no cluster, there are no owner references to follow, so the manifest must say what goes with it. */
export const claimsDeletedWith = (ref: ObjectRef, statefulSet: unknown): ObjectRef[] =>
  deletes(statefulSet, 'whenDeleted') ? claimsOf(ref, statefulSet, ordinalsOf(statefulSet)) : []

/** The claims of the pods that go from one version to the next. Without `replicas`, an autoscaler may keep them. */
export function claimsScaledAway(ref: ObjectRef, before: unknown, after: unknown): ObjectRef[] {
  if (!deletes(after, 'whenScaled') || at(after, 'spec', 'replicas') === undefined) return []
  const [[first, end], [firstKept, endOfKept]] = [ordinalsOf(before), ordinalsOf(after)]
  return [
    ...claimsOf(ref, before, [first, Math.min(end, firstKept)]),
    ...claimsOf(ref, before, [Math.max(first, endOfKept), end]),
  ]
}
