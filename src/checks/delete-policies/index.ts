import type { Finding, Location } from '../../findings.ts'
import { type KubernetesObject, type Manifest, nameOf, objectsOf } from '../../repo/manifest.ts'
import { at, listOf, textOf } from '../../repo/values.ts'
import { deniesDelete, isDenying, wildcardOperations } from './cel-policies.ts'
import { isEnforced, matchesDeleteByDefault } from './match.ts'
import { type Hazard, hazardOf } from './shapes.ts'

const ABSENT = 'an object that a DELETE does not carry'
const CONSEQUENCES: Record<Hazard, string> = {
  content: 'It judges the content of the object, so once an object violates it, nobody can delete that object',
  always: 'It denies whatever it matches, so nobody can delete such an object',
  cel: `Its CEL expressions read ${ABSENT}, so from Kyverno 1.13 they can refuse to delete any object that it matches`,
  assert: `It asserts on ${ABSENT}, so it refuses to delete any object that it matches`,
  variable: `It uses a context variable that reads ${ABSENT} and has no default, so it refuses to delete any object that it matches`,
  list: `Its \`foreach\` list needs ${ABSENT}, so from Kyverno 1.18 it refuses to delete any object that it matches`,
}

/** Notes policies and bindings, and in the end reports each that would refuse a DELETE which it was never asked to judge. */
export function deletePoliciesCheck() {
  /** A ValidatingAdmissionPolicy counts only once a binding, in any file, names it. */
  const found: { finding: Finding; boundAs?: string }[] = []
  const bound = new Set<unknown>()

  function note(manifest: Manifest): void {
    for (const object of objectsOf(manifest)) {
      const spec = at(object.value, 'spec')
      switch (`${object.type.group}/${object.type.kind}`) {
        case 'kyverno.io/ClusterPolicy':
        case 'kyverno.io/Policy':
          for (const finding of ruleFindings(object)) found.push({ finding })
          break
        case 'policies.kyverno.io/ValidatingPolicy':
        case 'policies.kyverno.io/NamespacedValidatingPolicy':
          if (isDenying(spec)) for (const finding of wildcardFindings(object)) found.push({ finding })
          break
        case 'admissionregistration.k8s.io/ValidatingAdmissionPolicy':
          if (at(spec, 'failurePolicy') === 'Ignore') break
          for (const finding of wildcardFindings(object)) found.push({ finding, boundAs: nameOf(object.value) ?? '' })
          break
        case 'admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding':
          if (deniesDelete(spec)) bound.add(textOf(at(spec, 'policyName')))
      }
    }
  }

  const findings = () =>
    found.flatMap(({ finding, boundAs }) => (boundAs === undefined || bound.has(boundAs) ? finding : []))
  return { note, findings }
}

function ruleFindings({ file, value, lineOf }: KubernetesObject): Finding[] {
  const spec = at(value, 'spec')
  const policy = nameOf(value) ?? ''
  return listOf(at(spec, 'rules')).flatMap((rule, index) => {
    const hazard = isEnforced(spec, rule) && matchesDeleteByDefault(rule) && hazardOf(spec, rule)
    if (!hazard) return []
    const name = textOf(at(rule, 'name')) ?? `#${index + 1}`
    return blocksDelete(
      policy,
      { file, line: lineOf(['spec', 'rules', index, 'name']) },
      {
        message: `The rule ${name} of the Kyverno policy ${policy} is enforced and also runs on DELETE. ${CONSEQUENCES[hazard]}, and Flux cannot prune it.`,
        advice:
          "Add `operations: [CREATE, UPDATE]` to each `resources` of the rule's `match`. If it is meant to guard deletes, list DELETE there too.",
      },
    )
  })
}

function wildcardFindings({ file, type, value, lineOf }: KubernetesObject): Finding[] {
  const path = wildcardOperations(at(value, 'spec'))
  const policy = nameOf(value) ?? ''
  if (!path) return []
  return [
    blocksDelete(
      policy,
      { file, line: lineOf(path) },
      {
        message: `The ${type.kind} ${policy} matches every operation, DELETE too. Its CEL expressions read ${ABSENT}, so they can refuse to delete any object that it matches, and Flux cannot prune it.`,
        advice:
          'Write `operations: [CREATE, UPDATE]`. If it is meant to guard deletes, list DELETE too and read `oldObject` there.',
      },
    ),
  ]
}

function blocksDelete(policy: string, location: Location, text: Pick<Finding, 'message' | 'advice'>): Finding {
  const title = `The policy ${policy} can block deletes`
  return {
    check: 'delete-policies',
    code: 'policy-blocks-delete',
    severity: 'error',
    class: 'real',
    title,
    ...text,
    location,
  }
}
