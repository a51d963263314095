/** The claims that a StatefulSet's retention policy has Kubernetes delete. */
import type { ObjectRef } from '../../findings.ts'
import { CLAIM } from '../../flux/ownership.ts'
import { at, listOf } from '../../repo/values.ts'

export const STATEFUL_SET = { group: 'apps', kind: 'StatefulSet' }

const MOST_ORDINALS = 100

const deletes = (statefulSet: unknown, when: 'whenDeleted' | 'whenScaled') =>
  at(statefulSet, 'spec', 'persistentVolumeClaimRetentionPolicy', when) === 'Delete'

/** Undefined if a variable that we can't read decides which pods it has. */
function claimNamesOf(statefulSet: unknown): string[] | undefined {
  const spec = at(statefulSet, 'spec')
  const [first, replicas] = [at(spec, 'ordinals', 'start') ?? 0, at(spec, 'replicas') ?? 1]
  if (typeof first !== 'number' || typeof replicas !== 'number') return undefined
  return listOf(at(spec, 'volumeClaimTemplates')).flatMap((template) => {
    const prefix = `${at(template, 'metadata', 'name')}-${at(statefulSet, 'metadata', 'name')}`
    return Array.from({ length: Math.min(replicas, MOST_ORDINALS) }, (_it, index) => `${prefix}-${first + index}`)
  })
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
