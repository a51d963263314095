// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders that Flux substitutes
import { execFileSync } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { objectId } from '../../src/flux/objects.ts'
import { withLocations } from '../../src/locate/checkout.ts'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'

const yaml = (apiVersion, kind, name, namespace) =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n${namespace ? `  namespace: ${namespace}\n` : ''}`
const service = (namespace) => yaml('v1', 'Service', 'till', namespace)
const TILL = { object: { kind: 'Service', namespace: 'shop', name: 'till' } }
const LAYER = {
  object: { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization', namespace: 'flux-system', name: 'apps' },
}
const layer = yaml('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'apps', 'flux-system')

const live = (name, path, { kind = 'GitRepository', source = 'repo', holds = [], ...spec } = {}) => ({
  kind: 'Kustomization',
  metadata: { namespace: 'flux-system', name },
  spec: { path, sourceRef: { kind, name: source }, ...spec },
  status: { inventory: { entries: holds.map((id) => ({ id })) } },
})

async function find(files, wanted, { layers = [], ...overrides } = {}) {
  const workspace = temporaryFolder()
  onTestFinished(() => removeFolder(workspace))
  writeFiles(workspace, files)
  const { signal } = new AbortController()
  const context = { workflow: { workspace }, settings: { paths: ['.'], excludePaths: [] }, signal, interrupt: signal }
  const findings = await withLocations(
    { ...context, ...overrides },
    wanted.map((places) => ({ places })),
    new Map(layers.map((object) => [objectId(object), object])),
    `${layers[0]?.spec.sourceRef.kind}/flux-system/repo`,
  )
  return findings.map(({ location }) => location && `${location.file}:${location.line}`)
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

const holds = ['shop_till__Service']
const git = (...paths) => paths.map((path, index) => live(`layer-${index}`, path, { holds }))
const oci = (path) => [live('apps', path, { holds, kind: 'OCIRepository' })]
const under = (root, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${root}/${name}`, text]))
const TWINS = { 'apps/staging/s.yaml': service('shop'), 'apps/production/s.yaml': service('shop') }
const PRODUCTION = 'apps/production/s.yaml:4'

test.each([
  ['in its folder', TWINS, git('./apps/production/'), PRODUCTION],
  ['however the path is spelt', TWINS, git('/apps/production'), PRODUCTION],
  ['below its folder', { 'a/s.yaml': service('shop'), 'b/c/s.yaml': service('shop') }, git('b'), 'b/c/s.yaml:4'],
  ['in an artifact made from a subfolder', under('deploy', TWINS), oci('./apps/production'), `deploy/${PRODUCTION}`],
  ['in a checkout below the workspace', under('repo', TWINS), git('./apps/production'), `repo/${PRODUCTION}`],
  ['from the root of Git', { ...TWINS, ...under('old', TWINS) }, git('apps/production'), PRODUCTION],
  ['nothing under two possible roots', { ...TWINS, ...under('old', TWINS) }, oci('apps/production'), undefined],
  ['nothing by the root of an artifact', TWINS, oci('./'), undefined],
  ['nothing by the end of a name', TWINS, oci('duction'), undefined],
  ['by the first path that builds one', TWINS, git('missing', 'apps/production', 'apps/staging'), PRODUCTION],
  ['nothing of two that it builds', TWINS, git('apps'), undefined],
  [
    'through overlays, even circular ones',
    {
      ...TWINS,
      'apps/production/kustomization.yaml': 'resources: [s.yaml, ../../live]',
      'live/deep/kustomization.yaml': 'resources: [../../apps/production]',
    },
    git('live'),
    PRODUCTION,
  ],
  [
    'the one that is listed',
    { ...TWINS, 'apps/kustomization.yaml': 'resources: [production/s.yaml]' },
    git('apps'),
    PRODUCTION,
  ],
  [
    "its own, though only another cluster's names the namespace",
    { ...TWINS, 'apps/production/s.yaml': service() },
    git('apps/production'),
    PRODUCTION,
  ],
  [
    "nothing when only another cluster's is left",
    { ...TWINS, 'apps/production/s.yaml': layer },
    git('apps/production'),
    undefined,
  ],
  [
    'in a component',
    { ...TWINS, 'a/l.yaml': layer },
    [live('a', 'a', { holds, components: ['../apps/production'] })],
    PRODUCTION,
  ],
  [
    'nothing by a layer on another source',
    TWINS,
    [live('a', 'apps/production', { holds, source: 'other' })],
    undefined,
  ],
  [
    'nothing by a layer of another cluster',
    TWINS,
    [live('a', 'apps/production', { holds, kubeConfig: {} })],
    undefined,
  ],
  ['the only one when the folder is unknown', { 'a.yaml': service('shop') }, oci('generated'), 'a.yaml:4'],
])("by its layer's path, finds %s", async (_, files, layers, expected) => {
  expect(await find(files, [[TILL]], { layers })).toEqual([expected])
})

test.each([
  ['the one with the live path', ['./apps/staging', './apps/production/'], { path: 'apps/production' }, 'b/l.yaml:4'],
  ['the one with no path', ['./apps', '""'], { path: './' }, 'b/l.yaml:4'],
  ['the one that its parent builds', ['./apps', './apps'], { path: './apps', parent: 'b' }, 'b/l.yaml:4'],
  ["its parent's, whose path is patched", ['./live', './base'], { path: './live', parent: 'b' }, 'b/l.yaml:4'],
  ['the only one, whose path is patched', ['./base'], { path: './live' }, 'a/l.yaml:4'],
  ['nothing of two with that path', ['./apps', './apps'], { path: './apps' }, undefined],
  ['nothing of two with other paths', ['./one', './two'], { path: './apps' }, undefined],
  ['the one that spells the path out', ['./apps/one', './apps/${CLUSTER}'], { path: './apps/one' }, 'a/l.yaml:4'],
])('of Kustomizations, finds %s', async (_, paths, { path, parent }, expected) => {
  const files = paths.map((path, index) => [`${'ab'[index]}/l.yaml`, `${layer}spec:\n  path: ${path}\n`])
  const holds = ['flux-system_apps_kustomize.toolkit.fluxcd.io_Kustomization']
  const layers = [live('apps', path), ...(parent ? [live('root', parent, { holds })] : [])]
  expect(await find(Object.fromEntries(files), [[LAYER]], { layers })).toEqual([expected])
})

