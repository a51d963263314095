import { BUILT_IN_KINDS } from './kinds.js'
import { StatusError } from './protocol.js'
import { qualified } from './store.js'

const kindNamed = (name) => BUILT_IN_KINDS.find(({ kind }) => kind === name)
const covers = (list, value) => list?.includes('*') || list?.includes(value)

/** Throws kube-apiserver's refusal unless a stored binding lets `user` make this request. */
export function authorize(store, user, { verb, group, namespace, name, subresource, resource: plural }) {
  const resource = subresource ? `${plural}/${subresource}` : plural
  const bindings = [
    ...store.list(kindNamed('ClusterRoleBinding')),
    ...store.list(kindNamed('RoleBinding')).filter(({ metadata }) => metadata.namespace === namespace),
  ]
  const rules = bindings
    .filter(({ subjects }) => subjects?.some((subject) => subject.kind === 'User' && subject.name === user))
    .map(({ roleRef }) =>
      store.get(kindNamed(roleRef.kind), roleRef.kind === 'Role' ? { ...roleRef, namespace } : roleRef),
    )
    .flatMap((role) => role?.rules ?? [])
  const allows = (rule) =>
    covers(rule.verbs, verb) &&
    covers(rule.apiGroups, group) &&
    covers(rule.resources, resource) &&
    (!rule.resourceNames?.length || rule.resourceNames.includes(name))
  if (rules.some(allows)) return
  const subject = `${qualified({ plural, group })}${name ? ` "${name}"` : ''}`
  const scope = namespace ? `in the namespace "${namespace}"` : 'at the cluster scope'
  throw new StatusError(
    403,
    `${subject} is forbidden: User "${user}" cannot ${verb} resource "${resource}" in API group "${group}" ${scope}`,
    { reason: 'Forbidden', details: { name, group, kind: plural } },
  )
}
