/** What Kyverno's conditions come to on a DELETE, as far as the policy alone can tell. */
import { at, isMapping, listOf, stringsIn, textOf, textsOf } from '../../repo/values.ts'

/** Undefined when it depends on the object or the requester. */
type Outcome = boolean | undefined

export const OPERATION = /\brequest\.operation\b/
const PLAIN_OPERATION = /^\{\{\s*request\.operation\s*(?:\|\|\s*['"`]+\w*['"`]+\s*)?\}\}$/

const all = (outcomes: Outcome[]): Outcome => (outcomes.includes(false) ? false : outcomes.every(Boolean) || undefined)
const not = (outcome: Outcome): Outcome => (outcome === undefined ? undefined : !outcome)
const any = (outcomes: Outcome[]): Outcome => not(all(outcomes.map(not)))

/** A bare list is the old form of `all`. */
function groupsOf(conditions: unknown): { every: unknown[]; some: unknown[] } {
  return { every: listOf(isMapping(conditions) ? conditions.all : conditions), some: listOf(at(conditions, 'any')) }
}

/** `readsOperation` tells whether a text reads the request's operation, perhaps through a variable. */
export function holdsOnDelete(conditions: unknown, readsOperation: (text: string) => boolean): Outcome {
  const { every, some } = groupsOf(conditions)
  const outcome = (condition: unknown) => outcomeOf(condition, readsOperation)
  return all([...every.map(outcome), some.length === 0 || any(some.map(outcome))])
}

/** Whether a condition picks DELETE out by name, which shows that the author meant the rule to judge deletes. */
export function namesDelete(conditions: unknown): boolean {
  const { every, some } = groupsOf(conditions)
  return [...every, ...some].some((condition) => {
    const operations = comparedOperations(condition)
    return operations?.includes('DELETE') && !isNegated(condition)
  })
}

const isNegated = (condition: unknown) => /not/i.test(textOf(at(condition, 'operator')) ?? '')

/** The literal side of a condition whose other side is the operation. */
function comparedOperations(condition: unknown): string[] | undefined {
  const sides = [textsOf(at(condition, 'key')), textsOf(at(condition, 'value'))]
  const variable = sides.findIndex((side) => side.length === 1 && PLAIN_OPERATION.test(side[0]?.trim() ?? ''))
  const literals = variable < 0 ? undefined : sides[1 - variable]
  if (literals?.some((literal) => /\{\{|\$\{/.test(literal))) return undefined
  // Kyverno takes a string that holds a JSON list for that list.
  return literals?.flatMap((literal) => literal.match(/[\w*]+/g) ?? [])
}

function outcomeOf(condition: unknown, readsOperation: (text: string) => boolean): Outcome {
  const operations = comparedOperations(condition)
  if (operations) return operations.some((name) => name === 'DELETE' || name === '*') !== isNegated(condition)
  const [key, value] = [at(condition, 'key'), at(condition, 'value')]
  // A test of the operation that is too elaborate to work out is taken for a guard.
  if (stringsIn([key, value]).some(readsOperation)) return false
  const compares = /^(Not)?Equals?$/i.test(textOf(at(condition, 'operator')) ?? '')
  return compares && isSameOnDelete(key, value) ? !isNegated(condition) : undefined
}

/** A rule against changing a field compares the object with the old one, and on a DELETE both are the old one. */
function isSameOnDelete(key: unknown, value: unknown): boolean {
  const rewrite = (text: string) => text.replaceAll('request.object', 'request.oldObject').replace(/\s/g, '')
  return typeof key === 'string' && typeof value === 'string' && key.includes('{{') && rewrite(key) === rewrite(value)
}
