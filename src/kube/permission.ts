import type { ApiError } from './cluster.ts'

/** What RBAC must allow beside a verb, or the next request would be refused in its turn. */
const VERBS_WITH = new Map([
  ['list', ['get', 'list', 'watch']],
  ['watch', ['get', 'list', 'watch']],
])

/** The sentence that tells which RBAC rule would allow a refused request. The rule is YAML, ready to paste. */
export function ruleToAdd({ verb, resource, namespace }: ApiError['request']): string {
  const [plural, ...group] = resource.split('.')
  const subject = resource.startsWith('/')
    ? `nonResourceURLs: ["${resource}"]`
    : `apiGroups: ["${group.join('.')}"], resources: [${plural}]`
  const verbs = VERBS_WITH.get(verb) ?? [verb]
  const role = namespace ? `ClusterRole, or to a Role in the namespace ${namespace}` : 'ClusterRole'
  return `Add this rule to the account's ${role}: \`{${subject}, verbs: [${verbs.join(', ')}]}\`.`
}
