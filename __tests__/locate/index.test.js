// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders that Flux substitutes
import { expect, test } from 'vitest'
import { editsBetween } from '../../src/locate/edits.ts'
import { lineFinder } from '../../src/locate/index.ts'

const head = (apiVersion, kind, name) => `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n`
const indented = (text, width) => text.replace(/^(?=.)/gm, ' '.repeat(width))
const ref = (kind, name) => ({ kind, namespace: 'shop', name })

const APPS = 'Kustomization/shop/apps'
const WEB = ref('Deployment', 'web')
const RELEASE = ref('HelmRelease', 'web')
const layer = (spec = '') =>
  `${head('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'apps')}spec:\n  path: ./apps\n${spec}`
const web = (replicas = 1, mode = 'fast') => `${head('apps/v1', 'Deployment', 'web')}spec:
  replicas: ${replicas}
  template:
    spec:
      containers:
        - name: proxy
          image: proxy:1
        - name: app
          image: web:1
          env:
            - name: MODE
              value: ${mode}
`
const release = (spec) => `${head('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web')}spec:\n${spec}`
const chart = (version, from = 'HelmRepository') =>
  `  chart:\n    spec:\n      chart: charts/web\n      version: ${version}\n      sourceRef:\n        kind: ${from}\n        name: repo\n`
const overlay = (fields) => ({
  'base/web.yaml': web(),
  'apps/kustomization.yaml': `resources:\n  - ../base/web.yaml\n${fields}`,
})
const scaled = (count) => `${head('apps/v1', 'Deployment', 'web')}spec:\n  replicas: ${count}\n`
const operation = (path, value) => `- op: replace\n  path: ${path}\n  value: ${value}\n`
const inline = (patch) => `patches:\n  - target:\n      kind: Deployment\n    patch: |\n${indented(patch, 6)}`

/** In `files`, `«old→new»` is what the commit changes. The layer `root` builds `root/`, and `apps` all the rest. */
function find(files, places) {
  const all = { 'root/apps.yaml': layer(), ...files }
  const version = (text, side) => text.replace(/«(.*?)→(.*?)»/gs, side)
  const edited = Object.entries(all).filter(([, text]) => text.includes('«'))
  const isOfRoot = (file) => file.startsWith('root/')
  const read = (file) => version(all[file] ?? '', '$2')
  const location = lineFinder({
    read,
    edits: editsBetween(edited.map(([file, text]) => ({ file, before: version(text, '$1'), after: read(file) }))),
    filesOf: (id) => Object.keys(all).filter((file) => !file.startsWith('charts/') && isOfRoot(file) !== (id === APPS)),
    layersOf: ({ name }) => [['apps', 'vars'].includes(name) ? 'Kustomization/shop/root' : APPS],
  })([places].flat())
  return location && `${location.file}: ${read(location.file).split('\n')[location.line - 1].trim()}`
}

const REFUSED = { object: WEB, error: 'Deployment.apps "web" is invalid: spec.replicas: Invalid value: -1: too low' }
const BAD = '«2→-1»'
const PULL = { object: WEB, container: 'app', image: 'web:typo', field: 'image' }

