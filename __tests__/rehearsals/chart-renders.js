/** What a chart makes of its values, and the ways in which `helm template` differs from helm-controller. */
import assert from 'node:assert/strict'
import { stringify } from 'yaml'
import { addedTo, app, checkApplied, RELEASE_FILE, settings, upgrade, web } from '../support/charts.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { deployment, job, secret } from '../support/stage/manifests.js'
import { variable } from './common.js'

const CHANGED = ['changed HelmRelease/web', 'changed ConfigMap/web']
const VERSION_LINE = [RELEASE_FILE, '1.1.0']
const adds =
  (...lines) =>
  (_s, { report }) =>
    assert.deepEqual(addedTo(report).sort(), lines.sort())
const showsNoSecret = (_s, { stdout, summary, report }) =>
  assert.doesNotMatch(stdout + summary + JSON.stringify(report), /hunter/)
const notRendered = (reason) => green([`changed HelmRelease/web: ${reason}`])

/** From the plain chart to one with these files. */
const bump = (files, spec, { metadata, also = [], base } = {}) =>
  upgrade(
    [app('1.0.0', base), app('1.1.0', files, metadata)],
    [web(spec), ...also],
    [web({ ...spec, version: '1.1.0' }), ...also],
  )
const withValues = (files, before, after) =>
  upgrade([app('1.0.0', files)], web({ values: before }), web({ values: after }))
const withSecret = (data, arrange) => async (s) => {
  await s.apply(secret('private', data))
  await arrange(s)
}

