import type { Finding, Location } from '../../findings.ts'
import { type Manifest, nameOf, objectsOf } from '../../repo/manifest.ts'
import { at, listOf, textOf } from '../../repo/values.ts'
import { isEnforced, matchesDeleteByDefault } from './scope.ts'
import { type Refusal, refusalOf } from './shapes.ts'

const CONSEQUENCES: Record<Refusal, string> = {
  content: 'It judges the content of the object, so once an object violates it, nobody can delete that object',
  always: 'It denies whatever it matches, so nobody can delete such an object',
  cel: 'Its CEL expressions read an object that a DELETE does not carry, so from Kyverno 1.13 they can refuse to delete any object that it matches',
}

/** One error for each enforcing Kyverno rule that would refuse a DELETE which its author never asked it to judge. */
export function checkDeletePolicies(manifest: Manifest): Finding[] {
  return objectsOf(manifest)
    .filter(({ type }) => type.group === 'kyverno.io' && /^(Cluster)?Policy$/.test(type.kind))
    .flatMap(({ file, value, lineOf }) => {
      const spec = at(value, 'spec')
      return listOf(at(spec, 'rules')).flatMap((rule, index) => {
        const refusal = isEnforced(spec, rule) && matchesDeleteByDefault(rule) && refusalOf(spec, rule)
        if (!refusal) return []
        const location = { file, line: lineOf(['spec', 'rules', index, 'name']) }
        return blocksDelete(nameOf(value) ?? '', textOf(at(rule, 'name')) ?? `#${index + 1}`, refusal, location)
      })
    })
}

function blocksDelete(policy: string, rule: string, refusal: Refusal, location: Location): Finding {
  return {
    check: 'delete-policies',
    code: 'policy-blocks-delete',
    severity: 'error',
    class: 'real',
    title: `The policy ${policy} can block deletes`,
    message: `The rule ${rule} of the Kyverno policy ${policy} is enforced and also runs on DELETE. ${CONSEQUENCES[refusal]}, and Flux cannot prune it.`,
    advice:
      "Add `operations: [CREATE, UPDATE]` to each `resources` of the rule's `match`. If it is meant to guard deletes, list DELETE there too.",
    location,
  }
}
