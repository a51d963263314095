import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { standInFor } from '../../src/rehearsal/build/stand-ins.ts'
import { differenceOf, secretValuesIn } from '../../src/rehearsal/compare/differences.ts'
import { times } from '../report/samples.js'

const object = (kind, fields, metadata) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'web', ...metadata },
  ...fields,
})
const pod = (containers, metadata) => ({ template: { metadata, spec: { containers } } })
const app = (image, fields) => ({ name: 'app', image, ...fields })
const deployment = (spec, metadata) => object('Deployment', { spec: { ...pod([app('web:1')]), ...spec } }, metadata)
const configMap = (data) => object('ConfigMap', { data })
const release = (spec) => object('HelmRelease', { spec })
const chart = (version) => release({ chart: { spec: { chart: 'shop', version } } })
const oci = (ref) => object('OCIRepository', { spec: { url: 'oci://charts.example/team/shop', ref } })
const base64 = (text) => Buffer.from(text).toString('base64')

const changedLines = (builds) =>
  differenceOf(builds)
    .diff.split('\n')
    .filter((line) => /^[-+]/.test(line))
    .map((line) => line.replace(/(?<=^.) +/, ''))

test('a hunk is headed by its field, and has three lines of context', () => {
  const withLevel = (value) => deployment(pod([app('web:1', { env: [{ name: 'LEVEL', value }] })]))
  expect(differenceOf({ before: withLevel('info'), after: withLevel('true') })).toEqual({
    diff: [
      '@@ spec.template.spec.containers[app].env[LEVEL] @@',
      '         - name: app',
      '           env:',
      '             - name: LEVEL',
      '-              value: info',
      '+              value: "true"',
      '           image: web:1',
    ].join('\n'),
  })
})

const version = (of, name, from, to) => ({ versions: [{ of, name, from, to }] })
const cronJob = (image) => object('CronJob', { spec: { jobTemplate: { spec: pod([app(image)]) } } })

test.each([
  ['an image', deployment(), deployment(pod([app('web:2')])), version('image', 'app', 'web:1', 'web:2')],
  ["a CronJob's image", cronJob('a:1'), cronJob('a:2'), version('image', 'app', 'a:1', 'a:2')],
  ['a new workload', undefined, deployment({ replicas: 2 }), version('image', 'app', undefined, 'web:1')],
  [
    'a removed container',
    deployment(pod([app('web:1'), { name: 'proxy', image: 'p:1' }])),
    deployment(),
    version('image', 'proxy', 'p:1'),
  ],
  [
    'a variable',
    deployment(),
    deployment(pod([app(`web:${standInFor('TAG')}`)])),
    version('image', 'app', 'web:1', `web:\${TAG}`),
  ],
  ['a chart', chart('1.0.0'), chart('2.x'), version('chart', 'shop', '1.0.0', '2.x')],
  ['an OCI tag', oci({ tag: '1.0.0' }), oci({ semver: '2.x' }), version('chart', 'shop', '1.0.0', '2.x')],
  ['a digest', oci({}), oci({ tag: '1', digest: 'sha256:a' }), version('chart', 'shop', 'latest', '1@sha256:a')],
  ['replicas', deployment({ replicas: 2 }), deployment({ replicas: 0 }), { replicas: { from: 2, to: 0 } }],
  ['replicas that go', deployment({ replicas: 2 }), deployment(), { replicas: { from: 2 } }],
  ['unknown replicas', deployment({ replicas: 2 }), deployment({ replicas: standInFor('N') }), {}],
  ['a delete', deployment(), undefined, {}],
])('%s', (_, before, after, expected) => {
  const { diff, ...rest } = differenceOf({ before, after })
  expect(rest).toEqual(expected)
  expect(diff).toMatch(/^[-+]/m)
  expect(diff).not.toContain('fluxunknown')
})

const stamped = (n) => ({
  labels: { 'helm.sh/chart': `shop-${n}`, 'app.kubernetes.io/version': `${n}` },
  annotations: { 'checksum/config': `${n}`, 'example.com/config-hash': `${n}`.repeat(64) },
})

test.each([
  ['version labels and checksums', (n) => deployment(pod([app('web:1')], stamped(n)), stamped(n))],
  ['their first appearance', (n) => (n === 1 ? deployment() : deployment(pod([app('web:1')], stamped(n)), stamped(n)))],
  ["SOPS's own record", (n) => object('ConfigMap', { sops: { lastmodified: `${n}` } })],
])('%s are only noise', (_, make) => {
  expect(differenceOf({ before: make(1), after: make(2) })).toEqual({ onlyNoise: true })
})