const WEB = { kind: 'Deployment', name: 'web' }
const IMAGE_HINT = { container: 'web', image: 'example.com/web:2', field: 'image' }
const web = (image) => `${yaml('apps/v1', 'Deployment', 'web')}spec:
  template:
    spec:
      containers:
        - name: proxy
          image: example.com/proxy:1
        - name: web
          image: ${image}
          envFrom:
            - secretRef:
                name: web
`
const RELEASE = `${yaml('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web')}spec:
  values:
    replicas: 2
    image:
      repository: example.com/web
      tag: 2
`
const OVERRIDE = 'resources: [a.yaml]\nimages:\n  - name: example.com/web\n    newTag: "2"\n'

test.each([
  ["its container's image", { 'a.yaml': web('example.com/web:2') }, WEB, IMAGE_HINT, 'a.yaml:12'],
  ['an image with a variable', { 'a.yaml': web('example.com/web:${TAG}') }, WEB, IMAGE_HINT, 'a.yaml:12'],
  [
    "an overlay's tag",
    { 'a.yaml': web('example.com/web'), 'kustomization.yaml': OVERRIDE },
    WEB,
    IMAGE_HINT,
    'kustomization.yaml:4',
  ],
  ['a Secret named as its container', { 'a.yaml': web('x') }, WEB, { container: 'web', text: 'web' }, 'a.yaml:15'],
  ["a release's tag", { 'a.yaml': RELEASE }, { kind: 'HelmRelease', name: 'web' }, IMAGE_HINT, 'a.yaml:10'],
  ['the name, for a field that is not there', { 'a.yaml': web('x') }, WEB, { field: 'paused' }, 'a.yaml:4'],
])('a hint leads to %s', async (_name, files, object, hint, wanted) => {
  expect(await find(files, [[{ object, ...hint }]])).toEqual([wanted])
})

const MALFORMED = 'MalformedYAMLError: yaml: line 2: mapping values are not allowed in this context'
const BROKEN = 'a: 1\nb: c: d\n'
const TMP = '/tmp/kustomization-12'

test.each([
  [
    `failed to decode Kubernetes YAML from ${TMP}/apps/a.yaml: ${MALFORMED}`,
    { 'apps/a.yaml': BROKEN },
    'apps/a.yaml:2',
  ],
  [
    `failed to decode Kubernetes YAML from ${TMP}/apps/a.yaml: ${MALFORMED}`,
    { 'k8s/apps/a.yaml': BROKEN },
    'k8s/apps/a.yaml:2',
  ],
  [
    `kustomize build failed: accumulating resources: accumulating resources from 'a.yaml': ${MALFORMED} in File: a.yaml`,
    { 'apps/a.yaml': `x: 1\ny: 2\n---\n${BROKEN}`, 'other/a.yaml': BROKEN },
    'apps/a.yaml:5',
  ],
  [
    `accumulating resources from '../base': read ${TMP}/base: is a directory': recursed accumulation of path '${TMP}/base': accumulating resources from 'a.yaml': ${MALFORMED} in File: a.yaml`,
    { 'apps/kustomization.yaml': 'resources: [a.yaml, ../base]', 'apps/a.yaml': '', 'base/a.yaml': BROKEN },
    'base/a.yaml:2',
  ],
  [
    'invalid Kustomization: yaml: line 2: did not find expected key',
    { 'apps/kustomization.yaml': BROKEN },
    'apps/kustomization.yaml:2',
  ],
  [
    `failed to decode Kubernetes YAML from ${TMP}/apps/gone.yaml: ${MALFORMED}`,
    { 'layer.yaml': layer },
    'layer.yaml:4',
  ],
])('a build error: %s', async (message, files, wanted) => {
  const place = { buildError: message, layer: 'Kustomization/flux-system/apps' }
  expect(await find(files, [[place]], { layers: [live('apps', './apps')] })).toEqual([wanted])
})

test('an object that was never applied is looked for in the layer that failed on it', async () => {
  expect(await find(TWINS, [[TILL, LAYER]], { layers: [live('apps', 'apps/production')] })).toEqual([PRODUCTION])
})

test.each(['b/web.yaml', 'my apps/wéb "1".yaml'])('the line that the last commit changed in %s', async (file) => {
  const workspace = temporaryFolder()
  onTestFinished(() => removeFolder(workspace))
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], { cwd: workspace })
  const commit = (files) => {
    writeFiles(workspace, files)
    git('add', '.')
    git('commit', '--quiet', '--no-gpg-sign', '--message=Change')
  }
  git('init', '--quiet')
  commit({ [file]: web('example.com/web:1').replaceAll('\n', '\r\n'), 'logo.png': '\0a', 'z.txt': '-- a\n' })
  commit({ [file]: web('example.com/web:2').replaceAll('\n', '\r\n'), 'logo.png': '\0b', 'z.txt': '++ b', empty: '' })
  expect(await find({}, [[{ object: WEB }]], { workflow: { workspace } })).toEqual([`${file}:12`])
})
