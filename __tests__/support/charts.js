/** Charts and releases for the rehearsals of rendering. */
import assert from 'node:assert/strict'
import { gunzipSync } from 'node:zlib'
import { parseAllDocuments, stringify } from 'yaml'
import { removeFolder, temporaryFolder } from './files.js'
import { chart, layer, ociChart, release, source } from './stage/manifests.js'

const UNWATCHED = { disableWait: true, disableWaitForJobs: true }

export const RELEASE_FILE = 'apps/helmrelease-web.yaml'

/** The release `web`. Nothing runs its pods, so Helm does not wait for them. */
export const web = ({ install, upgrade, ...spec } = {}) =>
  release('web', { ...spec, install: { ...UNWATCHED, ...install }, upgrade: { ...UNWATCHED, ...upgrade } })

/** The chart of one ConfigMap, with more files. A file that is no string is written as JSON, which is YAML too. */
export function app(version, files = {}, metadata = {}) {
  const texts = Object.entries(files).map(([name, it]) => [name, typeof it === 'string' ? it : JSON.stringify(it)])
  return {
    ...chart(version),
    'Chart.yaml': stringify({ apiVersion: 'v2', name: 'app', version, ...metadata }),
    ...Object.fromEntries(texts),
  }
}

/** The template of that ConfigMap, with more lines. The model of Flux takes code only inside a YAML comment. */
export const settings = (...lines) => ({
  'templates/settings.yaml': [
    'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "{{ .Release.Name }}"\ndata:\n  message: "{{ .Values.message }}"',
    ...lines.map((line) => `  ${line}`),
    '',
  ].join('\n'),
})

/**
 * An `arrange` for the layer `apps`, which goes from one list of manifests to another. The charts are in the
 * HelmRepositories `charts` and `oci`, and under their versions in the registry. Each argument may depend on `s`.
 */
export const upgrade =
  (charts, before, after, { spec, tree, change } = {}) =>
  async (s) => {
    const of = (it) => (typeof it === 'function' ? it(s) : it)
    for (const files of of(charts)) publish(s, files)
    const sources = [
      source(s.remote.host, 'HelmRepository', { name: 'charts' }),
      source(s.remote.host, 'HelmRepository', {
        name: 'oci',
        type: 'oci',
        url: `oci://${s.remote.host}/team`,
        insecure: true,
      }),
    ]
    await s.deployed([layer('apps', spec)], { apps: [...sources, ...[of(before)].flat()], ...of(tree) })
    await s.push({ apps: [...sources, ...[of(after)].flat()], ...of(change) })
  }

export function publish({ remote }, files, tag) {
  remote.charts.publish(files)
  const { name, version } = remote.charts.all().at(-1)
  for (const repository of [name, `team/${name}`])
    remote.registry.publish(repository, tag ?? version, files, { chart: name })
}

/** The release, with an OCIRepository for its chart. */
export const fromOci = (ref, spec, fields) => (s) => {
  const repository = ociChart(s.remote.host, 'app')
  return [
    { ...repository, spec: { ...repository.spec, ref, ...fields } },
    web({ chartRef: { kind: 'OCIRepository', name: 'app' }, ...spec }),
  ]
}

/** The lines that a report adds to an object. */
export function addedTo({ changes }, name = 'web', kind = 'ConfigMap') {
  const { diff = '' } = changes.find(({ object }) => object.kind === kind && object.name === name) ?? {}
  return diff
    .split('\n')
    .filter((line) => line.startsWith('+'))
    .map((line) => line.slice(1).trim())
}

/** Renders a deployed release from the objects in the cluster, as the gate renders a base. */
async function renderLive(s, live) {
  const { Renderer } = await import('../../src/rehearsal/build/helm/renderer.ts')
  const { releaseRecipeOf } = await import('../../src/rehearsal/build/helm/recipe.ts')
  const { RegistryClient } = await import('../../src/registry/client.ts')
  const { client } = s.cluster
  const [scratch, { signal }] = [temporaryFolder(), new AbortController()]
  const lists = ['/api/v1']
  for (const { versions } of (await client.request('GET', '/apis')).groups)
    lists.push(...versions.map((it) => `/apis/${it.groupVersion}`))
  const served = await Promise.all(lists.map((path) => client.request('GET', path).catch(() => ({ resources: [] }))))
  const kinds = served.flatMap(({ groupVersion, resources }) => resources.map((it) => ({ ...it, groupVersion })))
  const capabilities = {
    kubeVersion: (await client.request('GET', '/version')).gitVersion,
    apiVersions: kinds.flatMap(({ groupVersion, kind }) => [groupVersion, `${groupVersion}/${kind}`]),
  }
  const renderer = new Renderer({
    scratch,
    signal,
    client: new RegistryClient({ signal, settings: { registries: { include: [s.remote.host], exclude: [] } } }),
    capabilities: async () => capabilities,
    isNamespaced: async ({ kind }) => kinds.find((it) => it.kind === kind)?.namespaced,
  })
  const recipe = await releaseRecipeOf(live, {
    view: { get: ({ kind, name }) => s.get(`${kind}/${name}`) },
    artifacts: new Map(),
  })
  const { base, next } = await renderer.render({ base: recipe, next: recipe, live, running: true })
  removeFolder(scratch)
  assert.ok(base.objects, JSON.stringify(base))
  return { ...base, unstable: next.unstable }
}

/** Checks that our render of a release is, field for field, the manifest that helm-controller has stored and applied. */
export async function checkApplied(s, name = 'web') {
  const live = await s.get(`HelmRelease/${name}`)
  const [last] = live.status.history
  const { data } = await s.get(`Secret/sh.helm.release.v1.${last.name}.v${last.version}`)
  const { manifest } = JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64')))
  const stored = parseAllDocuments(manifest, { version: '1.1' })
    .map((it) => it.toJS())
    .filter(Boolean)
  const { objects, unstable } = await renderLive(s, live)
  const nameOf = ({ kind, metadata }) => `${kind}/${metadata.name}`
  assert.deepEqual([...objects.values()].map(nameOf).sort(), stored.map(nameOf).sort())

  for (const [id, ours] of objects) {
    const theirs = stored.find((it) => nameOf(it) === nameOf(ours))
    // Helm adds these as it applies.
    const { metadata } = await s.cluster.client.get(ours)
    const own = (marks) => Object.entries(marks).filter(([key]) => /^meta\.helm\.sh|managed-by$/.test(key))
    for (const field of ['labels', 'annotations'])
      theirs.metadata[field] = { ...theirs.metadata[field], ...Object.fromEntries(own(metadata[field])) }
    for (const object of [ours, theirs]) {
      object.metadata.namespace = metadata.namespace
      for (const path of unstable?.get(id) ?? [])
        delete path.slice(0, -1).reduce((it, step) => it?.[step], object)?.[path.at(-1)]
    }
    assert.deepEqual(ours, theirs)
  }
}