test.each([
  ['a selector', (n) => deployment({ selector: { matchLabels: stamped(n).labels } })],
  ['a claim template', (n) => deployment({ volumeClaimTemplates: [{ metadata: stamped(n) }] })],
  ['the label that a mesh routes by', (n) => deployment({}, { labels: { version: `v${n}` } })],
  ['a setting that is named for a hash', (n) => deployment({}, { annotations: { 'upstream-hash-by': `$arg${n}` } })],
  ['a line ending', (n) => configMap({ file: n === 1 ? 'a\nb\n' : 'a\r\nb\r\n' })],
  ['a last newline', (n) => configMap({ file: n === 1 ? 'a\nb\n' : 'a\nb' })],
  ['a type', (n) => configMap({ port: n === 1 ? 80 : '80' })],
])('%s is no noise', (_, make) => {
  expect(changedLines({ before: make(1), after: make(2) })).not.toEqual([])
})

test('equal builds have no difference, whatever the order of their keys', () => {
  expect(differenceOf({ before: configMap({ a: '1', b: '2' }), after: configMap({ b: '2', a: '1' }) })).toEqual({})
})

test('what two renders disagree on is left out, and what changes beside it is not', () => {
  const render = (random, extra = []) =>
    object('Thing', {
      env: [...extra.map((name) => ({ name })), { name: 'TOKEN', value: random }],
      file: [...extra, 'port = 80', `seed = ${random}`, `${random}==`, 'end'].join('\n'),
      nested: object('Secret', { stringData: { key: `BEGIN\n${random}\nEND` } }),
    })
  const builds = (extra = []) => ({
    before: render('aaa'),
    after: render('bbb', extra),
    unstable: [
      ['env', extra.length, 'value'],
      ['file', extra.length + 1],
      ['file', extra.length + 2],
      ['nested', 'stringData', 'key', 1],
    ],
  })
  expect(differenceOf(builds())).toEqual({ onlyNoise: true })
  expect(changedLines(builds(['debug']))).toEqual(['+- name: debug', '+debug'])
  expect(differenceOf(builds(['debug'])).diff).not.toMatch(/aaa|bbb/)
})

test.each(['\n', '\r\n'])('a file with tabs and %j differs by line', (newline) => {
  const file = (port) => configMap({ conf: ['server {', `\tlisten ${port}; `, '}', ''].join(newline) })
  expect(changedLines({ before: file(80), after: file(81) }).map((line) => line.trim())).toEqual([
    '-\tlisten 80;',
    '+\tlisten 81;',
  ])
})

test('of a Secret only the keys that change are shown', () => {
  const secret = (data) => object('Secret', { data })
  const builds = {
    before: secret({ a: 'YQ==', b: 'Yg==', c: 'Yw==' }),
    after: secret({ a: 'YQ==', b: 'eA==', d: 'ZA==' }),
  }
  expect(changedLines(builds)).toEqual(['-b: (hidden)', '-c: (hidden)', '+b: (hidden)', '+d: (hidden)'])
})

const manifest = (value) => `kind: Secret\nstringData:\n  password: ${value}\n`

