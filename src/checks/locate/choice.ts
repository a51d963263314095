/** Picks the one manifest that a place means, among those of its name. */

import { append } from '../../lists.ts'
import { lineage, type Overlay, resolveIn } from '../../repo/kustomize.ts'
import { KUSTOMIZE_GROUP, type KubernetesObject } from '../../repo/manifest.ts'
import type { Tree } from '../../repo/tree.ts'
import { at, textOf } from '../../repo/values.ts'
import { type Build, type Place, wantedManifestOf } from './place.ts'

type Chooser = (place: Place, sameName: KubernetesObject[]) => KubernetesObject | undefined

/** Flux takes `apps`, `./apps/` and `/apps` for one folder. */
const folderOf = (path: string): string => resolveIn('.', `./${path}`)

export function chooser(tree: Tree, overlays: Overlay[]): Chooser {
  const patches = new Set(overlays.flatMap((overlay) => overlay.patches))
  const overlaid = new Set(overlays.map((overlay) => overlay.folder))
  const folders = new Set(tree.files.flatMap((file) => lineage(file).slice(1)))
  const includers = new Map<string, Overlay[]>()
  for (const overlay of overlays) {
    for (const path of overlay.resources) append(includers, path, overlay)
  }

  /** The namespaces that an object may end up in. The outermost overlay that sets one wins. */
  function namespacesOf({ file, value }: KubernetesObject): (string | undefined)[] {
    const results: (string | undefined)[] = []
    const states = new Map([['', { path: file, namespace: textOf(at(value, 'metadata', 'namespace')) }]])
    for (const { path, namespace: inner } of states.values()) {
      if (!includers.has(path)) results.push(inner?.includes('${') ? undefined : inner)
      for (const { folder, namespace = inner } of includers.get(path) ?? []) {
        states.set(`${folder}\n${namespace}`, { path: folder, namespace })
      }
    }
    return results
  }

  /** The folders whose build takes in a file. Flux builds one with no kustomization file from all that is below it. */
  function buildersOf(file: string): string[] {
    const included = new Set(tree.namesOf(file))
    const scanning: string[] = []
    for (const path of included) {
      for (const { folder } of includers.get(path) ?? []) for (const name of tree.namesOf(folder)) included.add(name)
      for (const above of lineage(path).slice(1)) {
        if (overlaid.has(above)) break
        scanning.push(above)
      }
    }
    return [...included, ...scanning]
  }

  /** The folders that a build's path may stand for, since the artifact's root is not always the workspace. */
  function foldersOf({ path, fromGit }: Build): string[] {
    const wanted = folderOf(path)
    if (fromGit && wanted !== '.' && folders.has(wanted)) return [wanted]
    return [...folders].filter((folder) => wanted === '.' || `/${folder}`.endsWith(`/${wanted}`))
  }

  function builtBy(builds: Build[], candidates: KubernetesObject[]): KubernetesObject[] {
    const starts = builds.map((build) => new Set(foldersOf(build)))
    for (const start of starts) {
      const built = candidates.filter(({ file }) => buildersOf(file).some((folder) => start.has(folder)))
      if (built.length > 0) return built
    }
    // What none of its layers builds is another cluster's, unless a layer's folder was not read.
    return starts.length > 0 && starts.every((start) => start.size > 0) ? [] : candidates
  }

  return (place, sameName) => {
    const { namespace, isType } = wantedManifestOf(place)
    let candidates = sameName.filter(
      ({ file, type }) => isType(type) && type.group !== KUSTOMIZE_GROUP && !patches.has(file),
    )
    if (candidates.length > 0) candidates = builtBy(place.builds ?? [], candidates)
    if (namespace) {
      const certain = candidates.filter((manifest) => namespacesOf(manifest).includes(namespace))
      const possible = candidates.filter((manifest) => namespacesOf(manifest).includes(undefined))
      candidates = certain.length > 0 ? certain : possible
    }
    // A lone manifest may differ from the live path, which an overlay can patch.
    const { path } = place
    if (path !== undefined && candidates.length > 1) candidates = candidates.filter((it) => mayHavePath(it, path))
    return candidates.length === 1 ? candidates[0] : undefined
  }
}

function mayHavePath({ value }: KubernetesObject, path: string): boolean {
  const own = textOf(at(value, 'spec', 'path')) ?? ''
  return own.includes('${') || folderOf(own) === folderOf(path)
}
