import { posix } from 'node:path'
import type { FluxObject } from '../../flux/objects.ts'
import { resolveIn } from '../../repo/kustomize.ts'
import { at, listOf, textOf, textsOf } from '../../repo/values.ts'
import { type Files, isWithin, readFile, type SourceFile } from './files.ts'
import { ignoreTest } from './ignore.ts'

/** Flux takes `apps`, `./apps/` and `/apps` for one folder, and lets no path lead out of the artifact. */
export const pathInArtifact = (path = ''): string => resolveIn('/', path).slice(1) || '.'

/** What an artifact holds. */
export class Contents {
  readonly files: Files = new Map()
  /** The paths of what is directly in each folder. */
  readonly folders = new Map([['.', new Set<string>()]])
  /** Paths that are filled from somewhere other than the checkout. */
  readonly gaps: string[] = []

  addFile(path: string, file: SourceFile): void {
    this.files.set(path, file)
    this.addFolder(posix.dirname(path)).add(path)
  }

  addFolder(path: string): Set<string> {
    const known = this.folders.get(path)
    if (known) return known
    const entries = new Set<string>()
    this.folders.set(path, entries)
    this.addFolder(posix.dirname(path)).add(path)
    return entries
  }

  has(path: string): boolean {
    return this.files.has(path) || this.folders.has(path)
  }

  isGap(path: string): boolean {
    return this.gaps.some((gap) => isWithin(gap, path))
  }
}

/** The artifact that a source would make of these files. */
export function contentsOf(files: Files, { spec }: FluxObject): Contents {
  const contents = new Contents()
  const isIgnored = ignoreTest(files, textOf(at(spec, 'ignore')))
  const sparse = textsOf(at(spec, 'sparseCheckout')).map(pathInArtifact)
  for (const [path, file] of files) {
    if (sparse.length > 0 && !sparse.some((folder) => isWithin(folder, path))) continue
    if (!isIgnored(path)) contents.addFile(path, file)
    else if (!isIgnored(`${posix.dirname(path)}/`)) contents.addFolder(posix.dirname(path))
  }
  for (const include of listOf(at(spec, 'include'))) {
    contents.gaps.push(pathInArtifact(textOf(at(include, 'toPath') ?? at(include, 'repository', 'name'))))
  }
  const modules = at(spec, 'recurseSubmodules') && files.get('.gitmodules')
  for (const [, path] of modules ? readFile(modules as SourceFile).matchAll(/^\s*path\s*=\s*(.*\S)/gm) : []) {
    contents.gaps.push(pathInArtifact(path))
  }
  return contents
}
