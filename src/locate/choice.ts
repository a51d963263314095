/** Chooses the line at fault among those that set an object's fields. */
import { posix } from 'node:path'
import { fieldIn } from '../flux/field-path.ts'
import { type Edits, isChanged } from './edits.ts'
import { type FieldLine, identifiesObject, lastKey, type Position, partsOfImage, positionOf } from './fields.ts'
import type { Hint } from './place.ts'

/** The value that the API server or Flux quotes in an error. */
const ECHOED_VALUE = /(?:(?:Invalid|Unsupported|Duplicate) value: "?|\{Value:)([^\s":}]+)/

const highest = (lines: FieldLine[], score: (line: FieldLine) => number) =>
  lines.toSorted((a, b) => score(b) - score(a))[0]

/** Whether a line is in the same list items as a field, as far as both know them by name or by index. */
const isInItems = (line: FieldLine, { items }: Position, by: 'name' | 'index') =>
  items.every((item, index) => item[by] === undefined || [item[by], undefined].includes(line.items[index]?.[by]))

/** `isRelease` says that the lines are a HelmRelease's, so the hint may be about an object that its chart renders. */
export function chooseLine(all: FieldLine[], hint: Hint, edits: Edits, isRelease: boolean): FieldLine | undefined {
  const {
    container,
    image = '',
    error = '',
    field = fieldIn(error),
    text: value = ECHOED_VALUE.exec(error)?.[1],
  } = hint
  // The lines of other containers can't be at fault.
  const lines = all.filter(
    ({ items }) => !items.some(({ list, name }) => container && name && /ontainers$/.test(list) && name !== container),
  )
  const leaves = lines.filter((line) => line.text !== undefined && !identifiesObject(line))
  const words = new Set(error.split(/[^\w-]+/))

  const isEdited = ({ location }: FieldLine) => isChanged(edits, location)
  const hasValue = ({ keys, text }: FieldLine) =>
    text !== undefined && text === value && !keys.endsWith('ontainers.name')
  const hasImage = ({ keys, text }: FieldLine) =>
    Boolean(text) && (text === image || (/image|tag|version|digest/i.test(keys) && text === partsOfImage(image)[1]))
  const isNamed = ({ keys, text = '' }: FieldLine) =>
    text !== '' && (words.has(lastKey(keys)) || (text.length > 3 && error.includes(text)))
  const isFailingTemplate = ({ location: { file } }: FieldLine) => error.includes(`/templates/${posix.basename(file)}`)
  const isFailingLine = ({ location: { file, line } }: FieldLine) => error.includes(`/${posix.basename(file)}:${line}:`)
  /** Each sign outweighs all that follow it. */
  const signs = [
    isFailingLine,
    hasValue,
    isEdited,
    isFailingTemplate,
    isNamed,
    hasImage,
    (line: FieldLine) => line.overrides,
  ]
  const score = (line: FieldLine) => signs.reduce((sum, sign) => 2 * sum + Number(Boolean(sign(line))), 0)

  const isWholePath = typeof field !== 'string' || field.startsWith('.')
  /** The field's own line, or one below it that stands out. A field that is not written gets its parent's. */
  function atField(position: Position): FieldLine | undefined {
    const { keys, items } = position
    const found = lines.filter((line) => {
      const start = `${line.keys}.`.indexOf(`${keys}.`)
      const isHere = (isWholePath ? start === 0 : start >= 0) && line.items.length >= items.length
      const standsOut = line.keys.endsWith(keys) || isEdited(line) || hasValue(line) || hasImage(line)
      return isHere && standsOut && isInItems(line, position, 'name')
    })
    // A patch can reorder a list, so the value outweighs the index.
    const inPlace = found.filter((line) => hasValue(line) || isInItems(line, position, 'index'))
    const best = highest(inPlace.length > 0 ? inPlace : found, score)
    const parent = keys.slice(0, keys.lastIndexOf('.'))
    if (best || !isWholePath || isRelease || parent.lastIndexOf('.') <= 0) return best
    return atField({ keys: parent, items: items.filter(({ list }) => `${parent}.`.includes(`.${list}.`)) })
  }

  const hinted = (field ? atField(positionOf(field)) : undefined) ?? highest(leaves.filter(hasValue), score)
  // In a release, the field of a rendered object is only a guess.
  if (hinted && (!isRelease || isEdited(hinted) || (hint.field && isWholePath))) return hinted

  const name = lines.find(({ keys }) => keys === '.metadata.name')
  // Every line of a new manifest is changed, so there it takes another sign to single one out.
  const isNew = name !== undefined && isEdited(name)
  const edited = leaves.filter((line) => isEdited(line) && (!isNew || isNamed(line) || hasImage(line)))
  const beforeRemoval = leaves.find(({ location: { file, line } }) =>
    edits.get(file)?.removed.some((it) => it.line === line),
  )
  const guesses = leaves.filter(
    (line) =>
      hasImage(line) ||
      (container && line.keys.endsWith('ontainers.image')) ||
      (line.keys.startsWith('.spec.values.') && isNamed(line)),
  )
  return highest(edited, score) ?? hinted ?? beforeRemoval ?? highest(guesses, score) ?? name
}
