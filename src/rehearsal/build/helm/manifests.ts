/** From what `helm template` prints to the objects that helm-controller would send. */
import { mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inventoryId } from '../../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxObject, refOf } from '../../../flux/objects.ts'
import { HOOK } from '../../../flux/ownership.ts'
import { oncePer } from '../../../once.ts'
import { at, isMapping, listOf, type Mapping, textOf } from '../../../repo/values.ts'
import { defines } from '../../kinds.ts'
import { Contents } from '../../source/contents.ts'
import { runBuild } from '../flux.ts'
import { type BuiltObject, refOfBuilt, typeOfBuilt } from '../output.ts'
import { recipeOf } from '../recipe.ts'
import type { ReleaseRecipe } from './recipe.ts'
import { failed, type Rendered, skipped } from './result.ts'
import { parseManifests, toYaml } from './yaml.ts'

export type Manifests = Pick<Rendered, 'objects' | 'hooks' | 'crds'>

export interface ManifestOptions {
  scratch: string
  signal: AbortSignal
  /** The answer is undefined for a kind that is not known. */
  isNamespaced(type: { group: string; version: string; kind: string }): Promise<boolean | undefined>
}

/** The events that a hook runs on. It is undefined for an object that is no hook. */
export const hookEventsOf = ({ metadata }: BuiltObject) =>
  textOf(at(metadata, 'annotations', HOOK))
    ?.split(',')
    .map((it) => it.trim().toLowerCase().replace('test-success', 'test'))

const isList = (value: unknown) =>
  textOf(at(value, 'kind'))?.endsWith('List') && Object.hasOwn(value as Mapping, 'items')
const itemsOf = (value: unknown): unknown[] => (isList(value) ? listOf(at(value, 'items')).flatMap(itemsOf) : [value])

