import { finding, green, red } from '../support/rehearsal/expectations.js'
import { cronJob, ROLLED_OUT, upgrade } from '../support/rehearsal/workloads.js'
import {
  configMap,
  deployment,
  httpRoute,
  job,
  layer,
  release,
  secret,
  source,
  statefulSet,
  workloadChart,
} from '../support/stage/manifests.js'
import { claim, definition, EITHER_WAY, edit, service, UNWATCHED, widget } from './common.js'

const WEB = 'apps/deployment-web.yaml'

const reading = (name, more) => ({ container: { envFrom: [{ configMapRef: { name, ...more } }] } })
const readingKey = (key) => ({
  container: { env: [{ name: 'VALUE', valueFrom: { configMapKeyRef: { name: 'settings', key } } }] },
})
const READING_SECRET = { container: { envFrom: [{ secretRef: { name: 'db' } }] } }
const mounting = (source) => ({
  container: { volumeMounts: [{ name: 'files', mountPath: '/files' }] },
  pod: { volumes: [{ name: 'files', ...source }] },
})
const AS_WEB = { pod: { serviceAccountName: 'web' } }
const ACCOUNT = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'web' } }
const SETTINGS = configMap('settings')
const web = (fields) => deployment('web', '1', fields)

/** These have no namespace, so each row names its own. */
const storageClass = (s) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: s.namespace, namespace: undefined },
  provisioner: 'example.com/disks',
})
const claimOfClass = (s) => claim('data', {}, { storageClassName: s.namespace })
const staticVolume = (s) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name: s.namespace, namespace: undefined },
  spec: {
    storageClassName: s.namespace,
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    hostPath: { path: '/data' },
  },
})
const database = (spec) => {
  const { metadata, spec: claimSpec } = claim('data', {}, spec)
  return statefulSet('db', '1', { volumeClaimTemplates: [{ metadata, spec: claimSpec }] })
}

const missing = (...says) => finding('pod-reference-missing', ...says)
/** Running pods outlive the loss, and a claim merely stays Pending, so a deploy has nothing to compare. */
const breaks = (wanted) => ({ expect: red(wanted), pushed: false })
/** Without a cluster, what is not in Git may well exist. */
const ONLY_WITH_CLUSTER = { rendered: green() }
const warns = (wanted, fields) => ({ expect: green(undefined, { warnings: [wanted], ...fields }) })
const WIDGET_UNTRIED = { notices: [finding('kind-not-permitted', 'widgets')] }
const QUIET = { expect: green() }

const first = (prepare, arrange) => async (s) => {
  await prepare(s)
  await arrange(s)
}

/** The plain manifests change beside a release whose pods read the Secret `name`. Its values also name `db`. */
const untouched = (name, before, after) => async (s) => {
  const pods = web({ container: { envFrom: [{ secretRef: { name: '{{ .Values.existingSecret }}' } }] } })
  s.remote.charts.publish(workloadChart('1.0.0', { manifests: [pods] }))
  const values = { existingSecret: name, database: 'db' }
  const app = [source(s.remote.host, 'HelmRepository', { name: 'charts' }), release('app', { ...UNWATCHED, values })]
  await edit([...app, ...before], [...app, ...after])(s)
}

/** A Widget, and a Pod that its operator runs. */
const operated = (after) => async (s) => {
  const gear = (config) => widget(s, { config })
  await s.cluster.apply(definition(s, { config: { type: 'string' } }))
  await edit([SETTINGS, gear('settings')], after(gear))(s)
  const { apiVersion, kind, metadata } = await s.cluster.client.get({
    ...gear(),
    metadata: { name: 'gear', namespace: s.namespace },
  })
  await s.apply(ACCOUNT, {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: 'gear-0',
      ownerReferences: [{ apiVersion, kind, name: 'gear', uid: metadata.uid, controller: true }],
    },
    spec: web({ ...reading('settings'), ...AS_WEB }).spec.template.spec,
  })
}

