/** Words the advice for a request that RBAC refused. */
import type { ApiError } from './cluster.ts'

/** The sentence that tells which RBAC rule would allow a refused request. The rule is YAML, ready to paste. */
export function ruleToAdd({ verb, resource, namespace }: ApiError['request']): string {
  const [plural, ...group] = resource.split('.')
  const subject = resource.startsWith('/')
    ? `nonResourceURLs: ["${resource}"]`
    : `apiGroups: ["${group.join('.')}"], resources: [${plural}]`
  // A list is usually followed by a watch, which would be refused in its turn.
  const verbs = verb === 'list' || verb === 'watch' ? 'list, watch' : verb
  const role = namespace ? `ClusterRole, or to a Role in the namespace ${namespace}` : 'ClusterRole'
  return `Add this rule to the account's ${role}: \`{${subject}, verbs: [${verbs}]}\`.`
}
