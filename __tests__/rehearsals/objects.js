import assert from 'node:assert/strict'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { configMap, deployment, job, layer, statefulSet } from '../support/stage/manifests.js'
import { denies, hangs } from '../support/stage/webhooks.js'
import { claim, dryRunsOf, EITHER_WAY, edit, family, service, variable } from './common.js'

const marked = (key, value) => ({ annotations: { [`kustomize.toolkit.fluxcd.io/${key}`]: value } })
const SIZED = { container: { ports: [{ containerPort: 80 }], resources: { requests: { cpu: 0.5, memory: '1024Mi' } } } }
const BYSTANDERS = [deployment('api', '1', SIZED), statefulSet('db'), service('api'), claim('data'), job('seed')]
const TIER = { postBuild: { substitute: { TIER: '2' } } }
const NO_NAMESPACE = red(finding('apply-refused', 'namespace-not-specified').on('apps/configmap-web.yaml', 'name: web'))
const ownLabelsOf = ({ metadata }) => Object.keys(metadata.labels).filter((key) => !key.includes('fluxcd.io/'))
const meets = (review) => async (s) => {
  await edit([configMap('web')], [configMap('web', 'changed')])(s)
  await s.webhook(review())
}

export default [
  {
    name: 'only what is created or altered gets a dry run',
    history: [...EITHER_WAY, 'full', 'by commit'],
    arrange: edit([...BYSTANDERS, deployment('web')], [...BYSTANDERS, deployment('web', '2'), configMap('new')]),
    expect: green(['changed Deployment/web', 'created ConfigMap/new']),
    verify(s, { report, summary }) {
      assert.deepEqual(dryRunsOf(s).sort(), ['patch new', 'patch web'])
      assert.deepEqual(s.proxy.matching({ verb: 'patch' })[0].query, {
        dryRun: 'All',
        fieldManager: 'kustomize-controller',
        force: 'true',
      })
      const versions = [{ of: 'image', name: 'web', from: 'example.com/web:1', to: 'example.com/web:2' }]
      assert.deepEqual(report.changes.find(({ action }) => action === 'changed').versions, versions)
      assert.match(summary, /Rehearsed/)
    },
  },
  {
    name: 'a field that is only removed is a change',
    history: EITHER_WAY,
    arrange: edit(
      [deployment('web', '1', SIZED), service('web', { selector: { a: 'b', c: 'd' } })],
      [deployment('web'), service('web', { selector: { a: 'b' } })],
    ),
    expect: green(['changed Deployment/web', 'changed Service/web']),
  },
  {
    name: 'a change to no manifest sends no dry run',
    history: EITHER_WAY,
    async arrange(s) {
      await s.deployed([layer('apps', { commonMetadata: { labels: { team: 'shop' } } })], { apps: BYSTANDERS })
      await s.push({ 'README.md': 'hello' })
    },
    needs: 'controllers',
    expect: green([]),
  },
  {
    name: "drift is not the change's",
    async arrange(s) {
      await edit([configMap('web')], [configMap('web', 'changed')])(s)
      await s.patch('ConfigMap/bystander', { data: { message: 'drifted' } })
    },
    pushed: false,
    expect: green(['changed ConfigMap/web']),
  },
  {
    name: 'an invalid field is red on its line',
    history: EITHER_WAY,
    arrange: edit([deployment('web')], [deployment('web', '1', { container: { imagePullPolicy: 'Sometimes' } })]),
    expect: red(finding('apply-refused', 'invalid-field').on('apps/deployment-web.yaml', 'Sometimes')),
  },
  {
    name: 'a value of the wrong type is red on its line',
    arrange: edit([deployment('web')], [deployment('web', '1', { container: { env: [{ name: 'PORT', value: 80 }] } })]),
    expect: red(finding('apply-refused', 'invalid-field').on('apps/deployment-web.yaml', 'value: 80')),
  },
  {
    name: 'a denial is red',
    arrange: meets(() => denies('web')),
    expect: red(finding('apply-refused', 'at least 2').on('apps/configmap-web.yaml', 'message: changed')),
  },
  {
    name: 'an unknown kind or version is red',
    arrange: edit(
      [],
      [
        { ...deployment('web'), kind: 'Deploymnet' },
        { ...deployment('api'), apiVersion: 'apps/v1beta1' },
      ],
    ),
    expect: red([
      finding('apply-refused', 'Deploymnet').on('apps/deploymnet-web.yaml', 'kind:'),
      finding('apply-refused', 'apps/v1beta1'),
    ]),
  },
  {
    name: 'a namespace that will not exist is one error',
    arrange: edit(
      [],
      ['a', 'b'].map((name) => configMap(name, 'hello', { namespace: 'nowhere' })),
    ),
    expect: red(finding('apply-refused', 'missing-namespace', 'nowhere/a', 'nowhere/b')),
  },
  {
    name: 'an object with no namespace is red',
    arrange: edit([], [configMap('web', 'hello', { namespace: undefined })]),
    expect: NO_NAMESPACE,
    rendered: NO_NAMESPACE,
  },
  {
    name: 'a namespace that is a number is red on its line',
    arrange: edit(
      [],
      [
        configMap('web', 'hello', { namespace: 2024 }),
        { ...layer('child'), metadata: { name: 'child', namespace: 2024 } },
      ],
    ),
    expect: red([
      finding('apply-refused', 'ConfigMap/', 'expected string').on('apps/configmap-web.yaml', 'namespace: 2024'),
      finding('apply-refused', 'Kustomization/2024/', 'expected string'),
    ]),
  },
  ...[
    ['is written as a number', 2],
    ['a variable makes a number', variable('TIER')],
  ].map(([how, tier]) => ({
    name: `a label that ${how} is a warning, since Flux drops them all`,
    arrange: edit([], [configMap('web', 'hello', { labels: { app: 'web', tier } })], TIER),
    expect: green(['created ConfigMap/web'], {
      warnings: [finding('labels-dropped', 'tier').on('apps/configmap-web.yaml', 'tier:')],
    }),
    verify: (s) => assert.deepEqual(ownLabelsOf(s.proxy.matching({ verb: 'patch' })[0].body), []),
    deployed: async (s) => assert.deepEqual(ownLabelsOf(await s.get('ConfigMap/web')), []),
  })),
  {
    name: 'a label whose variable brings its own quotes is kept',
    needs: 'controllers',
    arrange: edit([], [configMap('web', 'hello', { labels: { tier: variable('TIER') } })], {
      postBuild: { substitute: { TIER: '"2"' } },
    }),
    expect: green(['created ConfigMap/web']),
    deployed: async (s) => assert.deepEqual(ownLabelsOf(await s.get('ConfigMap/web')), ['tier']),
  },
  {
    name: 'a quoted label, and an annotation that is written as a number, are kept',
    arrange: edit([], [configMap('web', 'hello', { labels: { tier: '2' }, annotations: { port: 80 } })]),
    expect: green(['created ConfigMap/web']),
    deployed: async (s) => assert.deepEqual(ownLabelsOf(await s.get('ConfigMap/web')), ['tier']),
  },
  {
    name: 'an annotation that a variable makes a number is red',
    arrange: edit([], [configMap('web', 'hello', { annotations: { tier: variable('TIER') } })], TIER),
    expect: red(finding('apply-refused', 'invalid-field').on('apps/configmap-web.yaml', 'tier:')),
  },
  {
    name: "an unknown field of a layer's spec is red",
    arrange: edit([], [layer('child', { path: './apps', prnue: true, suspend: true })]),
    expect: red(finding('apply-refused', 'prnue').on('apps/kustomization-child.yaml', 'prnue')),
  },
  {
    name: "a layer's spec of the wrong shape is one error",
    arrange: edit(
      [],
      [
        {
          ...layer('child'),
          spec: { ...layer('child').spec, path: './apps', dependsOn: { name: 'apps' }, patches: 'none' },
        },
      ],
    ),
    expect: red(finding('apply-refused', 'invalid-field').on('apps/kustomization-child.yaml', ':')),
  },
  {
    name: 'an immutable field is red',
    arrange: edit([job('seed')], [job('seed', '2')]),
    expect: red(finding('apply-refused', 'immutable-field').on('apps/job-seed.yaml', 'seed:2')),
    rendered: green(['changed Job/seed'], {
      warnings: [finding('immutable-field').on('apps/job-seed.yaml', 'seed:2')],
    }),
  },
  {
    name: 'an immutable field under force is recreated',
    arrange: edit([job('seed')], [job('seed', '2')], { force: true }),
    expect: green(['recreated Job/seed']),
  },
  {
    name: 'an immutable field of an object marked for force is recreated',
    arrange: edit(
      [service('web')],
      [{ ...service('web', { clusterIP: 'None' }), metadata: { name: 'web', ...marked('force', 'Enabled') } }],
    ),
    expect: green(['recreated Service/web']),
  },
  {
    name: 'force does not excuse an invalid object',
    arrange: edit([job('seed')], [job('seed', '2', { parallelism: -1 })], { force: true }),
    expect: red(finding('apply-refused', 'parallelism').on('apps/job-seed.yaml', 'parallelism')),
  },
  {
    name: 'fields that Flux would drop are a warning',
    arrange: edit([deployment('web')], [deployment('web', '2', { replica: 3, container: { imagePolicy: 'Always' } })]),
    expect: green(['changed Deployment/web'], { warnings: [finding('field-dropped', 'spec.replica', 'imagePolicy')] }),
  },
  {
    name: "the API server's warnings are shown",
    arrange: edit(
      [deployment('web')],
      [deployment('web', '1', { pod: { nodeSelector: { 'beta.kubernetes.io/os': 'linux' } } })],
    ),
    expect: green(['changed Deployment/web'], {
      warnings: [finding('api-warning', 'deprecated since v1.14').on('apps/deployment-web.yaml', ':')],
    }),
  },
  {
    name: 'a dropped field hides no invalid one',
    arrange: edit([deployment('web')], [deployment('web', '1', { replica: 3, minReadySeconds: -1 })]),
    expect: red(finding('apply-refused', 'minReadySeconds'), {
      warnings: [finding('field-dropped').on('apps/deployment-web.yaml', 'replica: 3')],
    }),
  },
  {
    name: 'what Flux would skip is not tried',
    async arrange(s) {
      const objects = (message) => [
        configMap('once', message, marked('ssa', 'IfNotPresent')),
        configMap('paused', message),
      ]
      await edit(objects('one'), [...objects('two'), configMap('Invalid', 'x', marked('ssa', 'Ignore'))])(s)
      await s.patch('ConfigMap/paused', { metadata: marked('reconcile', 'disabled') })
    },
    expect: green([]),
  },
  {
    name: 'a webhook that times out once is retried',
    arrange: meets(() => hangs('web', { times: 1 })),
    expect: green(['changed ConfigMap/web'], { warnings: [finding('recovered', 'webhook-timeout')] }),
    verify: (_s, { outputs }) => assert.equal(outputs.retries, '1'),
  },
  {
    name: 'a webhook that keeps timing out is infrastructure',
    inputs: { 'retry-window': '3s' },
    arrange: meets(() => hangs('web')),
    expect: red(finding('retries-exhausted', 'webhook-timeout'), { class: 'infrastructure' }),
    verify: (s) => assert.ok(dryRunsOf(s).length > 1),
  },
  {
    name: 'retry-also makes a denial a passing fault',
    inputs: { 'retry-window': '1s', 'retry-also': 'at least 2' },
    arrange: meets(() => denies('web')),
    expect: red(finding('retries-exhausted'), { class: 'infrastructure' }),
  },
  {
    name: 'warn-only makes a denial a warning',
    inputs: { 'warn-only': 'rehearse' },
    pushed: false,
    arrange: meets(() => denies('web')),
    expect: green(['changed ConfigMap/web'], { warnings: [finding('apply-refused')] }),
  },
  {
    name: 'a layer whose health check is failing gets a warning',
    async arrange(s) {
      await family(s)
      await s.push({ apps: [deployment('web')], cluster: [layer('apps', { wait: true }), layer('infra')] })
      await s.patch('apps', { spec: { wait: true } })
      await s.fetch()
      await s.rollOut('web', 'stalled')
      await s.fails('apps', 'HealthCheckFailed')
      await s.isReady('infra')
      await s.push({ infra: [configMap('base', 'changed')] })
    },
    pushed: false,
    expect: green(['changed ConfigMap/base'], { warnings: [finding('layer-failing', '/apps').already()] }),
  },
  {
    name: 'an object that is denied on the base too is already failing',
    history: EITHER_WAY,
    async arrange(s) {
      await meets(() => denies('web'))(s)
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      await s.push({ 'apps/notes.txt': 'hello' })
    },
    expect: red(finding('apply-refused', 'at least 2').already()),
  },
  {
    name: 'what Flux has yet to apply from the base gets no dry run',
    async arrange(s) {
      await family(s)
      await s.webhook(denies('web'))
      await s.push({ apps: [configMap('web', 'changed'), configMap('held'), layer('shop')], shop: [configMap('cart')] })
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      await s.isReady('infra')
      await s.push({ infra: [configMap('base', 'changed')] })
    },
    expect: red(finding('apply-refused', 'at least 2').already(), {
      changes: ['changed ConfigMap/base'],
      gap: '/cart',
    }),
    verify: (s) => assert.deepEqual(dryRunsOf(s), ['patch base']),
  },
  {
    name: 'switching force on tries what the layer could not apply before',
    async arrange(s) {
      await family(s, { apps: [job('seed')] })
      await s.push({ apps: [job('seed', '2')] })
      await s.fetch()
      await s.fails('apps', 'ReconciliationFailed')
      await s.push({ cluster: [layer('apps', { force: true }), layer('infra')] })
    },
    expect: green(['changed Kustomization/apps', 'recreated Job/seed']),
  },
]
