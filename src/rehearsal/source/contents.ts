/** The files and folders of one artifact, after its source's ignore rules. build/ reads a layer's files from this. */
import { posix } from 'node:path'
import type { FluxObject } from '../../flux/objects.ts'
import { lineage, resolveIn } from '../../repo/kustomize.ts'
import { at, listOf, textOf, textsOf } from '../../repo/values.ts'
import { type Files, isWithin, type SourceFile } from './files.ts'
import { ignoreTest } from './ignore.ts'

/** Flux takes `apps`, `./apps/` and `/apps` for one folder, and lets no path lead out of the artifact. */
export const pathInArtifact = (path: unknown): string => resolveIn('/', textOf(path) ?? '').slice(1) || '.'

/** What an artifact holds. */
export class Contents {
  readonly files: Files = new Map()
  /** The paths of what is directly in each folder. */
  readonly folders = new Map([['.', new Set<string>()]])
  /** Folders whose files the checkout does not have, such as another repository's under `spec.include`. */
  readonly gaps: string[] = []
  /** The gaps that are submodules. The checkout does tell when one of these moves. */
  readonly unreadSubmodules: Files = new Map()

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
export function contentsOf(all: Files, { kind, spec }: FluxObject): Contents {
  const contents = new Contents()
  const recurses = Boolean(at(spec, 'recurseSubmodules'))
  const files = kind === 'GitRepository' && !recurses ? withEmptySubmodules(all) : all
  const isIgnored = ignoreTest(files, textOf(at(spec, 'ignore')))
  const sparse = textsOf(at(spec, 'sparseCheckout')).map(pathInArtifact)
  for (const [path, file] of files) {
    if (sparse.length > 0 && !sparse.some((folder) => isWithin(folder, path))) continue
    if (!file.folder && !isIgnored(path)) contents.addFile(path, file)
    else contents.addFolder(lineage(file.folder ? path : posix.dirname(path)).find((it) => !isIgnored(it, true)) ?? '.')
    if (recurses && file.folder === 'unread-submodule' && contents.has(path)) {
      contents.gaps.push(path)
      contents.unreadSubmodules.set(path, file)
    }
  }
  for (const include of listOf(at(spec, 'include'))) {
    contents.gaps.push(pathInArtifact(at(include, 'toPath') ?? at(include, 'repository', 'name')))
  }
  return contents
}

/** The files may have been read for another source too, which does take submodules. */
function withEmptySubmodules(files: Files): Files {
  const submodules = [...files].filter(([, { folder }]) => folder === 'submodule').map(([path]) => `${path}/`)
  if (submodules.length === 0) return files
  return new Map([...files].filter(([path]) => !submodules.some((submodule) => path.startsWith(submodule))))
}
