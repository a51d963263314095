/**
 * The files that a build may read. A layer is built from a copy of these alone, and only if one of them has changed.
 * Every string of a kustomization file is taken for a path, so no field of kustomize's can be overlooked.
 */
import { posix } from 'node:path'
import type { FluxObject } from '../../flux/objects.ts'
import { resolveIn } from '../../repo/kustomize.ts'
import { at, isMapping, listOf, textOf, textsOf } from '../../repo/values.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import { type Contents, pathInArtifact } from '../source/contents.ts'
import { type Files, isWithin, readFile, type SourceFile } from '../source/files.ts'

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization']
/** These name the settings of plugins, which name further files. */
const PLUGIN_FIELDS = ['generators', 'transformers', 'validators']

export interface Inputs {
  /** The layer's `spec.path`, and whether the artifact has it. */
  folder: string
  exists: boolean
  files: Files
  /** Components, which may be empty folders. */
  folders: string[]
  /** It reads from a part of the artifact that the checkout does not supply. */
  incomplete: boolean
}

interface Mentions {
  paths: string[]
  plugins: string[]
  /** It did not parse here. Should kustomize make sense of it, it could name anything. */
  malformed: boolean
}

const scalarsIn = (value: unknown): string[] =>
  textsOf(textOf(value)).concat((isMapping(value) ? Object.values(value) : listOf(value)).flatMap(scalarsIn))

/** A generator's file may be given as `key=path`, and a plugin's settings may stand inline. */
const pathsIn = (value: unknown): string[] =>
  scalarsIn(value).flatMap((text) =>
    text.includes('\n') ? text.split(/[\s"',=[\]{}]+/) : [text, ...text.split('=').slice(1)],
  )

const mentioned = new WeakMap<SourceFile, Mentions>()

function mentionsOf(file: SourceFile): Mentions {
  let mentions = mentioned.get(file)
  if (!mentions) {
    const documents = [...parseDocuments(file.name, readFile(file))]
    const values = documents.flatMap((document) => ('value' in document ? [document.value] : []))
    const plugins = values.flatMap((value) => PLUGIN_FIELDS.flatMap((field) => textsOf(at(value, field))))
    mentions = { paths: pathsIn(values).filter(Boolean), plugins, malformed: values.length < documents.length }
    mentioned.set(file, mentions)
  }
  return mentions
}

export function inputsOf({ spec }: FluxObject, contents: Contents): Inputs {
  const folder = pathInArtifact(textOf(spec?.path))
  const inputs: Inputs = {
    folder,
    exists: contents.folders.has(folder),
    files: new Map(),
    folders: [],
    incomplete: false,
  }
  const visited = new Set<string>()
  const kustomizationsIn = (path: string) =>
    KUSTOMIZATION_FILES.map((name) => posix.join(path, name)).filter((it) => contents.files.has(it))

  /** `pluginsOf` is the folder of the kustomization that takes what is here for the settings of its plugins. */
  function include(path: string, pluginsOf?: string): void {
    if (visited.has(`${path}\n${pluginsOf}`)) return
    visited.add(`${path}\n${pluginsOf}`)
    const file = contents.files.get(path)
    // Any word resolves to a path inside a gap at the root, and so does every real path.
    inputs.incomplete ||= contents.isGap(path)
    if (file) inputs.files.set(path, file)
    if (file && pluginsOf) for (const named of mentionsOf(file).paths) include(resolveIn(pluginsOf, named))
    if (!contents.folders.has(path)) return
    for (const entry of kustomizationsIn(path)) {
      const { paths, plugins, malformed } = mentionsOf(contents.files.get(entry) as SourceFile)
      include(entry)
      for (const named of paths) include(resolveIn(path, named), pluginsOf)
      for (const named of plugins) include(resolveIn(path, named), path)
      if (malformed) for (const [other, it] of contents.files) inputs.files.set(other, it)
    }
  }

  /** Flux builds a folder with no kustomization file from all the YAML below it. */
  function scan(path: string): void {
    if (kustomizationsIn(path).length > 0 || /\.ya?ml$/.test(path)) include(path)
    if (kustomizationsIn(path).length > 0) return
    inputs.incomplete ||=
      contents.isGap(path) || (contents.folders.has(path) && contents.gaps.some((gap) => isWithin(path, gap)))
    for (const entry of contents.folders.get(path) ?? []) scan(entry)
  }

  scan(folder)
  for (const component of textsOf(at(spec, 'components')).map((path) => resolveIn(folder, path))) {
    include(component)
    if (contents.folders.has(component)) inputs.folders.push(component)
  }
  return inputs
}
