/** Finds the manifests that lie below an Argo CD directory source which does not recurse. */
import { posix } from 'node:path'
import { lineage } from '../../repo/kustomize.ts'
import { isKustomizationFile, type Tree } from '../../repo/tree.ts'
import { type Appliers, finder } from './appliers.ts'
import { ownSources } from './argo.ts'

export interface PassedOver {
  application: string
  /** The source's folder. */
  folder: string
  /** The file and its folders below the source's. Whatever refers to one of them may apply it. */
  paths: string[]
}

export async function passedOverTest(tree: Tree, { argoSources, fluxPaths, repository }: Appliers) {
  const own = ownSources(argoSources, repository)
  const flat = own.filter(({ isFlat }) => isFlat)
  if (flat.length === 0) return () => undefined
  const foldersOf = (test: (file: string) => boolean) => new Set(tree.files.filter(test).map(posix.dirname))
  const kustomized = foldersOf(isKustomizationFile)
  const charts = foldersOf((file) => posix.basename(file) === 'Chart.yaml')
  const flatSourceAt = await finder(flat)
  // Even a source that seems to be of another repository may be of a mirror, unless it only names a root.
  const whole = [...own, ...argoSources.filter(({ isRoot }) => !isRoot)].filter(({ isFlat }) => !isFlat)
  const wholeSourceAt = await finder([...whole, ...fluxPaths])

  return (file: string): PassedOver | undefined => {
    const above = lineage(file)
    const level = above.findIndex((path) => path !== file && flatSourceAt(path))
    const folder = above[level] ?? ''
    const source = flatSourceAt(folder)
    // With a kustomization file or a chart in it, the folder is no directory source.
    if (!source || level < 2 || kustomized.has(folder)) return undefined
    if (above.some((path) => charts.has(path) || wholeSourceAt(path))) return undefined
    return { application: source.application, folder, paths: above.slice(0, level) }
  }
}
