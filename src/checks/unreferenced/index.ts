import { posix } from 'node:path'
import type { RunContext } from '../../context.ts'
import type { Finding } from '../../findings.ts'
import { groupBy } from '../../lists.ts'
import { type Overlay, overlayOf, resolveIn } from '../../repo/kustomize.ts'
import { isToolFile, KUSTOMIZE_GROUP, type Manifest, nameOf, objectsOf } from '../../repo/manifest.ts'
import type { Pace } from '../../repo/pace.ts'
import { rootFinder } from '../../repo/root.ts'
import { isKustomizationFile, type Tree } from '../../repo/tree.ts'
import { at, isTrue, stringsIn } from '../../repo/values.ts'
import { type Appliers, fluxPathsOf, type NamedPath } from './appliers.ts'
import { sourcesOf } from './argo.ts'
import { leftOut, notRecursed, unlisted } from './findings.ts'
import { mayBePath, unmentioned } from './mentions.ts'
import { leftOutFolders, unapplied } from './siblings.ts'
import { type PassedOver, passedOverTest } from './subfolders.ts'

/** A name that says the file is not meant to be applied as it is. */
const NOT_FOR_APPLYING = /(^|\/)\.[^/]*$|[-._](example|sample|tmpl|disabled)\.ya?ml$|\.(template|dist)\.ya?ml$/i

/** Notes what each document is and what it refers to, and in the end reports the manifests that nothing reaches. */
export function unreferencedCheck({ workflow, settings }: RunContext, tree: Tree, pace: Pace) {
  const manifestFiles = new Set<string>()
  /** By folder. One that did not parse is absent, since what it lists is unknown. */
  const kustomizations = new Map<string, string>()
  const overlays = new Map<string, Overlay>()
  const listings: NamedPath[] = []
  const appliers: Appliers = { argoSources: [], fluxPaths: [], repository: workflow.repository }

  const rootOf = rootFinder(workflow.workspace, settings.paths)

  function note(manifest: Manifest): void {
    const { file } = manifest
    for (const name of tree.namesOf(file).filter(isKustomizationFile)) {
      const folder = posix.dirname(name)
      for (const text of stringsIn(manifest.value).filter(mayBePath)) {
        listings.push({ file: name, path: resolveIn(folder, text) })
      }
      const overlay = manifest.type && overlayOf({ ...manifest, file: name, type: manifest.type })
      if (!overlay) continue
      kustomizations.set(folder, name)
      if (at(manifest.value, 'kind') !== 'Component') overlays.set(folder, overlay)
    }
    for (const { type, value } of objectsOf(manifest)) {
      const isLocal = isTrue(at(value, 'metadata', 'annotations', 'config.kubernetes.io/local-config'))
      const isObject = type.group !== KUSTOMIZE_GROUP && !isToolFile(type) && nameOf(value) !== undefined
      if (isObject && !isLocal) manifestFiles.add(file)
      for (const path of fluxPathsOf(value).filter(mayBePath)) {
        appliers.fluxPaths.push({ file, path: resolveIn(rootOf(file), path) })
      }
      if (type.group === 'argoproj.io') {
        for (const source of sourcesOf(type.kind, value, rootOf(file))) appliers.argoSources.push(source)
      }
    }
  }

  async function findings(): Promise<Finding[]> {
    const listed = new Set(listings.map(({ path }) => path))
    const passedOver = await passedOverTest(tree, appliers)
    const suspects: { file: string; paths: string[]; source?: PassedOver }[] = []
    for (const file of manifestFiles) {
      await pace()
      if (listed.has(file) || NOT_FOR_APPLYING.test(file) || isKustomizationFile(file)) continue
      if (kustomizations.has(posix.dirname(file))) suspects.push({ file, paths: [file] })
      else {
        const source = passedOver(file)
        if (source && !source.paths.some((path) => listed.has(path)))
          suspects.push({ file, paths: source.paths, source })
      }
    }
    const folders = await unapplied(leftOutFolders(overlays, manifestFiles), listings, appliers)
    const paths = [
      ...suspects.flatMap(({ paths }) => paths),
      ...folders.flatMap(({ folder, entry }) => [folder, entry]),
    ]
    const roots = paths.map((path) => (path.startsWith('../') ? rootOf(path) : '.'))
    const search = { workspace: workflow.workspace, roots: [...new Set(roots)] }
    const left = await unmentioned(search, new Set(paths), pace)
    const found: Finding[] = []
    const inSubfolders: { file: string; source: PassedOver }[] = []
    for (const { file, source } of suspects.filter(({ paths }) => paths.every((path) => left.has(path)))) {
      if (source) inSubfolders.push({ file, source })
      else found.push(unlisted(file, kustomizations.get(posix.dirname(file)) ?? ''))
    }
    for (const it of folders.filter(({ folder, entry }) => left.has(folder) && left.has(entry))) {
      found.push(leftOut(it, kustomizations.get(it.entry) ?? it.entry, kustomizations.get(it.parent) ?? ''))
    }
    return [...found, ...groupBy(inSubfolders, ({ file }) => posix.dirname(file)).map(notRecursed)]
  }

  return { note, findings }
}
