import { describe, expect, test } from 'vitest'
import { loadChart, SizeLimit } from '../../src/rehearsal/build/helm/chart.ts'
import { releaseRecipeOf } from '../../src/rehearsal/build/helm/recipe.ts'
import { skipped } from '../../src/rehearsal/build/helm/result.ts'
import { pathsIn, schemaErrorsIn } from '../../src/rehearsal/build/helm/schema-errors.ts'
import { selfContained } from '../../src/rehearsal/build/helm/schema-refs.ts'
import { editTemplate } from '../../src/rehearsal/build/helm/stage.ts'
import { setTargetPath } from '../../src/rehearsal/build/helm/target-path.ts'
import { unreadKeysIn } from '../../src/rehearsal/build/helm/unread-keys.ts'
import { parseValues } from '../../src/rehearsal/build/helm/yaml.ts'

test.each([
  ['a.b', 'text', { a: { b: 'text' } }],
  ['a', '12', { a: 12n }],
  ['a', '012', { a: '012' }],
  ['a', '1.5', { a: '1.5' }],
  ['a', 'TRUE', { a: true }],
  ['a', '"12"', { a: '12' }],
  ['a', '', { a: '' }],
  ['a', 'x=y\nz', { a: 'x=y\nz' }],
  ['a', '{x,2}', { a: ['x', 2n] }],
  ['a', 'x,b=y', { a: 'x', b: 'y' }],
  ['a', 'x\\,y', { a: 'x,y' }],
  ['a\\.b[1].c', 'x', { 'a.b': [null, { c: 'x' }] }],
  ['a', 'x,y', undefined],
  ['a', '{x', undefined],
  ['a[99999]', 'x', undefined],
  ['a[x]', 'x', undefined],
])('the targetPath %s takes %j as --set does', (path, text, wanted) => {
  const values = {}
  expect(setTargetPath(values, path, text) && values).toEqual(wanted)
})

test('a targetPath reaches no prototype', () => {
  setTargetPath({}, '__proto__.polluted', 'x')
  expect({}.polluted).toBeUndefined()
})

test.each([
  [
    'a: yes\nb: "no"\nc: 0755\nd: 1_000\ne: 1.10\nf: 1.2.3\ng: ~',
    { a: true, b: 'no', c: 493, d: 1000, e: 1.1, f: '1.2.3', g: null },
  ],
  ['\ufeffa: 1\r\na: 2\r\n---\r\nb: 3', { a: 2 }],
  ['a: &x { b: 1 }\nc: { <<: *x }', { a: { b: 1 }, c: { b: 1 } }],
  ['# nothing', {}],
  ['- a', 'it is not a map'],
])('the values %j are read as Helm reads them', (text, wanted) => expect(parseValues(text)).toEqual(wanted))

describe("a release's recipe", () => {
  const objects = {
    charts: { kind: 'HelmRepository', metadata: { name: 'charts' }, spec: { url: 'http://127.0.0.1:0' } },
    map: { kind: 'ConfigMap', data: { 'values.yaml': 'top: file\nnested: { key: file }', key: 'target' } },
  }
  const chart = { spec: { chart: 'app', sourceRef: { kind: 'HelmRepository', name: 'charts' } } }
  const recipe = (spec, more) =>
    releaseRecipeOf(
      { kind: 'HelmRelease', metadata: { namespace: 'shop', name: 'web' }, spec: { chart, ...spec } },
      { view: { get: async ({ name }) => ({ ...objects, ...more })[name] }, artifacts: new Map() },
    )
  const file = { kind: 'ConfigMap', name: 'map' }
  const target = (targetPath) => ({ ...file, valuesKey: 'key', targetPath })
  const values = { top: 'inline', nested: { key: 'inline' } }

  test.each([
    [[file], 'inline', 'inline'],
    [[target('nested.key')], 'inline', 'target'],
    [[target('top'), target('nested.key')], 'inline', 'inline'],
    [[file, target('nested.key')], 'inline', 'inline'],
  ])('takes %j in the order of helm-controller', async (valuesFrom, top, key) => {
    expect((await recipe({ values, valuesFrom })).values.merged).toEqual({ top, nested: { key } })
    expect(values.nested.key).toBe('inline')
  })

  test.each([
    ['an interval', { interval: '9m' }, {}, true],
    [
      'the defaults of a live object',
      { chart: { spec: { ...chart.spec, version: '*', reconcileStrategy: 'ChartVersion' } } },
      {},
      true,
    ],
    [
      'a key of the ConfigMap that it does not read',
      {},
      { map: { ...objects.map, data: { ...objects.map.data, key: 'x' } } },
      true,
    ],
    ['the key that it reads', {}, { map: { ...objects.map, data: { 'values.yaml': 'top: x' } } }, false],
    ["its repository's address", {}, { charts: { ...objects.charts, spec: { url: 'http://127.0.0.1:0/new' } } }, false],
    ['common metadata', { commonMetadata: { labels: { a: 'b' } } }, {}, false],
    ['a name', { releaseName: 'other' }, {}, false],
  ])('has the same key after a change to %s, or not', async (_what, spec, more, isSame) => {
    const [before, after] = await Promise.all([
      recipe({ valuesFrom: [file] }),
      recipe({ valuesFrom: [file], ...spec }, more),
    ])
    expect(before.key === after.key).toBe(isSame)
  })
})

