/** Finds the line in a layer's files for what is no object's field: a removal, a variable, or an error of the build. */
import { posix } from 'node:path'
import type { Location, ObjectRef } from '../findings.ts'
import { resolveIn } from '../repo/kustomize.ts'
import { isKustomizationFile, isYamlFile } from '../repo/tree.ts'
import { type Edits, isChanged } from './edits.ts'
import { lastKey, linesOfManifest } from './fields.ts'
import type { Manifests } from './manifests.ts'
import type { Hint, Place } from './place.ts'

interface LayerFiles {
  files: string[]
  manifests: Manifests
  edits: Edits
}

/** A line of the files or, where they have none, what to look for in the layer's own Kustomization. */
type Found = Location | Hint

function firstEdit(files: string[], edits: Edits): Location | undefined {
  const [first] = files.flatMap((file) => {
    const [line = edits.get(file)?.removed[0]?.line] = edits.get(file)?.added ?? []
    return line ? { file, line } : []
  })
  return first
}

/** What is removed has no line left. The nearest is where its manifest was, or where its file was listed. */
function lineOfRemoval({ name }: ObjectRef, { files, edits }: LayerFiles): Found {
  const edited = files.filter((file) => edits.has(file))
  for (const file of edited) {
    const gone = edits.get(file)?.removed.find(({ text }) => /\bname: +["']?([^\s"']+)/.exec(text)?.[1] === name)
    if (gone) return { file, line: gone.line + Number(edits.get(file)?.added.has(gone.line + 1)) }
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

function lineOfBuildError(error: string, layer: LayerFiles): Found {
  const { files, manifests, edits } = layer
  if (/path not found/.test(error)) return { field: '.spec.path' }
  if (/substitute from/.test(error)) return { field: '.spec.postBuild.substituteFrom' }
  const unset = /variable not set \(strict mode\): "(\w+)"/.exec(error)?.[1]
  if (unset) return lineOfVariable(unset, layer)

  // Flux builds in a temporary folder, so only the end of a path in its error is the repository's.
  const isNamed = (path: string) => error.includes(posix.basename(path))
  const rank = (file: string) => 2 * Number(isNamed(file)) + Number(edits.has(file))
  const suspects = files.toSorted((a, b) => rank(b) - rank(a))
  // kustomize counts lines from the start of each document, so only our own parser knows the line in the file.
  for (const file of /yaml: |YAML/.test(error) ? suspects.filter(isYamlFile) : []) {
    const broken = manifests.documentsOf(file).find((document) => 'reason' in document)
    if (broken) return { file, line: Math.min(broken.line, manifests.textOf(file).trimEnd().split('\n').length) }
  }
  const unknownField = /unknown field "(\w+)"/.exec(error)?.[1]
  const wrong = manifests
    .kustomizationsIn(files)
    .flatMap(linesOfManifest)
    .find(({ keys, text, location }) => {
      const path =
        /^\.(?:resources|bases|components)$|\.(?:path|files|envs|patchesStrategicMerge)$/.test(keys) &&
        text?.replace(/^[^=]*=/, '')
      const isMissing = path && isNamed(path) && !manifests.has(resolveIn(posix.dirname(location.file), path), files)
      return isMissing || lastKey(keys) === unknownField
    })
  const [named] = suspects.filter(isNamed)
  const line = Number(/\byaml: (?:unmarshal errors:\s+)?line (\d{1,9}):/.exec(error)?.[1] ?? 1)
  return wrong?.location ?? firstEdit(suspects, edits) ?? (named ? { file: named, line } : { field: '.spec.path' })
}

export function lineInLayer(place: Extract<Place, { layer: string }>, layer: LayerFiles): Found {
  if ('removed' in place) return lineOfRemoval(place.removed, layer)
  if ('variable' in place) return lineOfVariable(place.variable, layer)
  return lineOfBuildError(place.buildError, layer)
}
