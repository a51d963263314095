/** The folders that Flux and Argo CD objects take manifests from. */
import { FLUX_GROUPS } from '../../flux/objects.ts'
import { resolveIn } from '../../repo/kustomize.ts'
import { typeOf } from '../../repo/manifest.ts'
import { at, listOf, textsOf } from '../../repo/values.ts'
import { type ArgoSource, isGlob } from './argo.ts'
import { mayBePath } from './mentions.ts'

const PLACEHOLDER = /\$?\{[^{}]*\}|<<[^<>]*>>/g

/** A path, and the file that names it. */
export interface NamedPath {
  file: string
  path: string
}

export interface Appliers {
  argoSources: ArgoSource[]
  /** Folders or globs, but never a repository's root. */
  fluxPaths: NamedPath[]
  repository?: string
}

/** The paths that a Kustomization, a ResourceSet or an ArtifactGenerator reads. A placeholder becomes `*`. */
export function fluxPathsOf(object: unknown): string[] {
  const paths = [object, ...listOf(at(object, 'spec', 'resources'))]
    .filter((it) => typeOf(it)?.group === FLUX_GROUPS.Kustomization)
    .flatMap((it) => textsOf(at(it, 'spec', 'path')))
  const patterns = textsOf(at(object, 'spec', 'pathPattern')).map((pattern) => pattern.replace(/^@[^/]*\//, ''))
  return [...paths, ...patterns]
    .map((path) => resolveIn('.', path.replace(PLACEHOLDER, '*')))
    .filter((path) => /\w/.test(path))
}

/** Looks a path up among sources that name a folder or a glob. */
export async function finder<Source extends { path: string }>(sources: Source[]) {
  const byPath = new Map(sources.map((source) => [source.path, source]))
  const { default: picomatch } = await import('picomatch')
  const globs = [...byPath.values()]
    .filter(({ path }) => isGlob(path) && mayBePath(path))
    .map((source) => ({ source, matches: picomatch(source.path, { dot: true, noextglob: true }) }))
  return (path: string) => byPath.get(path) ?? globs.find(({ matches }) => matches(path))?.source
}