/** As kustomize's configMapGenerator names it. */
const generated = (hash) => [configMap(`settings-${hash}`), web(reading(`settings-${hash}`))]

/** The operator's kind, in a group of the row's own. */
const externalSecrets = (before, after) => async (s) => {
  const crd = definition(s, { target: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } })
  crd.metadata.name = `externalsecrets.${crd.spec.group}`
  crd.spec.names = { kind: 'ExternalSecret', plural: 'externalsecrets' }
  const manifests = (targets) => [
    web(READING_SECRET),
    ...targets.map((target) => ({ ...widget(s, { target }), kind: 'ExternalSecret' })),
  ]
  await s.apply(crd)
  await edit(manifests(before), manifests(after))(s)
}
const EXTERNAL_UNTRIED = { notices: [finding('kind-not-permitted', 'externalsecrets')] }

const withPort = (name) => web({ container: { ports: [{ name, containerPort: 8080 }] } })
const TO_HTTP = service('web', { ports: [{ port: 80, targetPort: 'http' }] })
const selecting = (selector) => service('web', { selector })

function labelled(labels) {
  const workload = web()
  Object.assign(workload.spec.template.metadata.labels, labels)
  return workload
}

const ingress = (name) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name: 'public' },
  spec: { defaultBackend: { service: { name, port: { number: 80 } } } },
})

