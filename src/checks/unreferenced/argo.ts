/** Reads the folders that Argo CD applications take their manifests from. */
import { resolveIn } from '../../repo/kustomize.ts'
import { nameOf } from '../../repo/manifest.ts'
import { at, isFalse, isTrue, listOf, textOf, textsOf } from '../../repo/values.ts'

export interface ArgoSource {
  application: string
  /** A folder, or a glob of folders, from the workspace. */
  path: string
  /** It is the root of its repository. */
  isRoot: boolean
  repoUrl: string
  /** Whether Argo CD takes only the files directly in the folder. */
  isFlat: boolean
}

const TOOLS = ['chart', 'helm', 'kustomize', 'plugin']
const PLACEHOLDER = /\{\{[^{}]*\}\}|\$\{[^{}]*\}/g
const GENERATED_FOLDER = /^(?:\.\/)?\{\{\s*(?:path|\.path\.path)\s*\}\}/

export const isGlob = (path: string): boolean => /[*?{[]/.test(path)

/** What a generator or an exclusion names is accounted for with all below it, like a source that recurses. */
export function sourcesOf(kind: string, value: unknown, root: string): ArgoSource[] {
  if (!/^Application(Set)?$/.test(kind)) return []
  const spec = kind === 'Application' ? at(value, 'spec') : at(value, 'spec', 'template', 'spec')
  const generators = gitGenerators(at(value, 'spec', 'generators'))
  const entries = (field: string) => generators.flatMap((generator) => listOf(at(generator, field)))
  const pathsOf = (list: unknown[]) => list.flatMap((entry) => textsOf(at(entry, 'path')))
  const directories = pathsOf(entries('directories').filter((entry) => !isTrue(at(entry, 'exclude'))))
  const excluded = pathsOf(entries('directories').filter((entry) => isTrue(at(entry, 'exclude'))))
  const configs = pathsOf(entries('files')).map((glob) => resolveIn(glob, '..'))

  return [at(spec, 'source'), ...listOf(at(spec, 'sources'))].flatMap((source) => {
    const typed = textOf(at(source, 'path'))
    if (typed === undefined) return []
    const shared = { application: nameOf(value) ?? '', repoUrl: textOf(at(source, 'repoURL')) ?? '' }
    const sourceAt = (path: string, isFlat: boolean) => {
      const glob = resolveIn('.', path.replace(PLACEHOLDER, '**'))
      const isLiteral = path.search(PLACEHOLDER) < 0
      // A path made of placeholders alone says nothing about any folder.
      if (!isLiteral && !/\w/.test(glob)) return []
      return { ...shared, path: resolveIn(root, glob), isRoot: glob === '.', isFlat: isFlat && isLiteral }
    }
    // A template patch may switch recursion on for some of the applications.
    const isFlat =
      isFalse(at(source, 'directory', 'recurse') ?? 'false') &&
      at(value, 'spec', 'templatePatch') === undefined &&
      TOOLS.every((tool) => at(source, tool) === undefined)
    const isGenerated = GENERATED_FOLDER.test(typed) && directories.length > 0
    const paths = isGenerated ? directories.map((glob) => typed.replace(GENERATED_FOLDER, () => glob)) : [typed]
    const skipped = textsOf(at(source, 'directory', 'exclude')).map((glob) => `${typed}/${glob}`)
    const accounted = [...excluded, ...configs, ...skipped, ...(isGenerated ? [] : directories)]
    return [...paths.flatMap((path) => sourceAt(path, isFlat)), ...accounted.flatMap((path) => sourceAt(path, false))]
  })
}

const gitGenerators = (generators: unknown): unknown[] =>
  listOf(generators).flatMap((generator) => [
    at(generator, 'git'),
    ...gitGenerators(at(generator, 'matrix', 'generators') ?? at(generator, 'merge', 'generators')),
  ])

/**
 * The sources that read this repository. Where none gives its name, as with a mirror or outside GitHub, a folder that
 * exists here is evidence enough, except for the root, which every repository has.
 */
export function ownSources(sources: ArgoSource[], repository?: string): ArgoSource[] {
  const namesIt = ({ repoUrl }: ArgoSource) => {
    const address = repoUrl.replace(/(\.git)?\/?$/, '').replaceAll(':', '/')
    return repository !== undefined && address.toLowerCase().endsWith(`/${repository.toLowerCase()}`)
  }
  if (!sources.some(namesIt)) return sources.filter(({ isRoot }) => !isRoot)
  return sources.filter((source) => namesIt(source) || source.repoUrl.search(PLACEHOLDER) >= 0)
}
