/** Describes a chart whose files are in this repository, without loading it, to tell whether it changes. */
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { posix } from 'node:path'
import type { Location } from '../../../findings.ts'
import { oncePer } from '../../../once.ts'
import { at, listOf, textOf } from '../../../repo/values.ts'
import { type Contents, pathInArtifact } from '../../source/contents.ts'
import { type Files, readFile, type SourceFile } from '../../source/files.ts'
import { parseStrings } from './yaml.ts'

export interface ChartInRepository {
  path: string
  name?: string
  version?: string
  versionAt?: Location
  /** The first path that the chart needs and the artifact lacks, and the field that names it. */
  missing?: { path: string; field: string }
  /** Two charts have the same key if their files, values files and local dependencies are the same. */
  filesKey: string
  /** Flux packages the chart for each revision of its source, and not only for a new version. */
  everyRevision: boolean
}

export const digestOf = oncePer(({ disk }: SourceFile) => createHash('sha256').update(readFileSync(disk)).digest('hex'))

/** The files below a folder, by their paths from there. */
export function filesIn(contents: Contents, folder: string): Files {
  const walk = (path: string): string[] =>
    contents.files.has(path) ? [path] : [...(contents.folders.get(path) ?? [])].flatMap(walk)
  return new Map(
    walk(folder).map((path) => [posix.relative(`/${folder}`, `/${path}`), contents.files.get(path) as SourceFile]),
  )
}

/** The folder of a dependency whose repository is `file://`. */
export const localPathOf = (chartPath: string, repository: string): string | undefined =>
  repository.startsWith('file://')
    ? pathInArtifact(posix.join(chartPath, repository.slice('file://'.length)))
    : undefined

/** Many releases may share a chart, so each is read once. */
const readerOf = oncePer((contents: Contents) => oncePer((path: string) => describeChart(contents, path)))
export const chartAt = (contents: Contents, path: string) => readerOf(contents)(path)

function describeChart(contents: Contents, path: string): Omit<ChartInRepository, 'everyRevision'> {
  const file = contents.files.get(posix.join(path, 'Chart.yaml'))
  const text = file ? readFile(file) : ''
  const metadata = parseStrings(text)
  const local = listOf(at(metadata, 'dependencies')).flatMap(
    (it) => localPathOf(path, textOf(at(it, 'repository')) ?? '') ?? [],
  )
  const files = [path, ...local].map((folder) =>
    [...filesIn(contents, folder)].map(([name, it]) => `${name} ${digestOf(it)}`).sort(),
  )
  const line = text.split('\n').findIndex((it) => /^["']?version["']?\s*:/.test(it)) + 1
  return {
    path,
    name: textOf(at(metadata, 'name')),
    version: textOf(at(metadata, 'version')),
    versionAt: file && { file: file.name, line: line || 1 },
    missing: file || contents.files.has(path) ? undefined : { path, field: 'chart' },
    filesKey: createHash('sha256').update(JSON.stringify(files)).digest('hex'),
  }
}
