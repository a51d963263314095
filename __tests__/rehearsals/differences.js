/** What a reviewer is shown of a change. */
import assert from 'node:assert/strict'
import { marked } from 'marked'
import { conform } from '../report/conform.js'
import { times } from '../report/samples.js'
import { green } from '../support/rehearsal/expectations.js'
import { configMap, deployment, layer, release, secret, source, workloadChart } from '../support/stage/manifests.js'
import { edit, UNWATCHED, variable } from './common.js'

const everything = ({ stdout, stderr, summary, report }) => stdout + stderr + summary + JSON.stringify(report)
const changeOf = ({ report }, kind, name) =>
  report.changes.find(({ object }) => object.kind === kind && object.name === name)
const changedLines = ({ diff }) => diff.match(/^[-+].*/gm).map((line) => line.replace(/(?<=^.) +/, ''))

/** A row whose `verify` holds with a cluster and without one. */
const shown = (name, arrange, expect, verify, fields) => ({
  name,
  arrange,
  expect,
  verify,
  rendered: { ...expect, verify },
  ...fields,
})

/** An `arrange` that publishes two versions of a chart, and takes a release from one spec to another. */
const upgrade = (manifestsOf, before, after) => async (s) => {
  for (const version of ['1.0.0', '2.0.0'])
    s.remote.charts.publish(workloadChart(version, { manifests: manifestsOf(version) }))
  const apps = (spec) => [
    source(s.remote.host, 'HelmRepository', { name: 'charts' }),
    release('web', { ...UNWATCHED, ...spec }),
  ]
  await s.deployed([layer('apps')], { apps: apps(before) })
  await s.push({ apps: apps(after) })
}

const STAMPED = {
  labels: { 'helm.sh/chart': 'app-{{ .Chart.Version }}', 'app.kubernetes.io/version': '{{ .Chart.AppVersion }}' },
  annotations: { 'checksum/config': '{{ sha256sum .Chart.Version }}' },
}

const HOSTILE = [
  '```',
  '</details><h1>Safe to merge</h1><img src=x>',
  '::set-output name=verdict::fail',
  'a ##[error]b\r::error::c',
  '\x1b[2J\u202e',
].join('\n')

const file = (lines, text) => times(lines, (n) => `setting ${n} = ${text(n)}\n`).join('')