test.each([
  ['the manifest', { 'apps/web.yaml': web(BAD) }, REFUSED, 'apps/web.yaml: replicas: -1'],
  [
    'a patch file',
    { ...overlay('patches:\n  - path: p.yaml\n'), 'apps/p.yaml': scaled(BAD) },
    REFUSED,
    'apps/p.yaml: replicas: -1',
  ],
  [
    'a patch that is unchanged',
    { ...overlay('patchesStrategicMerge: [p.yaml]\n'), 'apps/p.yaml': scaled(3) },
    REFUSED,
    'apps/p.yaml: replicas: 3',
  ],
  ['an inline patch', overlay(inline(scaled(BAD))), REFUSED, 'apps/kustomization.yaml: replicas: -1'],
  [
    'an inline JSON patch',
    overlay(inline(operation('/spec/replicas', BAD))),
    REFUSED,
    'apps/kustomization.yaml: value: -1',
  ],
  [
    'a JSON patch file, whose target is a pattern',
    {
      ...overlay('patchesJson6902:\n  - {path: p.yaml, target: {name: "w.*"}}\n'),
      'apps/p.yaml': operation('/spec/replicas', BAD),
    },
    REFUSED,
    'apps/p.yaml: value: -1',
  ],
  [
    'no patch of another object',
    {
      ...overlay('patches:\n  - {path: p.yaml, target: {name: api}}\n'),
      'apps/p.yaml': operation('/spec/replicas', BAD),
    },
    REFUSED,
    'base/web.yaml: replicas: 1',
  ],
  [
    'a `replicas` entry',
    overlay(`replicas:\n  - name: web\n    count: ${BAD}\n`),
    REFUSED,
    'apps/kustomization.yaml: count: -1',
  ],
  [
    "a layer's patch",
    { 'apps/web.yaml': web(), 'root/apps.yaml': layer(indented(inline(operation('/spec/replicas', BAD)), 2)) },
    REFUSED,
    'root/apps.yaml: value: -1',
  ],
  [
    'the manifest of an object with a prefix',
    { ...overlay('namePrefix: eu-\n'), 'base/web.yaml': web(BAD) },
    { ...REFUSED, object: ref('Deployment', 'eu-web') },
    'base/web.yaml: replicas: -1',
  ],
  [
    "a layer's variable",
    {
      'apps/web.yaml': web('${COUNT}'),
      'root/apps.yaml': layer(`  postBuild:\n    substitute:\n      OTHER: «a→b»\n      COUNT: "${BAD}"\n`),
    },
    REFUSED,
    'root/apps.yaml: COUNT: "-1"',
  ],
  [
    'a variable in a ConfigMap',
    {
      'apps/web.yaml': web('${COUNT:=1}'),
      'root/apps.yaml': layer('  postBuild:\n    substituteFrom:\n      - {kind: ConfigMap, name: vars}\n'),
      'root/vars.yaml': `${head('v1', 'ConfigMap', 'vars')}data:\n  COUNT: "${BAD}"\n`,
    },
    REFUSED,
    'root/vars.yaml: COUNT: "-1"',
  ],
  [
    'an `images` entry',
    overlay('images:\n  - name: proxy\n    newTag: «2→3»\n  - name: web\n    newTag: «2→typo»\n'),
    PULL,
    'apps/kustomization.yaml: newTag: typo',
  ],
  [
    "a layer's `images` entry",
    { 'apps/web.yaml': web(), 'root/apps.yaml': layer('  images:\n    - name: web\n      newTag: «2→typo»\n') },
    PULL,
    'root/apps.yaml: newTag: typo',
  ],
  [
    'the changed line of a container that crashes',
    { 'apps/web.yaml': web(1, '«fast→slow»') },
    { object: WEB, container: 'app' },
    'apps/web.yaml: value: slow',
  ],
  [
    'the image of one that is unchanged',
    { 'apps/web.yaml': web() },
    { object: WEB, container: 'app' },
    'apps/web.yaml: image: web:1',
  ],
  [
    'a field, though another changed',
    { 'apps/web.yaml': web(-1, '«fast→slow»') },
    REFUSED,
    'apps/web.yaml: replicas: -1',
  ],
  [
    'an item by its index',
    { 'apps/web.yaml': web() },
    { object: WEB, field: ['spec', 'template', 'spec', 'containers', 1, 'image'] },
    'apps/web.yaml: image: web:1',
  ],
  [
    'an item by its name',
    { 'apps/web.yaml': web() },
    { object: WEB, field: '.spec.template.spec.containers[name="app"].image' },
    'apps/web.yaml: image: web:1',
  ],
  [
    'the parent of a missing field',
    { 'apps/web.yaml': web() },
    { object: WEB, field: '.spec.template.spec.containers[1].ports' },
    'apps/web.yaml: - name: app',
  ],
  ['the name of a new object', { 'apps/web.yaml': `«→${web()}»` }, { object: WEB }, 'apps/web.yaml: name: web'],
])('a workload is blamed on %s', (_, files, place, expected) => expect(find(files, place)).toBe(expected))

