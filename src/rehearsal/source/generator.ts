/**
 * The artifacts that an ArtifactGenerator would copy together, by source-watcher's rules. artifacts.ts calls this as
 * the layers are built, so that one on an ExternalArtifact has its files.
 */
import { createHash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join, posix } from 'node:path'
import { dump, load } from 'js-yaml'
import picomatch from 'picomatch/posix.js'
import { type FluxObject, referenceId } from '../../flux/objects.ts'
import { at, isMapping, listOf, mergeMaps, textOf, textsOf } from '../../repo/values.ts'
import { Contents, pathInArtifact } from './contents.ts'
import { readFile, type SourceFile } from './files.ts'

interface Copy {
  from: string
  to: string
  exclude?: string[]
  strategy?: string
}

interface Output {
  name: string
  copy: Copy[]
}

/** What an ArtifactGenerator makes. If one copy fails, it publishes none of its outputs. */
export interface Generated {
  /** By the id of the ExternalArtifact. */
  outputs: Map<string, Contents>
  failure?: string
}

const GLOB_CHARACTER = /[*?[\]]/
const matcher = (glob: string): ((path: string) => boolean) => {
  const matches = picomatch(glob, { dot: true })
  return (path) => matches(path)
}
const splitAlias = (path = '') => /^@([^/]*)\/?(.*)$/.exec(path)?.slice(1) ?? []

export function generate(generator: FluxObject, sourceId: string, source: Contents, scratch: string): Generated {
  const aliases = (generator.spec?.sources ?? []).filter((it) => referenceId(generator, it) === sourceId)
  const isOurs = (path?: string) => aliases.some(({ alias }) => alias === splitAlias(path)[0])
  const generated: Generated = { outputs: new Map() }
  for (const { name, copy } of outputsOf(generator, source)) {
    const output = new Contents()
    generated.outputs.set(referenceId(generator, { kind: 'ExternalArtifact', name }), output)
    for (const step of copy) {
      const [from = '', to = ''] = [step.from, step.to].map((path) => pathInArtifact(splitAlias(path)[1]))
      if (!isOurs(step.from) || step.strategy === 'Extract' || source.isGap(from)) output.gaps.push(to)
      else if (!copyInto(output, source, step, scratch)) generated.failure ??= `no files match pattern '${step.from}'`
    }
  }
  return generated
}

/** A `pathPattern` repeats the outputs for each folder that it matches. */
function outputsOf({ spec }: FluxObject, source: Contents): Output[] {
  const isCopy = (step: unknown): step is Copy => ['from', 'to'].every((field) => typeof at(step, field) === 'string')
  const outputs = (spec?.artifacts ?? []).map((it) => ({ name: it.name, copy: listOf(at(it, 'copy')).filter(isCopy) }))
  const steps = splitAlias(textOf(at(spec, 'pathPattern')))[1]?.replace(/\/$/, '')
  if (!steps) return outputs
  const names = [...steps.matchAll(/\{(\w+)\}/g)].map(([placeholder]) => placeholder)
  const literal = (text: string) => text.replace(/[^\w/]/g, '\\$&')
  const pattern = new RegExp(
    `^${steps
      .split(/\{\w+\}/)
      .map(literal)
      .join('([^/]+)')}$`,
  )
  return [...source.folders.keys()].flatMap((folder) => {
    const values = pattern.exec(folder)?.slice(1)
    if (!values) return []
    const fill = (text: string) => text.replace(/\{\w+\}/g, (name) => values[names.indexOf(name)] ?? name)
    return outputs.map(({ name, copy }) => ({
      name: fill(name).toLowerCase(),
      copy: copy.map((step) => ({ ...step, from: fill(step.from), to: fill(step.to) })),
    }))
  })
}

/** Copies as `cp -r` does, and says whether there was anything to copy. */
function copyInto(output: Contents, source: Contents, { from, to, exclude, strategy }: Copy, scratch: string) {
  const pattern = pathInArtifact(splitAlias(from)[1])
  const target = pathInArtifact(splitAlias(to)[1])
  const steps = pattern.split('/')
  const firstGlob = steps.findIndex((step) => GLOB_CHARACTER.test(step))
  const root = (firstGlob < 0 ? pattern : steps.slice(0, firstGlob).join('/')) || '.'
  const exclusions = textsOf(exclude)
    .filter(Boolean)
    .map((glob) => matcher(glob.includes('/') ? glob : `**/${glob}`))
  const isExcluded = (path: string) =>
    exclusions.some((matches) => matches(path) || matches(posix.relative(root, path)))

  function place(path: string, destination: string, merges: boolean): void {
    if (isExcluded(path)) return
    const [file, earlier] = [source.files.get(path), output.files.get(destination)]
    if (file) output.addFile(destination, merges && earlier ? merged(earlier, file, scratch) : file)
    else output.addFolder(destination)
    for (const entry of source.folders.get(path) ?? [])
      place(entry, posix.join(destination, posix.basename(entry)), false)
  }

  if (firstGlob < 0) {
    const intoFolder = to.endsWith('/') || output.folders.has(target) || source.folders.has(pattern)
    if (source.has(pattern))
      place(pattern, intoFolder ? posix.join(target, posix.basename(pattern)) : target, strategy === 'Merge')
    return source.has(pattern)
  }
  // To Go's glob, `**` is one level. Folders are then copied whole.
  const matches = [...source.files.keys(), ...source.folders.keys()].filter(matcher(pattern.replace(/\*+/g, '*')))
  const prefix = pattern.endsWith('/**') ? pattern.slice(0, -2) : ''
  for (const path of matches) {
    place(path, posix.join(target, path.startsWith(prefix) ? path.slice(prefix.length) : path), strategy === 'Merge')
  }
  return matches.some((path) => !isExcluded(path))
}

/** Merges two files as Helm merges values. The result is named by its hash, so that equal results are one file. */
function merged(earlier: SourceFile, later: SourceFile, scratch: string): SourceFile {
  try {
    const [a, b] = [load(readFile(earlier)), load(readFile(later)) ?? {}]
    const text = dump(isMapping(a) && isMapping(b) ? mergeMaps(a, b) : b)
    const disk = join(scratch, createHash('sha256').update(text).digest('hex'))
    writeFileSync(disk, text)
    return { name: later.name, disk }
  } catch {
    // Whatever reads the malformed file will report it.
    return later
  }
}
