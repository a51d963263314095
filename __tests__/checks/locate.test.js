// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders that Flux substitutes
import { expect, onTestFinished, test } from 'vitest'
import { locate } from '../../src/checks/locate.ts'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'

const yaml = (apiVersion, kind, name, namespace) =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n${namespace ? `  namespace: ${namespace}\n` : ''}`
const service = (namespace) => yaml('v1', 'Service', 'till', namespace)
const TILL = { object: { kind: 'Service', namespace: 'shop', name: 'till' } }
const LAYER = {
  object: { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization', namespace: 'flux-system', name: 'apps' },
}
const layer = yaml('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'apps', 'flux-system')

async function find(files, wanted, overrides) {
  const workspace = temporaryFolder()
  onTestFinished(() => removeFolder(workspace))
  writeFiles(workspace, files)
  const { signal } = new AbortController()
  const context = { workflow: { workspace }, settings: { paths: ['.'], excludePaths: [] }, signal, interrupt: signal }
  return (await locate({ ...context, ...overrides }, wanted)).map((found) => found && `${found.file}:${found.line}`)
}

test.each([
  ['its manifest', { 'a.yaml': service('shop') }, 'a.yaml:4'],
  ['a later document', { 'a.yaml': `${yaml('v1', 'Secret', 'till', 'shop')}---\n${service('shop')}` }, 'a.yaml:10'],
  ['a quoted name with a remark', { 'a.yaml': yaml('v1', 'Service', '"till" # web', 'shop') }, 'a.yaml:4'],
  [
    'a name behind an alias',
    { 'a.yaml': 'apiVersion: v1\nkind: Service\nmetadata:\n  labels: {app: &app till}\n  name: *app\n' },
    'a.yaml:5',
  ],
  ['a name with an anchor', { 'a.yaml': yaml('v1', 'Service', '&app till') }, 'a.yaml:4'],
  [
    'an item of a List',
    { 'a.yaml': `apiVersion: v1\nkind: List\nitems:\n-\n${service('shop').replace(/^/gm, '  ')}` },
    'a.yaml:8',
  ],
  [
    'the one in its namespace',
    { 'a.yaml': service('bank'), 'b.yaml': service('shop'), 'c.yaml': service() },
    'b.yaml:4',
  ],
  ['the only one, which has no namespace', { 'a.yaml': service() }, 'a.yaml:4'],
  ['the only one, whose namespace is a variable', { 'a.yaml': service('${NAMESPACE}') }, 'a.yaml:4'],
  [
    'the one that an overlay puts in its namespace',
    {
      'a/s.yaml': service(),
      'b/s.yaml': service('other'),
      'b/kustomization.yaml': 'resources: [s.yaml]',
      'prod/kustomization.yaml': 'namespace: shop\nresources: [../b/]',
    },
    'b/s.yaml:4',
  ],
  [
    'the manifest and not its patch',
    { 'a.yaml': service('shop'), 'p.yaml': service('shop'), 'kustomization.yaml': 'patches: [{path: p.yaml}]' },
    'a.yaml:4',
  ],
  [
    'its manifest, whatever else is broken',
    { 'a.yaml': service('shop'), 'b.yaml': 'name: till\n{{', 'c.yaml': 'name: till\na: &a [*a]' },
    'a.yaml:4',
  ],
  ['nothing of two', { 'a.yaml': service('shop'), 'b.yaml': service('shop') }, undefined],
  ['nothing in another namespace', { 'a.yaml': service('bank') }, undefined],
  [
    'nothing in a reference to it',
    { 'a.yaml': `${yaml('v1', 'Pod', 'other')}ref:\n  kind: Service\n  name: till\n` },
    undefined,
  ],
])('finds %s', async (_, files, expected) => {
  expect(await find(files, [[TILL]])).toEqual([expected])
})

test('takes the first place that has a manifest, for each finding', async () => {
  const files = {
    'policy.yaml': yaml('kyverno.io/v1', 'ClusterPolicy', 'cap'),
    'iam.yaml': yaml('iam.acme.test/v1', 'Policy', 'cap'),
    'layer.yaml': layer,
    'kustomization.yaml': yaml('kustomize.config.k8s.io/v1beta1', 'Kustomization', 'apps'),
  }
  const wanted = [[{ policy: 'cap' }, LAYER], [{ policy: 'other' }, TILL, LAYER], [TILL], []]
  expect(await find(files, wanted)).toEqual(['policy.yaml:4', 'layer.yaml:4', undefined, undefined])
})

test('tells kinds of one name apart by their group', async () => {
  const files = { 'a.yaml': service('shop'), 'b.yaml': yaml('serving.knative.dev/v1', 'Service', 'till', 'shop') }
  expect(await find(files, [[{ object: { ...TILL.object, group: '' } }], [TILL]])).toEqual(['a.yaml:4', undefined])
})

test.each([
  ['goes on after the timeout', { signal: AbortSignal.abort('timeout') }, 'a.yaml:4'],
  ['stops on an interrupt', { interrupt: AbortSignal.abort('SIGINT') }, undefined],
  ['finds nothing in a missing path', { settings: { paths: ['missing'], excludePaths: [] } }, undefined],
  ['finds nothing in an excluded file', { settings: { paths: ['.'], excludePaths: ['a.yaml'] } }, undefined],
])('%s', async (_, overrides, expected) => {
  expect(await find({ 'a.yaml': service('shop') }, [[TILL]], overrides)).toEqual([expected])
})
