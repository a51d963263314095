import assert from 'node:assert/strict'
import { fails, finding, passes } from '../support/stage/expectations.js'
import { chart, configMap, deployment, layer, release, role } from '../support/stage/manifests.js'
import { deniesDelete } from '../support/stage/webhooks.js'
import { CHANGE, healthyChange, oneLayer, parentOf, WITH_LOOKUPS, withCharts } from './common.js'

const APPS = { apps: [configMap('web')] }
const ADMISSION = 'admissionregistration.k8s.io/v1'

const layerFails = (...says) => fails('real', finding('reconcile-failed', '/apps', ...says))

const changeTo = (change) => async (s) => {
  await oneLayer(s)
  await s.push(change)
}

const specBecomes = (spec) => async (s) => {
  await parentOf(s, [layer('apps'), layer('infra')], { ...APPS, infra: [] })
  await s.push({ ...CHANGE, cluster: [layer('apps', spec), layer('infra')] })
}

const readyWhen = (readyExpr) => async (s) => {
  const apps = layer('apps')
  apps.spec.dependsOn = [{ name: 'infra', readyExpr }]
  await parentOf(s, [layer('apps'), layer('infra')], { ...APPS, infra: [] })
  await s.push({ ...CHANGE, cluster: [apps, layer('infra')] })
}

/** The API server's own policy engine refuses to delete the ConfigMap `route`. */
async function protectRoute(s) {
  const metadata = { name: `${s.namespace}-keep-routes` }
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['DELETE'], resources: ['configmaps'] }
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': s.namespace } }
  const validations = [{ expression: "oldObject.metadata.name != 'route'", message: 'routes stay' }]
  await s.cluster.apply(
    {
      apiVersion: ADMISSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { namespaceSelector, resourceRules: [rule] }, validations },
    },
    {
      apiVersion: ADMISSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  )
  const dryRun = `/api/v1/namespaces/${s.namespace}/configmaps/route?dryRun=All`
  await s.until('the policy to take effect', () =>
    s.cluster.client.request('DELETE', dryRun).then(() => false, Boolean),
  )
}

async function pruneMeetsPolicy(s) {
  await s.deployed([layer('apps')], { apps: [configMap('web'), configMap('route')] })
  await protectRoute(s)
  await s.push(APPS)
}

async function pruneOfClusterRole(s) {
  const name = `${s.namespace}.team:viewer`
  await s.deployed([layer('apps')], { apps: [configMap('web'), { ...role(), metadata: { name } }] })
  await s.webhook(deniesDelete(name), { resources: ['clusterroles'] })
  s.roles = [
    'read-write',
    role({ apiGroups: ['rbac.authorization.k8s.io'], resources: ['clusterroles'], verbs: ['get'] }),
  ]
  await s.push(APPS)
}

const PRUNE_CODES = { 2.8: 'prune-orphan', 2.9: 'prune-blocked' }

