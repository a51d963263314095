import { FIRST_STATUS } from './defaults.js'
import { mergePatch } from './protocol.js'

const builtIn = (group, namespaced, kinds) =>
  Object.entries(kinds).map(([kind, plural]) => ({
    group,
    versions: ['v1'],
    kind,
    plural,
    namespaced,
    defaultStatus: FIRST_STATUS[kind],
  }))

/** What the simulated API server serves before any CustomResourceDefinition is created. */
export const BUILT_IN_KINDS = [
  ...builtIn('', false, { Namespace: 'namespaces', Node: 'nodes', PersistentVolume: 'persistentvolumes' }),
  ...builtIn('', true, {
    ConfigMap: 'configmaps',
    Event: 'events',
    PersistentVolumeClaim: 'persistentvolumeclaims',
    Pod: 'pods',
    Secret: 'secrets',
    Service: 'services',
    ServiceAccount: 'serviceaccounts',
  }),
  ...builtIn('apps', true, {
    ControllerRevision: 'controllerrevisions',
    DaemonSet: 'daemonsets',
    Deployment: 'deployments',
    ReplicaSet: 'replicasets',
    StatefulSet: 'statefulsets',
  }),
  ...builtIn('batch', true, { Job: 'jobs' }),
  ...builtIn('discovery.k8s.io', true, { EndpointSlice: 'endpointslices' }),
  ...builtIn('networking.k8s.io', true, { Ingress: 'ingresses' }),
  ...builtIn('storage.k8s.io', false, { StorageClass: 'storageclasses' }),
  ...builtIn('apiextensions.k8s.io', false, { CustomResourceDefinition: 'customresourcedefinitions' }),
  ...builtIn('rbac.authorization.k8s.io', true, { Role: 'roles', RoleBinding: 'rolebindings' }),
  ...builtIn('rbac.authorization.k8s.io', false, {
    ClusterRole: 'clusterroles',
    ClusterRoleBinding: 'clusterrolebindings',
  }),
]

/** A CustomResourceDefinition that accepts any content. The first version is the preferred one. */
export function definition({ group, kind, plural, versions = ['v1'], namespaced = true, defaultStatus }) {
  const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }
  const schema = { ...anything, properties: { status: { ...anything, default: defaultStatus } } }
  const names = { kind, plural: plural ?? `${kind.toLowerCase().replace(/y$/, 'ie')}s` }
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${names.plural}.${group}` },
    spec: {
      group,
      names,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        subresources: { status: {} },
        schema: { openAPIV3Schema: schema },
      })),
    },
  }
}

export const kindOfDefinition = ({ spec }) => ({
  group: spec.group,
  versions: spec.versions.filter(({ served }) => served).map(({ name }) => name),
  kind: spec.names.kind,
  plural: spec.names.plural,
  namespaced: spec.scope === 'Namespaced',
  defaultStatus: spec.versions[0].schema?.openAPIV3Schema.properties?.status?.default,
  custom: true,
})

/** Stand-ins for the Gateway API's CRDs. No controller acts on them. */
export const GATEWAY_DEFINITIONS = ['Gateway', 'HTTPRoute', 'GRPCRoute'].map((kind) =>
  mergePatch(definition({ group: 'gateway.networking.k8s.io', kind, plural: `${kind.toLowerCase()}s` }), {
    metadata: { annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in for tests' } },
  }),
)

/** Stand-ins for the CRDs of a Flux release, with the API versions that it serves. */
export function fluxDefinitions(release) {
  const minor = Number(release.split('.')[1])
  const stableFrom = (first) => [...(minor >= first ? ['v1'] : []), ...(minor <= 7 ? ['v1beta2'] : [])]
  const source = 'source.toolkit.fluxcd.io'
  const kinds = [
    { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' },
    { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease', versions: ['v2'] },
    ...['GitRepository', 'HelmRepository', 'HelmChart'].map((kind) => ({
      group: source,
      kind,
      versions: stableFrom(3),
    })),
    { group: source, kind: 'Bucket', versions: stableFrom(4) },
    { group: source, kind: 'OCIRepository', versions: stableFrom(6) },
  ].map((kind) => ({ ...kind, defaultStatus: { observedGeneration: -1 } }))
  const generated = [
    { group: source, kind: 'ExternalArtifact' },
    { group: 'source.extensions.fluxcd.io', kind: 'ArtifactGenerator', versions: ['v1beta1'] },
  ]
  return [...kinds, ...(minor >= 7 ? generated : [])].map(definition)
}
