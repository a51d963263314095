/** Finds the root folder of each cluster in the files, for `render`. */
import { posix } from 'node:path'
import picomatch from 'picomatch/posix.js'
import { lineage } from '../../repo/kustomize.ts'
import { at, textOf } from '../../repo/values.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import type { Settings } from '../../settings/settings.ts'
import { UsageError } from '../../usage-error.ts'
import { someOf } from '../../words.ts'
import { pathInArtifact } from './contents.ts'
import { type Files, readFile } from './files.ts'

const isYaml = (path: string) => /\.ya?ml$/.test(path)

/** The folders, by their paths from `source-root`: those that `cluster-path` names, or else those that are marked. */
export function clusterFolders(files: Files, { clusterPaths, sourceRoot }: Settings): string[] {
  const folders = new Set([...files.keys()].flatMap((path) => lineage(path).slice(1)))
  const advice = () => {
    const likely = likelyFolders(files)
    const hint = likely.length > 0 ? ` These look likely: ${someOf(likely, 8)}.` : ''
    return `Run this at the root of the repository, or set \`source-root\` to that. Set \`cluster-path\` to the folder of each cluster's root Kustomization, as in \`flux bootstrap --path\`.${hint}`
  }
  const named = clusterPaths.flatMap((typed) => {
    // A path from the workspace is taken too.
    const paths = [typed, posix.relative(sourceRoot, typed)].map((it) => pathInArtifact(it.replaceAll('\\', '/')))
    const found = paths.map((path) =>
      folders.has(path) ? [path] : [...folders].filter((it) => picomatch.isMatch(it, path)),
    )
    const matches = found.find((it) => it.length > 0)
    if (matches) return matches
    throw new UsageError(
      'cluster-path-missing',
      `\`cluster-path\` names ${typed}, which is no folder under \`source-root\`.`,
      advice(),
    )
  })
  const found = clusterPaths.length > 0 ? named : markedFolders(files).filter((path) => folders.has(path))
  if (found.length > 0) return [...new Set(found)].sort()
  const message = 'No cluster was found. No folder has the files of `flux bootstrap`, and no FluxInstance names one.'
  throw new UsageError('cluster-path-missing', message, advice())
}

function markedFolders(files: Files): string[] {
  return [...files].flatMap(([path, file]) => {
    // `flux bootstrap` writes this into a folder that is named after Flux's namespace.
    if (posix.basename(path) === 'gotk-sync.yaml') return posix.dirname(posix.dirname(path))
    if (!isYaml(path)) return []
    const documents = parseDocuments(file.name, readFile(file), (text) =>
      /FluxInstance|instance:[\s\S]*\bsync:/.test(text),
    )
    return [...documents].flatMap((document) => {
      const value = 'value' in document ? document.value : undefined
      // The chart flux-instance takes a FluxInstance's spec as its value `instance`.
      const spec = at(value, 'kind') === 'FluxInstance' ? at(value, 'spec') : at(value, 'spec', 'values', 'instance')
      return at(spec, 'sync') ? pathInArtifact(textOf(at(spec, 'sync', 'path'))) : []
    })
  })
}

/** The topmost folders with manifests under a `clusters` folder, or else those that hold Flux Kustomizations. */
function likelyFolders(files: Files): string[] {
  const manifests = [...files].filter(([path]) => isYaml(path))
  const ofClusters = manifests.filter(([path]) => /(^|\/)clusters?\//.test(path) && !/(^|\/)bases?\//.test(path))
  const ofLayers = () => manifests.filter(([, file]) => readFile(file).includes('kustomize.toolkit.fluxcd.io/v'))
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
