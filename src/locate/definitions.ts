/** Gathers the lines that define an object, across the files of its layer and the objects that it takes values from. */
import { posix } from 'node:path'
import { idOf, type ObjectRef } from '../findings.ts'
import { refOfId } from '../flux/objects.ts'
import { oncePer } from '../once.ts'
import { resolveIn } from '../repo/kustomize.ts'
import { type KubernetesObject, nameOf } from '../repo/manifest.ts'
import { at, textOf } from '../repo/values.ts'
import { type Edits, isChanged } from './edits.ts'
import { type FieldLine, lastKey, linesOfManifest, linesOfText } from './fields.ts'
import { Manifests } from './manifests.ts'
import { imageOverrides, linesOfGenerator, overridesIn, selects } from './overrides.ts'

/** What each wing tells the finder. Files are named from the workspace, and layers by the id of their Kustomization. */
export interface Repository {
  read(file: string): string
  edits: Edits
  /** The files that a layer is built from, if that is known. */
  filesOf(layer: string): string[] | undefined
  /** The layers that apply an object, likeliest first. */
  layersOf(object: ObjectRef): string[]
  /** Where to look for an object whose layer is unknown. */
  allFiles?: string[]
  /** A live Kustomization's `spec.path`, which tells its manifest from those of other clusters. */
  pathOf?(layer: string): string | undefined
}

const namespaceOf = ({ value }: KubernetesObject) =>
  textOf(at(value, 'namespace') ?? at(value, 'metadata', 'namespace'))
const folderOf = (path: unknown) => resolveIn('.', `./${textOf(path) ?? ''}`)

