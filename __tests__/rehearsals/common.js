import { stringify } from 'yaml'
import { PODS_MANAGER } from '../support/rehearsal/expectations.js'
import { configMap, layer } from '../support/stage/manifests.js'

/** With the base, and with nothing but the live objects to compare with. */
export const EITHER_WAY = ['shallow', 'none']

export const KEEP = { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } }

export const UNWATCHED = {
  install: { disableWait: true },
  upgrade: { disableWait: true },
  uninstall: { disableWait: true },
}

const core = (kind, name, fields, metadata) => ({ apiVersion: 'v1', kind, metadata: { name, ...metadata }, ...fields })

export const namespace = (name, metadata) => core('Namespace', name, {}, metadata)

export const claim = (name, metadata, spec) =>
  core(
    'PersistentVolumeClaim',
    name,
    { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } }, ...spec } },
    metadata,
  )

export const service = (name, spec) =>
  core('Service', name, { spec: { selector: { name }, ports: [{ port: 80 }], ...spec } })

export const variables = (data) => core('ConfigMap', 'vars', { data })
export const variable = (name) => `\${${name}}`
export const FROM_VARS = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] } }

export const definition = (s, properties = { size: { type: 'integer' } }) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `widgets.${s.namespace}.example.com` },
  spec: {
    group: `${s.namespace}.example.com`,
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } },
      },
    ],
  },
})

export const widget = (s, spec = { size: 1 }) => ({
  apiVersion: `${s.namespace}.example.com/v1`,
  kind: 'Widget',
  metadata: { name: 'gear' },
  spec,
})

/** A manifest as the text of a file. */
export const text = (s, manifest) =>
  stringify({ ...manifest, metadata: { namespace: s.namespace, ...manifest.metadata } })

export const retired = (...manifests) =>
  stringify(
    manifests.map(({ apiVersion, kind, metadata: { namespace, name } }) => ({ apiVersion, kind, namespace, name })),
  )

/** An `arrange` for one layer, `apps`, that goes from one list of manifests to another. Either may depend on `s`. */
export const edit = (before, after, spec) => async (s) => {
  const of = (manifests) => (typeof manifests === 'function' ? manifests(s) : manifests)
  await s.deployed([layer('apps', spec)], { apps: [configMap('bystander'), ...of(before)] })
  await s.push({ apps: [configMap('bystander'), ...of(after)] })
}

/** A healthy parent, `cluster`, with the children `apps` and `infra`. */
export const family = (s, { apps = [configMap('web')], infra = [configMap('base')], spec } = {}) =>
  s.deployed([layer('cluster')], { cluster: [layer('apps', spec), layer('infra')], apps, infra })

/** The dry runs that were sent, as `verb name`. */
export const dryRunsOf = ({ proxy }) =>
  proxy.requests
    .filter(({ query }) => query.dryRun && query.fieldManager !== PODS_MANAGER)
    .map(({ verb, name, body }) => `${verb} ${name ?? body.metadata.name}`)
