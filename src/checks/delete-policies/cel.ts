/** What a CEL expression comes to on a DELETE, where `object` is null and `oldObject` is what is being deleted. */
import { at, listOf, textOf } from '../../repo/values.ts'

/**
 * Results that the policy alone does not settle, strongest first. `guarded`: a test of the operation that is too
 * elaborate to work out. `error`: it reads the null object. `content`: it reads the old one.
 */
const OPEN = ['guarded', 'error', 'content', 'unknown'] as const
type CelResult = boolean | (typeof OPEN)[number]

/** The API server compiles no expression that is longer or deeper. */
const LIMITS = { length: 100_000, depth: 100 }
const STRING_OR_COMMENT = /\/\/.*|'(?:\\.|[^'\\\n])*'?|"(?:\\.|[^"\\\n])*"?/g
const NULL_TEST = /(?<![\w.])object[!=]=null|\bnull[!=]=object\b(?!\.)/
const OBJECT = /(?<![\w.'])object(?:[.[]|$)/
const OLD_OBJECT = /(?<![\w.'])oldObject(?:[.[]|$)/
const DEFAULTED = /^object(?:\.\?\w+)(?:\.\??\w+|\[\??'\w*'\])*\.orValue\(([^()]*)\)/
const KNOWN = new Map([
  ['request.operation', "'DELETE'"],
  ['object', 'null'],
  ['oldObject', "'an object'"],
])

/** Drops comments and spaces, and blanks whatever in a string could pass for syntax. */
const compact = (expression: string) =>
  expression
    .slice(0, LIMITS.length)
    .replace(STRING_OR_COMMENT, (text) => (text[0] === '/' ? '' : `'${text.slice(1, -1).replace(/\W/g, '_')}'`))
    .replace(/\bin\b/g, '∈')
    .replace(/\s/g, '')

/** The expressions of a list of validations, conditions or variables. */
export const expressionsOf = (list: unknown): string[] =>
  listOf(list).map((item) => compact(textOf(at(item, 'expression')) ?? ''))

/** Whether the author thought of a DELETE. */
export const mindsDelete = (expression: string): boolean =>
  expression.includes("'DELETE'") || NULL_TEST.test(expression)

export const readsObject = (expression: string): boolean => OBJECT.test(expression)

const strongest = (results: (CelResult | undefined)[]) => OPEN.find((result) => results.includes(result))
const negate = (result: CelResult) => (typeof result === 'boolean' ? !result : result)
/** One false operand decides, even beside an error. */
export const allOf = (results: CelResult[]): CelResult => !results.includes(false) && (strongest(results) ?? true)

/** Gives the evaluator of a policy that has these `variables`. */
export function celOnDelete(definitions?: unknown): (expression: string) => CelResult {
  const variables = new Map<string, CelResult>()
  expressionsOf(definitions).forEach((expression, index) => {
    variables.set(`variables.${textOf(at(listOf(definitions)[index], 'name'))}`, evaluate(expression, variables))
  })
  return (expression) => evaluate(expression, variables)
}

function evaluate(text: string, variables: Map<string, CelResult>, depth = 0): CelResult {
  if (depth > LIMITS.depth) return 'unknown'
  const inner = (part: string) => evaluate(part, variables, depth + 1)
  const [test = '', ...branches] = split(text, '?')
  if (branches.length > 0) {
    const [then = '', ...otherwise] = split(branches.join('?'), ':')
    const [choice, yes, no] = [inner(test), inner(then), inner(otherwise.join(':'))]
    return typeof choice === 'boolean' ? (choice ? yes : no) : (strongest([choice, yes, no]) ?? choice)
  }
  const alternatives = split(text, '||')
  if (alternatives.length > 1) return negate(allOf(alternatives.map(inner).map(negate)))
  const operands = split(text, '&&')
  if (operands.length > 1) return allOf(operands.map(inner))
  if (text.startsWith('!')) return negate(inner(text.slice(1)))
  if (text.startsWith('(') && closingOf(text, 0) === text.length - 1) return inner(text.slice(1, -1))
  return variables.get(text) ?? settled(text) ?? dependence(text, variables)
}

/** The value of a test that is the same on every DELETE. */
function settled(text: string): boolean | undefined {
  if (text === 'true' || text === 'false') return text === 'true'
  if (/^has\(object\.\w+\)$/.test(text)) return false
  const known = text.replace(DEFAULTED, '$1')
  if (/^(?:\[\]|\{\})\.all\(/.test(known)) return true
  const [left = '', operator, right = ''] = known.split(/(==|!=|∈)/).map((side) => KNOWN.get(side) ?? side)
  if (![left, right].every((side) => /^(?:null|true|false|\d+|'[\w ]*'|\[[\w',]*\]|\{\})$/.test(side))) return undefined
  return operator === '∈' ? right.includes(left) : (left === right) === (operator === '==')
}

function dependence(text: string, variables: Map<string, CelResult>): CelResult {
  if (/^object\.\w/.test(text)) return 'error'
  if (/\brequest\.operation\b/.test(text) || NULL_TEST.test(text)) return 'guarded'
  const results = (text.match(/\bvariables\.\w+/g) ?? []).map((name) => variables.get(name))
  if (OBJECT.test(text)) results.push('error')
  if (OLD_OBJECT.test(text)) results.push('content')
  return strongest(results) ?? 'unknown'
}

function closingOf(text: string, opening: number): number {
  let depth = 0
  for (let index = opening; index < text.length; index++) {
    if ('([{'.includes(text.charAt(index))) depth++
    else if (')]}'.includes(text.charAt(index)) && --depth === 0) return index
  }
  return text.length
}

/** Splits at an operator outside all brackets. The `?` of an optional field, `.?`, is no operator. */
function split(text: string, operator: string): string[] {
  const parts: string[] = []
  let start = 0
  for (let index = 0; index < text.length; index++) {
    if ('([{'.includes(text.charAt(index))) index = closingOf(text, index)
    else if (text.startsWith(operator, index) && text[index - 1] !== '.') {
      parts.push(text.slice(start, index))
      start = index + operator.length
    }
  }
  return [...parts, text.slice(start)]
}