export function definitions(repository: Repository) {
  const { edits, layersOf, allFiles = [] } = repository
  const manifests = new Manifests(repository.read)
  const filesOf = oncePer(repository.filesOf)
  const overridesOf = oncePer((source: KubernetesObject) => overridesIn(source, manifests))
  const patchFilesIn = oncePer(
    (files: string[]) =>
      new Set(
        manifests
          .kustomizationsIn(files)
          .flatMap(overridesOf)
          .map(({ file }) => file),
      ),
  )

  /** An object's manifest, and the overlays that build it. There is no manifest if two fit equally well. */
  function manifestIn(files: string[], ref: ObjectRef, mayBeRenamed = false) {
    const isWholeRepository = files === allFiles
    const builds = (overlay: KubernetesObject, { file }: KubernetesObject) =>
      manifests.builtFrom(files)(posix.dirname(overlay.file)).has(file)
    const overlays = manifests.kustomizationsIn(files)
    const settingNamespace = overlays.filter((it) => ref.namespace && namespaceOf(it) === ref.namespace)
    const isInNamespace = (it: KubernetesObject) =>
      namespaceOf(it) === ref.namespace || settingNamespace.some((overlay) => builds(overlay, it))
    // A manifest with no namespace, or with a variable for one, may end up in any.
    const mayBeInNamespace = (it: KubernetesObject) =>
      !ref.namespace || (namespaceOf(it)?.includes('$') ?? true) || isInNamespace(it)
    const path = repository.pathOf?.(idOf(ref))
    const hasPath = ({ value }: KubernetesObject) =>
      path !== undefined && folderOf(at(value, 'spec', 'path')) === folderOf(path)
    const isEdited = ({ file }: KubernetesObject) => !isWholeRepository && edits.has(file)

    const named = mayBeRenamed ? manifests.of(ref, files) : manifests.named(ref, files)
    let found = named.filter((it) => !patchFilesIn(files).has(it.file) && (!isWholeRepository || mayBeInNamespace(it)))
    for (const isLikelier of [isInNamespace, mayBeInNamespace, hasPath, isEdited]) {
      if (found.length > 1 && found.some(isLikelier)) found = found.filter(isLikelier)
    }
    const [manifest] = found.length === 1 ? found : []
    const applies = (it: KubernetesObject) => !manifest || at(it.value, 'kind') === 'Component' || builds(it, manifest)
    // An overlay for another namespace makes another object of the same manifest.
    return {
      manifest,
      overlays: overlays.filter((it) => applies(it) && (settingNamespace.length === 0 || mayBeInNamespace(it))),
    }
  }

  /** A layer's own Kustomization, whose patches and images override its objects. */
  const manifestOfLayer = oncePer((layer: string): KubernetesObject | undefined => {
    const ref = refOfId(layer)
    const scopes = [...layersOf(ref).map((parent) => filesOf(parent) ?? []), allFiles]
    for (const files of scopes) {
      const { manifest } = manifestIn(files, ref)
      if (manifest) return manifest
    }
    return undefined
  })

  /** The lines of an object in one layer, or in the whole repository. */
  function linesIn(layer: string | undefined, ref: ObjectRef, mayBeRenamed: boolean): FieldLine[] {
    const { manifest, overlays } = manifestIn(layer ? (filesOf(layer) ?? []) : allFiles, ref, mayBeRenamed)
    const generated = () => overlays.flatMap((it) => (layer ? linesOfGenerator(it, ref, manifests) : []))
    const written = manifest ? linesOfManifest(manifest) : generated()
    if (written.length === 0) return []
    const sources = overlays.concat((layer && manifestOfLayer(layer)) || [])
    const name = nameOf(manifest?.value) ?? ref.name
    const patched = sources.flatMap(overridesOf).flatMap((it) => (selects(it, ref, name) ? it.lines : []))
    const images = sources.flatMap((it) => imageOverrides(it, [...written, ...patched]))
    // With no layer to go by, an overlay may be another cluster's.
    const isOurs = ({ location }: FieldLine) => layer || overlays.length === 1 || isChanged(edits, location)
    return [...written, ...[...patched, ...images].filter(isOurs)]
  }

  /** The lines of an object in the first of its layers that has any. The `likely` layers are tried first. */
  function find(ref: ObjectRef, likely: string[], mayBeRenamed = false): { lines: FieldLine[]; layer?: string } {
    const layers = [...new Set([...likely, ...layersOf(ref)])]
    for (const layer of layers) {
      const lines = linesIn(layer, ref, mayBeRenamed)
      if (lines.length > 0) return { lines, layer }
    }
    // If the files of all its layers are known and lack it, a manifest elsewhere is another cluster's.
    return { lines: layers.length > 0 && layers.every(filesOf) ? [] : linesIn(undefined, ref, false) }
  }

  /** The lines of the objects that the references at `keys` name, such as those in `valuesFrom`. */
  function referredTo(lines: FieldLine[], keys: string, from: ObjectRef, layer: string | undefined): FieldLine[] {
    const beside = ({ items }: FieldLine, key: string) =>
      lines.find((it) => it.keys === `${keys}.${key}` && it.items[0]?.name === items[0]?.name)?.text
    return lines.flatMap((line) => {
      if (line.keys !== `${keys}.name` || !line.text) return []
      const ref = {
        kind: beside(line, 'kind') ?? '',
        namespace: beside(line, 'namespace') ?? from.namespace,
        name: line.text,
      }
      return find(ref, layersOf(ref).concat(layer ?? [])).lines.filter((it) => !it.keys.startsWith('.metadata'))
    })
  }

  /** The changed lines that set a layer's variables. */
  const changedVariablesOf = oncePer((id: string): FieldLine[] => {
    const { lines, layer } = find(refOfId(id), [])
    const inline = lines.filter(({ keys }) => keys.startsWith('.spec.postBuild.substitute.'))
    const read = referredTo(lines, '.spec.postBuild.substituteFrom', refOfId(id), layer)
    return [...inline, ...read].filter(({ location }) => isChanged(edits, location))
  })

  /** The changed lines that set the variables which a field uses. Each counts as a line of that field. */
  function variablesIn(line: FieldLine, layer: string): FieldLine[] {
    const names = [...(line.text ?? '').matchAll(/\$\{(\w+)/g)].map(([, name]) => name)
    if (names.length === 0 || isChanged(edits, line.location)) return []
    const values = changedVariablesOf(layer).filter(({ keys }) => names.includes(lastKey(keys)))
    return values.map(({ text, location }) => ({ ...line, text, location }))
  }

  /** The changed lines of what a release is made from: its `valuesFrom`, its chart's source, and a chart in Git. */
  function inputsOf(release: ObjectRef, lines: FieldLine[], layer: string | undefined): FieldLine[] {
    const referred = ['.spec.valuesFrom', '.spec.chartRef'].flatMap((keys) => referredTo(lines, keys, release, layer))
    const textAt = (end: string) => [...lines, ...referred].findLast(({ keys }) => keys.endsWith(end))?.text
    const folder = textAt('.sourceRef.kind') === 'HelmRepository' ? undefined : textAt('.spec.chart')
    const files = [...edits.keys()].filter((file) => folder && `/${file}`.includes(posix.join('/', folder, '/')))
    const chart = files.flatMap((file) => linesOfText(manifests.textOf(file), (line) => ({ file, line })))
    return [...referred, ...chart].filter(({ location }) => isChanged(edits, location))
  }

  /** `mayBeRenamed` allows a manifest whose name the build has added to. */
  function linesOf(ref: ObjectRef, likelyLayers: string[], mayBeRenamed: boolean): FieldLine[] {
    const { lines, layer } = find(ref, likelyLayers, mayBeRenamed)
    const variables = layer ? lines.flatMap((line) => variablesIn(line, layer)) : []
    return [...lines, ...variables, ...(ref.kind === 'HelmRelease' ? inputsOf(ref, lines, layer) : [])]
  }

  return { manifests, filesOf, linesOf }
}
