import { stringify } from 'yaml'
import { API_VERSIONS } from '../flux/types.js'
import { CHART_LAYER } from '../remote/registry.js'

// Flux never comes back by itself within a test, so whatever is tried again was asked for.
const NEVER = '1h'
const CLUSTER_SCOPED = ['Namespace', 'CustomResourceDefinition', 'ClusterRole']

export const SOURCE = 'flux-system'

const fluxObject = (kind, name, spec) => ({ apiVersion: API_VERSIONS[kind], kind, metadata: { name }, spec })

/** Gives a manifest the scenario's namespace, unless it has one or cannot. */
export const inNamespace = (namespace, manifest) =>
  CLUSTER_SCOPED.includes(manifest.kind) ? manifest : { ...manifest, metadata: { namespace, ...manifest.metadata } }

export const configMap = (name, message = 'hello', metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data: { message },
})

/** One container, named as the workload, runs `example.com/<name>:<version>`. `container` and `pod` add to those specs. */
const workload =
  (apiVersion, kind, specOf) =>
  (name, version = '1', { container, pod, metadata, ...spec } = {}) => ({
    apiVersion,
    kind,
    metadata: { name, ...metadata },
    spec: {
      ...specOf(name),
      template: {
        metadata: { labels: { name } },
        spec: {
          ...(kind === 'Job' && { restartPolicy: 'Never' }),
          containers: [{ name, image: `example.com/${name}:${version}`, ...container }],
          ...pod,
        },
      },
      ...spec,
    },
  })

const selecting = (name) => ({ selector: { matchLabels: { name } } })

export const deployment = workload('apps/v1', 'Deployment', selecting)
export const statefulSet = workload('apps/v1', 'StatefulSet', (name) => ({ ...selecting(name), serviceName: name }))
export const daemonSet = workload('apps/v1', 'DaemonSet', selecting)
export const job = workload('batch/v1', 'Job', () => ({}))

/** For a workload's `container`. */
export const PROBED = { readinessProbe: { httpGet: { path: '/healthz', port: 8080 }, periodSeconds: 1 } }

const gatewayObject = (kind, name, spec) => ({
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind,
  metadata: { name },
  spec,
})

export const gateway = (name) =>
  gatewayObject('Gateway', name, {
    gatewayClassName: 'example',
    listeners: [{ name: 'http', port: 80, protocol: 'HTTP' }],
  })

export const httpRoute = (name, { backend = name, parents = ['public'] } = {}) =>
  gatewayObject('HTTPRoute', name, {
    parentRefs: parents.map((parent) => ({ name: parent })),
    rules: [{ backendRefs: [{ name: backend, port: 80 }] }],
  })

export const service = (name, metadata) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, ...metadata },
  spec: { clusterIP: 'None', ports: [{ port: 80 }] },
})

export const claim = (name, metadata) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, ...metadata },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
})

export const secret = (name, stringData = { password: 'hunter2' }) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData,
})

/** A Kustomization that applies the folder of the same name. `on` is the kind of its source, or `Kind/name`. */
export function layer(name, { on = 'GitRepository', dependsOn, ...spec } = {}) {
  const [kind, source = SOURCE] = on.split('/')
  return fluxObject('Kustomization', name, {
    interval: NEVER,
    timeout: '2m',
    path: `./${name}`,
    prune: true,
    sourceRef: { kind, name: source },
    dependsOn: dependsOn?.map((dependency) => ({ name: dependency })),
    ...spec,
  })
}

/** A source of any kind that reads from the scenario's remote. */
export function source(host, kind, { name = SOURCE, ...spec } = {}) {
  const where = {
    GitRepository: { url: `http://${host}/platform.git`, ref: { branch: 'main' } },
    OCIRepository: { url: `oci://${host}/${name}`, insecure: true, ref: { tag: 'latest' } },
    Bucket: { endpoint: host, bucketName: 'bucket', region: 'test', insecure: true, secretRef: { name: 'bucket' } },
    HelmRepository: { url: `http://${host}/charts` },
  }
  return fluxObject(kind, name, { interval: NEVER, ...where[kind], ...spec })
}

export const ociChart = (host, name, tag) =>
  source(host, 'OCIRepository', { name, ref: { tag }, layerSelector: { mediaType: CHART_LAYER, operation: 'copy' } })

/** Builds one ExternalArtifact of each folder, as in Flux's example repository. */
export const generator = (folders, fields) =>
  fluxObject('ArtifactGenerator', SOURCE, {
    sources: [{ alias: 'repo', kind: 'GitRepository', name: SOURCE }],
    artifacts: folders.map((name) => ({
      name,
      copy: [{ from: `@repo/${name}/**`, to: `@artifact/${name}/` }],
      ...fields,
    })),
  })

/** A HelmRelease of the chart `app` from a HelmRepository, unless it has a `chartRef` or `chart`. */
export function release(name, { version = '1.0.0', from = 'charts', message, ...spec } = {}) {
  const chart = { spec: { chart: 'app', version, sourceRef: { kind: 'HelmRepository', name: from } } }
  return fluxObject('HelmRelease', name, {
    interval: NEVER,
    ...(!spec.chartRef && { chart }),
    ...(message && { values: { message } }),
    ...spec,
  })
}

/** The files of a chart whose release is one ConfigMap, named after the release and holding `message`. */
export const chart = (version, message = 'hello') => ({
  'Chart.yaml': stringify({ apiVersion: 'v2', name: 'app', version }),
  'values.yaml': stringify({ message }),
  'templates/settings.yaml': stringify(configMap('{{ .Release.Name }}', '{{ .Values.message }}')),
})

const CHART_DEPLOYMENT = deployment('{{ .Release.Name }}', '', { container: { image: '{{ .Values.image }}' } })

/** The files of a chart of these manifests. Their image is the value `image`, which is the app's version unless set. */
export const workloadChart = (
  version,
  { name = 'app', appVersion = version, manifests = [CHART_DEPLOYMENT] } = {},
) => ({
  'Chart.yaml': stringify({ apiVersion: 'v2', name, version, appVersion }),
  'values.yaml': stringify({ image: `example.com/app:${appVersion}` }),
  ...Object.fromEntries(
    manifests.map((manifest, index) => [
      `templates/${index}.yaml`,
      stringify(manifest, { aliasDuplicateObjects: false }),
    ]),
  ),
})

export const role = (...rules) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'extra' },
  rules,
})