test.each([
  ['stringData', (value) => object('Secret', { stringData: { file: `a\n${value}\n` } })],
  ['malformed data', (value) => object('Secret', { data: [{ name: value }], stringData: value })],
  [
    "kubectl's copy",
    (value) => object('Secret', {}, { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': value } }),
  ],
  ['a Secret among values', (value) => release({ values: { extra: [parse(manifest(value))] } })],
  ['a Secret as text', (value) => release({ values: { extra: [manifest(value)] } })],
  [
    'a patch of a Secret',
    (value) => release({ patches: [{ target: { kind: 'Secret' }, patch: `- value: ${value}` }] }),
  ],
  ['ciphertext', (value) => configMap({ a: `ENC[AES256_GCM,data:${value},type:str]`, b: `x\nENC[${value}]` })],
  ['an encrypted container', (value) => deployment(pod([{ name: 'ENC[name]', image: `ENC[${value}]` }]))],
  ['a value that a chart puts in a Secret', (value) => release({ values: { password: value } })],
  ['such a value in a ConfigMap', (value) => configMap({ 'values.yaml': `auth:\n  password: "${value}"\n` })],
])('%s is never shown', (title, make) => {
  const rendered = ['hunter1', 'hunter2'].map((value) => object('Secret', { data: { password: base64(value) } }))
  const secrets = title.includes('a value') ? new Set(secretValuesIn(rendered)) : undefined
  const [before, after] = [make('hunter1'), make('hunter2')]
  for (const builds of [{ before, after }, { before }, { after }]) {
    const difference = differenceOf({ ...builds, secrets })
    expect(difference.diff).toMatch(/^[-+].*\((hidden|encrypted)\)/m)
    expect(JSON.stringify(difference)).not.toMatch(/hunter|ENC\[/)
  }
})

test.each([
  ['password: postgres', 'password: (hidden)'],
  ['postgresPassword: postgres', 'postgresPassword: (hidden)'],
  ['postgres: "postgres"', 'postgres: (hidden)'],
  ['- postgres', '- (hidden)'],
  ['- postgres: postgres', '- postgres: (hidden)'],
  ['postgres', '(hidden)'],
  ['password: postgres  # Change it.', 'password: (hidden)'],
  ['password: "postgres"  # Change "it".', 'password: (hidden)'],
  ['host: postgres.db', 'host: postgres.db'],
])("with a Secret's value postgres, the line %j of a values file is shown as %j", (line, shown) => {
  const [before, after] = ['a: 1\n', `a: 1\n${line}\n`].map((text) => configMap({ 'values.yaml': text }))
  expect(changedLines({ before, after, secrets: new Set(['postgres']) })).toEqual([`+${shown}`])
})

test("each line of a Secret's value is hidden in a values file", () => {
  const secrets = new Set(secretValuesIn([{ kind: 'Secret', stringData: { key: 'first line\nuser: second\n' } }]))
  const texts = ['a: 1\n', 'a: 1\nkey: |\n  first line\n  user: second\n']
  const [before, after] = texts.map((text) => configMap({ 'values.yaml': text }))
  expect(changedLines({ before, after, secrets })).toEqual(['+key: |', '+(hidden)', '+(hidden)'])
})

test.each([[{ 'PASSWORD: hunter2': '' }], [{ hunter2: '' }], [{ hunter2: btoa('=') }]])(
  "the keys of a Secret's data %j may be lines of a value, and are hidden",
  (data) => {
    const [before, after] = [{ USER: 'YQ==' }, data].map((data) => ({ kind: 'Secret', metadata: { name: 'db' }, data }))
    expect(differenceOf({ before, after }).diff).toContain('+data: (hidden)')
    expect(differenceOf({ before, after }).diff).not.toContain('hunter2')
  },
)

test('a large object with many edits gets its shortest difference', () => {
  const schema = (n) => Object.fromEntries(times(10_000, (i) => [`f${i}`, { type: 'string', text: `a${i % 2 && n}` }]))
  expect(changedLines({ before: configMap(schema(1)), after: configMap(schema(2)) })).toHaveLength(10_000)
})

test('a large file in another order is shown as replaced', () => {
  const lines = times(20_000, (n) => `line ${n}`)
  const [before, after] = [lines, lines.toReversed()].map((it) => configMap({ file: it.join('\n') }))
  expect(changedLines({ before, after }).filter((line) => line.startsWith('+line'))).toHaveLength(20_000)
})

test('a new object is printed as YAML that means the same', () => {
  const text = fc.constantFrom('a', 'b c', '1', 'true', '', 'a: b', '- a', '#a', '*', 'a\nb\n', 'a\nb', '--a=b', '{a}')
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, fc.integer(), fc.boolean()),
      fc.array(tie('tree'), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom('name', 'a', 'b', '80'), tie('tree')),
    ),
  }))
  const property = fc.property(tree, (spec) => {
    const after = object('Thing', { spec })
    expect(parse(`${differenceOf({ after }).diff.replace(/^\+/gm, '')}\n`)).toEqual(after)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test('the removed and added lines lead from one file to the other', () => {
  const file = fc.array(fc.constantFrom('a', 'b', 'c', 'd', 'e'), { maxLength: 12 })
  const property = fc.property(file, file, (old, next) => {
    const [before, after] = [[...old, 'old'], next].map((lines) => configMap({ file: `x\n${lines.join('\n')}\ny` }))
    const changed = changedLines({ before, after })
    const count = (lines, text) => lines.filter((line) => line === text).length
    for (const letter of 'abcde')
      expect(count(old, letter) - count(changed, `-${letter}`) + count(changed, `+${letter}`)).toBe(count(next, letter))
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})
