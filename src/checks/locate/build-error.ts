/** The file and line that a build error names. Flux builds in a temporary folder, so only the path's end is ours. */
import { posix } from 'node:path'
import type { Location } from '../../findings.ts'
import type { Tree } from '../../repo/tree.ts'
import { parseDocuments } from '../../repo/yaml.ts'

export interface NamedFile {
  /** The folders and the file that the message names, outermost first. */
  paths: string[]
  line: number
}

const TEMPORARY = /^.*?\/kustomization(?:-\d+)?\//
const FILE = /(?:YAML from |in File: |accumulating resources from '|reading )([^\s':]{1,999}\.(?:ya?ml|json))/g
const FOLDER = /(?:of path|from) '(\/[^\s']{1,999})'/g

export function fileNamedIn(message: string): NamedFile | undefined {
  const line = /\byaml: (?:unmarshal errors:\s+)?line (\d{1,9}):/.exec(message)?.[1]
  if (!line) return undefined
  const last = (pattern: RegExp) => [...message.matchAll(pattern)].at(-1)?.[1]
  const isKustomization = /invalid Kustomization/.test(message)
  const file = isKustomization ? 'kustomization.yaml' : last(FILE)
  const folder = [...message.matchAll(FOLDER)]
    .map(([, path = '']) => path)
    .findLast((path) => !/\.(?:ya?ml|json)$/.test(path))
  if (!file) return undefined
  const paths = file.startsWith('/') || !folder ? [file] : [folder, file]
  return {
    paths: paths.map((path) => (path.startsWith('/') ? path.replace(TEMPORARY, '/') : path)),
    line: Number(line),
  }
}

/** `folder` is the layer's `spec.path`. The artifact may have been made from a subfolder of the repository. */
export function locateFile({ paths, line }: NamedFile, folder: string, { files, read }: Tree): Location | undefined {
  const resolved = posix.resolve('/', folder, ...paths)
  // Flux leaves the layer's own folder out of some messages.
  for (const wanted of [resolved, posix.join('/', folder, resolved)]) {
    const matches = files.includes(wanted.slice(1)) ? [wanted.slice(1)] : files.filter((file) => file.endsWith(wanted))
    const [file] = matches
    if (file && matches.length === 1) return { file, line: lineInFile(file, read(file), line) }
  }
  return undefined
}

/** kustomize counts lines from the start of each document, so past the first only our own parser knows the file's. */
function lineInFile(file: string, text: string, named: number): number {
  const [first, ...later] = parseDocuments(file, text)
  const broken = first && 'value' in first ? later.find((document) => 'line' in document) : undefined
  return broken?.line ?? named
}
