/** A release's objects are tried, and guarded against losses, as a layer's are. */
import assert from 'node:assert/strict'
import { stringify } from 'yaml'
import { holds } from '../support/flux/types.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import {
  configMap,
  deployment,
  job,
  layer,
  ociChart,
  release,
  secret,
  source,
  statefulSet,
  workloadChart,
} from '../support/stage/manifests.js'
import { denies, deniesDelete, onMessage } from '../support/stage/webhooks.js'
import { claim, definition, dryRunsOf, EITHER_WAY, service, UNWATCHED, variable, widget } from './common.js'

const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } }
const HOOK = { metadata: { annotations: { 'helm.sh/hook': 'pre-upgrade' } } }
const VERSION = ['apps/helmrelease-db.yaml', 'version: 2.0.0']

const db = (spec) => release('db', { ...UNWATCHED, ...spec })
const CLIENT_SIDE = { install: { disableWait: true, serverSideApply: false } }
/** Kubernetes gives out the lowest node ports last, so no other row has them. */
const onNodePort = (name, nodePort) =>
  service(name, { selector: undefined, type: 'NodePort', ports: [{ port: 80, nodePort }] })
const of = (s, value) => (typeof value === 'function' ? value(s) : value)
const sized = (storage) => ({ ...claim('data'), spec: { ...claim('data').spec, resources: { requests: { storage } } } })
const selecting = (labels) => ({
  ...deployment('web'),
  spec: {
    selector: { matchLabels: labels },
    template: { ...deployment('web').spec.template, metadata: { labels } },
  },
})

/** Publishes the chart's versions 1.0.0, 2.0.0 and so on. Each is a list of manifests, or the files of a chart. */
async function publish(s, ...versions) {
  for (const [index, given] of versions.map((it) => of(s, it)).entries()) {
    const files = Array.isArray(given) ? {} : given
    s.remote.charts.publish({
      ...workloadChart(`${index + 1}.0.0`, { manifests: Array.isArray(given) ? given : [configMap('db')] }),
      ...files,
    })
  }
  await s.apply(source(s.remote.host, 'HelmRepository', { name: 'charts' }))
  await s.isReady('HelmRepository/charts')
}

/** An `arrange` for a release that goes from the first version of its chart to the second. */
const bump = (before, after, spec) => async (s) => {
  await publish(s, before, after)
  await s.deployed([layer('apps')], { apps: [db(spec)] })
  await s.push({ apps: [db({ ...spec, version: '2.0.0' })] })
}
/** The upgrade to the second version has failed, since `web` is denied. The change goes on to `version`. */
const afterFailure = (versions, version) => async (s) => {
  await publish(s, ...versions)
  await s.deployed([layer('apps')], { apps: [db()] })
  await s.nextSecond()
  await s.nextSecond()
  await s.webhook(onMessage('bad', denies('web')))
  await s.push({ apps: [db({ version: '2.0.0' })] })
  await s.fetch()
  await s.isReady('apps')
  await s.reaches('HelmRelease/db', 'its failure', (it) => holds(it, 'Stalled'))
  await s.push({ apps: [db({ version })] })
}
const withCrd = (properties) => (s) => ({ 'crds/widgets.yaml': stringify(definition(s, properties)) })
const GROWN = { size: { type: 'integer' }, colour: { type: 'string' } }

