/** Follows a document's labels into the patches that it holds. */
import type { Manifest } from '../../repo/manifest.ts'
import { at, listOf, textOf } from '../../repo/values.ts'
import { type Document, parseDocuments } from '../../repo/yaml.ts'
import { findSites, type Label } from './sites.ts'

interface PlacedLabel extends Label {
  /** Costly, so asked only of a faulty label. */
  line(): number
}

const MAY_HOLD_LABELS = /labels|selector/i
/** The longest JSON pointer that is followed. */
const MAX_STEPS = 32

export function labelsOf({ file, type, ...document }: Manifest): PlacedLabel[] {
  if (!type) return labelsOfJsonPatch(document)
  const { labels, patches } = findSites(document.value, type)
  const inline = patches
    .filter(({ text }) => MAY_HOLD_LABELS.test(text))
    .flatMap(({ text, path }) =>
      [...parseDocuments(file, text)]
        .flatMap((patch) => ('value' in patch ? labelsOfPatch(patch) : []))
        .map((label) => ({ ...label, line: () => document.lineWithin(path, label.line()) })),
    )
  return [...place(labels, document), ...inline]
}

const place = (labels: Label[], { lineOf }: Document): PlacedLabel[] =>
  labels.map((label) => ({ ...label, line: () => lineOf(label.path) }))

const labelsOfPatch = (patch: Document): PlacedLabel[] =>
  Array.isArray(patch.value) ? labelsOfJsonPatch(patch) : place(findSites(patch.value).labels, patch)

/** Reads each operation as the piece of an object that it writes. */
function labelsOfJsonPatch({ value, lineOf }: Document): PlacedLabel[] {
  return listOf(value).flatMap((operation, index) => {
    const [start, ...steps] = textOf(at(operation, 'path'))?.split('/') ?? []
    if (start !== '' || steps.length > MAX_STEPS || !/^(add|replace)$/.test(textOf(at(operation, 'op')) ?? ''))
      return []
    const piece = steps.reduceRight(
      (inner, step) =>
        /^(\d+|-)$/.test(step) ? [inner] : { [step.replaceAll('~1', '/').replaceAll('~0', '~')]: inner },
      at(operation, 'value'),
    )
    return findSites(piece).labels.map((label) => ({
      ...label,
      line: () => lineOf([index, 'value', ...label.path.slice(steps.length)]),
    }))
  })
}