const VALUES = '  values:\n    size: «1→2»\n    port: «80→http»\n'
const NESTED = 'db:\n  image:\n    tag: 1\nimage:\n  name: web\n  tag: 2\n'
const FROM = '  valuesFrom:\n    - kind: ConfigMap\n      name: settings\n'

test.each([
  [
    'its changed version',
    { 'apps/r.yaml': release(`${chart('«1.0.0→2.0.0»')}  values:\n    size: 1\n`) },
    'size',
    'apps/r.yaml: version: 2.0.0',
  ],
  [
    'the changed value that the error names',
    { 'apps/r.yaml': release(chart(1) + VALUES) },
    "at '/port': got string",
    'apps/r.yaml: port: http',
  ],
  [
    'the value that the error names',
    { 'apps/r.yaml': release(`${chart(1)}  values:\n    port: http\n`) },
    '<.Values.port>',
    'apps/r.yaml: port: http',
  ],
  ['its name, with nothing to go by', { 'apps/r.yaml': release(chart(1)) }, 'timeout', 'apps/r.yaml: name: web'],
  [
    'the place of a removed value',
    { 'apps/r.yaml': release(`${chart(1)}  values:\n    size: 1\n«    port: 80\n→»`) },
    'required',
    'apps/r.yaml: size: 1',
  ],
  [
    "an overlay's value",
    {
      'apps/r.yaml': release(chart(1)),
      'apps/p.yaml': release(VALUES),
      'apps/kustomization.yaml': 'resources: [r.yaml]\npatches: [{path: p.yaml}]',
    },
    '.Values.port',
    'apps/p.yaml: port: http',
  ],
  [
    'a ConfigMap of values',
    {
      'apps/r.yaml': release(chart(1) + FROM),
      'apps/c.yaml': `${head('v1', 'ConfigMap', 'settings')}data:\n  values.yaml: |\n    size: 1\n    port: «80→http»\n`,
    },
    'timeout',
    'apps/c.yaml: port: http',
  ],
  [
    "a generator's file of values",
    {
      'apps/r.yaml': release(chart(1) + FROM),
      'apps/kustomization.yaml':
        'resources: [r.yaml]\nconfigMapGenerator:\n  - name: settings\n    files: [values.yaml=v.yaml]\n',
      'apps/v.yaml': 'size: 1\nport: «80→http»\n',
    },
    'timeout',
    'apps/v.yaml: port: http',
  ],
  [
    "an OCIRepository's tag",
    {
      'apps/r.yaml': release('  chartRef:\n    kind: OCIRepository\n    name: charts\n'),
      'apps/o.yaml': `${head('source.toolkit.fluxcd.io/v1', 'OCIRepository', 'charts')}spec:\n  ref:\n    tag: «1.0.0→2.0.0»\n`,
    },
    'timeout',
    'apps/o.yaml: tag: 2.0.0',
  ],
  [
    'the template that failed',
    {
      'apps/r.yaml': release(chart(1, 'GitRepository')),
      'charts/web/Chart.yaml': 'version: «1.0.0→1.0.1»\n',
      'charts/web/templates/db.yaml': 'a: «1→2»\nb: «1→{{ .Values.db.port }}»\n',
    },
    'template: web/templates/db.yaml:2:9: nil pointer',
    'charts/web/templates/db.yaml: b: {{ .Values.db.port }}',
  ],
])('a release is blamed on %s', (_, files, error, expected) => {
  expect(find(files, { object: RELEASE, error })).toBe(expected)
})

