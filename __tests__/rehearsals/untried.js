import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { chart, configMap, deployment, layer, release, role, secret, source } from '../support/stage/manifests.js'
import { eventually } from '../support/waiting.js'
import { claim, definition, dryRunsOf, edit, family, KEEP, namespace, variable, widget } from './common.js'

const ADMISSION = 'admissionregistration.k8s.io/v1'
const ciphertext = (data) => `ENC[AES256_GCM,data:${data},iv:AAAA,tag:AAAA,type:str]`
const encrypted = (manifest) => ({ ...manifest, sops: { mac: ciphertext('mac'), version: '3.9.0' } })
const REMOTE = { kubeConfig: { secretRef: { name: 'elsewhere' } } }
const BROKEN = finding('build-failed', 'gone.yaml')
const FROM_SECRET = { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] } }

const OPERATOR = ['created HelmRepository/charts', 'created HelmRelease/operator', 'created ConfigMap/operator']

/** The change adds a release of a chart with these further files, and a Widget in a layer that waits for it. */
const afterOperator = (files) => async (s) => {
  s.remote.charts.publish({ ...chart('1.0.0'), ...files(s) })
  const cluster = [layer('apps', { dependsOn: ['infra'] }), layer('infra', { wait: true })]
  await s.deployed([layer('cluster')], { cluster, apps: [configMap('web')], infra: [configMap('base')] })
  const infra = [configMap('base'), source(s.remote.host, 'HelmRepository', { name: 'charts' }), release('operator')]
  await s.push({ infra, apps: [configMap('web'), widget(s)] })
}

const withTenants = (before, after) => async (s) => {
  await s.apply(secret('vars', { A: 'acme', B: 'globex' }))
  await edit(before, after, FROM_SECRET)(s)
}

/** Refuses a ConfigMap with this message. */
function policy({ namespace: name }, refused) {
  const metadata = { name, namespace: undefined }
  const resourceRules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['configmaps'] },
  ]
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': name } }
  const validations = [{ expression: `object.data.message != '${refused}'` }]
  return [
    {
      apiVersion: ADMISSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { resourceRules, namespaceSelector }, validations },
    },
    {
      apiVersion: ADMISSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ]
}

async function policyInEffect(s) {
  const probe = configMap('probe', 'changed', { namespace: s.namespace })
  await eventually('the policy to take effect', () =>
    s.cluster.client.apply(probe, { dryRun: true }).then(() => false, Boolean),
  )
}

const underPolicy = (infra) => async (s) => {
  await family(s, { infra: policy(s, 'changed'), spec: { dependsOn: ['infra'] } })
  await policyInEffect(s)
  await s.push({ infra: infra(s), apps: [configMap('web', 'changed')] })
}

