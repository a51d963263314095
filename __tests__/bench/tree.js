import { stringify } from 'yaml'
import { several } from './figures.js'

const NAME = 'APP_NAME'
const labels = {
  'app.kubernetes.io/name': NAME,
  'app.kubernetes.io/part-of': 'shop',
  'app.kubernetes.io/version': 'v1.4.2',
}
const manifest = (apiVersion, kind, fields) => ({
  apiVersion,
  kind,
  metadata: { name: NAME, namespace: 'shop', labels },
  ...fields,
})
const probe = (path) => ({
  httpGet: { path, port: 'http' },
  initialDelaySeconds: 5,
  periodSeconds: 10,
  failureThreshold: 3,
})

const container = (index) => ({
  name: `part-${index}`,
  image: `registry.example.com/shop/${NAME}:1.4.2@sha256:${'5e'.repeat(32)}`,
  ports: [{ name: 'http', containerPort: 8080 + index }],
  env: several(10, (number) => ({
    name: `SETTING_${number}`,
    value: `https://service-${number}.shop.svc.cluster.local`,
  })),
  resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
  readinessProbe: probe('/ready'),
  livenessProbe: probe('/live'),
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
})

const MANIFESTS = {
  'deployment.yaml': manifest('apps/v1', 'Deployment', {
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: several(2, container) } },
    },
  }),
  'release.yaml': manifest('helm.toolkit.fluxcd.io/v2', 'HelmRelease', {
    spec: {
      interval: '1h',
      chartRef: { kind: 'OCIRepository', name: 'app' },
      values: { podLabels: labels, containers: several(2, container) },
    },
  }),
  'service.yaml': manifest('v1', 'Service', {
    spec: { selector: labels, ports: [{ name: 'http', port: 80, targetPort: 'http' }] },
  }),
  'settings.yaml': manifest('v1', 'ConfigMap', {
    data: { 'app.conf': several(50, (index) => `route.${index}.upstream = http://backend-${index}:8080`).join('\n') },
  }),
}
const FOLDER = Object.entries({
  ...MANIFESTS,
  'kustomization.yaml': {
    apiVersion: 'kustomize.config.k8s.io/v1beta1',
    kind: 'Kustomization',
    resources: Object.keys(MANIFESTS),
  },
}).map(([file, content]) => [
  file,
  `# Owned by the shop team.\n${stringify(content, { aliasDuplicateObjects: false })}`,
])

/** `count` files with nothing wrong in them: for each app a Deployment, HelmRelease, Service, ConfigMap and kustomization. */
export const treeOf = (count) =>
  Object.fromEntries(
    several(count / FOLDER.length, (app) =>
      FOLDER.map(([file, text]) => [`apps/team-${app % 20}/app-${app}/${file}`, text.replaceAll(NAME, `app-${app}`)]),
    ).flat(),
  )
