/**
 * The files that a layer's build reads. The layer is built from a copy of these alone, and only if one has changed.
 * The controller confines a build to its source and the flux program does not, so every path is checked here.
 */
import { isAbsolute, join, posix, sep } from 'node:path'
import type { FluxObject } from '../../flux/objects.ts'
import { resolveIn } from '../../repo/kustomize.ts'
import { at, textsOf } from '../../repo/values.ts'
import type { Unparsed } from '../../repo/yaml.ts'
import { type Contents, pathInArtifact } from '../source/contents.ts'
import { type Files, isWithin, type SourceFile } from '../source/files.ts'
import {
  KUSTOMIZATION_FILES,
  type PluginSettings,
  readKustomization,
  readPluginSettings,
} from '../source/kustomization.ts'

/** The forms of address that kustomize fetches. */
const REMOTE = /^(git::)?((https?|ssh|file):\/\/|github\.com[/:]|[a-z][a-z\d-]*@[^/:]+[/:])/i
const REMOTE_FILE = /^https?:\/\/(?!.*\/\/)[^?#]*(\.(ya?ml|json)([?#]|$)|\/releases\/(latest\/)?download\/)/i

export interface Inputs {
  /** The layer's `spec.path`, and whether the artifact has it. */
  folder: string
  exists: boolean
  files: Files
  /** By path, the text to build in place of a file's own. */
  rewritten: Map<string, string>
  /** Folders that must exist, even if empty. */
  folders: string[]
  /** The Git repositories that it clones, as typed. Single files that it downloads are not among them. */
  remoteBases: string[]
  /** It reads from a part of the artifact that the checkout does not supply. */
  incomplete: boolean
  /** It clones or downloads something. */
  readsRemotely: boolean
  /** Some plugin's settings only take shape during the build, so the paths in them can't be checked. */
  hasHiddenPaths: boolean
  /** Why Flux would fail the build, where the flux program must not even try it. */
  refusal?: string
}

function leavesSource(folder: string, path: string): boolean {
  const resolved = join(folder, path)
  // An inline patch stands where a path may, and is none.
  return (isAbsolute(path) || resolved.split(sep)[0] === '..') && !resolved.includes('\n')
}

function faultInRemote(address: string): string | undefined {
  if (/^(git::)?file:/i.test(address)) return 'is not on the network'
  const query = new URLSearchParams(/\?.*/s.exec(address)?.[0])
  const refs = [...query.getAll('ref'), ...query.getAll('version')]
  return refs.some((ref) => ref.startsWith('-')) ? 'has a ref that starts with a dash' : undefined
}

export function inputsOf({ spec }: FluxObject, contents: Contents): Inputs {
  const root = pathInArtifact(spec?.path)
  const inputs: Inputs = {
    folder: root,
    exists: contents.folders.has(root),
    files: new Map(),
    rewritten: new Map(),
    folders: [],
    remoteBases: [],
    incomplete: false,
    readsRemotely: false,
    hasHiddenPaths: false,
  }
  const visited = new Set<string>()
  const kustomizationsIn = (folder: string) =>
    KUSTOMIZATION_FILES.map((name) => posix.join(folder, name)).filter((path) => contents.files.has(path))

  /** A submodule counts among the files, so that a layer is not taken for untouched when its submodule moves. */
  function addGap(path: string): void {
    inputs.incomplete = true
    for (const [submodule, entry] of contents.unreadSubmodules)
      if (isWithin(submodule, path)) inputs.files.set(submodule, entry)
  }

  /** Takes in what a kustomization in `folder` names, and gives its path in the artifact. */
  function addFile(folder: string, named: string): string {
    const path = resolveIn(folder, named)
    const file = contents.files.get(path)
    if (leavesSource(folder, named)) inputs.refusal ??= `security; file '${named}' is not in or below the source's root`
    else if (file) inputs.files.set(path, file)
    else if (REMOTE.test(named)) inputs.readsRemotely = true
    else if (contents.isGap(path)) addGap(path)
    return path
  }

  function parse<Parsed extends PluginSettings>(path: string, read: (file: SourceFile) => Parsed | Unparsed) {
    const parsed = read(contents.files.get(path) as SourceFile)
    if ('reason' in parsed) inputs.refusal ??= `reading /${path}: yaml: line ${parsed.line}: ${parsed.reason}`
    else if (parsed.rewritten !== undefined) inputs.rewritten.set(path, parsed.rewritten)
    return 'reason' in parsed ? undefined : parsed
  }

  function addRemote(folder: string, address: string): void {
    const fault = faultInRemote(address)
    if (fault) inputs.refusal ??= `security; the remote base '${address}' ${fault}`
    if (!REMOTE_FILE.test(address)) inputs.remoteBases.push(address)
    // Unlike the controller, the program looks on disk for an address with no scheme, before kustomize clones it.
    if (folder === root && /^(?!\w+:\/\/)[ -~]{1,255}$/.test(address)) inputs.folders.push(resolveIn(folder, address))
  }

  /** `pluginsOf` is the folder of the kustomization that takes the objects here for the settings of its plugins. */
  function addBase(folder: string, named: string, pluginsOf?: string): void {
    const path = addFile(folder, named)
    if (REMOTE.test(named) && !contents.files.has(path)) addRemote(folder, named)
    // A file that is both a kustomization and a plugin's settings could be rewritten for only one of the two.
    if (pluginsOf) inputs.hasHiddenPaths ||= REMOTE.test(named) || KUSTOMIZATION_FILES.includes(posix.basename(path))
    if (pluginsOf && contents.files.has(path)) {
      for (const file of parse(path, readPluginSettings)?.files ?? []) addFile(pluginsOf, file)
    }
    if (contents.folders.has(path)) addKustomization(path, pluginsOf)
  }

  function addKustomization(folder: string, pluginsOf?: string): void {
    if (visited.has(`${folder}\0${pluginsOf}`)) return
    visited.add(`${folder}\0${pluginsOf}`)
    inputs.folders.push(folder)
    if (contents.isGap(folder)) addGap(folder)
    for (const path of kustomizationsIn(folder)) {
      const kustomization = parse(addFile('.', path), readKustomization)
      if (!kustomization) continue
      for (const named of kustomization.bases) addBase(folder, named, pluginsOf)
      for (const named of kustomization.plugins) addBase(folder, named, folder)
      for (const named of kustomization.files) addFile(folder, named)
      if (pluginsOf && !kustomization.changesOnlyMetadata) inputs.hasHiddenPaths = true
    }
  }

  /** Flux builds a folder with no kustomization file from all the YAML below it. */
  function scan(path: string): void {
    if (kustomizationsIn(path).length > 0) {
      addKustomization(path)
      return
    }
    if (/\.ya?ml$/.test(path)) addFile('.', path)
    if (contents.isGap(path)) addGap(path)
    for (const gap of contents.folders.has(path) ? contents.gaps : []) if (isWithin(path, gap)) addGap(gap)
    for (const entry of contents.folders.get(path) ?? []) scan(entry)
  }

  scan(root)
  for (const component of textsOf(at(spec, 'components'))) addBase(root, component)
  return inputs
}
