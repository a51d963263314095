/** The claims that a StatefulSet makes, and those that its retention policy has Kubernetes delete. */
import type { ObjectRef } from '../../findings.ts'
import { CLAIM } from '../../flux/ownership.ts'
import { at, listOf } from '../../repo/values.ts'

export const STATEFUL_SET = { group: 'apps', kind: 'StatefulSet' }

const MAX_ORDINALS = 100

const deletes = (statefulSet: unknown, when: 'whenDeleted' | 'whenScaled') =>
  at(statefulSet, 'spec', 'persistentVolumeClaimRetentionPolicy', when) === 'Delete'

/** A StatefulSet's claims are each named by one of these and an ordinal. */
export const claimPrefixesOf = (statefulSet: unknown): string[] =>
  listOf(at(statefulSet, 'spec', 'volumeClaimTemplates')).map(
    (template) => `${at(template, 'metadata', 'name')}-${at(statefulSet, 'metadata', 'name')}-`,
  )

/** The result is undefined if a variable that we can't read decides which pods the StatefulSet has. */
function claimNamesOf(statefulSet: unknown): string[] | undefined {
  const spec = at(statefulSet, 'spec')
  const [first, replicas] = [at(spec, 'ordinals', 'start') ?? 0, at(spec, 'replicas') ?? 1]
  if (typeof first !== 'number' || typeof replicas !== 'number') return undefined
  const ordinals = Array.from({ length: Math.min(replicas, MAX_ORDINALS) }, (_it, index) => first + index)
  return claimPrefixesOf(statefulSet).flatMap((prefix) => ordinals.map((ordinal) => prefix + ordinal))
}

/** With no cluster, there are no owner references to follow, so the manifest must say what goes with it. */
export function claimsDeletedWith({ namespace }: ObjectRef, statefulSet: unknown): ObjectRef[] {
  const names = deletes(statefulSet, 'whenDeleted') ? claimNamesOf(statefulSet) : undefined
  return (names ?? []).map((name) => ({ ...CLAIM, namespace, name }))
}

/** The claims of the pods that go from one version to the next. Without `replicas`, an autoscaler may keep them. */
export function claimsScaledAway({ namespace }: ObjectRef, before: unknown, after: unknown): ObjectRef[] {
  if (!deletes(after, 'whenScaled') || at(after, 'spec', 'replicas') === undefined) return []
  const [had = [], kept] = [claimNamesOf(before), claimNamesOf(after)]
  return had.filter((name) => kept && !kept.includes(name)).map((name) => ({ ...CLAIM, namespace, name }))
}
