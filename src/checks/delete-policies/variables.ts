/**
 * What Kyverno's variables hold on a DELETE. There is only the old object, and Kyverno puts it in place of
 * `request.object` inside `{{ }}` alone: in a bare JMESPath expression, `request.object` is null.
 */
import { at, stringsIn, textOf } from '../../repo/values.ts'

export type TextTest = (text: string) => boolean

const LITERAL = /\{\{[^{}]*\}\}|'[^']*'|`[^`]*`|"[^"]*"/g
const SUBSCRIPT = /(?<=[\w.\]*])(?:\[[^[\]]*\]|\{[^{}]*\})/g
/** Matches a call that gets the null, written ∅, as an argument or through a pipe. Only four functions accept null. */
const CALL_ON_NULL =
  /(?<!\w)(?!not_null|to_array|to_string|type)\w+\((?:[^()]*,)?∅[,)]|∅\|(?!not_null|to_array|to_string|type)\w+\(/

const rootNamesIn = (text: string) => text.match(/(?<![\w.])\w+/g) ?? []
export const substitutionsIn = (value: unknown): string[] =>
  stringsIn(value).flatMap((text) => text.match(/\{\{[^{}]*/g) ?? [])

/** The result of an expression on a DELETE. It is undefined if the expression does not need the object. */
export function jmesPathOnDelete(expression: string): 'null' | 'error' | undefined {
  const outline = expression
    .replace(LITERAL, 'literal')
    .replace(/\s/g, '')
    // A filter may hold another subscript, so this is done twice.
    .replace(SUBSCRIPT, '')
    .replace(SUBSCRIPT, '')
    .replace(/\brequest\.object\b[\w.*]*/g, '∅')
    .replaceAll('∅||', '')
  return CALL_ON_NULL.test(outline) ? 'error' : /^∅(?:\||$)/.test(outline) ? 'null' : undefined
}

/** Gives a test for text that names a wanted context entry. An entry may be wanted because it names an earlier one. */
export function namesEntry(entries: unknown[], isWanted: (entry: unknown, namesWanted: TextTest) => boolean): TextTest {
  const names = new Set<string>()
  const namesWanted: TextTest = (text) => rootNamesIn(text).some((word) => names.has(word))
  for (const entry of entries) if (isWanted(entry, namesWanted)) names.add(textOf(at(entry, 'name')) ?? '')
  return namesWanted
}

/** A test for text that reads something itself, or through the context entries that do. */
export function readsThrough(direct: RegExp, entries: unknown[]): TextTest {
  const namesWanted = namesEntry(entries, (entry, known) => stringsIn(entry).some((it) => direct.test(it) || known(it)))
  return (text) => direct.test(text) || namesWanted(text)
}

/** A variable that comes to null and has no default is an error, once something reads it. */
export const namesFailingVariable = (entries: unknown[]): TextTest =>
  namesEntry(entries, (entry, namesFailing) => {
    if (substitutionsIn(entry).some(namesFailing)) return true
    const variable = at(entry, 'variable')
    if (at(variable, 'default') !== undefined || at(variable, 'value') !== undefined) return false
    const path = textOf(at(variable, 'jmesPath')) ?? ''
    return jmesPathOnDelete(path) !== undefined || namesFailing(path)
  })