const schema = (properties, fields) => ({ 'values.schema.json': { type: 'object', properties, ...fields } })
const valuesMap = (data) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'values' }, data })
const fromMap = (fields) => ({ kind: 'ConfigMap', name: 'values', ...fields })
const fromSecret = (fields) => ({ valuesFrom: [{ kind: 'Secret', name: 'private', ...fields }] })
const PASSWORD = fromSecret({ valuesKey: 'password', targetPath: 'auth.password' })
const REQUIRED = '# {{ required "a login is needed" (.Values.auth).password }}'
const patching = (patch, kind = 'ConfigMap') => ({
  postRenderers: [{ kustomize: { patches: [{ target: { kind }, patch: stringify(patch) }] } }],
})
const migration = (name, version, annotations) => ({
  'templates/job.yaml': stringify(job('migrate', version, { metadata: { name, annotations } })),
})
const extra = (apiVersion, kind, body = '') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: extra\n${body}\n`

export default [
  {
    name: 'a changed value shows in the object that it changes',
    arrange: withValues({}, { message: 'old' }, { message: 'new' }),
    expect: green(CHANGED),
    verify: adds('message: new'),
    deployed: checkApplied,
  },
  {
    name: "a value that breaks the chart's schema is red on its line",
    arrange: withValues(
      schema({ replicas: { type: 'integer' } }),
      { message: 'a', replicas: 1 },
      { message: 'b', replicas: 'two' },
    ),
    expect: red(finding('render-failed', 'schema', 'replicas').on(RELEASE_FILE, 'two')),
  },
  {
    name: 'a version whose schema refuses a value that is set is red on the version',
    arrange: bump(schema({ message: {} }, { additionalProperties: false }), { values: { old: true } }),
    expect: red(finding('render-failed', 'old').on(...VERSION_LINE)),
  },
  {
    name: 'a schema that is switched off refuses nothing',
    arrange: bump(schema({ message: { type: 'integer' } }), { upgrade: { disableSchemaValidation: true } }),
    expect: green(['changed HelmRelease/web']),
  },
  {
    name: 'a template that fails is red',
    arrange: bump(settings(REQUIRED)),
    expect: red(finding('render-failed', 'a login is needed').on(...VERSION_LINE)),
  },
  {
    name: "a kubeVersion that is not met is red, where the cluster's is known",
    arrange: bump({}, {}, { metadata: { kubeVersion: '>=1.90.0-0' } }),
    expect: red(finding('render-failed', '>=1.90.0-0').on(...VERSION_LINE)),
    rendered: green(['changed HelmRelease/web']),
  },
  {
    name: "a template in a value that needs another version is red, where the cluster's is known",
    arrange: withValues(
      settings('# {{ tpl (.Values.check | default "") . }}'),
      {},
      { check: '{{ if semverCompare "<1.90.0-0" .Capabilities.KubeVersion.Version }}{{ fail "too old" }}{{ end }}' },
    ),
    expect: red(finding('render-failed', 'too old')),
    rendered: notRendered("the cluster's version"),
  },
  {
    name: 'a key that a chart renders twice is red, though Helm alone takes it',
    arrange: bump(settings('message: again')),
    expect: red(finding('render-failed', 'same key twice, at message').on(...VERSION_LINE)),
  },
  {
    name: 'so is an object that it renders twice',
    arrange: bump({ 'templates/a.yaml': extra('v1', 'ConfigMap'), 'templates/b.yaml': extra('v1', 'ConfigMap') }),
    expect: red(finding('render-failed', 'extra twice').on(...VERSION_LINE)),
  },
  {
    name: 'scalars are read as Flux reads them',
    arrange: bump({
      ...settings('word: yes', 'day: 2024-01-02', 'text: |', '  last'),
      'templates/list.yaml': `apiVersion: v1\nkind: List\nitems:\n- ${JSON.stringify(deployment('listed', '1', { minReadySeconds: 'MODE' })).replace('"MODE"', '010')}\n`,
    }),
    expect: green([...CHANGED, 'created Deployment/listed']),
    deployed: checkApplied,
  },
  {
    name: 'an annotation that is a bare number is refused',
    arrange: bump({ 'templates/extra.yaml': extra('v1', 'ConfigMap', '  annotations:\n    port: 9090') }),
    expect: red(finding('apply-refused').on(...VERSION_LINE)),
  },
  {
    name: 'valuesFrom is merged in order, below the inline values, and targetPath is typed as --set types it',
    arrange: upgrade(
      [
        app('1.0.0'),
        app('1.1.0', settings('all: {{ omit .Values "message" | toJson | quote }}', 'id: "{{ .Values.id }}"')),
      ],
      web(),
      [
        valuesMap({
          'values.yaml': 'message: first\nflag: on\nmode: 0755\n',
          id: '123456789012',
          list: '{a,2}',
          deep: 'target',
        }),
        web({
          version: '1.1.0',
          values: { message: 'inline', first: { key: 'inline' }, nested: { key: 'inline' } },
          valuesFrom: [
            fromMap(),
            fromMap({ name: 'absent', optional: true }),
            fromMap({ valuesKey: 'deep', targetPath: 'first.key' }),
            fromMap({ valuesKey: 'id', targetPath: 'id' }),
            fromMap({ valuesKey: 'list', targetPath: 'lists[1].items' }),
            fromMap({ valuesKey: 'deep', targetPath: 'nested.key' }),
          ],
        }),
      ],
    ),
    flux: '2.9',
    expect: green([...CHANGED, 'created ConfigMap/values']),
    verify: (_s, { report }) =>
      assert.ok(['id: "123456789012"', 'message: inline'].every((it) => addedTo(report).includes(it))),
    deployed: checkApplied,
  },
  {
    name: 'a literal targetPath takes commas and braces as they are',
    arrange: upgrade([app('1.0.0'), app('1.1.0', settings('text: {{ .Values.text | quote }}'))], web(), [
      valuesMap({ text: 'a,b={c}' }),
      web({ version: '1.1.0', valuesFrom: [fromMap({ valuesKey: 'text', targetPath: 'text', literal: true })] }),
    ]),
    // The model runs on the CRDs of the flux program, and those of 2.8 lack this field.
    needs: 'controllers',
    flux: '2.9',
    expect: green([...CHANGED, 'created ConfigMap/values']),
    verify: (_s, { report }) => assert.ok(addedTo(report).includes('text: a,b={c}')),
    deployed: checkApplied,
  },
  {
    name: 'a comma in the value of a targetPath is red',
    arrange: upgrade(
      [app('1.0.0')],
      ...['one', 'one,two'].map((text) => [
        valuesMap({ text }),
        web({ valuesFrom: [fromMap({ valuesKey: 'text', targetPath: 'message' })] }),
      ]),
    ),
    expect: red(finding('render-failed', 'comma').on('apps/configmap-values.yaml', 'one,two')),
    pushed: false,
  },
  {
    name: 'a change to the ConfigMap of its values renders a release, and is red on its own line',
    arrange: upgrade(
      [app('1.0.0', schema({ replicas: { type: 'integer' } }))],
      ...['1', 'two'].map((it) => [
        valuesMap({ 'values.yaml': `message: hi\nreplicas: ${it}\n` }),
        web({ valuesFrom: [fromMap()] }),
      ]),
    ),
    expect: red(finding('render-failed', 'replicas').on('apps/configmap-values.yaml', 'two')),
  },
  {
    name: "a required value from a Secret's key is stood in for",
    arrange: withSecret(
      { password: 'hunter2' },
      bump(
        { ...settings('new: line', '# {{ required "a login is needed" .Values.auth.password | len | min 1 }}') },
        PASSWORD,
      ),
    ),
    expect: green(CHANGED),
  },
  {
    name: 'another failure beside it is still red',
    arrange: withSecret({ password: 'hunter2' }, bump(settings(REQUIRED, '# {{ fail "port is gone" }}'), PASSWORD)),
    expect: red(finding('render-failed').on(...VERSION_LINE)),
  },
  {
    name: 'a schema is not held against a stand-in',
    arrange: withSecret(
      { password: 'hunter2' },
      bump(schema({ auth: { properties: { password: { pattern: '^hunter' } } } }), PASSWORD),
    ),
    expect: green(undefined, { gap: 'schema' }),
  },
  {
    name: 'a failure that a whole file of values from a Secret may mend is never red',
    arrange: withSecret({ 'values.yaml': 'auth: { password: hunter2 }' }, bump(settings(REQUIRED), fromSecret())),
    expect: notRendered('Secret/'),
  },
  {
    name: 'but no Secret can mend an inline value that breaks the schema',
    arrange: withSecret(
      { 'values.yaml': '{}' },
      bump(schema({ message: { type: 'integer' } }), { ...fromSecret(), message: 'text' }),
    ),
    expect: red(finding('render-failed').on(...VERSION_LINE)),
  },
  {
    name: 'a number from a variable in a Secret is not taken for text',
    arrange: withSecret(
      { COUNT: '2' },
      upgrade(
        [
          app('1.0.0', {
            'values.yaml': 'message: a\ncount: 1\n',
            ...settings('# {{ .Values.count }}'),
            ...schema({ count: { type: 'integer' } }),
          }),
        ],
        ...['a', 'b'].map((message) => web({ values: { message, count: variable('COUNT') } })),
        { spec: { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'private' }] } } },
      ),
    ),
    expect: green(['changed HelmRelease/web: variable', 'changed ConfigMap/web']),
  },
  {
    name: 'a variable from a Secret hides no other line of the text that it is in',
    arrange: withSecret(
      { DOMAIN: 'example.com' },
      upgrade(
        [
          app('1.0.0', settings('# {{ .Values.text | toJson }}')),
          app('1.1.0', settings('text: {{ .Values.text | toJson }}')),
        ],
        ...['1.0.0', '1.1.0'].map((version) =>
          web({ version, values: { text: `host ${variable('DOMAIN')}\nport 80\n` } }),
        ),
        { spec: { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'private' }] } } },
      ),
    ),
    expect: green(),
    verify: adds('text: |', `host ${variable('DOMAIN')}`, 'port 80'),
  },
  {
    name: 'a value from a Secret in Git is used, and never shown',
    arrange: upgrade(
      [app('1.0.0')],
      ...['hunter2', 'hunter3'].map((password) => [
        secret('private', { password }),
        web(fromSecret({ valuesKey: 'password', targetPath: 'message' })),
      ]),
    ),
    expect: green(),
    pushed: false,
    verify: showsNoSecret,
  },
  {
    name: 'nor is it shown when it gives way to a value in the open',
    arrange: upgrade(
      [app('1.0.0')],
      [secret('private', { password: 'hunter2' }), web(fromSecret({ valuesKey: 'password', targetPath: 'message' }))],
      web({ message: 'open' }),
    ),
    expect: green(),
    verify: showsNoSecret,
    rendered: green(undefined, { verify: showsNoSecret }),
  },
  {
    name: 'preserveValues may supply what a template requires',
    arrange: upgrade(
      [app('1.0.0'), app('1.1.0', settings(REQUIRED))],
      web(),
      web({ version: '1.1.0', upgrade: { preserveValues: true } }),
    ),
    expect: notRendered('preserveValues'),
    pushed: 'fail',
  },
  {
    name: 'a chart that refuses to upgrade unless lookup finds its password is never red',
    arrange: withSecret(
      { password: 'hunter2' },
      bump({
        'templates/_login.tpl':
          '{{- define "login" }}{{ dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "private") }}{{ end }}',
        ...settings('# {{ required "give the current password" (include "login" .) }}'),
      }),
    ),
    expect: notRendered('lookup'),
  },
  {
    name: 'a lookup elsewhere in the chart excuses no other failure',
    arrange: bump({
      'templates/z.yaml': '# {{ lookup "v1" "Secret" .Release.Namespace "private" | len }}',
      ...settings('# {{ fail "port is gone" }}'),
    }),
    expect: red(finding('render-failed', 'port is gone').on(...VERSION_LINE)),
  },
  {
    name: 'an object that is invalid only while lookup finds nothing is never red',
    arrange: withSecret(
      { password: 'hunter2' },
      bump({
        'templates/extra.yaml': extra(
          'v1',
          'ConfigMap',
          '  labels:\n    found: {{ if lookup "v1" "Secret" .Release.Namespace "private" }}fine{{ else }}not/fine{{ end }}',
        ),
      }),
    ),
    expect: green(),
  },
  {
    name: 'what fails in the same way on a base that is running is never red',
    needs: 'controllers',
    arrange: withValues(
      settings('# {{ if .Capabilities.HelmVersion.GitCommit }}{{ fail "not helm-controller" }}{{ end }}'),
      { message: 'a' },
      { message: 'b' },
    ),
    expect: notRendered('same way'),
    rendered: notRendered('same way'),
  },
  {
    name: "a chart sees the cluster's APIs, and no others",
    arrange: bump({
      ...settings(
        '# {{ if not (.Capabilities.APIVersions.Has "helm.toolkit.fluxcd.io/v2/HelmRelease") }}{{ fail "no Flux" }}{{ end }}',
      ),
      'templates/old.yaml': `{{- if $.Capabilities.APIVersions.Has "policy/v1beta1" }}\n${extra('policy/v1beta1', 'PodSecurityPolicy')}{{- end }}`,
    }),
    expect: green(['changed HelmRelease/web']),
    deployed: checkApplied,
  },
  {
    name: 'a chart that needs an API which is not served is red, where that is known',
    arrange: bump(
      settings(
        '# {{ if not (.Capabilities.APIVersions.Has "absent.example.com/v1") }}{{ fail "install the CRDs" }}{{ end }}',
      ),
    ),
    expect: red(finding('render-failed', 'install the CRDs').on(...VERSION_LINE)),
    rendered: green(['changed HelmRelease/web']),
  },
  {
    name: 'a chart is told its names, and that this is an upgrade',
    arrange: bump(settings('facts: "{{ .Release.IsUpgrade }} {{ .Release.Revision }}"')),
    expect: green(CHANGED),
    verify: adds('facts: true 2'),
    deployed: checkApplied,
  },
  {
    name: 'a new release is an install, under a name that is cut to length',
    arrange: upgrade(
      [
        app('1.0.0', {
          'templates/extra.yaml': extra('v1', 'ConfigMap', 'data:\n  install: "{{ .Release.IsInstall }}"'),
        }),
      ],
      [],
      (s) => ({ ...web({ targetNamespace: s.namespace }), metadata: { name: 'w'.repeat(50) } }),
    ),
    expect: green(),
    verify(_s, { report }) {
      assert.ok(report.changes.some(({ object }) => /^.{40}-[\da-f]{12}$/.test(object.name)))
      assert.ok(addedTo(report, 'extra').includes('install: "true"'))
    },
    deployed: (s) => checkApplied(s, 'w'.repeat(50)),
  },
  {
    name: 'a Job that is named after the revision is new each time',
    arrange: bump(
      migration('migrate-{{ .Release.Revision }}-db', '2'),
      {},
      { base: migration('migrate-{{ .Release.Revision }}-db', '1') },
    ),
    expect: green(),
    verify: (_s, { report }) =>
      assert.ok(report.changes.some(({ action, object }) => action === 'created' && object.kind === 'Job')),
  },
  {
    name: 'hooks that would not run are not tried',
    arrange: bump(
      Object.fromEntries(
        ['test', 'pre-install', 'pre-delete'].map((hook) => [
          `templates/${hook}.yaml`,
          extra('absent.example.com/v1', `A${hook.length}`, `  annotations:\n    helm.sh/hook: ${hook}`),
        ]),
      ),
    ),
    expect: green(['changed HelmRelease/web']),
  },
  ...[
    ['combined', green(['changed HelmRelease/web', 'created ConfigMap/extra'])],
    ['nohooks', red(finding('apply-refused', 'not/valid'))],
  ].map(([postRenderStrategy, expect]) => ({
    name: `a post-renderer would mend a hook, under the strategy ${postRenderStrategy}`,
    arrange: bump(
      {
        'templates/hook.yaml': extra(
          'v1',
          'ConfigMap',
          '  annotations:\n    helm.sh/hook: pre-upgrade\ndata:\n  not/valid: a',
        ),
      },
      {
        postRenderStrategy,
        postRenderers: [
          {
            kustomize: {
              patches: [{ target: { name: 'extra' }, patch: stringify([{ op: 'remove', path: '/data' }]) }],
            },
          },
        ],
      },
    ),
    needs: 'controllers',
    flux: '2.9',
    hooks: ['extra'],
    expect,
  })),
  {
    name: 'what is random is left out of the difference',
    arrange: bump(settings('token: {{ randAlpha 16 }}', 'when: "{{ now | unixEpoch }}"', 'real: edit')),
    expect: green(CHANGED),
    verify: adds('real: edit', 'token: (differs on every render)', 'when: (differs on every render)'),
  },
  {
    name: 'a post-renderer mends what the chart gets wrong, before the common metadata',
    arrange: upgrade(
      [app('1.0.0'), app('1.1.0', settings('not/valid: key'))],
      web(),
      web({
        version: '1.1.0',
        ...patching([
          { op: 'remove', path: '/data/not~1valid' },
          { op: 'add', path: '/metadata/labels', value: { team: 'a' } },
        ]),
        commonMetadata: { labels: { team: 'b' } },
      }),
    ),
    expect: green(CHANGED),
    verify: adds('team: b'),
    deployed: checkApplied,
  },
  {
    name: 'a post-renderer that fails is red',
    arrange: upgrade([app('1.0.0')], web(), web(patching([{ op: 'remove', path: '/data/absent' }]))),
    expect: red(finding('render-failed', 'post-renderer').on(RELEASE_FILE, 'kustomize')),
  },
  {
    name: 'a value that the chart never reads is a warning, with the nearest key',
    arrange: withValues(
      { 'values.yaml': 'message: a\nreplicaCount: 1\n', ...settings('# {{ .Values.replicaCount }}') },
      { old: 'typo' },
      { old: 'typo', replicaCont: 2 },
    ),
    expect: green(['changed HelmRelease/web'], {
      warnings: [finding('value-unread', 'replicaCont', 'replicaCount').on(RELEASE_FILE, 'replicaCont')],
    }),
  },
  {
    name: 'so is a value that the new version stops reading',
    arrange: bump(
      settings('# {{ .Values.ports }}'),
      { values: { port: 80 } },
      { base: settings('# {{ .Values.port }}') },
    ),
    expect: green(['changed HelmRelease/web'], {
      warnings: [finding('value-unread', 'no longer', 'ports').on(...VERSION_LINE)],
    }),
  },
  {
    name: 'free-form maps and features that are switched off stay quiet',
    arrange: withValues(
      {
        'values.yaml': 'message: a\nlabels: {}\ningress: { enabled: false }\n',
        ...settings(
          '# {{ with .Values.labels }}{{ toJson . | len | min 0 }}{{ end }}',
          '# {{ if .Values.ingress.enabled }}{{ .Values.ingress.host }}{{ end }}',
        ),
      },
      {},
      { labels: { team: 'a' }, ingress: { host: 'example.com' } },
    ),
    expect: green(['changed HelmRelease/web']),
  },
]
