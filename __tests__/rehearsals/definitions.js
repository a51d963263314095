import assert from 'node:assert/strict'
import { app, RELEASE_FILE, upgrade, web } from '../support/charts.js'
import { finding, green, red } from '../support/rehearsal/expectations.js'
import { configMap, deployment, layer, role, secret } from '../support/stage/manifests.js'
import { definition, edit, variable, widget } from './common.js'

const OPEN = { 'x-kubernetes-preserve-unknown-fields': true }
const named = { type: 'object', properties: { name: { type: 'string' } } }
const FIELDS = {
  size: { type: 'integer' },
  version: { type: 'string' },
  enabled: { type: 'boolean' },
  parts: { type: 'array', items: named },
  limits: { type: 'object', additionalProperties: { type: 'string' } },
  port: { 'x-kubernetes-int-or-string': true, anyOf: [{ type: 'integer' }, { type: 'string' }] },
  values: OPEN,
  options: { type: 'object', properties: { inner: named }, ...OPEN },
  template: { type: 'object', 'x-kubernetes-embedded-resource': true, properties: { spec: named } },
}

/** The shipped role names no such kind. */
function allowWidgets(s) {
  const rules = role({ apiGroups: [definition(s).spec.group], resources: ['widgets'], verbs: ['get', 'patch'] })
  const subjects = [{ kind: 'ServiceAccount', namespace: 'flux-system', name: 'flux-deploy-gate-rehearse' }]
  const { apiVersion, metadata } = rules
  const binding = { apiVersion, kind: 'RoleBinding', metadata, subjects, roleRef: { kind: 'Role', ...metadata } }
  return s.apply({ ...rules, kind: 'Role' }, binding)
}

/** One layer holds the CRD, and another the widget, whose spec becomes `spec`. */
const editWidget =
  (spec, { fields = FIELDS, ofLayer } = {}) =>
  async (s) => {
    await allowWidgets(s)
    const layers = [layer('crds'), layer('apps', { dependsOn: ['crds'], ...ofLayer })]
    await s.deployed(layers, { crds: [definition(s, FIELDS)], apps: [widget(s)] })
    await s.push({ crds: [definition(s, fields)], apps: [widget(s, spec)] })
  }

const refused = (name, spec, line) => {
  const expect = red(finding('apply-refused', 'invalid-field').on('apps/widget-gear.yaml', line))
  return { name: `${name} is red, by the CRD`, arrange: editWidget(spec), expect, rendered: expect }
}

const mistyped = (name, fields, line) => {
  const expect = red(finding('apply-refused', 'invalid-field').on('apps/deployment-web.yaml', line))
  const arrange = edit([deployment('web')], [deployment('web', '1', fields)])
  return { name: `${name} in a Deployment is red`, arrange, expect, rendered: expect }
}

const CHART_WITH_PORT = app('1.0.0', {
  'templates/ports.yaml':
    'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ports }\ndata:\n  http: {{ .Values.port }}',
})
const UNQUOTED = red(finding('apply-refused', 'ConfigMap/', 'invalid-field').on(RELEASE_FILE, 'port:'))

const NUMERIC_SECRET = red(finding('apply-refused', '.stringData.pin: expected string'))
const PLAIN_SECRET = {
  'templates/login.yaml': 'apiVersion: v1\nkind: Secret\nmetadata: { name: login }\ndata: { password: hunter2! }',
}
const NOT_BASE64 = red(finding('apply-refused', '.data.password: illegal base64'))
const STRAY_LINE = red(finding('apply-refused', 'each key to be a valid name'))
const doesNotShow =
  (text) =>
  (_s, { stdout, summary, report }) =>
    assert.ok(!(stdout + summary + JSON.stringify(report)).includes(text))

