/** Kubernetes' and Kyverno's CEL policies list their operations, so only `*` brings them a DELETE unasked. */
import { at, isFalse, listOf, type Path, textsOf } from '../../repo/values.ts'
import { celHazard } from './shapes.ts'

const operationsOf = (rule: unknown) => textsOf(at(rule, 'operations'))
const coversDelete = (rule: unknown) => operationsOf(rule).some((name) => name === '*' || name === 'DELETE')

/** Where a policy that can't judge a DELETE asks for every operation. */
export function wildcardOperations(spec: unknown): Path | undefined {
  if (celHazard(at(spec, 'validations'), at(spec, 'variables'), at(spec, 'matchConditions')) !== 'cel') return undefined
  const constraints = at(spec, 'matchConstraints')
  const index = listOf(at(constraints, 'resourceRules')).findIndex(
    (rule) =>
      operationsOf(rule).includes('*') &&
      // Nobody deletes a subresource.
      textsOf(at(rule, 'resources')).some((it) => !/\/[^*]/.test(it) && !excludesDelete(constraints, it)),
  )
  return index < 0 ? undefined : ['spec', 'matchConstraints', 'resourceRules', index, 'operations']
}

function excludesDelete(match: unknown, resource: string): boolean {
  return listOf(at(match, 'excludeResourceRules')).some(
    (rule) =>
      coversDelete(rule) &&
      listOf(at(rule, 'resourceNames')).length === 0 &&
      textsOf(at(rule, 'resources')).some((name) => name === '*' || name === resource),
  )
}

/** Whether a ValidatingPolicy is enforced. Kyverno denies by default, and on an error whatever the `failurePolicy`. */
export function isDenying(spec: unknown): boolean {
  const actions = textsOf(at(spec, 'validationActions'))
  return (actions.length === 0 || actions.includes('Deny')) && !isFalse(at(spec, 'evaluation', 'admission', 'enabled'))
}

/** Whether a ValidatingAdmissionPolicyBinding denies a DELETE. It may narrow the operations of its policy. */
export function deniesDelete(spec: unknown): boolean {
  const match = at(spec, 'matchResources')
  const rules = listOf(at(match, 'resourceRules'))
  const isMatched = (rules.length === 0 || rules.some(coversDelete)) && !excludesDelete(match, '*')
  return isMatched && textsOf(at(spec, 'validationActions')).includes('Deny')
}
