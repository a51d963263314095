import { beforeAll, expect, test } from 'vitest'
import { runAction } from '../../support/action.js'
import { findingsByCase, manifest } from '../cases.js'

const bad = { repo: 'org/repo' }
const template = (labels = bad) => ({ template: { metadata: { labels: { ...labels } } } })
const spec = (apiVersion, kind, fields) => manifest(apiVersion, kind, { spec: fields })
const deployment = (fields) => spec('apps/v1', 'Deployment', fields)
const appSet = (fields) => spec('argoproj.io/v1alpha1', 'ApplicationSet', fields)
const kyverno = (rule) => spec('kyverno.io/v1', 'ClusterPolicy', { rules: [rule] })
const release = (fields) => spec('helm.toolkit.fluxcd.io/v2', 'HelmRelease', fields)
const kustomization = (fields) => manifest('kustomize.config.k8s.io/v1beta1', 'Kustomization', fields)
const labelled = (line) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  labels:\n    ${line}\n`
const inline = (patch) => `${kustomization()}patches:\n- patch: |-\n${patch.replace(/^/gm, '    ')}\n`
const expression = (operator, ...values) => ({ matchExpressions: [{ key: 'repo', operator, values }] })

/** Each has one fault, on the line that holds the last text, which is `org/repo` unless given. */
const FAULTY = [
  ['metadata', labelled('repo: org/repo')],
  ['a pod template', deployment(template())],
  ['the job of a CronJob', spec('batch/v1', 'CronJob', { jobTemplate: { spec: template() } })],
  ['a claim template', spec('apps/v1', 'StatefulSet', { volumeClaimTemplates: [template().template] })],
  ['an ApplicationSet', appSet(template())],
  ['an ApplicationSet, beside a placeholder', appSet(template({ repo: 'org/{{ .name }}' })), 'label-value', 'org/'],
  ['a cluster generator', appSet({ generators: [{ clusters: { selector: { matchLabels: bad } } }] })],
  [
    'a managed namespace',
    appSet({ template: { spec: { syncPolicy: { managedNamespaceMetadata: { labels: bad } } } } }),
  ],
  ['podMetadata', spec('monitoring.coreos.com/v1', 'Prometheus', { podMetadata: { labels: bad } })],
  ['the podLabels of a custom resource', spec('acme.test/v1', 'Database', { podLabels: bad })],
  ['the Secret of a Certificate', spec('cert-manager.io/v1', 'Certificate', { secretTemplate: { labels: bad } })],
  ['matchLabels', deployment({ selector: { matchLabels: bad } })],
  ['an expression', deployment({ selector: expression('NotIn', 'fine', 'org/repo') })],
  [
    'the key of an expression, once',
    deployment({ selector: { matchExpressions: [{ key: 'a b', operator: 'In', values: ['a', 'b'] }] } }),
    'label-key',
    'a b',
  ],
  ['the selector of a Service', spec('v1', 'Service', { selector: bad })],
  ['a nodeSelector', spec('v1', 'Pod', { nodeSelector: bad })],
  ['a wildcard in a built-in selector', deployment({ selector: { matchLabels: { app: '*' } } }), 'label-value', '*'],
  ['commonLabels', kustomization({ commonLabels: bad })],
  ["kustomize's labels", kustomization({ labels: [{ pairs: bad }] })],
  ['generatorOptions', kustomization({ generatorOptions: { labels: bad } })],
  ['the options of a generator', kustomization({ configMapGenerator: [{ options: { labels: bad } }] })],
  ['a LabelTransformer', manifest('builtin', 'LabelTransformer', { labels: bad })],
  ['commonMetadata', spec('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { commonMetadata: { labels: bad } })],
  ['an inline patch', inline('kind: Pod\nmetadata:\n  labels:\n    repo: org/repo')],
  ['an inline JSON patch', inline('- op: add\n  path: /metadata/labels/acme.test~1repo\n  value: org/repo')],
  ['a JSON patch file', '- op: add\n  path: /spec/template/metadata/labels\n  value:\n    repo: org/repo\n'],
  [
    'an item of a List',
    manifest('v1', 'List', { items: [{ apiVersion: 'v1', kind: 'Pod', metadata: { labels: bad } }] }),
  ],
  [
    'a whole object in Helm values',
    release({ values: { extra: [{ apiVersion: 'v1', kind: 'Pod', metadata: { labels: bad } }] } }),
  ],
  ['what Kyverno generates', kyverno({ generate: { data: { metadata: { labels: bad } } } })],
  [
    'what Kyverno adds',
    kyverno({ mutate: { patchStrategicMerge: { metadata: { labels: { '+(repo)': 'org/repo' } } } } }),
  ],
  ['a later document', `${labelled('a: b')}---\n${labelled('repo: org/repo')}`],
  ['an anchor, once', `${labelled('&l {repo: org/repo}')}spec:\n  selector:\n    matchLabels: *l\n`],
  [
    'the labels of a CRD itself',
    manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { metadata: { labels: bad } }),
  ],
  ['a key', labelled('a/b/c: x'), 'label-key', 'a/b/c'],
  ['a boolean', labelled('enabled: true'), 'label-type', 'enabled'],
  ['a boolean of YAML 1.1', labelled('enabled: yes'), 'label-type', 'enabled'],
  ['a number', labelled('release: 1.10'), 'label-type', 'release'],
  ['a mapping', labelled('team: {a: b}'), 'label-type', 'team'],
  ['a date', labelled('since: 2026-07-26'), 'label-date', 'since'],
]

const CLEAN = [
  ['quoted booleans and numbers', labelled(`{a: "true", b: '1.10', c: !!str 1, d: 1.2.3, 8080: x, on: x}`)],
  ['an unquoted placeholder', labelled('app: {{ .Release.Name }}')],
  ['annotations', manifest('v1', 'Pod', { metadata: { annotations: bad } })],
  ['a Kyverno pattern', kyverno({ validate: { pattern: { metadata: { labels: { team: '?*', tier: '!db' } } } } })],
  [
    'a Kyverno selector',
    kyverno({ match: { any: [{ resources: { selector: { matchLabels: { 'acme.test/*': '?*' } } } }] } }),
  ],
  ['a Kyverno anchor', kyverno({ mutate: { patchStrategicMerge: { metadata: { labels: { '(team)': '?*' } } } } })],
  [
    'a Kyverno variable',
    kyverno({ mutate: { patchStrategicMerge: { metadata: { labels: { by: '{{ a.{{ b }} }}' } } } } }),
  ],
  [
    'the labels of a Prometheus rule',
    spec('monitoring.coreos.com/v1', 'PrometheusRule', { groups: [{ rules: [{ labels: bad }] }] }),
  ],
  [
    'a CRD schema',
    spec('apiextensions.k8s.io/v1', 'CustomResourceDefinition', {
      versions: [{ schema: { openAPIV3Schema: { matchLabels: { description: 'a b' } } } }],
    }),
  ],
  ['a SOPS-encrypted value', labelled('team: ENC[AES256_GCM,data:ab/c=,iv:x,tag:y,type:str]')],
  ['an expression in a test manifest', labelled('team: ($team)')],
  ['a null', labelled('team: null')],
  ['a patch directive', labelled('$patch: replace')],
  ['a JSON patch that removes', inline('- op: remove\n  path: /metadata/labels/a b')],
  ['Helm values', release({ values: { metadata: { labels: bad }, podLabels: bad, nodeSelector: { gpu: true } } })],
  ["a provider's labels", spec('gcp.acme.test/v1', 'Bucket', { forProvider: { metadata: { labels: bad } } })],
  [
    "Cilium's label sources",
    spec('cilium.io/v2', 'CiliumNetworkPolicy', {
      endpointSelector: { matchLabels: { 'k8s:io.kubernetes.pod.namespace': 'shop' } },
    }),
  ],
  [
    "a filter on a generator's parameters",
    appSet({ generators: [{ list: {}, selector: expression('In', 'https://kubernetes.default.svc') }] }),
  ],
  ['a comparison of numbers', deployment({ affinity: expression('Gt', '-1') })],
  ['a selector that is no map of labels', spec('acme.test/v1', 'Probe', { selector: { path: 'a/b', strict: true } })],
  ['YAML that is not Kubernetes', 'services:\n  web:\n    metadata:\n      labels:\n        repo: org/repo\n'],
  ['a Backstage entity', manifest('backstage.io/v1alpha1', 'Component', { metadata: { labels: bad } })],
]

let faulty
let clean
beforeAll(async () => {
  const textsOf = (cases) => cases.map(([, text]) => text)
  ;[faulty, clean] = await Promise.all([FAULTY, CLEAN].map((cases) => findingsByCase('labels', textsOf(cases))))
})

test.each(FAULTY.map((row, index) => [row[0], index]))('finds the fault in %s', (_, index) => {
  const [, text, code = 'label-value', needle = 'org/repo'] = FAULTY[index]
  const line = text.split('\n').findIndex((each) => each.includes(needle)) + 1
  expect(faulty[index]).toMatchObject([
    { code, severity: code === 'label-date' ? 'warning' : 'error', location: { line } },
  ])
})

test.each(CLEAN.map(([name], index) => [name, index]))('passes %s', (_, index) => {
  expect(clean[index]).toEqual([])
})

test('annotates the line with a valid spelling, in a kustomization file that leaves its kind out', async () => {
  const files = { 'apps/kustomization.yaml': 'commonLabels:\n  repo: org/repo\n  release: 1.10\n' }
  const { errors, outputs } = await runAction({ inputs: { checks: 'labels' }, files })
  expect(errors).toMatchObject([
    { file: 'apps/kustomization.yaml', line: 2, message: expect.stringContaining('"org.repo"') },
    { file: 'apps/kustomization.yaml', line: 3, message: expect.stringContaining('"1.10"') },
  ])
  expect(outputs['failure-class']).toBe('real')
})