export default [
  {
    name: 'an object whose namespace comes in the same change',
    arrange: edit([], (s) => [
      namespace(`${s.namespace}-new`),
      configMap('web', 'hello', { namespace: `${s.namespace}-new` }),
    ]),
    expect: green(['created Namespace/$-new', 'created ConfigMap/web: namespace comes']),
  },
  {
    name: 'an object whose CRD comes in the same change',
    arrange: edit([], (s) => [definition(s), widget(s)]),
    expect: green(['created CustomResourceDefinition/widgets.$.example.com', 'created Widget/gear: CRD comes']),
  },
  {
    name: 'an object whose CRD comes with a release in an earlier layer',
    arrange: afterOperator((s) => ({ 'crds/widgets.yaml': JSON.stringify(definition(s)) })),
    expect: green([
      ...OPERATOR,
      'created CustomResourceDefinition/widgets.$.example.com',
      'created Widget/gear: CRD comes',
    ]),
  },
  {
    name: 'an object whose CRD an operator in an earlier layer may install when it runs',
    arrange: afterOperator((s) => ({
      'templates/role.yaml': JSON.stringify({
        ...role({ apiGroups: ['apiextensions.k8s.io'], resources: ['customresourcedefinitions'], verbs: ['create'] }),
        metadata: { name: s.namespace },
      }),
    })),
    // No operator runs here.
    pushed: false,
    expect: green([...OPERATOR, 'created ClusterRole/$: may not try', 'created Widget/gear: may come with a chart']),
  },
  {
    name: "a release's CRD comes too late for an object in the layer that applies the release",
    async arrange(s) {
      s.remote.charts.publish({ ...chart('1.0.0'), 'crds/widgets.yaml': JSON.stringify(definition(s)) })
      await edit([], [source(s.remote.host, 'HelmRepository', { name: 'charts' }), release('operator'), widget(s)])(s)
    },
    expect: red(finding('apply-refused', 'missing-crd').on('apps/widget-gear.yaml', 'kind:')),
  },
  {
    name: 'the namespace that a release creates comes too late for the release itself',
    async arrange(s) {
      const metadata = { namespace: `${s.namespace}-new` }
      const charts = source(s.remote.host, 'HelmRepository', { name: 'charts' })
      const web = release('web', { install: { createNamespace: true } })
      s.remote.charts.publish(chart('1.0.0'))
      await edit(
        [],
        [charts, web].map((it) => ({ ...it, metadata: { ...it.metadata, ...metadata } })),
      )(s)
    },
    expect: red(finding('apply-refused', 'missing-namespace')),
  },
  {
    name: 'a policy in the same layer is changed too late',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [...policy(s, 'changed'), configMap('web')] })
      await policyInEffect(s)
      await s.push({ apps: [...policy(s, 'other'), configMap('web', 'changed')] })
    },
    expect: red(finding('apply-refused', 'admission-policy-denied')),
  },
  {
    name: 'a selector is immutable, though the object has a variable from a Secret',
    async arrange(s) {
      await s.apply(secret('vars', { DOMAIN: 'example.com' }))
      const web = (selector) => deployment('web', '1', { ...selector, container: { args: [variable('DOMAIN')] } })
      const narrower = { matchLabels: { name: 'web' }, matchExpressions: [{ key: 'name', operator: 'Exists' }] }
      await edit([web()], [web({ selector: narrower })], FROM_SECRET)(s)
    },
    expect: red(finding('immutable-field', 'spec.selector')),
    rendered: green(['changed Deployment/web'], { warnings: [finding('immutable-field', 'spec.selector')] }),
  },
  {
    name: 'removing the Secret that a layer takes its variables from is red',
    async arrange(s) {
      await family(s, { infra: [configMap('base'), secret('vars')], spec: { ...FROM_SECRET, dependsOn: ['infra'] } })
      await s.push({ infra: [configMap('base')] })
    },
    pushed: 'fail',
    expect: red(finding('reference-missing', 'Secret/', 'this change deletes')),
  },
  {
    name: 'a release that brings no CRD is no excuse for an unknown kind',
    arrange: afterOperator(() => ({})),
    expect: red(finding('apply-refused', 'missing-crd')),
  },
  {
    name: 'an object whose policy is changed too',
    arrange: underPolicy((s) => policy(s, 'other')),
    // The API server takes a moment to load a policy, and Flux may not wait that long.
    pushed: false,
    expect: green([
      'changed ValidatingAdmissionPolicy/$: may not try',
      'changed ConfigMap/web: policy that refuses it',
    ]),
  },
  {
    name: 'an object whose policy is deleted',
    arrange: underPolicy(() => []),
    pushed: false,
    expect: green([
      'deleted ValidatingAdmissionPolicy/$: may not try',
      'deleted ValidatingAdmissionPolicyBinding/$: may not try',
      'changed ConfigMap/web: policy that refuses it',
    ]),
  },
  {
    name: 'a policy that the change leaves alone is no excuse',
    arrange: underPolicy((s) => [...policy(s, 'changed'), configMap('base')]),
    expect: red(finding('apply-refused', 'admission-policy-denied')),
  },
  {
    name: 'Secrets',
    arrange: edit(
      [secret('old'), secret('db'), secret('same')],
      [secret('new'), secret('db', { password: 'other' }), secret('same')],
    ),
    expect: green(['deleted Secret/old: Secret', 'changed Secret/db: Secret', 'created Secret/new: Secret']),
    verify: (_s, { stdout, summary }) => assert.doesNotMatch(stdout + summary, /hunter2/),
  },
  {
    name: 'with no base, whether a Secret changes is unknown',
    history: 'none',
    arrange: edit([secret('db')], [secret('db', { password: 'other' })]),
    expect: green([], { gap: 'Secret/' }),
  },
  {
    name: 'with no base, the digest of an untouched layer vouches for its Secrets',
    history: 'none',
    needs: 'controllers',
    async arrange(s) {
      await family(s, { infra: [secret('db'), deployment('api'), configMap('labelled', 'x', { labels: { a: 'b' } })] })
      await s.push({ apps: [configMap('web', 'changed')] })
    },
    expect: green(['changed ConfigMap/web']),
  },
  {
    name: 'an object with a variable from a Secret',
    async arrange(s) {
      await s.apply(secret('vars', { COUNT: '2' }))
      await edit([], [deployment('web', '1', { replicas: variable('COUNT') }), configMap('plain')], FROM_SECRET)(s)
    },
    expect: green(['created Deployment/web: variable', 'created ConfigMap/plain']),
  },
  {
    name: 'a claim that is named by a variable from a Secret is not taken for removed',
    needs: 'controllers',
    history: ['shallow', 'none'],
    async arrange(s) {
      await s.apply(secret('vars', { TEAM: 'shop' }))
      const named = claim(`data-${variable('TEAM')}`)
      await edit([named], [named, configMap('plain')], FROM_SECRET)(s)
    },
    expect: green(['created ConfigMap/plain']),
  },
  {
    name: 'a claim that is named by a variable from a Secret hides the loss of no other',
    arrange: withTenants([claim(variable('A')), claim('orders-data')], [claim(variable('A'))]),
    pushed: 'pass',
    expect: red(finding('data-loss', '/orders-data would be deleted'), {
      changes: ['deleted PersistentVolumeClaim/orders-data'],
    }),
  },
  ...[
    ['with no base', 'none', claim('orders-data'), 'orders-data'],
    ['if both have a variable', 'shallow', claim(variable('B')), 'globex'],
  ].map(([when, history, removed, name]) => ({
    name: `of two claims that one unknown name could stand for, either may be lost ${when}`,
    history,
    arrange: withTenants([claim(variable('A')), removed], [claim(variable('A'))]),
    unproven: 'only one of them is lost',
    pushed: 'pass',
    expect: red(
      ['acme', name].map((each) => finding('data-loss', `/${each} may be deleted`, 'variable from a Secret')),
    ),
    rendered: red(finding('data-loss', `/${variable('B')} would be deleted`)),
  })),
  {
    name: 'a claim whose name becomes a variable from a Secret may be the same claim',
    arrange: withTenants([claim('acme')], [claim(variable('A'))]),
    unproven: 'the variable has the same name',
    expect: green(undefined, { warnings: [finding('data-loss', '/acme may be deleted')], gap: '/acme' }),
  },
  {
    name: 'a layer for another cluster',
    async arrange(s) {
      await family(s)
      const remote = layer('remote', REMOTE)
      await s.push({
        cluster: [layer('apps'), layer('infra'), remote],
        remote: [deployment('web', '1', { replicas: -1 })],
      })
    },
    pushed: 'fail',
    expect: green(['created Kustomization/remote', 'created Deployment/web: another cluster']),
  },
  {
    name: 'a layer for another cluster must still build, and have its dependencies',
    async arrange(s) {
      await family(s)
      await s.push({ cluster: [layer('apps'), layer('infra'), layer('remote', { ...REMOTE, dependsOn: ['typo'] })] })
    },
    expect: red([finding('build-failed', 'missing-path'), finding('reference-missing', '/typo')]),
    rendered: red(finding('build-failed', 'missing-path'), { warnings: [finding('reference-missing', '/typo')] }),
  },
  ...[
    ['shallow', red(finding('data-loss', '/data would be deleted'))],
    ['none', green(undefined, { warnings: ['data', 'kept'].map((name) => finding('data-loss', `/${name} may be`)) })],
  ].map(([history, expect]) => ({
    name: 'removing a layer for another cluster loses the claims that the base does not keep',
    history,
    async arrange(s) {
      await s.apply(secret('elsewhere', { value: readFileSync(await s.cluster.kubeconfig('admin'), 'utf8') }))
      await family(s, { apps: [claim('data'), claim('kept', KEEP)], spec: REMOTE })
      await s.push({ cluster: [layer('infra')] })
    },
    pushed: false,
    expect,
  })),
  {
    name: 'kinds that the account may not try',
    async arrange(s) {
      await s.apply(definition(s))
      await edit([], [widget(s), { ...role(), metadata: { name: s.namespace } }])(s)
    },
    expect: green(['created Widget/gear: may not try', 'created ClusterRole/$: may not try'], {
      notices: [finding('kind-not-permitted', 'resources: [widgets]')],
    }),
  },
  {
    name: 'a suspended layer',
    async arrange(s) {
      await family(s)
      await s.patch('apps', { spec: { suspend: true } })
      await s.push({ apps: [deployment('web', '1', { replicas: -1 })] })
    },
    pushed: 'fail',
    expect: green(['created Deployment/web: suspended', 'deleted ConfigMap/web: suspended'], {
      warnings: [finding('layer-suspended')],
    }),
    verify: (s) => assert.deepEqual(dryRunsOf(s), []),
  },
  ...[
    ['shallow', red(BROKEN)],
    ['none', green([], { warnings: [BROKEN], gap: 'its build failed' })],
  ].map(([history, expect]) => ({
    name: 'breaking the build of a suspended layer is red, if the base shows that the change does it',
    history,
    async arrange(s) {
      await family(s)
      await s.patch('apps', { spec: { suspend: true } })
      await s.push({ 'apps/kustomization.yaml': 'resources:\n  - gone.yaml\n' })
    },
    // Flux would not build it until it is resumed.
    pushed: false,
    expect,
  })),
  {
    name: 'ciphertext in a layer that does not decrypt is red',
    arrange: edit([], [encrypted(secret('db', { password: ciphertext('AAAA') }))]),
    // Flux applies the ciphertext of `stringData` without a word.
    pushed: 'pass',
    expect: red(finding('not-decrypted').on('apps/secret-db.yaml', 'name: db'), {
      changes: ['created Secret/db: Secret'],
    }),
  },
  {
    name: 'new ciphertext is a change, though flux masks it',
    needs: 'controllers',
    arrange: edit(...['AAAA', 'BBBB'].map((data) => [encrypted(secret('db', { password: ciphertext(data) }))])),
    pushed: 'pass',
    expect: red(finding('not-decrypted'), { changes: ['changed Secret/db: Secret'] }),
  },
  {
    name: 'ciphertext in a layer that decrypts is not tried',
    arrange: edit([], [encrypted(configMap('web', ciphertext('AAAA')))], { decryption: { provider: 'sops' } }),
    pushed: 'fail',
    expect: green(['created ConfigMap/web: encrypted']),
  },
]
