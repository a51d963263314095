/** Finds the line in a layer's files for what is no object's field: a removal, a variable, or an error of the build. */

import { posix } from 'node:path'
import type { Location, ObjectRef } from '../findings.ts'
import { unsetVariableIn } from '../flux/failure-text.ts'
import { resolveIn } from '../repo/kustomize.ts'
import { isKustomizationFile, isYamlFile } from '../repo/tree.ts'
import { type Edits, isChanged } from './edits.ts'
import { type FieldLine, lastKey, linesOfManifest } from './fields.ts'
import type { Manifests } from './manifests.ts'
import type { Hint, Place } from './place.ts'

interface LayerFiles {
  files: string[]
  manifests: Manifests
  edits: Edits
}

/** A line of the files or, where they have none, what to look for in the layer's own Kustomization. */
type Found = Location | Hint

/** The fields of a kustomization file that hold paths. */
const PATH_FIELD = /^\.(?:resources|bases|components)$|\.(?:path|files|envs|patchesStrategicMerge)$/

/** The first edited line of the first of these files that has one. */
function firstEdit(files: string[], edits: Edits): Location | undefined {
  for (const file of files) {
    const { added = [], removed = [] } = edits.get(file) ?? {}
    const line = [...added][0] ?? removed[0]?.line
    if (line) return { file, line }
  }
  return undefined
}

/** What is removed has no line left. The nearest is where its manifest was, or where its file was listed. */
function lineOfRemoval({ name }: ObjectRef, { files, edits }: LayerFiles): Found {
  const edited = files.filter((file) => edits.has(file))
  for (const file of edited) {
    const gone = edits.get(file)?.removed.find(({ text }) => /\bname: +["']?([^\s"']+)/.exec(text)?.[1] === name)
    if (!gone) continue
    const replacement = { file, line: gone.line + 1 }
    return isChanged(edits, replacement) ? replacement : { file, line: gone.line }
  }
  return firstEdit(edited.filter(isKustomizationFile), edits) ?? {}
}

function lineOfVariable(name: string, { files, manifests, edits }: LayerFiles): Found {
  const uses = (text: string) =>
    !/^\s*#/.test(text) && [...text.matchAll(/(?<!\$)\$\{(\w+)/g)].some(([, it]) => it === name)
  const lines = files
    .filter((file) => manifests.textOf(file).includes(name))
    .flatMap((file) =>
      manifests
        .textOf(file)
        .split('\n')
        .flatMap((text, index) => (uses(text) ? { file, line: index + 1 } : [])),
    )
  return lines.find((it) => isChanged(edits, it)) ?? lines[0] ?? { field: '.spec.postBuild' }
}

/** Flux builds in a temporary folder, so only the end of a path in its error is the repository's. */
const isNamedIn = (error: string, path: string) => error.includes(posix.basename(path))

/** kustomize counts lines from the start of each document, so only our own parser knows the line in the file. */
function lineOfSyntaxError(files: string[], manifests: Manifests): Location | undefined {
  for (const file of files.filter(isYamlFile)) {
    const broken = manifests.documentsOf(file).find((document) => 'reason' in document)
    if (broken) return { file, line: Math.min(broken.line, manifests.textOf(file).trimEnd().split('\n').length) }
  }
  return undefined
}

/** The line of a kustomization file with the missing path, or the unknown field, that an error names. */
function lineOfBadEntry(error: string, { files, manifests }: LayerFiles): Location | undefined {
  const unknownField = /unknown field "(\w+)"/.exec(error)?.[1]
  function isBad({ keys, text, location }: FieldLine): boolean {
    const path = PATH_FIELD.test(keys) && text?.replace(/^[^=]*=/, '')
    const isMissing =
      path && isNamedIn(error, path) && !manifests.has(resolveIn(posix.dirname(location.file), path), files)
    return isMissing || lastKey(keys) === unknownField
  }
  return manifests.kustomizationsIn(files).flatMap(linesOfManifest).find(isBad)?.location
}

function linesOfBuildError(error: string, layer: LayerFiles): Found[] {
  const { files, manifests, edits } = layer
  if (/path not found/.test(error)) return [{ field: '.spec.path' }]
  if (/substitute from/.test(error)) return [{ field: '.spec.postBuild.substituteFrom' }]
  const unset = unsetVariableIn(error)
  if (unset) return [lineOfVariable(unset, layer)]

  const rank = (file: string) => 2 * Number(isNamedIn(error, file)) + Number(edits.has(file))
  const suspects = files.toSorted((a, b) => rank(b) - rank(a))
  const syntaxError = /yaml: |YAML/.test(error) ? lineOfSyntaxError(suspects, manifests) : undefined
  const found = syntaxError ?? lineOfBadEntry(error, layer) ?? firstEdit(suspects, edits)
  if (found) return [found]
  const file = suspects.find((it) => isNamedIn(error, it))
  const line = Number(/\byaml: (?:unmarshal errors:\s+)?line (\d{1,9}):/.exec(error)?.[1] ?? 1)
  // No file of the layer was edited, so an edit to its own spec, such as a patch or a component, may be the cause.
  return [file ? { file, line } : { field: '.spec.path' }, { error }]
}

export function linesInLayer(place: Extract<Place, { layer: string }>, layer: LayerFiles): Found[] {
  if ('removed' in place) return [lineOfRemoval(place.removed, layer)]
  if ('variable' in place) return [lineOfVariable(place.variable, layer)]
  return linesOfBuildError(place.buildError, layer)
}