describe("a chart's schema", () => {
  const served = {
    'http://127.0.0.1:0/a/b.json': {
      $id: 'b.json',
      definitions: { c: { $ref: '#/definitions/d' }, d: { type: 'string' } },
    },
  }
  const download = async (url) => (served[url] ? JSON.stringify(served[url]) : Promise.reject(skipped('absent')))
  const contained = (schema) => selfContained(JSON.stringify(schema), download).then((text) => text && JSON.parse(text))

  test('takes in what it refers to', async () => {
    expect(
      await contained({ $id: 'http://127.0.0.1:0/a/root.json', items: { $ref: 'b.json#/definitions/c' } }),
    ).toEqual({
      items: { $ref: '#/x-fetched/0/definitions/c' },
      'x-fetched': [{ definitions: { c: { $ref: '#/x-fetched/0/definitions/d' }, d: { type: 'string' } } }],
    })
  })

  test('leaves Helm no address, even one that it claims for itself', async () => {
    expect(await contained({ examples: [{ $id: 'file:///private.json' }], $ref: 'file:///private.json' })).toEqual({
      examples: [{}],
      $ref: '#/examples/0',
    })
  })

  test.each([
    { $ref: 'file:///private.json' },
    { $ref: '../private.json' },
    { $dynamicRef: 'http://127.0.0.1:0/absent' },
    { $schema: 'file:///private.json' },
  ])('is not used if it is %j', async (schema) => expect(await contained(schema)).toBeUndefined())

  test.each([
    "- at '/ports/web': additional properties 'redirections' not allowed",
    '- ports.web: Additional property redirections is not allowed',
  ])('names a value in %s', (line) => {
    const errors = schemaErrorsIn(`values don't meet the specifications of the schema(s):\napp:\n${line}`)
    expect(pathsIn(errors)[0]).toEqual(['ports', 'web', 'redirections'])
  })
})

test.each([
  ['lookup {{ .Values.lookup }} {{ "lookup a" }} {{/* lookup */}} {{ $lookup }}', false],
  ['{{- $a := (lookup "v1" "Secret" "a" "b").data }}', true],
])('in %s, only a call of lookup is replaced', (text, isEdited) => {
  expect(editTemplate(text, { found: {} }) !== text).toBe(isEdited)
})

describe('values that nothing reads', () => {
  const FILES = {
    'Chart.yaml': 'name: app\ndependencies:\n- { name: cache, alias: redis }\n- name: db\n  condition: withDb',
    'values.yaml':
      'replicaCount: 1\nservice: { port: 80 }\nlabels: {}\nprobe: { path: / }\ningress: { enabled: false }',
    'templates/a.yaml': `replicas: {{ .Values.replicaCount }} {{/* .Values.retired */}}
      {{ with .Values.service }}{{ .port }}{{ end }} {{ with .Values.labels }}{{ toYaml . }}{{ end }}
      {{ toYaml .Values.probe }} {{ if .Values.ingress.enabled }}{{ .Values.ingress.host }}{{ end }}
      {{ tpl .Values.text . }} {{ tpl (.Files.Get "app.conf") . }}`,
    'app.conf': '{{ .Values.level }}',
    'charts/cache/Chart.yaml': 'name: cache',
    'charts/cache/templates/a.yaml': '{{ .Values.memory }} {{ .Values.global.region }}',
  }

  test.each([
    [{ replicaCont: 2 }, 'replicaCont → replicaCount'],
    [{ replicas: 2 }, 'replicas → replicaCount'],
    [{ retired: true }, 'retired'],
    [{ port: 81 }, 'port → service.port'],
    [{ service: { prot: 81 } }, 'service.prot → service.port'],
    [{ ingress: { enabeld: true } }, 'ingress.enabeld → ingress.enabled'],
    [{ ingress: { enabled: true, hots: 'a' } }, 'ingress.hots → ingress.host'],
    [{ redis: { memry: 1 } }, 'redis.memry → redis.memory'],
    [{ memory: 1 }, 'memory'],
    [{ labels: { team: 'a' }, probe: { port: 1 } }, ''],
    [{ ingress: { host: 'a', other: 'b' }, gone: { enabled: false, size: 1 } }, ''],
    [{ redis: { memory: 1 }, global: { region: 'a' }, withDb: true, level: 1 }, ''],
    [{ text: '{{ .Values.mine }}', mine: 1 }, ''],
    [{ 'x-anchors': { a: 1 }, unset: null }, ''],
  ])('%j gives "%s"', async (values, wanted) => {
    const chart = await loadChart(
      new Map(Object.entries(FILES).map(([name, text]) => [name, Buffer.from(text)])),
      new SizeLimit(),
    )
    const suspects = unreadKeysIn(values, chart).map(({ path, nearest }) =>
      [path, nearest]
        .filter(Boolean)
        .map((it) => it.join('.'))
        .join(' → '),
    )
    expect(suspects.join()).toBe(wanted)
  })
})