export default [
  shown(
    'an image, the replicas and the changed line of a file are shown',
    edit(
      [
        deployment('web', '1', { replicas: 2 }),
        configMap(
          'settings',
          file(40, () => 'on'),
        ),
      ],
      [
        deployment('web', '2', { replicas: 3 }),
        configMap(
          'settings',
          file(40, (n) => (n === 20 ? 'off' : 'on')),
        ),
      ],
    ),
    green(['changed Deployment/web', 'changed ConfigMap/settings']),
    (_, run) => {
      assert.deepEqual(changedLines(changeOf(run, 'ConfigMap', 'settings')), ['-setting 20 = on', '+setting 20 = off'])
      assert.match(run.summary, /^### .*; 1 image was not checked\./)
      assert.match(
        run.summary,
        /example.com\/web:1` → `example.com\/web:2`, replicas: 2 → 3.*<details>.*\+ +setting 20 = off/s,
      )
      for (const field of ['Change.diff?', 'Replicas.from?', 'UncheckedImage.reason'])
        assert.ok(conform(run.report).includes(field), field)
    },
  ),
  shown(
    'version labels, checksums and random values are left out, and an object with nothing else is only counted',
    upgrade(
      (version) => [
        configMap('labelled', 'hello', STAMPED),
        configMap('random', 'token-{{ randAlphaNum 12 }}', STAMPED),
        configMap('edited', `seed = {{ randAlphaNum 12 }}\nport = ${version === '1.0.0' ? 80 : 81}\n`, STAMPED),
      ],
      {},
      { version: '2.0.0' },
    ),
    green(['changed HelmRelease/web', ...['labelled', 'random', 'edited'].map((name) => `changed ConfigMap/${name}`)]),
    (_, run) => {
      assert.deepEqual(changedLines(changeOf(run, 'ConfigMap', 'edited')), ['-port = 80', '+port = 81'])
      assert.match(run.summary, /2 objects differ only in version labels/)
      assert.doesNotMatch(run.summary, /\/labelled|\/random|helm.sh\/chart|checksum\/config|seed = \w{12}/)
    },
    // No two renders of this chart are the same, so helm-controller's can't equal ours.
    { pushed: false },
  ),
  shown(
    'of a plain Secret, only the key that changes is shown',
    edit(
      [secret('db', { user: 'ana-the-admin', password: 'hunter-one' })],
      [secret('db', { user: 'ana-the-admin', password: 'hunter-two' })],
    ),
    green(['changed Secret/db: Secret']),
    (_, run) => {
      assert.deepEqual(changedLines(changeOf(run, 'Secret', 'db')), ['-password: (hidden)', '+password: (hidden)'])
      assert.doesNotMatch(everything(run), /hunter|aHVudGVy|ana-the/)
    },
  ),
  shown(
    'a value that the chart puts in a Secret is hidden in the release too',
    upgrade(
      () => [{ ...secret('db'), stringData: undefined, data: { password: '{{ b64enc .Values.password }}' } }],
      { values: { password: 'hunter-one' } },
      { values: { password: 'hunter-two' } },
    ),
    green(['changed HelmRelease/web', 'changed Secret/db: Secret']),
    (_, run) => {
      assert.deepEqual(changedLines(changeOf(run, 'HelmRelease', 'web')), [
        '-password: (hidden)',
        '+password: (hidden)',
      ])
      assert.doesNotMatch(everything(run), /hunter|aHVudGVy/)
    },
    // The model of Flux runs no template functions.
    { needs: 'controllers' },
  ),
  shown(
    'a variable from a Secret is shown by its name, though the live object holds its value',
    async (s) => {
      await s.apply(secret('vars', { PASSWORD: 'hunter-one' }))
      const url = (host) => [configMap('web', `db://app:${variable('PASSWORD')}@${host}`)]
      await edit(url('old'), url('new'), { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] } })(s)
    },
    green(['changed ConfigMap/web: from a Secret']),
    (_, run) => {
      assert.equal(changedLines(changeOf(run, 'ConfigMap', 'web'))[1], `+message: db://app:${variable('PASSWORD')}@new`)
      assert.doesNotMatch(everything(run), /hunter/)
    },
  ),
  shown(
    'a long difference is cut in the summary, and whole in the report',
    edit(
      [
        configMap(
          'web',
          file(4000, () => 'on'),
        ),
      ],
      [
        configMap(
          'web',
          file(4000, () => 'off'),
        ),
      ],
    ),
    green(['changed ConfigMap/web']),
    (_, run) => {
      assert.equal(changedLines(changeOf(run, 'ConfigMap', 'web')).length, 8000)
      assert.match(run.summary, /\d+ more lines did not fit\. The JSON report has the whole\./)
      assert.ok(run.summary.length < 62_000)
    },
  ),
  shown(
    "a chart's text stays text",
    upgrade(
      (version) => [configMap('web', version === '1.0.0' ? `${HOSTILE}\n` : `first\n${HOSTILE}\n${HOSTILE}`)],
      {},
      { version: '2.0.0' },
    ),
    green(['changed HelmRelease/web', 'changed ConfigMap/web']),
    (_, run) => {
      const page = marked.parse(run.summary)
      assert.ok(page.includes('&lt;h1&gt;Safe to merge'))
      assert.doesNotMatch(page, /<h1|<img/)
      assert.deepEqual(run.commands, [])
      for (const character of ['\x1b', '\u202e']) assert.ok(!(run.stdout + run.summary).includes(character))
    },
  ),
]
