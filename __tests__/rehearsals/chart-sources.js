/** Where a chart comes from, and what happens when it can't be had. */
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { delimiter, join } from 'node:path'
import { gzipSync } from 'node:zlib'
import {
  addedTo,
  app,
  checkApplied,
  fromOci,
  publish,
  RELEASE_FILE,
  settings,
  upgrade,
  web,
} from '../support/charts.js'
import { writeFiles } from '../support/files.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { archiveOf } from '../support/remote/archives.js'
import { listen } from '../support/servers.js'
import { generator, release, source, workloadChart } from '../support/stage/manifests.js'
import { claim } from './common.js'

const saying = (version) => app(version, { 'values.yaml': `message: from ${version}\n` })
const VERSIONS = ['1.0.0', '1.1.0', '1.2.0', '1.3.0-rc.1', '2.0.0'].map(saying)
const CHANGED = ['changed HelmRelease/web', 'changed ConfigMap/web']
const OCI_CHANGED = ['changed OCIRepository/app', ...CHANGED]
const OCI_FILE = 'apps/ocirepository-app.yaml'
const says =
  (text) =>
  (_s, { report }) =>
    assert.ok(addedTo(report).includes(`message: ${text}`), addedTo(report).join())
const notRendered = (reason) => ({ expect: green([`changed HelmRelease/web: ${reason}`]), pushed: false })

const bump = (version, spec) => upgrade(VERSIONS, web(spec), web({ ...spec, version }))
const andThen = (arrange, more) => async (s) => {
  await arrange(s)
  await more(s)
}

/** A host that `registries` does not include. It counts its requests in `s.strangers`. */
async function startStranger(s) {
  s.strangers = 0
  const { port, stop } = await listen(createServer((_request, response) => response.end(String(++s.strangers))))
  s.cleanUp.push(stop)
  s.inputs.registries = s.remote.host
  return `http://127.0.0.1:${port}`
}
const leftAlone = (s) => assert.equal(s.strangers, 0)

const inGit = (spec, fields) =>
  web({
    chart: { spec: { chart: './charts/app', sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...spec } },
    ...fields,
  })
const packed = (version) => ({ [`app-${version}.tgz`]: archiveOf(saying(version), 'app/') })
const helper = (version, text) => ({
  'Chart.yaml': `apiVersion: v2\nname: helper\nversion: ${version}\ntype: library\n`,
  'templates/_text.tpl': `{{- define "text" }}${text}{{ end }}`,
})
const needing = (version, dependency) =>
  app(
    version,
    { 'values.yaml': '{}', ...settings('text: {{ include "text" . }}') },
    { dependencies: [{ name: 'helper', ...dependency }] },
  )
const gitEdit = (change, spec, tree) =>
  upgrade([helper('1.4.0', 'remote')], inGit(spec), inGit(spec), {
    tree: { 'charts/app': app('1.0.0'), ...tree },
    change,
  })