export default [
  {
    name: 'only the objects that differ from the render of the base get a dry run',
    history: EITHER_WAY,
    arrange: bump(
      [deployment('web'), configMap('same'), configMap('old')],
      [deployment('web', '2'), configMap('same'), configMap('new')],
    ),
    expect: green([
      'changed HelmRelease/db',
      'changed Deployment/web',
      'created ConfigMap/new',
      'deleted ConfigMap/old',
    ]),
    verify(s, { report }) {
      assert.deepEqual(dryRunsOf(s).sort(), ['delete old', 'patch db', 'patch new', 'patch web'])
      assert.equal(s.proxy.matching({ verb: 'patch', name: 'web' })[0].query.fieldManager, 'helm-controller')
      const versionsOf = (kind) => report.changes.find(({ object }) => object.kind === kind).versions
      assert.deepEqual(versionsOf('HelmRelease'), [{ of: 'chart', name: 'app', from: '1.0.0', to: '2.0.0' }])
      assert.deepEqual(versionsOf('Deployment'), [
        { of: 'image', name: 'web', from: 'example.com/web:1', to: 'example.com/web:2' },
      ])
    },
  },
  {
    name: 'an invalid object is red on the changed version, with its name and field',
    history: EITHER_WAY,
    arrange: bump([deployment('web')], [deployment('web', '1', { replicas: -1 })]),
    expect: red(finding('apply-refused', 'Deployment/', '/web', 'spec.replicas', '/db')),
  },
  {
    name: 'an unknown field is red under server-side apply',
    arrange: bump([deployment('web')], [deployment('web', '1', { replica: 3 })]),
    expect: red(finding('apply-refused', '.spec.replica').on(...VERSION)),
  },
  {
    name: 'a denied object is red',
    async arrange(s) {
      await bump([configMap('web')], [configMap('web', 'changed')])(s)
      await s.webhook(denies('web'))
    },
    expect: red(finding('apply-refused', 'at least 2').on(...VERSION)),
  },
  {
    name: 'a kind that is not served is red',
    arrange: bump([configMap('web')], (s) => [configMap('web'), widget(s)]),
    expect: red(finding('apply-refused', 'Widget', 'missing-crd').on(...VERSION)),
  },
  {
    name: 'a new selector is red, whatever force says',
    arrange: bump([selecting({ a: 'b' })], [selecting({ a: 'c' })], { upgrade: { disableWait: true, force: true } }),
    expect: red(finding('apply-refused', 'immutable-field', 'spec.selector').on(...VERSION)),
    rendered: green(['changed HelmRelease/db', 'changed Deployment/web'], {
      warnings: [finding('immutable-field', 'spec.selector').on(...VERSION)],
    }),
  },
  {
    name: 'a claim that shrinks is not to be deleted',
    arrange: bump([sized('5Gi')], [sized('2Gi')]),
    expect: red(finding('apply-refused')),
    rendered: green(undefined, { warnings: [finding('immutable-field', 'storage', 'would lose its data')] }),
  },
  {
    name: 'a plain Job is immutable',
    arrange: bump([job('seed')], [job('seed', '2')]),
    expect: red(finding('apply-refused', 'immutable-field')),
    rendered: green(undefined, { warnings: [finding('immutable-field', 'spec.template')] }),
  },
  {
    name: 'a hook Job is made anew',
    arrange: bump([configMap('db'), job('seed', '1', HOOK)], [configMap('db'), job('seed', '2', HOOK)]),
    // No kubelet runs the hook here.
    pushed: false,
    expect: green(['changed HelmRelease/db', 'changed Job/seed']),
  },
  {
    name: 'a release that is patched client-side may swap one kind of probe for another',
    needs: 'controllers',
    arrange: bump(
      ...[{ httpGet: { port: 80 } }, { tcpSocket: { port: 80 } }].map((readinessProbe) => [
        deployment('web', '1', { container: { readinessProbe } }),
      ]),
      CLIENT_SIDE,
    ),
    expect: green(['changed HelmRelease/db', 'changed Deployment/web']),
  },
  {
    name: 'a release that is patched client-side has immutable fields too',
    needs: 'controllers',
    arrange: bump([selecting({ a: 'b' })], [selecting({ c: 'd' })], CLIENT_SIDE),
    expect: red(finding('apply-refused', 'immutable-field')),
  },
  {
    name: 'a patch may take a Deployment to the strategy Recreate',
    needs: 'controllers',
    arrange: bump([deployment('web')], [deployment('web', '1', { strategy: { type: 'Recreate' } })], CLIENT_SIDE),
    expect: green(['changed HelmRelease/db', 'changed Deployment/web']),
  },
  {
    name: 'a patch keeps the volume of an injected container',
    needs: 'controllers',
    async arrange(s) {
      const [own, injected] = ['tmp', 'agent'].map((name) => ({ name, emptyDir: {} }))
      await bump(...['1', '2'].map((it) => [deployment('web', it, { pod: { volumes: [own] } })]), CLIENT_SIDE)(s)
      const agent = { name: 'agent', image: 'agent:1', volumeMounts: [{ name: 'agent', mountPath: '/agent' }] }
      const spec = { volumes: [own, injected], initContainers: [agent] }
      await s.patch('Deployment/web', { spec: { template: { spec } } })
    },
    expect: green(['changed HelmRelease/db', 'changed Deployment/web']),
  },
  {
    name: 'a replace under `force` is refused for a claim that has its volume',
    needs: 'controllers',
    async arrange(s) {
      const versions = ['1', '2'].map((version) => [claim('data', { labels: { version } })])
      await bump(...versions, { ...CLIENT_SIDE, upgrade: { disableWait: true, force: true } })(s)
      await s.patch('PersistentVolumeClaim/data', { spec: { volumeName: 'disk' } })
    },
    expect: red(finding('apply-refused', 'immutable-field')),
  },
  {
    name: "a replace under `force` keeps a Service's address and a StatefulSet's defaults",
    needs: 'controllers',
    arrange: bump(
      ...['1', '2'].map((version) => [
        { ...service('db'), metadata: { name: 'db', labels: { version } } },
        statefulSet('db', version, {
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim('data').spec }],
        }),
        configMap('db', `v${version}`),
      ]),
      { ...CLIENT_SIDE, upgrade: { disableWait: true, force: true } },
    ),
    expect: green(['changed HelmRelease/db', 'changed Service/db', 'changed StatefulSet/db', 'changed ConfigMap/db']),
  },
  {
    name: 'the first server-side apply drops the fields that Helm had patched in',
    needs: 'controllers',
    async arrange(s) {
      const probes = [{ httpGet: { port: 80 } }, { tcpSocket: { port: 80 } }]
      await publish(s, ...probes.map((readinessProbe) => [deployment('web', '1', { container: { readinessProbe } })]))
      await s.deployed([layer('apps')], { apps: [db(CLIENT_SIDE)] })
      const upgrade = { disableWait: true, serverSideApply: 'enabled' }
      await s.push({ apps: [db({ ...CLIENT_SIDE, upgrade, version: '2.0.0' })] })
    },
    expect: green(['changed HelmRelease/db', 'changed Deployment/web']),
  },
  {
    name: 'a Service may take the node port that another gives up',
    arrange: bump([onNodePort('a', 30001), onNodePort('b', 30002)], [onNodePort('a', 30003), onNodePort('b', 30001)]),
    expect: green(['changed HelmRelease/db', 'changed Service/a', 'changed Service/b: node port']),
  },
  {
    name: 'a renamed Service meets its own node port, since Helm deletes last',
    arrange: bump([onNodePort('old', 30004)], [onNodePort('new', 30004)]),
    expect: red(finding('apply-refused', 'already allocated')),
  },
  {
    name: "a second HelmRelease with the first one's release name is red",
    async arrange(s) {
      await publish(s, [configMap('{{ .Values.message }}')])
      await s.deployed([layer('apps')], { apps: [db({ message: 'first' })] })
      await s.push({
        apps: [db({ message: 'first' }), release('copy', { ...UNWATCHED, releaseName: 'db', message: 'copy' })],
      })
    },
    pushed: false,
    expect: red(finding('release-name-taken', '/copy', '/db').on('apps/helmrelease-copy.yaml', 'releaseName:')),
  },
  {
    name: 'a release may be handed over from a HelmRelease that is suspended',
    async arrange(s) {
      await publish(s, [configMap('{{ .Values.message }}')])
      await s.deployed([layer('apps')], { apps: [db({ message: 'first' })] })
      const copy = release('copy', { ...UNWATCHED, releaseName: 'db', message: 'copy' })
      await s.push({ apps: [db({ message: 'first', suspend: true }), copy] })
    },
    pushed: false,
    expect: green(),
  },
  {
    name: 'a delete that a policy refuses is red',
    async arrange(s) {
      await bump([configMap('db'), configMap('route')], [configMap('db')])(s)
      await s.webhook(deniesDelete('route'))
    },
    expect: red(finding('prune-refused', 'keep-routes').on(...VERSION)),
  },
  {
    name: 'a version that renames a claim loses it',
    history: EITHER_WAY,
    arrange: bump([claim('db-data')], [claim('db')]),
    pushed: 'pass',
    expect: red(finding('data-loss', '/db-data would be deleted', 'helm.sh/resource-policy: keep'), {
      changes: ['changed HelmRelease/db', 'deleted PersistentVolumeClaim/db-data', 'created PersistentVolumeClaim/db'],
    }),
  },
  {
    name: 'a value that renames a claim loses it, and is blamed',
    async arrange(s) {
      await publish(s, {
        'values.yaml': 'claim: data\n',
        'templates/claim.yaml': stringify(claim('{{ .Values.claim }}')),
      })
      await s.deployed([layer('apps')], { apps: [db()] })
      await s.push({ apps: [db({ values: { claim: 'orders' } })] })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', '/data would').on('apps/helmrelease-db.yaml', 'claim: orders')),
  },
  {
    name: 'a version that drops a CRD from its templates loses it',
    arrange: bump((s) => [configMap('db'), definition(s)], [configMap('db')]),
    pushed: 'pass',
    expect: red(finding('data-loss', 'Every object of its kind').on(...VERSION)),
  },
  {
    name: 'the revert of a failed upgrade leaves the claim that it created',
    arrange: afterFailure([[configMap('web')], [claim('cache'), configMap('web', 'bad')]], '1.0.0'),
    needs: 'controllers',
    expect: green(['changed HelmRelease/db', 'changed ConfigMap/web', 'left-running PersistentVolumeClaim/cache']),
    // The failed upgrade never changed the ConfigMap, so the lists differ.
    pushed: false,
    rendered: false,
  },
  {
    name: 'the fix of a failed upgrade loses the claim that the failure had spared',
    arrange: afterFailure(
      [[claim('data'), configMap('web')], [configMap('web', 'bad')], [configMap('web', 'good')]],
      '3.0.0',
    ),
    pushed: 'pass',
    expect: red(finding('data-loss', '/data would be deleted')),
    rendered: false,
  },
  {
    name: 'what made the last upgrade fail is tried again',
    arrange: afterFailure(
      [[configMap('web')], [configMap('web', 'bad')], [configMap('web', 'bad'), configMap('new')]],
      '3.0.0',
    ),
    expect: red(finding('apply-refused', 'at least 2').already()),
    rendered: false,
  },
  {
    name: 'a release that is suspended as it drops a claim leaves no pod without it',
    async arrange(s) {
      const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }]
      await publish(s, [deployment('db', '1', { pod: { volumes } }), claim('data')], [deployment('db')])
      await s.deployed([layer('apps')], { apps: [db()] })
      await s.push({ apps: [db({ version: '2.0.0', suspend: true })] })
    },
    pushed: false,
    expect: red(finding('data-loss', '/data would be deleted')),
  },
  {
    name: 'resuming a release loses the claim that a version dropped while it was suspended',
    async arrange(s) {
      await publish(s, [configMap('db'), claim('data')], [configMap('db')])
      await s.deployed([layer('apps')], { apps: [db()] })
      await s.push({ apps: [db({ version: '2.0.0', suspend: true })] })
      await s.fetch()
      await s.isReady('apps')
      await s.push({ apps: [db({ version: '2.0.0' })] })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', '/data would be deleted')),
  },
  {
    name: 'resuming a release is red if it was given a missing version while it was suspended',
    async arrange(s) {
      await publish(s, [configMap('db')])
      await s.deployed([layer('apps')], { apps: [db()] })
      await s.push({ apps: [db({ version: '2.0.0', suspend: true })] })
      await s.fetch()
      await s.isReady('apps')
      await s.push({ apps: [db({ version: '2.0.0' })] })
    },
    expect: red(finding('chart-missing', '2.0.0').already()),
  },
  {
    name: 'resuming a release that was never installed is red if its version is missing',
    async arrange(s) {
      await publish(s, [configMap('db')])
      await s.deployed([layer('apps')], { apps: [db({ version: '2.0.0', suspend: true })] })
      await s.push({ apps: [db({ version: '2.0.0' })] })
    },
    expect: red(finding('chart-missing', '2.0.0').already()),
  },
  {
    name: 'an OCI chart of another name is installed anew, and loses a claim of the same name',
    async arrange(s) {
      const files = (name) => ({
        ...workloadChart('1.0.0', { manifests: [claim('data')] }),
        'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
      })
      for (const name of ['app', 'shop']) s.remote.registry.publish(name, '1.0.0', files(name), { chart: name })
      const apps = (name) => [ociChart(s.remote.host, name, '1.0.0'), db({ chartRef: { kind: 'OCIRepository', name } })]
      await s.deployed([layer('apps')], { apps: apps('app') })
      await s.push({ apps: apps('shop') })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', '/data would be deleted', 'uninstalls')),
  },
  {
    name: "a CRD among the templates comes too late for the chart's own object",
    arrange: bump([configMap('db')], (s) => [configMap('db'), definition(s), widget(s)]),
    expect: red(finding('apply-refused', 'missing-crd')),
  },
  {
    name: 'a claim that the chart keeps is left running',
    arrange: bump([configMap('db'), claim('data', KEEP)], [configMap('db')]),
    expect: green(['changed HelmRelease/db', 'left-running PersistentVolumeClaim/data']),
  },
  {
    name: 'an upgrade honours a keep that was added by hand',
    async arrange(s) {
      await bump([configMap('db'), claim('data')], [configMap('db')])(s)
      await s.patch('PersistentVolumeClaim/data', { metadata: KEEP })
    },
    expect: green(['changed HelmRelease/db', 'left-running PersistentVolumeClaim/data']),
  },
  {
    name: 'an uninstall does not honour a keep that was added by hand',
    history: EITHER_WAY,
    async arrange(s) {
      await publish(s, [claim('data')])
      await s.deployed([layer('apps')], { apps: [db()] })
      await s.patch('PersistentVolumeClaim/data', { metadata: KEEP })
      await s.push({ apps: [] })
    },
    pushed: 'pass',
    expect: red(finding('data-loss', '/data would be deleted', "through the chart's values")),
  },
  {
    name: 'a release that plain manifests replace may delete them',
    async arrange(s) {
      await publish(s, [deployment('web'), configMap('web')])
      await s.deployed([layer('apps')], { apps: [db()] })
      await s.push({ apps: [deployment('web'), configMap('web')] })
    },
    pushed: false,
    expect: green(['deleted HelmRelease/db', 'moved Deployment/web', 'moved ConfigMap/web'], {
      warnings: [finding('prune-race', 'HelmRelease/', 'Deployment/', 'ConfigMap/', 'resource-policy')],
    }),
  },
  {
    name: 'a Service that moves between releases may be deleted',
    async arrange(s) {
      const own = configMap('{{ .Release.Name }}')
      await publish(s, [own, service('web', { selector: undefined })], [own])
      const both = (first, second) => ({
        apps: [db({ version: first }), release('api', { ...UNWATCHED, version: second })],
      })
      await s.deployed([layer('apps')], both('1.0.0', '2.0.0'))
      await s.push(both('2.0.0', '1.0.0'))
    },
    pushed: false,
    expect: green(['changed HelmRelease/db', 'changed HelmRelease/api', 'moved Service/web'], {
      warnings: [finding('prune-race', '/db may delete', 'Service/')],
    }),
  },
  ...[
    ['Skip', { upgrade: { crds: 'Skip' } }],
    ['Create, client-side,', { install: { serverSideApply: false } }],
  ].map(([policy, spec]) => ({
    name: `a CRD that the policy ${policy} would leave as it is gets a warning`,
    needs: 'controllers',
    arrange: bump(withCrd(), withCrd(GROWN), spec),
    expect: green(['changed HelmRelease/db'], {
      warnings: [finding('crds-not-upgraded', 'widgets.', 'CreateReplace').on(...VERSION)],
    }),
  })),
  {
    name: 'a CRD is upgraded by default under server-side apply',
    needs: 'controllers',
    arrange: bump(withCrd(), withCrd(GROWN)),
    expect: green(['changed HelmRelease/db', 'changed CustomResourceDefinition/widgets.$.example.com']),
  },
  {
    name: 'a CRD that the policy replaces is tried, and excuses the objects that need it',
    needs: 'controllers',
    arrange: bump(
      withCrd(),
      (s) => ({ ...withCrd(GROWN)(s), 'templates/gear.yaml': stringify(widget(s, { colour: 'red' })) }),
      {
        upgrade: { disableWait: true, crds: 'CreateReplace' },
      },
    ),
    expect: green(
      [
        'changed HelmRelease/db',
        'changed CustomResourceDefinition/widgets.$.example.com',
        'created Widget/gear: may not try',
      ],
      { notices: [finding('kind-not-permitted', 'widgets')] },
    ),
    rendered: green([
      'changed HelmRelease/db',
      'changed CustomResourceDefinition/widgets.$.example.com',
      'created Widget/gear',
    ]),
  },
  {
    name: 'a new release is not tried in the namespace that it creates',
    needs: 'controllers',
    async arrange(s) {
      await publish(s, [configMap('web')])
      await s.deployed([layer('apps')], { apps: [configMap('bystander')] })
      const spec = { targetNamespace: `${s.namespace}-new`, install: { createNamespace: true } }
      await s.push({ apps: [configMap('bystander'), db(spec)] })
    },
    expect: green(['created HelmRelease/db', 'created ConfigMap/web: namespace comes']),
  },
  {
    name: 'a values ConfigMap in another layer reaches its release, and no other',
    async arrange(s) {
      await publish(s, [configMap('{{ .Release.Name }}', '{{ .Values.image }}')])
      const values = (image) => ({ ...configMap('values'), data: { 'values.yaml': stringify({ image }) } })
      const apps = [db({ valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] }), release('api', UNWATCHED)]
      await s.deployed([layer('infra'), layer('apps', { dependsOn: ['infra'] })], { infra: [values('one')], apps })
      await s.push({ infra: [values('two')] })
    },
    expect: green(['changed ConfigMap/values', 'changed HelmRelease/db', 'changed ConfigMap/db']),
  },
  {
    name: 'the difference shows no value that a Secret gave to a release in an untouched layer',
    async arrange(s) {
      const template = { ...configMap('db'), data: { a: '{{ .Values.token }}', b: '{{ .Values.image }}' } }
      await publish(s, [template])
      await s.apply(secret('vars', { TOKEN: 'hunter2' }))
      const values = (image) => ({ ...configMap('values'), data: { 'values.yaml': stringify({ image }) } })
      const apps = [db({ values: { token: variable('TOKEN') }, valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] })]
      const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'vars' }] }
      await s.deployed([layer('infra'), layer('apps', { dependsOn: ['infra'], postBuild })], {
        infra: [values('one')],
        apps,
      })
      await s.push({ infra: [values('two')] })
    },
    expect: green(['changed ConfigMap/values', 'changed HelmRelease/db', 'changed ConfigMap/db: variable']),
    verify(_s, { report, stdout, summary }) {
      assert.match(report.changes.find(({ layer }) => layer.endsWith('/db')).diff, /a: \$\{TOKEN\}/)
      assert.doesNotMatch(JSON.stringify([report, stdout, summary]), /hunter2/)
    },
  },
  {
    name: 'a release that helm-releases leaves out is not rendered',
    inputs: { 'helm-releases': 'none' },
    arrange: bump([deployment('web')], [deployment('web', '1', { replicas: -1 })]),
    pushed: false,
    expect: green(['changed HelmRelease/db']),
  },
]