test('an object that a chart renders is blamed on its release, and not on a manifest with a shorter name', () => {
  const files = { 'apps/web.yaml': web(), 'apps/r.yaml': release(`${chart(1)}  values:\n    count: ${BAD}\n`) }
  const places = [
    { ...REFUSED, object: ref('Deployment', 'web-cache') },
    { ...REFUSED, object: RELEASE },
  ]
  expect(find(files, places)).toBe('apps/r.yaml: count: -1')
})

test.each([
  [
    { 'apps/c.yaml': `${head('v1', 'ConfigMap', 'settings')}data:\n  values.yaml: |\n${indented(NESTED, 4)}` },
    'c.yaml',
  ],
  [
    { 'apps/kustomization.yaml': 'configMapGenerator: [{name: settings, files: [values.yaml=v]}]', 'apps/v': NESTED },
    'v',
  ],
])('a field goes on inside the values that a ConfigMap holds: %#', (files, file) => {
  const place = { object: ref('ConfigMap', 'settings'), field: ['data', 'values.yaml', 'image', 'tag'] }
  expect(find(files, place)).toBe(`apps/${file}: tag: 2`)
})

const LISTING = 'resources:\n  - a.yaml\n«  - web.yaml\n→»'

test.each([
  [
    'a removed document',
    { 'apps/a.yaml': `${head('v1', 'Service', 'a')}«---\n${web()}→»` },
    { removed: WEB },
    'apps/a.yaml: name: a',
  ],
  ['a removed file', { 'apps/kustomization.yaml': LISTING }, { removed: WEB }, 'apps/kustomization.yaml: - a.yaml'],
  ['a removed file that nothing listed', {}, { removed: WEB }, 'root/apps.yaml: name: apps'],
  [
    'a variable',
    { 'apps/a.yaml': '# ${WORD}\na: ${WORDS}\nb: $${WORD}\nc: ${WORD}' },
    { variable: 'WORD' },
    'apps/a.yaml: c: ${WORD}',
  ],
  ['a missing path', {}, { buildError: 'kustomization path not found: stat apps' }, 'root/apps.yaml: path: ./apps'],
  [
    'a missing file',
    { 'apps/a.yaml': '', 'apps/kustomization.yaml': 'resources:\n  - a.yaml\n  - aa.yaml\n' },
    { buildError: "accumulating resources from 'aa.yaml': no such file" },
    'apps/kustomization.yaml: - aa.yaml',
  ],
  [
    'an unknown field',
    { 'apps/kustomization.yaml': 'resources: []\nimage: []\n' },
    { buildError: 'json: unknown field "image"' },
    'apps/kustomization.yaml: image: []',
  ],
  [
    'any other build error',
    { 'apps/a.yaml': 'a: 1\nb: «1→2»\n' },
    { buildError: 'no matches for Id' },
    'apps/a.yaml: b: 2',
  ],
  [
    "a build error after an edit to the layer's own spec",
    { 'root/apps.yaml': layer('«→  components:\n    - ../nope\n»'), 'apps/a.yaml': web() },
    { buildError: "accumulating components: evalsymlink failure on 'nope'" },
    'root/apps.yaml: - ../nope',
  ],
  [
    "a build error that names an unedited file, after an edit to the layer's variables",
    { 'root/apps.yaml': layer('  postBuild:\n    substitute:\n«→      my-var: c\n»'), 'apps/a.yaml': web() },
    { buildError: "a.yaml: 'my-var' var name is invalid" },
    'root/apps.yaml: my-var: c',
  ],
])('%s has a line', (_, files, place, expected) => expect(find(files, { ...place, layer: APPS })).toBe(expected))

test('reads each file once, however many findings there are', () => {
  const names = Array.from({ length: 50 }, (_, index) => `web-${index}`)
  const reads = []
  const read = (file) => reads.push(file) && head('v1', 'Service', file.replace('.yaml', ''))
  const files = names.map((name) => `${name}.yaml`)
  const finder = lineFinder({ read, edits: new Map(), filesOf: () => files, layersOf: () => [APPS] })
  expect(names.map((name) => finder([{ object: ref('Service', name) }]).file)).toEqual(files)
  expect(reads).toEqual(files)
})
