/**
 * What Kyverno's variables hold on a DELETE. There is only the old object, and Kyverno puts it in place of
 * `request.object` inside `{{ }}` alone: in a bare JMESPath expression, `request.object` is null.
 */
import { at, stringsIn, textOf } from '../../repo/values.ts'

export type TextTest = (text: string) => boolean

const LITERAL = /\{\{[^{}]*\}\}|'[^']*'|`[^`]*`|"[^"]*"/g
const SUBSCRIPT = /(?<=[\w.\]*])(?:\[[^[\]]*\]|\{[^{}]*\})/g
/** A function that gets the null, written ∅, as an argument or through a pipe. Only four functions accept a null. */
const CALL_ON_NULL =
  /(?<!\w)(?!not_null|to_array|to_string|type)\w+\((?:[^()]*,)?∅[,)]|∅\|(?!not_null|to_array|to_string|type)\w+\(/

const rootNamesIn = (text: string) => text.match(/(?<![\w.])\w+/g) ?? []
export const substitutionsIn = (value: unknown): string[] =>
  stringsIn(value).flatMap((text) => text.match(/\{\{[^{}]*/g) ?? [])

/** What an expression gives on a DELETE. Undefined if it has a value without the object. */
export function jmesPathOnDelete(expression: string): 'null' | 'error' | undefined {
  const outline = expression
    .replace(LITERAL, 'literal')
    .replace(/\s/g, '')
    // Twice, for a subscript inside a filter.
    .replace(SUBSCRIPT, '')
    .replace(SUBSCRIPT, '')
    .replace(/\brequest\.object\b[\w.*]*/g, '∅')
    .replaceAll('∅||', '')
  return CALL_ON_NULL.test(outline) ? 'error' : /^∅(?:\||$)/.test(outline) ? 'null' : undefined
}

/** A test for text that names one of these context entries. Each is asked in turn, and may build on those before. */
export function namesEntry(entries: unknown[], isOne: (entry: unknown, namesOne: TextTest) => boolean): TextTest {
  const names = new Set<string>()
  const namesOne: TextTest = (text) => rootNamesIn(text).some((word) => names.has(word))
  for (const entry of entries) if (isOne(entry, namesOne)) names.add(textOf(at(entry, 'name')) ?? '')
  return namesOne
}

/** A test for text that reads something itself, or through the context entries that do. */
export function readsThrough(direct: RegExp, entries: unknown[]): TextTest {
  const namesOne = namesEntry(entries, (entry, known) => stringsIn(entry).some((it) => direct.test(it) || known(it)))
  return (text) => direct.test(text) || namesOne(text)
}

/** A variable that comes to null and has no default is an error, once something reads it. */
export const readsFailing = (entries: unknown[]): TextTest =>
  namesEntry(entries, (entry, namesFailing) => {
    if (substitutionsIn(entry).some(namesFailing)) return true
    const variable = at(entry, 'variable')
    if (at(variable, 'default') !== undefined || at(variable, 'value') !== undefined) return false
    const path = textOf(at(variable, 'jmesPath')) ?? ''
    return jmesPathOnDelete(path) !== undefined || namesFailing(path)
  })
