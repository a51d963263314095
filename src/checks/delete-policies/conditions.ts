/** What Kyverno's conditions come to on a DELETE, as far as the policy alone can tell. */
import { at, isMapping, listOf, stringsIn, textOf, textsOf } from '../../repo/values.ts'
import type { TextTest } from './variables.ts'

/** Undefined when it depends on the object or the requester. */
type Truth = boolean | undefined

export const OPERATION = /\brequest\.operation\b/
const PLAIN_OPERATION = /^\{\{\s*request\.operation\s*(?:\|\|\s*['"`]+\w*['"`]+\s*)?\}\}$/

const all = (outcomes: Truth[]): Truth => (outcomes.includes(false) ? false : outcomes.every(Boolean) || undefined)
const not = (outcome: Truth): Truth => (outcome === undefined ? undefined : !outcome)
const any = (outcomes: Truth[]): Truth => not(all(outcomes.map(not)))

/** A bare list is the old form of `all`. */
function groupsOf(conditions: unknown): { every: unknown[]; some: unknown[] } {
  return { every: listOf(isMapping(conditions) ? conditions.all : conditions), some: listOf(at(conditions, 'any')) }
}

/** `readsOperation` tells whether a text reads the request's operation, perhaps through a variable. */
export function holdsOnDelete(conditions: unknown, readsOperation: TextTest): Truth {
  const { every, some } = groupsOf(conditions)
  const outcome = (condition: unknown) => outcomeOf(condition, readsOperation)
  // "The field changed, or it is gone" is one rule against changes, of which a DELETE makes none.
  const frozen = new Set(some.filter((it) => comparesWithOld(it) && isNegated(it)).map((it) => fieldOf(at(it, 'key'))))
  const alternatives = some.map((condition) => !frozen.has(fieldOf(at(condition, 'key'))) && outcome(condition))
  return all([...every.map(outcome), some.length === 0 || any(alternatives)])
}

/** Those that Kyverno may evaluate on a DELETE: it stops `any` at the first that holds, and `all` at the first that doesn't. */
export function conditionsReached(conditions: unknown, readsOperation: TextTest): unknown[] {
  const upTo = (list: unknown[], decisive: boolean) =>
    list.slice(0, list.findIndex((it) => outcomeOf(it, readsOperation) === decisive) + 1 || undefined)
  const { every, some } = groupsOf(conditions)
  return [...upTo(some, true), ...upTo(every, false)]
}

/** Only the operands: a condition's `message` decides nothing. */
export function operandsOf(conditions: unknown): string[] {
  const { every, some } = groupsOf(conditions)
  return [...every, ...some].flatMap((condition) => stringsIn([at(condition, 'key'), at(condition, 'value')]))
}

/** Whether a condition picks DELETE out, by name or by ruling writes out, which shows that the author meant the rule to judge deletes. */
export function namesDelete(conditions: unknown): boolean {
  const { every, some } = groupsOf(conditions)
  return [...every, ...some].some((condition) => {
    const operations = comparedOperations(condition)
    return (isNegated(condition) ? ['CREATE', 'UPDATE'] : ['DELETE']).every((name) => operations?.includes(name))
  })
}

const isNegated = (condition: unknown) => /not/i.test(textOf(at(condition, 'operator')) ?? '')

const holdsForEquals = (condition: unknown) => !/not|than$/i.test(textOf(at(condition, 'operator')) ?? '')

/** The literal side of a condition whose other side is the operation. */
function comparedOperations(condition: unknown): string[] | undefined {
  const sides = [textsOf(at(condition, 'key')), textsOf(at(condition, 'value'))]
  const variable = sides.findIndex((side) => side.length === 1 && PLAIN_OPERATION.test(side[0]?.trim() ?? ''))
  const literals = variable < 0 ? undefined : sides[1 - variable]
  if (literals?.some((literal) => /\{\{|\$\{/.test(literal))) return undefined
  // Kyverno takes a string that holds a JSON list for that list.
  return literals?.flatMap((literal) => literal.match(/[\w*]+/g) ?? [])
}

function outcomeOf(condition: unknown, readsOperation: TextTest): Truth {
  const operations = comparedOperations(condition)
  if (operations) return operations.some((name) => name === 'DELETE' || name === '*') !== isNegated(condition)
  // A test of the operation that is too elaborate to work out is taken for a guard.
  if (operandsOf([condition]).some(readsOperation)) return false
  return comparesWithOld(condition) ? holdsForEquals(condition) : undefined
}

/** What an operand reads on a DELETE, where the object and the old object are one. Its default is left out. */
function fieldOf(operand: unknown): string | undefined {
  if (typeof operand !== 'string' || !operand.includes('{{')) return undefined
  const text = operand.replaceAll('request.object', 'request.oldObject').replace(/\s/g, '')
  return text.replace(/\|\|(?:'[^']*'|`[^`]*`)\}\}$/, '}}')
}

function comparesWithOld(condition: unknown): boolean {
  const field = fieldOf(at(condition, 'key'))
  return field !== undefined && field === fieldOf(at(condition, 'value'))
}
