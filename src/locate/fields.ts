/** Lists the lines of a document or a text, each with the field that it sets. */
import type { Location } from '../findings.ts'
import { oncePer } from '../once.ts'
import type { KubernetesObject } from '../repo/manifest.ts'
import { at, isMapping, listOf, type Path, textOf, valueAt } from '../repo/values.ts'
import type { Document } from '../repo/yaml.ts'

/** An item of a list. A strategic merge patch knows it by name alone, and a JSON patch by index alone. */
interface Item {
  list: string
  index?: number
  name?: string
}

export interface FieldLine {
  /** The path without its list items, such as `.spec.ports.port`. */
  keys: string
  items: Item[]
  /** The field's value. It is absent for a mapping or a list. */
  text?: string
  /** An overlay or a layer sets it, and so overrides the manifest. */
  overrides?: boolean
  location: Location
}

/** Where a field lies in an object. */
export type Position = Omit<FieldLine, 'text' | 'location'>
/** A manifest or a patch, with the lines of its values. */
export type ParsedYaml = Pick<KubernetesObject, 'file' | 'value' | 'lineOf'> & Partial<Pick<Document, 'lineWithin'>>

export const ROOT: Position = { keys: '', items: [] }
/** A YAML alias can hold itself, so the walk needs a limit. */
const MAX_DEPTH = 30

export const lastKey = (keys: string): string => keys.slice(keys.lastIndexOf('.') + 1)

/** The position one key or one list item further in. */
export const step = (from: Position, key: string | Omit<Item, 'list'>): Position =>
  typeof key === 'string'
    ? { ...from, keys: `${from.keys}.${key}` }
    : { ...from, items: [...from.items, { list: lastKey(from.keys), ...key }] }

const PATH_STEP = /\.([^.[]+)|\[((?:[^\]"]|"[^"]*")*)\]/g

/** Reads keys and indexes, or a path as the API server writes it: `.spec.containers[name="web"].ports[0]`. */
export function positionOf(field: Path | string): Position {
  if (typeof field !== 'string')
    return field.reduce((from, key) => step(from, typeof key === 'number' ? { index: key } : key), ROOT)
  return [...field.replace(/^\.?/, '.').matchAll(PATH_STEP)].reduce((from, [, key, inside = '']) => {
    if (/^\d+$/.test(inside)) return step(from, { index: Number(inside) })
    return step(from, key ?? (inside.includes('=') ? { name: /\bname="(.*?)"/.exec(inside)?.[1] } : inside))
  }, ROOT)
}

/** Reads a text that is no manifest, such as values, variables or a template, as a `key: value` or `KEY=value` a line. */
export function linesOfText(text: string, locate: (line: number) => Location, from = ROOT): FieldLine[] {
  let parents: { indent: number; position: Position }[] = []
  return text.split('\n').flatMap((line, index) => {
    if (/^\s*(?:#|$)/.test(line)) return []
    const [, { length: indent } = '', key, value] = /^([\s-]*)(?:([\w.-]+) ?[:=] *)?["']?([^"']*)/.exec(line) ?? []
    parents = parents.filter((parent) => parent.indent < indent)
    const parent = parents.at(-1)?.position ?? from
    const position = key ? step(parent, key) : parent
    parents.push({ indent, position })
    return { ...position, text: value, location: locate(index + 1) }
  })
}

/** Where a line of the multi-line string at `path` lies in its file. */
export const locationWithin = (
  { file, lineOf, lineWithin = lineOf }: ParsedYaml,
  path: Path,
  line: number,
): Location => ({
  file,
  line: lineWithin(path, line),
})

/** The lines of the value at `path` in a document, which stands for the field at `position` in the object. */
export function linesAt(source: ParsedYaml, path: Path = [], position = ROOT, isPatch = false): FieldLine[] {
  const value = valueAt(source.value, path)
  if (value === undefined || path.length > MAX_DEPTH) return []
  const text = textOf(value)
  const own = { ...position, text, location: { file: source.file, line: source.lineOf(path) } }
  if (text?.includes('\n')) return [own, ...linesOfText(text, (line) => locationWithin(source, path, line), position)]
  const children = isMapping(value)
    ? Object.keys(value).map((key) => [key, key] as const)
    : listOf(value).map((it, index) => [index, { name: textOf(at(it, 'name')), ...(!isPatch && { index }) }] as const)
  const below = children.flatMap(([key, next]) => linesAt(source, [...path, key], step(position, next), isPatch))
  return position.keys === '' ? below : [own, ...below]
}

export const linesOfManifest = oncePer((manifest: KubernetesObject) => linesAt(manifest))

/** Whether a line only says which object this is. */
export const identifiesObject = ({ keys }: FieldLine): boolean =>
  /^\.(?:apiVersion|kind|metadata(?:\.name)?)$/.test(keys)

/** An image's repository, and its tag or digest. */
export function partsOfImage(image: string): [string, string | undefined] {
  const [, name = image, tag] = /^([^@]+?)(?::([^/:@]+))?(?:@.*)?$/.exec(image) ?? []
  return [name, tag ?? image.split('@')[1]]
}