/** Flux always passes a release through kustomize's parser, which refuses some YAML that Helm takes. */
function objectsIn(text: string, source: string): BuiltObject[] {
  const documents = parseManifests(text)
  if (typeof documents === 'string') {
    const [, line] = /^line (\d+): duplicated mapping key/.exec(documents) ?? []
    if (!line) throw skipped("its chart renders YAML that can't be read here")
    const [key] = text.split('\n')[Number(line) - 1]?.match(/[\w./-]+(?=["']?:)/) ?? []
    throw failed(`${source} renders a map with the same key twice${key ? `, at ${key}` : ''}, which Flux refuses.`)
  }
  const objects = documents.flatMap(itemsOf).filter((it) => isMapping(it) && Object.keys(it).length > 0)
  for (const field of [['apiVersion'], ['kind'], ['metadata', 'name']]) {
    if (objects.some((it) => !at(it, ...field))) throw failed(`${source} renders an object with no ${field.join('.')}.`)
  }
  return (objects as Mapping[]).map(
    (it) => ({ ...it, apiVersion: String(it.apiVersion), kind: String(it.kind) }) as BuiltObject,
  )
}

/** Flux applies nothing but CRDs from `crds/`. They are large, and the same in every render of a chart. */
const definitionsIn = oncePer((text: string) =>
  listOf(parseManifests(text, { repeatedKeys: true }))
    .flatMap(itemsOf)
    .filter(
      (it): it is BuiltObject =>
        at(it, 'kind') === 'CustomResourceDefinition' && Boolean(at(it, 'apiVersion') && at(it, 'metadata', 'name')),
    ),
)

function parseOutput(output: string): { templated: BuiltObject[]; crds: BuiltObject[] } {
  const templated: BuiltObject[] = []
  const crds: BuiltObject[] = []
  for (const text of `\n${output}`.split(/(?<=\n)---\n# Source: /).slice(1)) {
    const source = text.slice(0, text.indexOf('\n'))
    const isCrd = /^[^/]+\/(charts\/[^/]+\/)*crds\//.test(source)
    if (!isCrd) templated.push(...objectsIn(text.slice(source.length), source))
    else crds.push(...definitionsIn(text.slice(source.length)).map((it) => ({ ...it, metadata: { ...it.metadata } })))
  }
  return { templated, crds }
}

/** A post-renderer has the patches and images of a Kustomization, so `flux build` runs it. A string is its error. */
async function runKustomize(
  objects: BuiltObject[],
  kustomize: Mapping,
  { scratch, signal }: ManifestOptions,
): Promise<BuiltObject[] | string> {
  const [folder, contents] = [mkdtempSync(join(scratch, 'post-render-')), new Contents()]
  const files = {
    'kustomization.yaml': 'resources: [helm-output.yaml]\n',
    'helm-output.yaml': objects.map(toYaml).join('\n---\n'),
  }
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, name), text)
    contents.addFile(name, { name, disk: join(folder, name) })
  }
  const { patches, images } = kustomize
  const layer = {
    kind: 'Kustomization',
    metadata: { namespace: 'helm', name: 'post-renderer' },
    spec: { patches, images },
  }
  const recipe = await recipeOf(layer as FluxObject, { contents }, async () => undefined)
  const printed = await runBuild([recipe], { scratch, signal, strict: false })
  if (typeof printed === 'string') return printed
  return printed.map(({ object }) => {
    for (const key of ['name', 'namespace']) delete object.metadata.labels?.[`${FLUX_GROUPS.Kustomization}/${key}`]
    return object
  })
}

/**
 * Gives the objects that go through the post-renderers, and the hooks that bypass them. Kustomize takes no object
 * twice. An older Flux kept hooks from it, so a hook may share an object's name unless the strategy is `combined`.
 */
function splitForPostRender(templated: BuiltObject[], strategy: unknown): [BuiltObject[], BuiltObject[]] {
  const unique = new Map<string, BuiltObject>()
  const bypassing: BuiltObject[] = []
  // Helm prints the hooks last.
  for (const object of templated) {
    const id = `${object.apiVersion} ${inventoryId(refOfBuilt(object))}`
    const bypasses = hookEventsOf(object) && (strategy === 'nohooks' || (strategy !== 'combined' && unique.has(id)))
    if (bypasses) bypassing.push(object)
    else if (!unique.has(id)) unique.set(id, object)
    else throw failed(`The chart renders the ${object.kind} ${object.metadata.name} twice, which Flux refuses.`)
  }
  return [[...unique.values()], bypassing]
}

async function postRender(input: BuiltObject[], release: FluxObject, options: ManifestOptions): Promise<BuiltObject[]> {
  let objects = input
  for (const [index, renderer] of listOf(at(release.spec, 'postRenderers')).entries()) {
    const kustomize = at(renderer, 'kustomize')
    if (!isMapping(kustomize)) continue
    const result = await runKustomize(objects, kustomize, options)
    const place = { object: refOf(release), field: ['spec', 'postRenderers', index] }
    if (typeof result === 'string') throw failed(`A post-renderer fails: ${result}`, place)
    objects = result
  }
  return objects
}

function addMetadata({ metadata }: BuiltObject, added: unknown): void {
  for (const field of ['labels', 'annotations'] as const) {
    const merged = { ...metadata[field], ...(at(added, field) as Record<string, string>) }
    if (Object.keys(merged).length > 0) metadata[field] = merged
    else delete metadata[field]
  }
}

/** Adds the labels and annotations that helm-controller and Helm put on what they apply. */
function addReleaseMetadata(objects: BuiltObject[], crds: BuiltObject[], recipe: ReleaseRecipe): void {
  const { release, releaseName, namespace } = recipe
  const group = FLUX_GROUPS.HelmRelease
  const ofFlux = {
    labels: { [`${group}/name`]: release.metadata.name, [`${group}/namespace`]: release.metadata.namespace },
  }
  const ofHelm = {
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { 'meta.helm.sh/release-name': releaseName, 'meta.helm.sh/release-namespace': namespace },
  }
  for (const crd of crds) addMetadata(crd, ofFlux)
  for (const object of objects) {
    addMetadata(object, at(release.spec, 'commonMetadata'))
    addMetadata(object, ofFlux)
    if (!hookEventsOf(object)) addMetadata(object, ofHelm)
  }
}

/** `action` decides which hooks would run. */
export async function manifestsOf(
  output: string,
  recipe: ReleaseRecipe,
  action: 'install' | 'upgrade',
  options: ManifestOptions,
): Promise<Manifests> {
  const { release, namespace } = recipe
  const { templated, crds } = parseOutput(output)
  const [toPostRender, bypassing] = splitForPostRender(templated, at(release.spec, 'postRenderStrategy'))
  const objects = await postRender(toPostRender, release, options)
  addReleaseMetadata(objects, crds, recipe)

  const events = at(release.spec, action, 'disableHooks') ? [] : [`pre-${action}`, `post-${action}`]
  if (at(release.spec, 'test', 'enable')) events.push('test')
  const wouldRun = (object: BuiltObject) => hookEventsOf(object)?.some((it) => events.includes(it))

  const definitions = [...crds, ...objects].filter(({ kind }) => kind === 'CustomResourceDefinition')
  /** Gives each object the namespace that it would be applied in, and keys it by its inventory id. */
  async function byId(list: BuiltObject[]): Promise<Map<string, BuiltObject>> {
    for (const object of list) {
      const type = typeOfBuilt(object)
      const definition = definitions.find((it) => defines(it, type))
      const isNamespaced =
        (await options.isNamespaced(type)) ??
        (type.kind !== 'CustomResourceDefinition' && at(definition?.spec, 'scope') !== 'Cluster')
      if (isNamespaced) object.metadata.namespace ||= namespace
      else delete object.metadata.namespace
    }
    return new Map(
      list.map((object) => [inventoryId({ ...refOfBuilt(object), name: String(object.metadata.name) }), object]),
    )
  }
  return {
    objects: await byId(objects.filter((it) => !hookEventsOf(it))),
    hooks: await byId([...objects, ...bypassing].filter(wouldRun)),
    crds: await byId(crds),
  }
}
