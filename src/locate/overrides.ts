/** The lines with which a kustomization file or a Flux Kustomization sets the fields of an object, or generates it. */
import { posix } from 'node:path'
import type { ObjectRef } from '../findings.ts'
import { resolveIn } from '../repo/kustomize.ts'
import { at, isMapping, listOf, type Path, textOf, textsOf, valueAt } from '../repo/values.ts'
import { parseDocuments } from '../repo/yaml.ts'
import {
  type FieldLine,
  identifiesObject,
  lastKey,
  linesAt,
  linesOfText,
  locationWithin,
  type ParsedYaml,
  type Position,
  partsOfImage,
  ROOT,
  step,
} from './fields.ts'
import { type Manifests, mayBecome } from './manifests.ts'

const OVERRIDE: Position = { ...ROOT, overrides: true }

/** The fields of an overlay or a layer that set a field of every object. */
const COMMON_FIELDS = {
  namespace: '.metadata.namespace',
  targetNamespace: '.metadata.namespace',
  commonLabels: '.metadata.labels',
  commonAnnotations: '.metadata.annotations',
  'commonMetadata.labels': '.metadata.labels',
  'commonMetadata.annotations': '.metadata.annotations',
}

/** A Flux Kustomization has in its `spec` what a kustomization file has at its top. */
const rootOf = ({ value }: ParsedYaml): Path => (at(value, 'spec') ? ['spec'] : [])

/** A JSON pointer, in which `-` is a new item at the end of a list. */
function positionOfPointer(pointer: string): Position {
  const [, ...keys] = pointer.split('/')
  return keys.reduce((from, key) => {
    if (/^\d+$/.test(key)) return step(from, { index: Number(key) })
    return step(from, key === '-' ? {} : key.replaceAll('~1', '/'))
  }, OVERRIDE)
}

/** A JSON patch is a list of operations. Anything else is a strategic merge patch. */
function linesOfPatch(patch: ParsedYaml): FieldLine[] {
  if (!Array.isArray(patch.value)) return linesAt(patch, [], OVERRIDE, true).filter((line) => !identifiesObject(line))
  return patch.value.flatMap((operation, index) => {
    const position = positionOfPointer(textOf(at(operation, 'path')) ?? '')
    const target = linesAt(patch, [index, 'path'], position).map((line) => ({ ...line, text: undefined }))
    return [...linesAt(patch, [index, 'value'], position, true), ...target]
  })
}

/** Something that an overlay or a layer does to the objects that `target` selects. */
interface Override {
  target: { kind?: string; name?: string }
  lines: FieldLine[]
  /** The patch's own file, which is therefore no manifest. */
  file?: string
}

/** A patch with no `target` selects the object that it names itself. */
const targetOf = (selector: unknown, value?: unknown): Override['target'] => ({
  kind: textOf(at(selector ?? value, 'kind')),
  name: textOf(selector ? at(selector, 'name') : at(value, 'metadata', 'name')),
})

/** A target's name may be a pattern. It is the repository's text, so it is not run: its plain parts must occur. */
export const selects = ({ target: { kind, name } }: Override, ref: ObjectRef, written: string): boolean =>
  (kind?.split(/\W+/).includes(ref.kind) ?? true) &&
  (name === undefined ||
    [ref.name, written].includes(name) ||
    (/[*+|$]/.test(name) &&
      name.split('|').some((it) => it.split(/\.[*+]|[()^$]/).every((part) => ref.name.includes(part)))))

/** The patches, replicas and common fields of a kustomization file or a Flux Kustomization. */
export function overridesIn(source: ParsedYaml, manifests: Manifests): Override[] {
  const root = rootOf(source)
  const entries = (...fields: string[]) =>
    fields.flatMap((field) =>
      listOf(valueAt(source.value, [...root, field])).map((entry, index) => ({ entry, path: [...root, field, index] })),
    )
  const patches = entries('patches', 'patchesStrategicMerge', 'patchesJson6902').flatMap(({ entry, path }) => {
    const text = textOf(at(entry, 'patch') ?? entry)
    const isInline = at(entry, 'patch') !== undefined || text?.includes('\n')
    const file = isInline ? undefined : resolveIn(posix.dirname(source.file), textOf(at(entry, 'path')) ?? text ?? '')
    const textAt = isMapping(entry) ? [...path, 'patch'] : path
    const documents = file ? manifests.documentsOf(file) : [...parseDocuments(source.file, text ?? '')]
    return documents.flatMap((document) => {
      if (!('value' in document)) return []
      const lineOf = (inner: Path) => locationWithin(source, textAt, document.lineOf(inner)).line
      const patch = file ? { ...document, file } : { file: source.file, value: document.value, lineOf }
      return { target: targetOf(at(entry, 'target'), patch.value), lines: linesOfPatch(patch), file }
    })
  })
  const setting = (path: Path, keys: string) => linesAt(source, path, { ...OVERRIDE, keys })
  const replicas = entries('replicas').map(({ entry, path }) => ({
    target: { name: textOf(at(entry, 'name')) },
    lines: setting([...path, 'count'], '.spec.replicas'),
  }))
  const common = Object.entries(COMMON_FIELDS).flatMap(([field, keys]) => setting([...root, ...field.split('.')], keys))
  return [...patches, ...replicas, { target: {}, lines: common }]
}

/** The lines of the `images` entries that rewrite one of the lines `written`. */
export function imageOverrides(source: ParsedYaml, written: FieldLine[]): FieldLine[] {
  const root = rootOf(source)
  return listOf(valueAt(source.value, [...root, 'images'])).flatMap((entry, index) =>
    written
      .filter(({ keys, text = '' }) => lastKey(keys) === 'image' && partsOfImage(text)[0] === textOf(at(entry, 'name')))
      .flatMap(({ keys, items }) =>
        ['newTag', 'digest', 'newName'].flatMap((key) =>
          linesAt(source, [...root, 'images', index, key], { keys, items, overrides: true }),
        ),
      ),
  )
}

/** The lines of the generator in a kustomization file that makes a ConfigMap or a Secret, and of the files it reads. */
export function linesOfGenerator(source: ParsedYaml, { kind, name }: ObjectRef, manifests: Manifests): FieldLine[] {
  const field = { ConfigMap: 'configMapGenerator', Secret: 'secretGenerator' }[kind] ?? ''
  return listOf(at(source.value, field)).flatMap((entry, index) => {
    const written = textOf(at(entry, 'name'))
    if (written === undefined || !mayBecome(written, name)) return []
    const data = step(ROOT, 'data')
    const literals = textsOf(at(entry, 'literals')).flatMap((text, item) =>
      linesOfText(text, () => locationWithin(source, [field, index, 'literals', item], 0), data),
    )
    const files = ['files', 'envs'].flatMap((list) =>
      textsOf(at(entry, list)).flatMap((text) => {
        const [path = '', key = posix.basename(path)] = text.split('=').reverse()
        const file = resolveIn(posix.dirname(source.file), path)
        return linesOfText(
          manifests.textOf(file),
          (line) => ({ file, line }),
          list === 'files' ? step(data, key) : data,
        )
      }),
    )
    return [...linesAt(source, [field, index, 'name'], { ...ROOT, keys: '.metadata.name' }), ...literals, ...files]
  })
}
