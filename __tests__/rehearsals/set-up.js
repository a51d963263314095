/** How Flux and the account are set up. A Deployment with no pods stands for a controller, which is all that is read. */
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { configMap, deployment, layer, release, source } from '../support/stage/manifests.js'
import { edit, family, variable } from './common.js'

const controller = (name, args, namespace = 'flux-system') =>
  deployment(name, '1', { metadata: { namespace }, replicas: 0, container: { args } })

/** The controllers that the tests run have none of these arguments, so the change is not pushed. */
const under = (deployed, arrange) => ({
  ownCluster: true,
  pushed: false,
  async arrange(s) {
    await s.cluster.addNamespace('other')
    await s.apply(deployed)
    await arrange(s)
  },
})

const unset = edit([], [configMap('web', `a${variable('TYPO')}`)], { postBuild: { substitute: { WORD: 'one' } } })
const elsewhere = (s, kind, name) => ({
  ...source(s.remote.host, kind, { name }),
  metadata: { name, namespace: 'other' },
})

const rows = [
  {
    name: 'an unset variable is a warning where Flux has applied another, whatever its arguments seem to be',
    ...under(
      controller('kustomize-controller', ['--feature-gates=StrictPostBuildSubstitutions=true']),
      edit(...['OLD', 'NEW'].map((name) => [configMap('web', name + variable(name))]), {
        postBuild: { substitute: { A: 'a' } },
      }),
    ),
    flux: '2.8',
    expect: green(['changed ConfigMap/web'], { warnings: [finding('variable-unset', 'NEW')] }),
  },
  ...[
    ['among other gates', ['--feature-gates=ExternalArtifact=true,StrictPostBuildSubstitutions=false']],
    [
      'by a later flag, in another namespace',
      ['--feature-gates=StrictPostBuildSubstitutions=true', '--feature-gates', 'StrictPostBuildSubstitutions=False'],
      'other',
    ],
  ].map(([how, args, namespace]) => ({
    name: `an unset variable is a warning where strictness is switched off ${how}`,
    ...under(controller('kustomize-controller', args, namespace), unset),
    expect: green(['created ConfigMap/web'], { warnings: [finding('variable-unset', 'TYPO')] }),
  })),
  {
    name: 'an unset variable is red where strictness is switched on',
    ...under(controller('kustomize-controller', ['--feature-gates=StrictPostBuildSubstitutions=1']), unset),
    expect: red(finding('build-failed', 'TYPO')),
  },
  {
    name: "a layer's source in another namespace is red under --no-cross-namespace-refs",
    ...under(controller('kustomize-controller', ['--no-cross-namespace-refs=true']), async (s) => {
      await family(s)
      const tenant = layer('tenant', { sourceRef: { kind: 'GitRepository', name: 'tenant', namespace: 'other' } })
      await s.push({
        cluster: [layer('apps'), layer('infra'), elsewhere(s, 'GitRepository', 'tenant'), tenant],
        tenant: [],
      })
    }),
    expect: red(
      finding('reference-denied', '--no-cross-namespace-refs').on(
        'cluster/kustomization-tenant.yaml',
        'namespace: other',
      ),
    ),
  },
  {
    name: "a release's source in another namespace is red under --no-cross-namespace-refs",
    ...under(
      controller('helm-controller', ['--no-cross-namespace-refs']),
      edit([], (s) => [
        elsewhere(s, 'OCIRepository', 'app'),
        release('web', { chartRef: { kind: 'OCIRepository', name: 'app', namespace: 'other' } }),
      ]),
    ),
    inputs: { registries: 'none' },
    expect: red(finding('reference-denied', 'OCIRepository/other/app')),
  },
  {
    name: 'a remote base is red under --no-remote-bases',
    ...under(controller('kustomize-controller', ['--no-remote-bases=true']), async (s) => {
      await family(s)
      await s.push({
        'apps/kustomization.yaml': `resources:\n  - http://${s.remote.host}/platform.git//infra?ref=main\n`,
      })
    }),
    expect: red(finding('build-failed', '--no-remote-bases').on('apps/kustomization.yaml', 'platform.git')),
  },
  {
    name: "an account that may try nothing, such as the deploy's, is a usage error",
    ownCluster: true,
    pushed: false,
    rules: (rules) =>
      rules.map((rule) => ({
        ...rule,
        verbs: [
          'get',
          'list',
          ...(rule.resources.includes('namespaces') ? ['create'] : []),
          ...(rule.apiGroups[0].endsWith('.fluxcd.io') ? ['patch'] : []),
        ],
      })),
    arrange: edit([configMap('web')], [configMap('web', 'changed')]),
    expect: red(finding('permission-missing', 'rbac/rehearse.yaml'), { class: 'usage' }),
  },
]

// Under `render` the controller's Deployment is in Git, as `flux bootstrap` leaves it.
export default rows.map((row) => ({ ...row, rendered: !row.rules && row.expect }))
