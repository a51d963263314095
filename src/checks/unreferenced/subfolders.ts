/** Finds the manifests that lie below an Argo CD directory source which does not recurse. */
import { posix } from 'node:path'
import { lineage } from '../../repo/kustomize.ts'
import { isKustomizationFile, type Tree } from '../../repo/tree.ts'
import { type ArgoSource, isGlob, ownSources } from './argo.ts'

export interface PassedOver {
  application: string
  /** The source's folder. */
  folder: string
  /** The file and its folders below the source's. Whatever refers to one of them may apply it. */
  paths: string[]
}

export interface Appliers {
  argoSources: ArgoSource[]
  /** The folders of Flux Kustomizations. */
  fluxPaths: string[]
  repository?: string
}

/** Looks a path up among sources that name a folder or a glob. */
async function finder<Source extends { path: string }>(sources: Source[]) {
  const byPath = new Map(sources.map((source) => [source.path, source]))
  const { default: picomatch } = await import('picomatch')
  // A glob with no letter, as from a path that is one placeholder, says nothing about any folder.
  const globs = [...byPath.values()]
    .filter(({ path }) => isGlob(path) && (path === '*' || /\w/.test(path)) && path.length < 1024)
    .map((source) => ({ source, matches: picomatch(source.path, { dot: true, noextglob: true }) }))
  return (path: string) => byPath.get(path) ?? globs.find(({ matches }) => matches(path))?.source
}

export async function passedOverTest(tree: Tree, { argoSources, fluxPaths, repository }: Appliers) {
  const flat = ownSources(argoSources, repository).filter(({ isFlat }) => isFlat)
  if (flat.length === 0) return () => undefined
  const foldersOf = (test: (file: string) => boolean) => new Set(tree.files.filter(test).map(posix.dirname))
  const kustomized = foldersOf(isKustomizationFile)
  const charts = foldersOf((file) => posix.basename(file) === 'Chart.yaml')
  const flatSourceAt = await finder(flat)
  const whole = [...argoSources.filter(({ isFlat }) => !isFlat), ...fluxPaths.map((path) => ({ path }))]
  const wholeSourceAt = await finder(whole.filter(({ path }) => path !== '.'))
  const recursesAtRoot = ownSources(argoSources, repository).some(({ path, isFlat }) => path === '.' && !isFlat)

  return (file: string): PassedOver | undefined => {
    const above = lineage(file)
    const level = above.findIndex((path) => path !== file && flatSourceAt(path))
    const folder = above[level] ?? ''
    const source = flatSourceAt(folder)
    // With a kustomization file or a chart in it, the folder is no directory source.
    if (!source || level < 2 || kustomized.has(folder) || recursesAtRoot) return undefined
    if (above.some((path) => charts.has(path) || wholeSourceAt(path))) return undefined
    return { application: source.application, folder, paths: above.slice(0, level) }
  }
}
