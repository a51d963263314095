/** A repository as `flux bootstrap` leaves it, and a chart whose next major version renames its claim. */
import { stringify } from 'yaml'

const LABELS = `
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
    app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}`

function chart({ version, appVersion, claim }) {
  return {
    'Chart.yaml': stringify({ apiVersion: 'v2', name: 'wiki', version, appVersion }),
    'values.yaml': stringify({ size: '1Gi' }),
    'templates/claim.yaml': `apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ${claim}${LABELS}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ .Values.size }}
`,
    'templates/service.yaml': `apiVersion: v1
kind: Service
metadata:
  name: wiki${LABELS}
spec:
  selector: { app: wiki }
  ports: [{ port: 80 }]
`,
    'templates/deployment.yaml': `apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki${LABELS}
spec:
  selector:
    matchLabels: { app: wiki }
  template:
    metadata:
      labels: { app: wiki }
    spec:
      containers:
        - name: wiki
          image: example.com/wiki:{{ .Chart.AppVersion }}
          volumeMounts: [{ name: data, mountPath: /data }]
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: ${claim}
`,
  }
}

const manifests = (...objects) => objects.map((object) => stringify(object)).join('---\n')
const object = (apiVersion, kind, namespace, name, spec) => ({ apiVersion, kind, metadata: { name, namespace }, spec })

const layer = (name, path) =>
  object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'flux-system', name, {
    interval: '10m',
    path,
    prune: true,
    sourceRef: { kind: 'GitRepository', name: 'flux-system' },
  })

function repository(host, version, clusters) {
  const source = object('source.toolkit.fluxcd.io/v1', 'GitRepository', 'flux-system', 'flux-system', {
    interval: '1m',
    url: `http://${host}/platform.git`,
    ref: { branch: 'main' },
  })
  const bootstrap = clusters.flatMap((path) => [
    [`${path}/flux-system/gotk-sync.yaml`, manifests(source, layer('flux-system', `./${path}`))],
    [`${path}/flux-system/kustomization.yaml`, 'resources: [gotk-sync.yaml]\n'],
    [`${path}/apps.yaml`, manifests(layer('apps', './apps'))],
  ])
  return {
    ...Object.fromEntries(bootstrap),
    'apps/wiki.yaml': manifests(
      object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'docs', 'wiki', {
        interval: '10m',
        chart: { spec: { chart: 'wiki', version, sourceRef: { kind: 'HelmRepository', name: 'charts' } } },
        values: { size: '20Gi' },
      }),
    ),
    'apps/charts.yaml': manifests(
      object('v1', 'Namespace', undefined, 'docs'),
      object('source.toolkit.fluxcd.io/v1', 'HelmRepository', 'docs', 'charts', {
        interval: '1h',
        url: `http://${host}/charts`,
      }),
    ),
  }
}

/**
 * Publishes both versions, commits the old one to main and the new one to a branch, and checks that out. The gate must
 * run with LOOPBACK_ONLY, or it would ask example.com about the image.
 */
export async function chartBump(remote, workspace, { clusters = ['clusters/prod'] } = {}) {
  const { host, git, charts } = remote
  charts.publish(chart({ version: '1.4.0', appVersion: '3.1', claim: 'wiki' }))
  charts.publish(chart({ version: '2.0.0', appVersion: '4.0', claim: 'wiki-data' }))
  const base = await git.commit(repository(host, '1.4.0', clusters))
  const head = await git.commit(repository(host, '2.0.0', clusters), { branch: 'bump', parent: base })
  await git.checkOut(workspace, head, { shallow: false })
  return { base, head }
}
