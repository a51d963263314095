/** Finds the folders that a kustomization file leaves out, although it lists others beside them. */
import { posix } from 'node:path'
import { append } from '../../lists.ts'
import { lineage, type Overlay } from '../../repo/kustomize.ts'
import { type Appliers, finder, type NamedPath } from './appliers.ts'
import { endingsOf, mayBePath } from './mentions.ts'

export interface LeftOut {
  folder: string
  /** What the missing entry would name: the folder, or something in it, such as its `ks.yaml`. */
  entry: string
  /** The folder of the kustomization file that lists the others. */
  parent: string
}

const isBelow = (path: string, folder: string) =>
  folder === '.' ? !/^\.\.?(\/|$)/.test(path) : path.startsWith(`${folder}/`)

/** `apps/search/ks.yaml` with the folder `apps/search` has the same shape as `apps/shop/ks.yaml` with `apps/shop`. */
const shapeOf = (path: string, folder: string) => `${posix.dirname(folder)}/*${path.slice(folder.length)}`

/** `overlays` is by folder, and has no components: they are optional by nature. */
export function leftOutFolders(overlays: Map<string, Overlay>, manifestFiles: Set<string>): LeftOut[] {
  const foldersOf = (path: string) => lineage(path).filter((it) => !manifestFiles.has(it))
  const listers = new Map<string, Overlay[]>()
  for (const overlay of overlays.values()) {
    for (const path of overlay.resources.filter(mayBePath)) {
      const folders = foldersOf(path).filter((folder) => isBelow(folder, overlay.folder))
      for (const folder of folders) append(listers, shapeOf(path, folder), overlay)
    }
  }

  function parentOf(entry: string, folder: string): Overlay | undefined {
    const [parent, next] = listers.get(shapeOf(entry, folder)) ?? []
    // Further down, a single entry such as `shop/prod` is a choice among its siblings.
    if (!parent || (parent.folder !== posix.dirname(folder) && next !== parent)) return undefined
    // What builds on the parent, or on something that the parent lists, is a variant and not a part.
    const bases = overlays.get(entry)?.resources ?? []
    return bases.some((base) => base === parent.folder || parent.resources.includes(base)) ? undefined : parent
  }

  const found = new Map<string, LeftOut>()
  for (const entry of [...overlays.keys(), ...manifestFiles]) {
    for (const folder of foldersOf(entry)) {
      const parent = !found.has(folder) && parentOf(entry, folder)
      if (parent) found.set(folder, { folder, entry, parent: parent.folder })
    }
  }
  return [...found.values()]
}

/**
 * Those that nothing outside them lists or applies, whole or in part. `listings` has each path that a kustomization
 * file names.
 */
export async function unapplied(folders: LeftOut[], listings: NamedPath[], appliers: Appliers) {
  if (folders.length === 0) return []
  const [listedBy, appliedBy] = [referrers(listings), referrers(appliers.fluxPaths)]
  const templates = [...appliedBy.keys()].filter((path) => path.includes('*'))
  const argoPaths = appliers.argoSources.flatMap(({ path }) => (mayBePath(path) ? lineage(path) : []))
  const sourceAt = await finder([...templates, ...argoPaths].flatMap((path) => (/\w/.test(path) ? { path } : [])))
  const left = folders.filter(({ folder }) => {
    // A Flux source may be an artifact of a subfolder.
    const files = [listedBy.get(folder) ?? [], ...endingsOf(folder).map((ending) => appliedBy.get(ending) ?? [])]
    return files.flat().every((file) => isBelow(file, folder)) && !endingsOf(folder).some(sourceAt)
  })
  const names = new Set(left.map(({ folder }) => folder))
  return left.filter(({ folder }) => !lineage(posix.dirname(folder)).some((above) => names.has(above)))
}

/** For each path, and each folder above one, the files that refer to it. */
function referrers(references: NamedPath[]): Map<string, string[]> {
  const files = new Map<string, string[]>()
  for (const { file, path } of references) for (const above of lineage(path)) append(files, above, file)
  return files
}