/** What the model does not do: kustomize, CEL, Helm's templates, impersonation and the API server's validation. */
export default [
  {
    name: 'a kustomization.yaml that names a missing file is red',
    arrange: changeTo({ apps: { 'kustomization.yaml': 'resources:\n  - absent.yaml\n' } }),
    expect: layerFails('absent.yaml'),
  },
  {
    name: 'an invalid label is red',
    arrange: changeTo({ apps: [configMap('web', 'hello', { labels: { team: 'a/b' } })] }),
    expect: layerFails('a/b'),
  },
  {
    name: 'an unknown field of a custom resource is red',
    arrange: changeTo({ apps: [layer('child', { prunee: true })] }),
    expect: layerFails('prunee'),
  },
  {
    name: 'an invalid value is red on its own line',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [deployment('web')] })
      await s.push({ apps: [deployment('web', '1', { container: { imagePullPolicy: 'Sometimes' } })] })
    },
    expect: layerFails('Sometimes'),
    verify(s, { errors: [{ file, line }] }) {
      assert.match(s.remote.git.files(s.head)[file].split('\n')[line - 1], /imagePullPolicy/)
    },
  },
  {
    name: 'a change to an immutable field is red',
    async arrange(s) {
      await s.deployed([layer('apps')], { apps: [{ ...configMap('web'), immutable: true }] })
      await s.push({ apps: [{ ...configMap('web', 'changed'), immutable: true }] })
    },
    expect: layerFails('immutable'),
  },
  {
    name: 'a service account that may not apply is red, and not taken for our own RBAC',
    arrange: specBecomes({ serviceAccountName: 'tenant' }),
    expect: layerFails('tenant'),
  },
  {
    name: 'a missing substitution Secret is red',
    arrange: specBecomes({ postBuild: { substituteFrom: [{ kind: 'Secret', name: 'variables' }] } }),
    expect: layerFails('variables'),
  },
  {
    name: 'a re-run after someone has created the missing Secret passes',
    async arrange(s) {
      await specBecomes({ postBuild: { substituteFrom: [{ kind: 'Secret', name: 'variables' }] } })(s)
      await s.fetch()
      await s.fails('apps', 'BuildFailed')
      await s.reconcile('apps')
      await s.backdate('apps', 120_000)
      await s.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'variables' }, stringData: { a: 'b' } })
    },
    expect: passes(),
  },
  {
    name: 'an invalid health expression is red, though the layer never starts a pass',
    arrange: specBecomes({ wait: true, healthCheckExprs: [{ apiVersion: 'v1', kind: 'ConfigMap', current: '1 +' }] }),
    expect: layerFails(/expression/i),
  },
  {
    name: 'a dependency with a readyExpr that holds passes',
    arrange: readyWhen("dep.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"),
    expect: passes(),
  },
  {
    name: "a readyExpr that never holds ends in the timeout, with Flux's words",
    aboutTheGate: true,
    inputs: { timeout: '10s' },
    arrange: readyWhen('false'),
    expect: fails('timeout', finding('timeout', '/apps', /dependency '\S+\/infra' is not ready/)),
  },
  {
    name: 'an invalid readyExpr is red',
    arrange: readyWhen('1 +'),
    expect: layerFails(/expression/i),
  },
  {
    name: "a rollout that outlasts Flux's health check is red",
    inputs: { timeout: '2m' },
    async arrange(s) {
      await oneLayer(s, { wait: true, timeout: '30s' })
      await s.push({ apps: [deployment('web')] })
    },
    expect: layerFails(/Deployment\/\S+\/web/),
  },
  {
    name: 'a source that follows a ref by its full name passes',
    async arrange(s) {
      await healthyChange(s)
      await s.patch('GitRepository/flux-system', { spec: { ref: { name: 'refs/heads/main' } } })
    },
    expect: passes(),
  },
  {
    name: 'a branch that does not exist is red',
    async arrange(s) {
      await healthyChange(s)
      await s.patch('GitRepository/flux-system', { spec: { ref: { branch: 'absent' } } })
    },
    expect: fails('real', finding('reconcile-failed', 'GitRepository/', 'absent')),
  },
  {
    name: 'a chart whose template does not render is red',
    async arrange(s) {
      await withCharts(s, [release('web')])
      s.remote.charts.publish({
        ...chart('2.0.0'),
        'templates/broken.yaml': '{{ required "give a host" .Values.host }}',
      })
      await s.reconcile('HelmRepository/charts')
      await s.push({ apps: [release('web', { version: '2.0.0' })] })
    },
    expect: fails('real', finding('reconcile-failed', 'HelmRelease/', 'give a host')),
  },
  ...Object.entries(PRUNE_CODES).flatMap(([flux, code]) => [
    {
      name: 'a delete that a ValidatingAdmissionPolicy refuses names the policy',
      flux,
      roles: WITH_LOOKUPS,
      arrange: pruneMeetsPolicy,
      expect: fails('real', finding(code, '/route', '-keep-routes')),
    },
    {
      name: 'a refused delete of a ClusterRole with a colon in its name is red',
      flux,
      arrange: pruneOfClusterRole,
      expect: fails('real', finding(code, 'team:viewer')),
    },
  ]),
].map((scenario) => ({ ...scenario, needs: 'controllers' }))
