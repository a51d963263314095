/** Which nodes a pod may be put on, by its selector, its required affinity and its tolerations. */
import { at, isMapping, listOf } from '../repo/values.ts'
import type { ClusterNode, PodTemplate } from './objects.ts'

function meets(labels: unknown, requirement: unknown): boolean {
  const value = at(labels, String(at(requirement, 'key')))
  const values = listOf(at(requirement, 'values'))
  switch (at(requirement, 'operator')) {
    case 'In':
      return values.includes(value)
    case 'NotIn':
      return !values.includes(value)
    case 'Exists':
      return value !== undefined
    case 'DoesNotExist':
      return value === undefined
    case 'Gt':
      return Number(value) > Number(values[0])
    case 'Lt':
      return Number(value) < Number(values[0])
    default:
      return false
  }
}

function tolerates(toleration: unknown, taint: unknown): boolean {
  const fits = (field: string) => !at(toleration, field) || at(toleration, field) === at(taint, field)
  const hasValue = (at(toleration, 'value') ?? '') === (at(taint, 'value') ?? '')
  return fits('key') && fits('effect') && (at(toleration, 'operator') === 'Exists' || hasValue)
}

export function mayRunOn({ spec }: PodTemplate, node: ClusterNode): boolean {
  const { name, labels } = node.metadata
  const selector = isMapping(spec?.nodeSelector) ? spec.nodeSelector : {}
  const required = at(spec, 'affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution')
  const terms = listOf(at(required, 'nodeSelectorTerms'))
  const meetsTerm = (term: unknown) =>
    listOf(at(term, 'matchExpressions')).every((requirement) => meets(labels, requirement)) &&
    listOf(at(term, 'matchFields')).every((requirement) => meets({ 'metadata.name': name }, requirement))
  // Kubernetes' own taints, such as those of a cordoned or unready node, come and go.
  const taints = (node.spec?.taints ?? []).filter(
    ({ key, effect }) => effect !== 'PreferNoSchedule' && !key.startsWith('node.kubernetes.io/'),
  )
  return (
    (!spec?.nodeName || spec.nodeName === name) &&
    Object.entries(selector).every(([key, value]) => at(labels, key) === value) &&
    (terms.length === 0 || terms.some(meetsTerm)) &&
    taints.every((taint) => listOf(spec?.tolerations).some((toleration) => tolerates(toleration, taint)))
  )
}