export default [
  {
    name: 'a pod that needs a ConfigMap which will not exist is red, on its line',
    ...ONLY_WITH_CLUSTER,
    history: EITHER_WAY,
    ...ROLLED_OUT,
    arrange: edit([SETTINGS, web(reading('settings'))], [SETTINGS, web(reading('setings'))]),
    expect: red(missing('ConfigMap/', '/setings', 'would not exist').on(WEB, 'setings')),
  },
  {
    name: 'a pod that needs a key which will not exist is red',
    ...ROLLED_OUT,
    arrange: edit([SETTINGS, web()], [SETTINGS, web(readingKey('mesage'))]),
    expect: red(missing('the key mesage').on(WEB, 'mesage')),
    rendered: red(missing('the key mesage').on(WEB, 'mesage')),
  },
  {
    name: 'a pod that needs a ServiceAccount which will not exist is red',
    ...ONLY_WITH_CLUSTER,
    ...ROLLED_OUT,
    arrange: edit([web()], [web(AS_WEB)]),
    expect: red(missing('ServiceAccount/').on(WEB, 'serviceAccountName')),
  },
  {
    name: 'a pod that needs a claim which will not exist is red',
    ...ONLY_WITH_CLUSTER,
    arrange: edit([web()], [web(mounting({ persistentVolumeClaim: { claimName: 'data' } }))]),
    ...breaks(missing('PersistentVolumeClaim/').on(WEB, 'claimName')),
  },
  {
    name: 'claims of a storage class that will not exist are one error',
    ...ONLY_WITH_CLUSTER,
    arrange: edit([], (s) => [claimOfClass(s), database({ storageClassName: s.namespace })]),
    ...breaks(missing('StorageClass/', 'PersistentVolumeClaim/', 'StatefulSet/')),
  },
  {
    name: 'what comes in the same change, or is in the cluster, is there',
    arrange: first(
      (s) => s.apply(configMap('by-hand')),
      edit([], (s) => [
        ...[SETTINGS, ACCOUNT, storageClass(s), claimOfClass(s), database()],
        web({ ...readingKey('message'), ...AS_WEB }),
        deployment('api', '1', reading('by-hand')),
        deployment('files', '1', mounting({ persistentVolumeClaim: { claimName: 'data' } })),
        cronJob('backup', mounting({ persistentVolumeClaim: { claimName: 'data-db-0' } })),
      ]),
    ),
    ...QUIET,
  },
  {
    name: 'what is optional, unmounted, made by Kubernetes or a Secret is not missed',
    arrange: edit(
      [],
      [
        web({ ...reading('absent', { optional: true }), pod: { serviceAccountName: 'default' } }),
        deployment('api', '1', { pod: mounting({ configMap: { name: 'absent' } }).pod }),
        deployment('trust', '1', mounting({ configMap: { name: 'kube-root-ca.crt' } })),
        deployment('db', '1', READING_SECRET),
      ],
    ),
    ...QUIET,
  },
  {
    name: 'a class that only binds a static volume is not missed',
    arrange: edit([], (s) => [staticVolume(s), claimOfClass(s)]),
    ...QUIET,
  },
  {
    name: 'a workload that is scaled to zero or suspended needs nothing',
    arrange: edit(
      [],
      [web({ ...reading('absent'), replicas: 0 }), cronJob('backup', { ...reading('absent'), suspend: true })],
    ),
    ...QUIET,
  },
  {
    name: 'scaling such a workload up is red',
    ...ONLY_WITH_CLUSTER,
    arrange: edit([web({ ...reading('absent'), replicas: 0 })], [web({ ...reading('absent'), replicas: 1 })]),
    ...breaks(missing('/absent')),
  },
  {
    name: 'what was missing on the base stays quiet',
    history: EITHER_WAY,
    arrange: edit(
      [web(reading('absent')), ingress('absent')],
      [deployment('web', '2', reading('absent')), ingress('absent')],
    ),
    ...QUIET,
  },
  {
    name: 'removing a ConfigMap that pods need is one error',
    history: EITHER_WAY,
    arrange: edit(
      [SETTINGS, web(reading('settings')), cronJob('backup', readingKey('message'))],
      [web(reading('settings')), cronJob('backup', readingKey('message'))],
    ),
    ...breaks(missing('this change removes', 'Deployment/', 'CronJob/')),
  },
  {
    name: 'removing a key that a pod needs is red',
    history: EITHER_WAY,
    arrange: edit(
      [SETTINGS, web(readingKey('message'))],
      [{ ...SETTINGS, data: { greeting: 'hello' } }, web(readingKey('message'))],
    ),
    ...breaks(missing('the key message', 'this change removes').on('apps/configmap-settings.yaml', '')),
  },
  {
    name: 'removing a Secret that a workload outside Git needs is red',
    arrange: first((s) => s.apply(web(READING_SECRET)), edit([secret('db')], [])),
    ...breaks(missing('Secret/', 'this change removes')),
  },
  {
    name: 'removing the ExternalSecret that makes a needed Secret is red',
    arrange: externalSecrets([{ name: 'db' }], []),
    expect: red(missing('Secret/', 'ExternalSecret/'), EXTERNAL_UNTRIED),
    rendered: red(missing('Secret/', 'ExternalSecret/')),
    pushed: false,
  },
  {
    name: 'removing one that leaves its Secret behind is green',
    arrange: externalSecrets([{ name: 'db', creationPolicy: 'Orphan' }], []),
    expect: green(undefined, EXTERNAL_UNTRIED),
  },
  {
    name: 'making it leave its Secret behind is green',
    arrange: externalSecrets([{ name: 'db' }], [{ name: 'db', creationPolicy: 'Orphan' }]),
    expect: green(undefined, EXTERNAL_UNTRIED),
  },
  {
    name: 'removing a ServiceAccount that a pod needs is red',
    arrange: edit([ACCOUNT, web(AS_WEB)], [web(AS_WEB)]),
    ...breaks(missing('ServiceAccount/', 'this change removes')),
  },
  {
    name: 'removing a storage class that a claim waits for is red',
    ...ONLY_WITH_CLUSTER,
    arrange: edit(
      (s) => [storageClass(s), claimOfClass(s)],
      (s) => [claimOfClass(s)],
    ),
    ...breaks(missing('StorageClass/', 'this change removes')),
  },
  {
    name: 'removing the storage class of a bound claim is green',
    arrange: first(
      edit(
        (s) => [storageClass(s), claimOfClass(s)],
        (s) => [claimOfClass(s)],
      ),
      (s) => s.cluster.client.patchStatus(claim('data', { namespace: s.namespace }), { phase: 'Bound' }),
    ),
    ...QUIET,
  },
  {
    name: 'removing a ConfigMap with its workload, or after its Job has run, is green',
    arrange: edit(
      [SETTINGS, web(reading('settings')), job('once', '1', reading('settings'))],
      [job('once', '1', reading('settings'))],
    ),
    ...QUIET,
  },
  {
    name: 'a generated name that the running pods have, and the new ones do not, is green',
    ...ROLLED_OUT,
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: generated('7g2b') })
      await s.rolledOut('Deployment/web')
      await s.push({ apps: generated('k8m4') })
    },
    ...QUIET,
  },
  {
    name: 'a key that an operator has added outlasts a change to its ConfigMap',
    arrange: first(edit([SETTINGS], [configMap('settings', 'changed'), web(readingKey('ca.crt'))]), (s) =>
      s.patch('ConfigMap/settings', { data: { 'ca.crt': 'injected' } }),
    ),
    ...QUIET,
  },
  {
    name: "removing a ConfigMap that a custom resource's pod needs is red",
    arrange: operated((gear) => [gear('settings')]),
    ...breaks(missing('Pod/', 'gear-0')),
  },
  {
    name: 'renaming it in the custom resource too is green',
    arrange: operated((gear) => [configMap('renamed'), gear('renamed')]),
    expect: green(undefined, WIDGET_UNTRIED),
  },
  {
    name: 'a ConfigMap that a new custom resource may make is a warning',
    arrange: first(
      (s) => s.cluster.apply(definition(s)),
      edit([], (s) => [widget(s), web(reading('of-gear'))]),
    ),
    ...warns(missing('/of-gear', 'unless Widget/'), WIDGET_UNTRIED),
  },
  {
    name: 'a Secret that gives way to a custom resource is a warning',
    arrange: first(
      (s) => s.cluster.apply(definition(s)),
      edit([secret('db'), web(READING_SECRET)], (s) => [widget(s), web(READING_SECRET)]),
    ),
    ...warns(missing('Secret/', 'unless Widget/'), WIDGET_UNTRIED),
  },
  {
    name: 'a ConfigMap that a release which was not rendered may make is a warning',
    ...ONLY_WITH_CLUSTER,
    inputs: { registries: 'none' },
    arrange: edit([], (s) => [
      source(s.remote.host, 'HelmRepository', { name: 'charts' }),
      release('app'),
      web(reading('app')),
    ]),
    ...warns(missing('unless HelmRelease/')),
    pushed: false,
  },
  {
    name: 'a ConfigMap that a Job may make is a warning',
    ...ONLY_WITH_CLUSTER,
    arrange: edit([], [job('setup', '1', { container: { args: ['create configmap made'] } }), web(reading('made'))]),
    ...warns(missing('/made', 'unless Job/')),
  },
  {
    name: 'a rendered pod that needs a ConfigMap which will not exist is red',
    ...ONLY_WITH_CLUSTER,
    arrange: upgrade([web()], [web(reading('absent'))]),
    ...breaks(missing('/absent')),
  },
  {
    name: 'a chart that drops the ConfigMap of a plain workload is red',
    arrange: upgrade([SETTINGS], [], [web(reading('settings'))]),
    ...breaks(missing('/settings', 'this change removes')),
  },
  {
    name: 'removing the Secret that the values of an untouched release give to its pods is red',
    arrange: untouched('db', [secret('db', { key: 'a' })], []),
    ...breaks(missing('Deployment/', 'Secret/', 'this change removes')),
  },
  {
    name: 'removing a Secret that an untouched release names, and no pod reads, is quiet',
    arrange: untouched(
      'other',
      [secret('db', { key: 'a' }), secret('other', { key: 'a' })],
      [secret('other', { key: 'a' })],
    ),
    ...QUIET,
  },
  {
    name: "a rendered pod may use a plain ConfigMap, or a hook's",
    hooks: ['early'],
    arrange: upgrade(
      [],
      [
        web(reading('settings')),
        deployment('api', '1', reading('early')),
        configMap('early', 'hello', { annotations: { 'helm.sh/hook': 'pre-upgrade' } }),
      ],
      [SETTINGS],
    ),
    ...QUIET,
  },
  ...[
    ['pre-upgrade', breaks(missing('Job/', 'would run before ServiceAccount/'))],
    ['post-upgrade', { ...QUIET, pushed: false }],
  ].map(([hook, outcome]) => ({
    name: `a ${hook} hook needs an account that its release adds`,
    ...ONLY_WITH_CLUSTER,
    arrange: upgrade(
      [],
      [ACCOUNT, job('migrate', '1', { ...AS_WEB, metadata: { annotations: { 'helm.sh/hook': hook } } })],
    ),
    ...outcome,
  })),
  ...[
    ['is red', {}, red(finding('reference-missing', 'healthChecks', 'ConfigMap/', 'this change deletes'))],
    ['is ignored under `wait`', { wait: true }, green()],
  ].map(([verdict, spec, expect]) => ({
    name: `a health check of an object that the change renames ${verdict}`,
    async arrange(s) {
      const healthChecks = [{ apiVersion: 'v1', kind: 'ConfigMap', namespace: s.namespace, name: 'old' }]
      await edit([configMap('old')], [configMap('new')], { healthChecks, timeout: '30s', ...spec })(s)
    },
    // Flux waits for at least 30 seconds before it fails the check.
    pushed: expect.class === 'none' ? undefined : false,
    expect,
  })),
  {
    name: 'a selector that stops matching is a warning',
    arrange: edit([web(), service('web')], [web(), selecting({ name: 'wbe' })]),
    ...warns(finding('service-selects-nothing', 'name=wbe').on('apps/service-web.yaml', 'wbe')),
  },
  {
    name: 'a pod label that stops matching is a warning, though the old pods still match',
    pods: {},
    arrange: first(
      edit(
        [labelled({ tier: 'front' }), selecting({ tier: 'front' })],
        [labelled({ tier: 'edge' }), selecting({ tier: 'front' })],
      ),
      (s) => s.rolledOut('Deployment/web'),
    ),
    ...warns(finding('service-selects-nothing', 'tier=front').on(WEB, 'edge')),
  },
  {
    name: 'a selector and a label that change together are green',
    arrange: edit(
      [labelled({ tier: 'front' }), selecting({ tier: 'front' })],
      [labelled({ tier: 'edge' }), selecting({ tier: 'edge' })],
    ),
    ...QUIET,
  },
  {
    name: 'a Service that becomes an ExternalName needs no pods',
    arrange: edit([web(), service('web')], [service('web', { type: 'ExternalName', externalName: 'web.example.com' })]),
    ...QUIET,
  },
  {
    name: 'renaming the port that a Service names is a warning',
    arrange: edit([withPort('http'), TO_HTTP], [withPort('site'), TO_HTTP]),
    ...warns(finding('service-port-missing', 'port http').on(WEB, 'site')),
  },
  {
    name: 'a port that was missing on the base stays quiet',
    arrange: edit([withPort('site'), TO_HTTP], [withPort('page'), TO_HTTP]),
    ...QUIET,
  },
  {
    name: 'an Ingress to no Service is a warning',
    ...ONLY_WITH_CLUSTER,
    arrange: edit([service('web'), ingress('web')], [service('web'), ingress('wbe')]),
    ...warns(finding('backend-missing', 'Ingress/', '/wbe').on('apps/ingress-public.yaml', 'wbe')),
  },
  {
    name: "removing a route's Service is a warning",
    gatewayApi: true,
    arrange: edit([service('web'), httpRoute('web')], [httpRoute('web')]),
    ...warns(finding('backend-missing', 'HTTPRoute/', 'this change removes')),
  },
  {
    name: 'an Ingress may name a rendered Service',
    arrange: upgrade([], [service('web'), ingress('web')]),
    ...QUIET,
  },
]
