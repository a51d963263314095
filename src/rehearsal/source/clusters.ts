/** Finds the root folder of each cluster in the files, for `render`. */

import { posix } from 'node:path'
import picomatch from 'picomatch/posix.js'
import { unlessRefused } from '../../locate/manifests.ts'
import { oncePer } from '../../once.ts'
import { lineage, resolveIn } from '../../repo/kustomize.ts'
import { at, textOf } from '../../repo/values.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import type { Settings } from '../../settings/settings.ts'
import { UsageError } from '../../usage-error.ts'
import { someOf } from '../../words.ts'
import { pathInArtifact } from './contents.ts'
import { type Files, isWithin, readFile, type SourceFile } from './files.ts'
import { KUSTOMIZATION_FILES, readKustomization } from './kustomization.ts'

const isYaml = (path: string) => /\.ya?ml$/.test(path)

export interface ClusterFolder {
  /** The root folder, by its path from `source-root`. */
  folder: string
  /** The FluxInstance that syncs it. */
  instance?: Instance
}

interface Instance {
  namespace?: string
  spec: unknown
}

/** The folders that `cluster-path` names, or else those that are marked. */
export function clustersIn(files: Files, settings: Settings): ClusterFolder[] {
  const folders = foldersOf(files)
  const instances = new Map([...files].flatMap(([path, file]) => (isYaml(path) ? instancesIn(file.disk, file) : [])))
  const found =
    settings.clusterPaths.length > 0
      ? settings.clusterPaths.flatMap((typed) => foldersNamed(typed, folders, settings))
      : [...bootstrappedFolders(files), ...instances.keys()].filter((path) => folders.has(path))
  return [...new Set(found)].sort().map((folder) => ({ folder, instance: instances.get(folder) }))
}

/** The clusters after the change, and those of the base whose folder or mark it `removed`. */
export function clustersOfChange({ base, next }: { base: Files; next: Files }, settings: Settings) {
  const present = clustersIn(next, settings)
  const removed = clustersIn(base, settings).filter((it) => !present.some(({ folder }) => folder === it.folder))
  // A change that breaks or removes a cluster's mark must not take that cluster out of the check.
  const clusters = [...present, ...removed.filter(({ folder }) => foldersOf(next).has(folder))]
  if (clusters.length > 0) return { clusters, removed }
  const message = 'No cluster was found. No folder has the files of `flux bootstrap`, and no FluxInstance names one.'
  throw clusterMissing(message, next)
}

export function requireNamedFolders(files: Files, settings: Settings): void {
  const folders = foldersOf(files)
  const typed = settings.clusterPaths.find((it) => foldersNamed(it, folders, settings).length === 0)
  if (typed) throw clusterMissing(`\`cluster-path\` names ${typed}, which is no folder under \`source-root\`.`, files)
}

function clusterMissing(message: string, files: Files): UsageError {
  const likely = likelyFolders(files)
  const hint = likely.length > 0 ? ` These look likely: ${someOf(likely, 8)}.` : ''
  const advice = `Run this at the root of the repository, or set \`source-root\` to that. Set \`cluster-path\` to the folder of each cluster's root Kustomization, as in \`flux bootstrap --path\`.${hint}`
  return new UsageError('cluster-path-missing', message, advice)
}

export const foldersOf = oncePer((files: Files) => new Set([...files.keys()].flatMap((it) => lineage(it).slice(1))))

function foldersNamed(typed: string, folders: Set<string>, { sourceRoot }: Settings): string[] {
  // A path from the workspace is taken too.
  const paths = [typed, posix.relative(sourceRoot, typed)].map((it) => pathInArtifact(it.replaceAll('\\', '/')))
  const found = paths.map((path) =>
    folders.has(path) ? [path] : [...folders].filter((it) => picomatch.isMatch(it, path)),
  )
  return found.find((it) => it.length > 0) ?? []
}

/** The documents of a file that match. One that is past the limits marks no cluster, since no layer may read it. */
function valuesIn(file: SourceFile, pattern: RegExp): unknown[] {
  const parse = () => [...parseDocuments(file.name, readFile(file), (text) => pattern.test(text))]
  return unlessRefused(parse, []).flatMap((it) => ('value' in it ? [it.value] : []))
}

/** Each FluxInstance, after the folder that it syncs. The base has most of its files in common with the change. */
const instancesIn = oncePer((_disk: string, file: SourceFile) =>
  valuesIn(file, /FluxInstance|instance:[\s\S]*\bsync:/).flatMap((value): [string, Instance][] => {
    // The chart flux-instance takes a FluxInstance's spec as its value `instance`.
    const spec = at(value, 'kind') === 'FluxInstance' ? at(value, 'spec') : at(value, 'spec', 'values', 'instance')
    const namespace = textOf(at(value, 'spec', 'targetNamespace') ?? at(value, 'metadata', 'namespace'))
    return at(spec, 'sync') ? [[pathInArtifact(at(spec, 'sync', 'path')), { namespace, spec }]] : []
  }),
)

/** `flux bootstrap` writes gotk-sync.yaml into a folder that is named after Flux's namespace. Clusters may share it. */
function bootstrappedFolders(files: Files): string[] {
  const syncFiles = [...files].filter(([path]) => posix.basename(path) === 'gotk-sync.yaml')
  return syncFiles.flatMap(([path, file]) => {
    const named = valuesIn(file, /Kustomization/).map((value) => pathInArtifact(at(value, 'spec', 'path')))
    const namespace = posix.basename(posix.dirname(path))
    const reached = new Set([posix.dirname(path)])
    const roots: string[] = []
    for (const each of reached) {
      const folder = posix.basename(each) === namespace ? posix.dirname(each) : each
      const overlays = named.includes(each) ? [] : overlaysOn(each, files)
      if (overlays.length === 0 || named.includes(folder)) roots.push(folder)
      for (const overlay of overlays) reached.add(overlay)
    }
    return roots
  })
}

/** The folders whose kustomization takes this folder, or a file of it, as a base. */
function overlaysOn(base: string, files: Files): string[] {
  return [...files].flatMap(([path, file]) => {
    const folder = posix.dirname(path)
    if (!KUSTOMIZATION_FILES.includes(posix.basename(path)) || isWithin(base, folder)) return []
    const kustomization = readFile(file).includes(posix.basename(base)) && readKustomization(file)
    const bases =
      kustomization && 'bases' in kustomization ? kustomization.bases.map((it) => resolveIn(folder, it)) : []
    return bases.some((it) => (files.has(it) ? posix.dirname(it) : it) === base) ? folder : []
  })
}

/** The topmost folders with manifests under a `clusters` folder, or else those that hold Flux Kustomizations. */
function likelyFolders(files: Files): string[] {
  const manifests = [...files].filter(([path]) => isYaml(path))
  const ofClusters = manifests.filter(([path]) => /(^|\/)clusters?\//.test(path) && !/(^|\/)bases?\//.test(path))
  const ofLayers = () => manifests.filter(([, file]) => valuesIn(file, /kustomize\.toolkit\.fluxcd\.io\/v/).length > 0)
  const folders = new Set((ofClusters.length > 0 ? ofClusters : ofLayers()).map(([path]) => posix.dirname(path)))
  return [...folders]
    .filter(
      (folder) =>
        !lineage(folder)
          .slice(1)
          .some((above) => above !== folder && folders.has(above)),
    )
    .sort()
}