export default [
  {
    name: 'an oci:// URL in a HelmRepository without its type is red',
    arrange: upgrade(VERSIONS, web(), (s) => [
      source(s.remote.host, 'HelmRepository', { name: 'new', url: `oci://${s.remote.host}/team`, insecure: true }),
      web({ from: 'new' }),
    ]),
    expect: red(finding('chart-missing', 'type: oci').on('apps/helmrepository-new.yaml', 'url:')),
  },
  {
    name: "a misspelt chart's name uninstalls nothing",
    arrange: upgrade([workloadChart('1.0.0', { manifests: [claim('data')] })], web(), [
      web({
        chart: { spec: { chart: 'ap', version: '1.0.0', sourceRef: { kind: 'HelmRepository', name: 'charts' } } },
      }),
    ]),
    expect: red(finding('chart-missing', 'no chart named ap')),
  },
  {
    name: 'a new version is rendered, and each file is fetched once for all releases',
    arrange: upgrade(
      VERSIONS,
      ['a', 'b'].map((name) => release(name)),
      ['a', 'b'].map((name) => release(name, { version: '1.1.0' })),
    ),
    expect: green(['changed HelmRelease/a', 'changed HelmRelease/b', 'changed ConfigMap/a', 'changed ConfigMap/b']),
    verify: ({ remote }) =>
      assert.deepEqual(remote.requests.filter((it) => it.startsWith('/charts')).sort(), [
        '/charts/app-1.0.0.tgz',
        '/charts/app-1.1.0.tgz',
        '/charts/index.yaml',
      ]),
    deployed: (s) => checkApplied(s, 'a'),
  },
  {
    name: 'a release whose chart and values stay the same is not rendered',
    arrange: upgrade(VERSIONS, web(), web({ timeout: '9m' })),
    expect: green(['changed HelmRelease/web']),
    verify: ({ remote }) => assert.ok(!remote.requests.some((it) => it.startsWith('/charts'))),
  },
  {
    name: 'a version that does not exist is red',
    arrange: bump('1.9.9'),
    expect: red(finding('chart-missing', '1.9.9').on(RELEASE_FILE, '1.9.9')),
  },
  {
    name: 'a range that nothing meets is red',
    arrange: bump('>=3.0.0'),
    expect: red(finding('chart-missing', '>=3.0.0').on(RELEASE_FILE, '3.0.0')),
  },
  {
    name: 'a version that looks like an option is no option',
    arrange: bump('--help'),
    expect: red(finding('chart-missing', 'neither a version nor a range').on(RELEASE_FILE, '--help')),
  },
  {
    name: 'a range takes the highest release that meets it',
    arrange: bump('1.x'),
    expect: green(CHANGED),
    verify: says('from 1.2.0'),
    deployed: checkApplied,
  },
  {
    name: "the base's range stands for the version that is running",
    rendered: false,
    arrange: andThen(upgrade([saying('1.0.0')], web({ version: '*' }), web({ version: '1.1.0' })), (s) =>
      publish(s, saying('1.1.0')),
    ),
    expect: green(CHANGED),
    pushed: false,
    verify: says('from 1.1.0'),
  },
  {
    name: 'a HelmRepository in a registry is asked for every page of its tags',
    arrange: upgrade(VERSIONS, web(), web({ from: 'oci', version: '>=1.1.0' })),
    expect: green(CHANGED),
    verify: says('from 2.0.0'),
    deployed: checkApplied,
  },
  {
    name: 'a version that a registry lacks is red',
    arrange: upgrade(VERSIONS, web(), web({ from: 'oci', version: '1.9.9' })),
    expect: red(finding('chart-missing', '1.9.9').on(RELEASE_FILE, '1.9.9')),
  },
  {
    name: "an OCIRepository's new tag renders its release",
    arrange: upgrade(VERSIONS, fromOci({ tag: '1.0.0' }), fromOci({ tag: '1.1.0' })),
    expect: green(OCI_CHANGED),
    verify: says('from 1.1.0'),
    deployed: checkApplied,
  },
  {
    name: "an OCIRepository's range and filter choose the tag",
    arrange: upgrade(VERSIONS, fromOci({ tag: '1.0.0' }), fromOci({ semver: '>=1.0.0-0', semverFilter: '-rc' })),
    expect: green(OCI_CHANGED),
    verify: says('from 1.3.0-rc.1'),
    deployed: checkApplied,
  },
  {
    name: "an OCIRepository's digest wins over its tag",
    arrange: upgrade(VERSIONS, fromOci({ tag: '1.0.0' }), (s) =>
      fromOci({ tag: '1.1.0', digest: s.remote.registry.find('app', '1.2.0').digest })(s),
    ),
    expect: green(OCI_CHANGED),
    verify: says('from 1.2.0'),
    deployed: checkApplied,
  },
  {
    name: "an OCIRepository's tag that does not exist is red",
    arrange: upgrade(VERSIONS, fromOci({ tag: '1.0.0' }), fromOci({ tag: '1.9.9' })),
    expect: red(finding('chart-missing', '1.9.9').on(OCI_FILE, '1.9.9')),
  },
  {
    name: "a tag that is not the chart's version is red",
    arrange: andThen(upgrade(VERSIONS, fromOci({ tag: '1.0.0' }), fromOci({ tag: '3.0.0' })), (s) =>
      publish(s, saying('2.9.0'), '3.0.0'),
    ),
    expect: red(finding('render-failed', '2.9.0').on(OCI_FILE, '3.0.0')),
  },
  {
    name: 'the digest in the version of a chart from an OCIRepository makes a label of it invalid',
    arrange: upgrade(
      [
        app('1.0.0'),
        app('1.1.0', {
          'templates/extra.yaml':
            'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n  labels:\n    version: {{ .Chart.Version }}\n',
        }),
      ],
      fromOci({ tag: '1.0.0' }),
      fromOci({ tag: '1.1.0' }),
    ),
    expect: red(finding('apply-refused', 'ConfigMap', '1.1.0+').on(OCI_FILE, '1.1.0')),
  },
  {
    name: "a HelmChart's new version renders the release that refers to it",
    arrange: upgrade(
      VERSIONS,
      ...['1.0.0', '1.1.0'].map((version) => (s) => [
        source(s.remote.host, 'HelmChart', { name: 'app', ...web({ version }).spec.chart.spec }),
        web({ chartRef: { kind: 'HelmChart', name: 'app' } }),
      ]),
    ),
    expect: green(['changed HelmChart/app', ...CHANGED]),
    verify: says('from 1.1.0'),
    deployed: checkApplied,
  },
  {
    name: "values files take the place of a chart's own values",
    arrange: upgrade(
      [
        app('1.0.0', {
          'values.yaml': 'message: hello\nextra: default\n',
          'big.yaml': 'message: big\n',
          ...settings('extra: "{{ .Values.extra }}"', 'version: "{{ .Chart.Version }}"'),
        }),
      ],
      web(),
      web({ chart: { spec: { ...web().spec.chart.spec, valuesFiles: ['big.yaml'] } } }),
    ),
    expect: green(CHANGED),
    verify: (_s, { report }) => assert.deepEqual(addedTo(report).slice(0, 2), ['extra: ""', 'message: big']),
    deployed: checkApplied,
  },
  {
    name: "a values file outside the chart's folder is part of the chart",
    arrange: gitEdit(
      { 'live.yaml': 'message: new\n' },
      { valuesFiles: ['./live.yaml'], reconcileStrategy: 'Revision' },
      { 'live.yaml': 'message: old\n' },
    ),
    expect: green(CHANGED),
    verify: says('new'),
  },
  {
    name: 'a chart in Git gets a dependency from a folder beside it',
    arrange: gitEdit({
      'charts/app': needing('1.1.0', { version: '^1.0.0', repository: 'file://../helper' }),
      'charts/helper': helper('1.2.0', 'local'),
    }),
    expect: green(CHANGED),
    verify: (_s, { report }) => assert.ok(addedTo(report).includes('text: local')),
  },
  {
    name: 'a chart in Git gets a dependency from a chart repository',
    arrange: gitEdit((s) => ({
      'charts/app': needing('1.1.0', { version: '1.x', repository: `http://${s.remote.host}/charts` }),
    })),
    expect: green(CHANGED),
    verify: (_s, { report }) => assert.ok(addedTo(report).includes('text: remote')),
  },
  {
    name: "a dependency can't be read from outside the source",
    arrange: gitEdit({ 'charts/app': needing('1.1.0', { version: '1.0.0', repository: 'file://../../../../etc' }) }),
    expect: red(finding('chart-missing', 'etc', 'helper')),
  },
  {
    name: 'a broken template of a chart in Git is red on its line',
    arrange: gitEdit({ 'charts/app': app('1.1.0', settings('port: {{ .Values.service.port }}')) }),
    expect: red(finding('render-failed', 'nil pointer').on('charts/app/templates/settings.yaml', 'service.port')),
  },
  {
    name: 'a packaged chart in Git is rendered',
    arrange: upgrade([], ...['1.0.0', '1.1.0'].map((version) => inGit({ chart: `./packed/app-${version}.tgz` })), {
      tree: { packed: packed('1.0.0') },
      change: { packed: packed('1.1.0') },
    }),
    needs: 'controllers',
    expect: green(CHANGED),
    verify: says('from 1.1.0'),
  },
  {
    name: 'a packaged chart in Git that is replaced by one without a claim loses it',
    arrange: upgrade([], ...Array(2).fill(inGit({ chart: './packed/app.tgz' })), {
      tree: { packed: { 'app.tgz': archiveOf(workloadChart('1.0.0', { manifests: [claim('data')] }), 'app/') } },
      change: { packed: { 'app.tgz': archiveOf(saying('1.1.0'), 'app/') } },
    }),
    needs: 'controllers',
    pushed: 'pass',
    expect: red(finding('data-loss', '/data would be deleted')),
  },
  {
    name: 'a packaged chart in Git that is replaced at the same version changes nothing',
    arrange: upgrade([], ...Array(2).fill(inGit({ chart: './packed/app.tgz' })), {
      tree: { packed: { 'app.tgz': archiveOf(workloadChart('1.0.0', { manifests: [claim('data')] }), 'app/') } },
      change: { packed: { 'app.tgz': archiveOf(saying('1.0.0'), 'app/') } },
    }),
    needs: 'controllers',
    expect: green([], { warnings: [finding('chart-not-released', 'packed/app.tgz')] }),
  },
  {
    name: 'a chart in a generated artifact is rendered',
    arrange: upgrade(
      [],
      ...Array(2).fill([generator(['app']), web({ chartRef: { kind: 'ExternalArtifact', name: 'app' } })]),
      {
        tree: { app: saying('1.0.0') },
        change: { app: app('1.0.0', { 'values.yaml': 'message: edited\n' }) },
      },
    ),
    // The model loads no chart from a generated artifact.
    needs: ['controllers', 'source-watcher'],
    expect: green(CHANGED),
    verify: says('edited'),
  },
  {
    name: 'a repository that is down is never red',
    arrange: andThen(bump('1.9.9'), ({ remote }) => Object.assign(remote.charts, { outage: 503 })),
    ...notRendered('HTTP 503'),
  },
  {
    name: 'a registry that refuses us is never red',
    arrange: andThen(upgrade(VERSIONS, web(), web({ from: 'oci', version: '1.9.9' })), ({ remote }) =>
      Object.assign(remote.registry, { outage: 403 }),
    ),
    ...notRendered('HTTP 403'),
  },
  {
    name: 'the login of `helm repo add` is used',
    arrange: andThen(bump('1.1.0'), (s) => {
      s.remote.charts.login = 'runner:s3cret'
      const entry = { name: 'private', url: `http://${s.remote.host}/charts/`, username: 'runner', password: 's3cret' }
      writeFiles(join(s.workspace, '..'), { 'repositories.yaml': JSON.stringify({ repositories: [entry] }) })
      s.env = { HELM_REPOSITORY_CONFIG: join(s.workspace, '../repositories.yaml') }
    }),
    expect: green(CHANGED),
    pushed: false,
  },
  {
    name: 'the login of `helm registry login` is used',
    arrange: andThen(upgrade(VERSIONS, fromOci({ tag: '1.0.0' }), fromOci({ tag: '1.1.0' })), (s) => {
      s.remote.registry.login = 'runner:s3cret'
      const auths = { [s.remote.host]: { auth: btoa('runner:s3cret') } }
      writeFiles(join(s.workspace, '..'), { 'registry.json': JSON.stringify({ auths }) })
      s.env = { HELM_REGISTRY_CONFIG: join(s.workspace, '../registry.json') }
    }),
    expect: green(OCI_CHANGED),
    pushed: false,
  },
  {
    name: '`registries: none` asks no host',
    inputs: { registries: 'none' },
    arrange: bump('1.9.9'),
    ...notRendered('registries'),
    verify: ({ remote }) => assert.ok(!remote.requests.some((it) => it.startsWith('/charts'))),
  },
  {
    name: "an index can't send us to a host that `registries` leaves out",
    arrange: andThen(bump('3.0.0'), async (s) =>
      s.remote.charts.publish(app('3.0.0'), { url: `${await startStranger(s)}/app.tgz` }),
    ),
    ...notRendered('registries'),
    verify: leftAlone,
  },
  {
    name: "nor can a chart's schema, and it reads no file",
    arrange: andThen(bump('3.0.0'), async (s) => {
      writeFiles(join(s.workspace, '..'), { 'private.json': '{ "const": "private" }' })
      const file = { $ref: `file://${join(s.workspace, '../private.json')}` }
      const subchart = {
        'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
        'charts/sub/values.schema.json': file,
      }
      publish(s, app('3.0.0', { 'values.schema.json': { $ref: `${await startStranger(s)}/schema.json` }, ...subchart }))
    }),
    expect: green(undefined, { gap: 'schema' }),
    pushed: false,
    verify: leftAlone,
  },
  {
    name: 'a chart that unpacks to too much is refused',
    arrange: andThen(bump('3.0.0'), (s) =>
      s.remote.charts.publish(app('3.0.0'), { archive: gzipSync(Buffer.alloc(101 * 2 ** 20), { level: 1 }) }),
    ),
    ...notRendered('over 100 MiB'),
  },
  {
    name: 'a chart that renders too much is refused',
    arrange: andThen(bump('3.0.0'), (s) => {
      // Helm prints these without parsing them, so the limit on time does not come first.
      const crds = Object.fromEntries([...'abcdefg'].map((name) => [`crds/${name}.yaml`, '#'.repeat(5_000_000)]))
      s.remote.charts.publish(app('3.0.0'), { archive: archiveOf(app('3.0.0', crds), 'app/') })
    }),
    ...notRendered('over 32 MiB'),
  },
  {
    name: 'without helm there is one warning',
    async arrange(s) {
      await upgrade(
        VERSIONS,
        ['a', 'b'].map((name) => release(name)),
        ['a', 'b'].map((name) => release(name, { version: '1.1.0' })),
      )(s)
      const bin = join(s.workspace, '../bin')
      mkdirSync(bin)
      for (const name of ['git', 'flux']) {
        symlinkSync(
          process.env.PATH.split(delimiter)
            .map((it) => join(it, name))
            .find(existsSync),
          join(bin, name),
        )
      }
      s.env = { PATH: bin }
    },
    expect: green(['changed HelmRelease/a: helm', 'changed HelmRelease/b: helm'], {
      warnings: [finding('helm-missing', 'azure/setup-helm')],
    }),
  },
]
