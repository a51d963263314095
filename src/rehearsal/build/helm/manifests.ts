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
  /** Undefined for a kind that is unknown. */
  isNamespaced(type: { group: string; version: string; kind: string }): Promise<boolean | undefined>
}

const eventsOf = ({ metadata }: BuiltObject) =>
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
    if (documents.includes('duplicated mapping key'))
      throw failed(`${source} renders a map with the same key twice, which Flux refuses.`)
    throw skipped("its chart renders YAML that can't be read here")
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
  const [templated, crds]: [BuiltObject[], BuiltObject[]] = [[], []]
  for (const text of `\n${output}`.split(/(?<=\n)---\n# Source: /).slice(1)) {
    const source = text.slice(0, text.indexOf('\n'))
    const isCrd = /^[^/]+\/(charts\/[^/]+\/)*crds\//.test(source)
    if (!isCrd) templated.push(...objectsIn(text.slice(source.length), source))
    else crds.push(...definitionsIn(text.slice(source.length)).map((it) => ({ ...it, metadata: { ...it.metadata } })))
  }
  return { templated, crds }
}

/** A post-renderer has the patches and images of a Kustomization, so `flux build` can apply it. */
async function postRender(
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

function addMetadata({ metadata }: BuiltObject, added: unknown): void {
  for (const field of ['labels', 'annotations'] as const) {
    const merged = { ...metadata[field], ...(at(added, field) as Record<string, string>) }
    if (Object.keys(merged).length > 0) metadata[field] = merged
    else delete metadata[field]
  }
}

/** `action` decides which hooks would run. */
export async function manifestsOf(
  output: string,
  recipe: ReleaseRecipe,
  action: 'install' | 'upgrade',
  options: ManifestOptions,
): Promise<Manifests> {
  const { release, releaseName, namespace } = recipe
  const { templated, crds } = parseOutput(output)
  const events = at(release.spec, action, 'disableHooks') ? [] : [`pre-${action}`, `post-${action}`]
  if (at(release.spec, 'test', 'enable')) events.push('test')
  const wouldRun = (object: BuiltObject) => eventsOf(object)?.some((it) => events.includes(it))

  // Kustomize takes no object twice. An older Flux kept hooks from it, so a hook may share a name unless told otherwise.
  const strategy = at(release.spec, 'postRenderStrategy')
  const unique = new Map<string, BuiltObject>()
  const apart: BuiltObject[] = []
  // Helm prints the hooks last.
  for (const object of templated) {
    const id = `${object.apiVersion} ${inventoryId(refOfBuilt(object))}`
    if (eventsOf(object) && strategy !== 'combined' && (strategy === 'nohooks' || unique.has(id))) apart.push(object)
    else if (!unique.has(id)) unique.set(id, object)
    else throw failed(`The chart renders the ${object.kind} ${object.metadata.name} twice, which Flux refuses.`)
  }

  let objects = [...unique.values()]
  for (const [index, renderer] of listOf(at(release.spec, 'postRenderers')).entries()) {
    const kustomize = at(renderer, 'kustomize')
    const result = isMapping(kustomize) ? await postRender(objects, kustomize, options) : objects
    if (typeof result === 'string')
      throw failed(`A post-renderer fails: ${result}`, {
        object: refOf(release),
        field: ['spec', 'postRenderers', index],
      })
    objects = result
  }

  const label = FLUX_GROUPS.HelmRelease
  const origin = {
    labels: { [`${label}/name`]: release.metadata.name, [`${label}/namespace`]: release.metadata.namespace },
  }
  const ownership = {
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { 'meta.helm.sh/release-name': releaseName, 'meta.helm.sh/release-namespace': namespace },
  }
  for (const object of crds) addMetadata(object, origin)
  for (const object of objects) {
    for (const added of [at(release.spec, 'commonMetadata'), origin, !eventsOf(object) && ownership])
      addMetadata(object, added)
  }

  const definitions = [...crds, ...objects].filter(({ kind }) => kind === 'CustomResourceDefinition')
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
    objects: await byId(objects.filter((it) => !eventsOf(it))),
    hooks: await byId([...objects, ...apart].filter(wouldRun)),
    crds: await byId(crds),
  }
}