export default [
  mistyped('a word for a number', { replicas: 'two' }, 'replicas:'),
  mistyped('a quoted port', { container: { ports: [{ containerPort: '80' }] } }, 'containerPort:'),
  mistyped('a number for a string', { container: { env: [{ name: 'PORT', value: 8080 }] } }, 'value:'),
  mistyped('a map for a list', { pod: { tolerations: {} } }, 'tolerations:'),
  mistyped('a unit that no quantity has', { container: { resources: { limits: { memory: '64MB' } } } }, 'memory:'),
  {
    name: 'a value that a chart leaves unquoted, where Kubernetes wants a string, is red',
    arrange: upgrade([CHART_WITH_PORT], web({ values: { port: 'http' } }), web({ values: { port: 80 } })),
    expect: UNQUOTED,
    rendered: UNQUOTED,
  },
  {
    name: "a Secret's value that is no string is red, though no Secret is sent",
    arrange: edit([], [secret('card', { pin: 98765432 })]),
    expect: NUMERIC_SECRET,
    rendered: NUMERIC_SECRET,
    verify: doesNotShow('98765432'),
  },
  {
    name: "plain text that a chart puts under a Secret's data is red, and is not shown",
    arrange: upgrade([app('1.0.0'), app('1.1.0', PLAIN_SECRET)], web(), web({ version: '1.1.0' })),
    expect: NOT_BASE64,
    rendered: NOT_BASE64,
    verify: doesNotShow('hunter2'),
  },
  {
    name: "a line of a Secret's env file that is not NAME=value is red, and is not shown",
    async arrange(s) {
      const kustomization = `namespace: ${s.namespace}\nsecretGenerator: [{ name: db, envs: [db.env] }]\n`
      await s.deployed([layer('apps')], { apps: [] })
      await s.push({ apps: { 'kustomization.yaml': kustomization, 'db.env': 'USER=shop\nPASSWORD: hunter2\n' } })
    },
    expect: STRAY_LINE,
    rendered: STRAY_LINE,
    verify: doesNotShow('hunter2'),
  },
  {
    name: 'a quantity or a port may be a number or a string, and any field may be null',
    arrange: edit(
      [deployment('web'), configMap('web')],
      [
        deployment('web', '1', {
          replicas: null,
          strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: '25%' } },
          container: { resources: { limits: { cpu: 1, memory: '1.5Gi' }, requests: { cpu: '.5', memory: '129e6' } } },
          pod: { volumes: [{ name: 'tmp', emptyDir: { sizeLimit: 1024 } }] },
        }),
        configMap('web', null),
      ],
    ),
    expect: green(['changed Deployment/web', 'changed ConfigMap/web']),
  },
  refused('a misspelt field', { szie: 1 }, 'szie:'),
  refused('a misspelt field in a list', { parts: [{ name: 'a' }, { nmae: 'b' }] }, 'nmae:'),
  refused('a word for a number', { size: 'two' }, 'size:'),
  refused('a number for a string', { size: 1, version: 1.2 }, 'version:'),
  refused('a string for a boolean', { size: 1, enabled: 'true' }, 'enabled:'),
  refused('a number in a map of strings', { size: 1, limits: { cpu: 2 } }, 'cpu:'),
  refused('a word for a list', { size: 1, parts: 'all' }, 'parts:'),
  {
    name: 'whatever the CRD leaves open is green',
    arrange: editWidget({
      port: 80,
      values: { any: [{ thing: 1 }] },
      limits: { cpu: '2' },
      options: { extra: true, inner: { name: 'a', extra: true } },
      template: { apiVersion: 'v1', kind: 'Thing', metadata: { name: 'a' }, spec: { name: 'a' } },
    }),
    expect: green(['changed Widget/gear']),
  },
  {
    name: 'a field that its CRD gains in the same change is green',
    arrange: editWidget({ colour: 'red' }, { fields: { ...FIELDS, colour: { type: 'string' } } }),
    expect: green(['changed CustomResourceDefinition/widgets.$.example.com', 'changed Widget/gear: CRD is changed']),
    rendered: green(['changed CustomResourceDefinition/widgets.$.example.com', 'changed Widget/gear']),
  },
  {
    name: 'a variable from a Secret may be of any type',
    async arrange(s) {
      await s.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'vars' }, stringData: { SIZE: '2' } })
      const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'vars' }] }
      await editWidget({ size: variable('SIZE') }, { ofLayer: { postBuild } })(s)
    },
    needs: 'controllers',
    expect: green(['changed Widget/gear: variable']),
    rendered: green(['changed Widget/gear']),
  },
]
