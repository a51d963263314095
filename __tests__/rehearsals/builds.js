import assert from 'node:assert/strict'
import { stringify } from 'yaml'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { configMap, deployment, generator, layer, release, source } from '../support/stage/manifests.js'
import { dryRunsOf, EITHER_WAY, edit, FROM_VARS, family, text, variable, variables } from './common.js'

const MALFORMED = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: oops\n data: {}\n'
const inFamily = (change, options) => async (s) => {
  await family(s, options)
  await s.push(typeof change === 'function' ? change(s) : change)
}
const children = (apps, infra) => ({ cluster: [layer('apps', apps), layer('infra', infra)] })
const generated = (change) => async (s) => {
  await s.deployed([generator(['apps']), layer('apps', { on: 'ExternalArtifact/apps' })], { apps: [configMap('web')] })
  await s.push(change)
}

export default [
  {
    name: 'a file that is not YAML is red on its line',
    history: EITHER_WAY,
    arrange: inFamily({ 'apps/oops.yaml': MALFORMED }),
    expect: red(finding('build-failed', '/apps').on('apps/oops.yaml', ' data:'), { gap: 'its build failed' }),
  },
  {
    name: 'a kustomization file that lists a missing file is red on the entry',
    history: EITHER_WAY,
    arrange: inFamily({ 'apps/kustomization.yaml': 'resources:\n  - configmap-web.yaml\n  - gone.yaml\n' }),
    expect: red(
      finding('build-failed', 'gone.yaml', 'file that does not exist').on('apps/kustomization.yaml', 'gone.yaml'),
    ),
  },
  {
    name: 'a listed file that .sourceignore leaves out is red',
    arrange: inFamily({
      'apps/kustomization.yaml': 'resources:\n  - configmap-web.yaml\n',
      '.sourceignore': '*-web.yaml\n',
    }),
    expect: red(finding('build-failed').on('apps/kustomization.yaml', 'configmap-web.yaml')),
  },
  {
    name: "a file that the source's spec.ignore leaves out is not built",
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [configMap('web')] }, { ignore: '/*\n!/apps/\n/apps/notes/\n' })
      await s.push({ apps: [configMap('web', 'changed')], 'apps/notes/oops.yaml': MALFORMED })
    },
    expect: green(['changed ConfigMap/web']),
    rendered: false,
  },
  {
    name: 'a path that will not exist is red on the line',
    history: EITHER_WAY,
    arrange: inFamily(children({ path: './aps' })),
    expect: red(finding('build-failed', 'missing-path').on('cluster/kustomization-apps.yaml', 'path: ./aps')),
  },
  {
    name: 'removing the folder of a layer that stays is red',
    arrange: inFamily({ apps: null }),
    expect: red(finding('build-failed', 'missing-path').on('cluster/kustomization-apps.yaml', 'path:')),
  },
  {
    name: 'a layer that breaks its own path is red',
    async arrange(s) {
      await s.deployed([layer('cluster')], { cluster: [layer('cluster')] })
      await s.push({ cluster: [layer('cluster', { path: './clutser' })] })
    },
    expect: red(finding('build-failed', 'clutser').on('cluster/kustomization-cluster.yaml', 'path:')),
    rendered: red(finding('build-failed', 'clutser')),
  },
  {
    name: 'a source that will not exist is red on the line',
    arrange: inFamily(children({ on: 'GitRepository/typo' })),
    expect: red(finding('reference-missing', '/typo').on('cluster/kustomization-apps.yaml', 'name: typo')),
    rendered: green(undefined, {
      warnings: [finding('reference-missing', '/typo, which is not in Git')],
      gap: 'another source',
    }),
  },
  {
    name: 'a dependency that will not exist is red on the line',
    history: EITHER_WAY,
    arrange: inFamily(children({ dependsOn: ['infra', 'infar'] })),
    expect: red(finding('reference-missing', '/infar').on('cluster/kustomization-apps.yaml', 'infar')),
    rendered: green(undefined, { warnings: [finding('reference-missing', '/infar, which is not in Git')] }),
  },
  {
    name: 'removing a layer that another depends on is red',
    arrange: inFamily(
      { cluster: [layer('apps', { dependsOn: ['infra'] })], infra: null },
      { spec: { dependsOn: ['infra'] } },
    ),
    expect: red(finding('reference-missing', 'this change deletes').on('cluster/kustomization-apps.yaml', 'infra')),
  },
  {
    name: 'a dependency cycle is red on the entry that closes it',
    // Unless infra waits for its parent, it may apply the commit before it is given the entry, and the deploy passes.
    async arrange(s) {
      const infraAfter = (...dependsOn) => children({ dependsOn: ['infra'] }, { dependsOn })
      await s.deployed([layer('cluster')], {
        ...infraAfter('cluster'),
        apps: [configMap('web')],
        infra: [configMap('base')],
      })
      await s.push(infraAfter('cluster', 'apps'))
    },
    expect: red(finding('dependency-circular', '/apps', '/infra').on('cluster/kustomization-infra.yaml', 'name: apps')),
  },
  {
    name: "a release's repository that will not exist is red",
    arrange: edit([], [release('web', { from: 'typo' })]),
    expect: red(finding('reference-missing', 'HelmRepository').on('apps/helmrelease-web.yaml', 'name: typo')),
    rendered: green(undefined, { warnings: [finding('reference-missing', '/typo, which is not in Git')] }),
  },
  {
    name: 'new layers are followed, with the patches of their parents',
    history: EITHER_WAY,
    arrange: inFamily(() => {
      const patch = stringify([{ op: 'replace', path: '/spec/path', value: './shop' }])
      const team = layer('team', { dependsOn: ['infra'], patches: [{ target: { name: 'shop' }, patch }] })
      return {
        cluster: [layer('apps'), layer('infra'), team],
        team: [layer('shop', { path: './nowhere', namePrefix: 'shop-' })],
        shop: [configMap('cart')],
      }
    }),
    expect: green(['created Kustomization/team', 'created Kustomization/shop', 'created ConfigMap/shop-cart']),
  },
  {
    name: 'a shared base, component and generator file reach the layers that use them, and no other',
    needs: 'controllers',
    async arrange(s) {
      const overlay = (name, fields) => ({
        'kustomization.yaml': stringify({
          namespace: s.namespace,
          namePrefix: `${name}-`,
          resources: ['../shared'],
          ...fields,
        }),
      })
      const component = {
        kind: 'Component',
        apiVersion: 'kustomize.config.k8s.io/v1alpha1',
        configMapGenerator: [{ name: 'conf', files: ['key=app.conf'], options: { disableNameSuffixHash: true } }],
      }
      await s.deployed([layer('a'), layer('b', { components: ['../extra'] }), layer('c')], {
        a: overlay('a'),
        b: overlay('b'),
        c: [configMap('c')],
        'shared/kustomization.yaml': 'resources: [web.yaml]',
        'shared/web.yaml': text(s, configMap('web')),
        'extra/kustomization.yaml': stringify(component),
        'extra/app.conf': 'one',
      })
      await s.push({ 'shared/web.yaml': text(s, configMap('web', 'changed')), 'extra/app.conf': 'two' })
    },
    expect: green(['changed ConfigMap/a-web', 'changed ConfigMap/b-web', 'changed ConfigMap/b-conf']),
  },
  {
    name: 'one broken layer among many that changed is the only one blamed',
    history: EITHER_WAY,
    async arrange(s) {
      const names = ['a', 'b', 'c', 'd', 'e', 'f']
      const tree = (message) => Object.fromEntries(names.map((name) => [name, [configMap(name, message)]]))
      await s.deployed(
        names.map((name) => layer(name)),
        tree('one'),
      )
      await s.push({ ...tree('two'), 'e/oops.yaml': MALFORMED })
    },
    expect: red(finding('build-failed', '/e '), {
      changes: ['a', 'b', 'c', 'd', 'f'].map((name) => `changed ConfigMap/${name}`),
    }),
  },
  {
    name: 'variables come from a ConfigMap as the change leaves it',
    history: EITHER_WAY,
    async arrange(s) {
      await family(s, { infra: [variables({ COUNT: '1' })], spec: { ...FROM_VARS, dependsOn: ['infra'] } })
      await s.push({
        infra: [variables({ COUNT: '-1' })],
        apps: [configMap('web'), deployment('web', '1', { replicas: variable('COUNT') })],
      })
    },
    expect: red(finding('apply-refused', 'Invalid value: -1').on('apps/deployment-web.yaml', 'replicas:')),
  },
  {
    name: 'a changed variable alters a layer whose files are untouched',
    needs: 'controllers',
    history: EITHER_WAY,
    async arrange(s) {
      const apps = [configMap('web', variable('WORD')), configMap('bystander')]
      await family(s, { apps, infra: [variables({ WORD: 'one' })], spec: { ...FROM_VARS, dependsOn: ['infra'] } })
      await s.push({ infra: [variables({ WORD: 'two' })] })
    },
    expect: green(['changed ConfigMap/vars', 'changed ConfigMap/web']),
  },
  {
    name: 'a variable that only the cluster holds is shown by its name',
    async arrange(s) {
      await s.apply(variables({ DOMAIN: 'internal.example.com' }))
      await edit(...['a', 'b'].map((host) => [configMap('web', `${host}.${variable('DOMAIN')}`)]), FROM_VARS)(s)
    },
    expect: green(['changed ConfigMap/web']),
    verify(_s, { report, stdout, summary }) {
      assert.match(report.changes[0].diff, /message: b\.\$\{DOMAIN\}/)
      assert.doesNotMatch(JSON.stringify([report, stdout, summary]), /internal\.example/)
    },
  },
  {
    name: 'a refusal does not echo a variable that only the cluster holds',
    async arrange(s) {
      await s.apply(variables({ POLICY: 'Sometimes' }))
      await edit([], [deployment('web', '1', { container: { imagePullPolicy: variable('POLICY') } })], FROM_VARS)(s)
    },
    expect: red(finding('apply-refused', `"${variable('POLICY')}"`)),
    verify: (_s, { report, stdout, summary }) =>
      assert.doesNotMatch(JSON.stringify([report, stdout, summary]), /Sometimes/),
  },
  {
    name: 'a list of variables without its dash is refused',
    arrange: inFamily(children({ postBuild: { substituteFrom: { kind: 'ConfigMap', name: 'vars' } } })),
    expect: red(finding('apply-refused', 'invalid-field')),
  },
  {
    name: 'variables from a ConfigMap that will not exist are red',
    arrange: inFamily(children(FROM_VARS)),
    expect: red(finding('build-failed', 'ConfigMap/vars').on('cluster/kustomization-apps.yaml', 'substituteFrom')),
    rendered: green(undefined, { warnings: [finding('reference-missing', '/vars, which is not in Git')] }),
  },
  {
    name: 'an unset variable is red where Flux is strict',
    needs: 'controllers',
    flux: '2.9',
    arrange: edit([], [configMap('web', `a${variable('TYPO')}`)], { postBuild: { substitute: { WORD: 'one' } } }),
    expect: red(finding('build-failed', 'TYPO').on('apps/configmap-web.yaml', 'TYPO')),
  },
  {
    name: 'an unset variable is a warning where Flux is not',
    flux: '2.8',
    arrange: edit([], [configMap('web', `a${variable('TYPO')}`)], { postBuild: { substitute: { WORD: 'one' } } }),
    expect: green(['created ConfigMap/web'], {
      warnings: [finding('variable-unset', 'TYPO').on('apps/configmap-web.yaml', 'TYPO')],
    }),
  },
  {
    name: 'a layer on a generated artifact is built from its copies',
    needs: 'source-watcher',
    arrange: generated({ apps: [configMap('web'), deployment('web', '1', { replicas: -1 })] }),
    expect: red(finding('apply-refused').on('apps/deployment-web.yaml', 'replicas:')),
  },
  {
    name: 'removing the folder that a generator copies is red',
    needs: 'source-watcher',
    arrange: generated({ apps: null, 'README.md': 'moved' }),
    expect: red(finding('build-failed', '@repo/apps/**')),
  },
  {
    name: 'a layer that does not build on the base either is already failing',
    history: EITHER_WAY,
    async arrange(s) {
      await family(s)
      await s.push({ 'apps/oops.yaml': MALFORMED })
      await s.fetch()
      await s.fails('apps', 'BuildFailed')
      await s.push({ infra: [configMap('base', 'changed')] })
    },
    needs: 'controllers',
    expect: red(finding('build-failed').already(), { changes: ['changed ConfigMap/base'] }),
  },
  {
    name: 'the change that mends a broken layer is green',
    async arrange(s) {
      await family(s)
      await s.push({ 'apps/oops.yaml': MALFORMED })
      await s.fetch()
      await s.fails('apps', 'BuildFailed')
      await s.push({ 'apps/oops.yaml': text(s, configMap('oops')) })
    },
    expect: green(['created ConfigMap/oops']),
    verify: (s) => assert.deepEqual(dryRunsOf(s), ['patch oops']),
  },
  {
    name: 'a layer that is not selected is not judged',
    inputs: { kustomizations: '!*/apps' },
    arrange: inFamily({ 'apps/oops.yaml': MALFORMED, infra: [configMap('base', 'changed')] }),
    expect: green(['changed ConfigMap/base']),
  },
  {
    name: "a selected layer's own manifest is judged, though its parent is not",
    inputs: { kustomizations: '*/apps' },
    arrange: inFamily(children({ prnue: true })),
    // The deploy does not judge the parent, which is what fails.
    pushed: false,
    expect: red(finding('apply-refused', 'prnue')),
  },
  {
    name: 'a layer that does not build hides no missing dependency of another',
    arrange: inFamily({ ...children({ dependsOn: ['typo'] }), 'infra/oops.yaml': MALFORMED }),
    expect: red([finding('build-failed', '/infra'), finding('reference-missing', '/typo')]),
    rendered: red(finding('build-failed', '/infra'), { warnings: [finding('reference-missing', '/typo')] }),
  },
  {
    name: 'a dependency that a layer which does not build would create is no second error',
    arrange: inFamily({
      ...children({ dependsOn: ['db'] }),
      infra: [configMap('base'), layer('db')],
      'infra/oops.yaml': MALFORMED,
    }),
    expect: red(finding('build-failed', '/infra'), { warnings: [finding('reference-missing', '/infra creates it')] }),
  },
  {
    name: 'a dependency that only a new layer on another source could create is a warning',
    arrange: inFamily((s) => ({
      cluster: [
        layer('apps', { dependsOn: ['db'] }),
        layer('infra'),
        source(s.remote.host, 'GitRepository', { name: 'other', ref: { branch: 'tenants' } }),
        layer('tenant', { on: 'GitRepository/other' }),
      ],
      tenant: [layer('db', { on: 'GitRepository/other' })],
      db: [configMap('db')],
    })),
    // The deploy's verdict does not wait for layers on other sources.
    pushed: false,
    expect: green(['changed Kustomization/apps', 'created GitRepository/other', 'created Kustomization/tenant'], {
      warnings: [finding('reference-missing', '/tenant creates it')],
      gap: 'another source',
    }),
  },
  {
    name: 'labels that crash kustomize are a failed build',
    arrange: edit([], [configMap('web', 'hello', { labels: ['app'] })], { postBuild: { substitute: { A: 'a' } } }),
    expect: red(finding('build-failed', 'panic').on('apps/configmap-web.yaml', ':')),
  },
  {
    name: 'a new layer on another source is created, and its objects are unknown',
    arrange: inFamily((s) => ({
      cluster: [
        layer('apps'),
        layer('infra'),
        source(s.remote.host, 'GitRepository', { name: 'other' }),
        layer('tenant', { on: 'GitRepository/other' }),
      ],
      tenant: [configMap('tenant')],
    })),
    expect: green(['created GitRepository/other', 'created Kustomization/tenant'], { gap: 'another source' }),
    // That source follows this branch, so `render` builds it from the checkout.
    rendered: green(['created GitRepository/other', 'created Kustomization/tenant', 'created ConfigMap/tenant']),
  },
]
