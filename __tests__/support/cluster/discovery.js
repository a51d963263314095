import { apiVersionOf } from './protocol.js'

const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch']

function describeGroup(kinds, group) {
  const served = new Set(kinds.filter((kind) => kind.group === group).flatMap(({ versions }) => versions))
  // A stable version sorts before its betas, as the preferred one should.
  const versions = [...served].sort().map((version) => ({ groupVersion: apiVersionOf({ group, version }), version }))
  return versions.length ? { name: group, versions, preferredVersion: versions[0] } : undefined
}

/** The discovery document for a request, in the form that every Kubernetes version serves. */
export function discover(kinds, { path, group, version }) {
  if (path === '/version') return { major: '1', minor: '34', gitVersion: 'v1.34.0-simulated' }
  if (!/^\/apis?(\/|$)/.test(path)) return undefined
  if (group === undefined) {
    const names = [...new Set(kinds.map((kind) => kind.group))].filter(Boolean)
    return { kind: 'APIGroupList', apiVersion: 'v1', groups: names.map((name) => describeGroup(kinds, name)) }
  }
  if (!version && !group) return { kind: 'APIVersions', versions: ['v1'] }
  if (!version) {
    const found = describeGroup(kinds, group)
    return found && { kind: 'APIGroup', apiVersion: 'v1', ...found }
  }
  const resources = kinds
    .filter((kind) => kind.group === group && kind.versions.includes(version))
    .flatMap(({ kind, plural, namespaced, custom }) => [
      { name: plural, singularName: kind.toLowerCase(), kind, namespaced, verbs: VERBS },
      ...(custom ? [{ name: `${plural}/status`, singularName: '', kind, namespaced, verbs: ['get', 'patch'] }] : []),
    ])
  if (!resources.length) return undefined
  return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion: apiVersionOf({ group, version }), resources }
}
