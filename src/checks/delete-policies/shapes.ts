/** Which shapes of a Kyverno `validate` refuse a DELETE. Patterns, pod security and image checks skip it. */
import { at, isFalse, isMapping, listOf, stringsIn, textOf } from '../../repo/values.ts'
import { allOf, celOnDelete, expressionsOf, mindsDelete, readsObject } from './cel.ts'
import { conditionsReached, holdsOnDelete, namesDelete, OPERATION, operandsOf } from './conditions.ts'
import { matchedKinds } from './match.ts'
import { jmesPathOnDelete, namesEntry, readsFailing, readsThrough, substitutionsIn } from './variables.ts'

/**
 * Why a DELETE is refused. `content`: the object violates the rule. `always`: the rule denies whatever it matches.
 * The others read the object that a DELETE does not carry.
 */
export type Hazard = 'content' | 'always' | 'cel' | 'assert' | 'variable' | 'list'

const CONTENT = /\brequest\.(?:oldObject|name|namespace)\b|\{\{[^{]*\brequest\.object\b/
const ABSENT_ON_DELETE = /\brequest\.object\b|^\W*images\b/

export function hazardOf(spec: unknown, rule: unknown): Hazard | undefined {
  const validate = at(rule, 'validate')
  const preconditions = at(rule, 'preconditions')
  const context = listOf(at(rule, 'context'))
  const webhook = expressionsOf(at(spec, 'webhookConfiguration', 'matchConditions'))
  if (!validate || !isMatchedByDefault(webhook) || namesDelete(preconditions)) return undefined

  const policy = at(spec, 'webhookConfiguration', 'failurePolicy') ?? at(spec, 'failurePolicy')
  const onError = (hazard: Hazard) => (policy === 'Ignore' ? undefined : hazard)
  const namesFailing = readsFailing(context)
  const fails = (value: unknown) => substitutionsIn(value).some(namesFailing)
  const failsIn = (conditions: unknown) =>
    !namesDelete(conditions) && fails(operandsOf(conditionsReached(conditions, readsThrough(OPERATION, context))))
  if (failsIn(preconditions)) return onError('variable')
  if (!runsOnDelete(preconditions, context)) return undefined

  const cel = at(validate, 'cel')
  if (cel) return celHazard(at(cel, 'expressions'), at(cel, 'variables'), at(rule, 'celPreconditions'))
  if (at(validate, 'assert')) return assertHazard(at(validate, 'assert'))
  if (at(validate, 'deny')) {
    return failsIn(at(validate, 'deny', 'conditions')) ? onError('variable') : denyHazard(rule, context)
  }
  if (fails([at(validate, 'pattern'), at(validate, 'anyPattern')])) return onError('variable')
  const loops = listOf(at(validate, 'foreach'))
  if (loopsRefuse(loops, context, false)) return 'content'
  const lists = loops.map((loop) => textOf(at(loop, 'list')) ?? '')
  const isError = (list: string) => jmesPathOnDelete(list) === 'error' || namesFailing(list)
  return lists.some(isError) ? onError('list') : undefined
}

/** Whether a DELETE may pass these CEL conditions without their author having asked for that. */
function isMatchedByDefault(conditions: string[]): boolean {
  const result = allOf(conditions.map(celOnDelete()))
  return result !== false && result !== 'guarded' && !conditions.some(mindsDelete)
}

export function celHazard(validations: unknown, variables: unknown, matchConditions: unknown): Hazard | undefined {
  const conditions = expressionsOf(matchConditions)
  if (!isMatchedByDefault(conditions)) return undefined
  const evaluate = celOnDelete(variables)
  const tests = expressionsOf(validations)
  const results = tests.map(evaluate)
  const isRefusedAsNull = (test: string, index: number) =>
    results[index] === false && readsObject(test) && !test.includes("'DELETE'")
  if ([...conditions.map(evaluate), ...results].includes('error') || tests.some(isRefusedAsNull)) return 'cel'
  const isMeant = [...tests, ...expressionsOf(variables)].some(mindsDelete)
  return results.includes('content') && !isMeant ? 'content' : undefined
}

/** A key is a field or an expression. A test of `operation` in one is no guard: Kyverno finds it equal to no string. */
function assertHazard(tree: unknown): Hazard | undefined {
  const assertions = isMapping(tree) ? Object.entries(tree) : []
  // What an expression asks of a null object is false, unless it is negated.
  const needsObject = ([key, expected]: [string, unknown]) =>
    /(?<![\w.'])object\b/.test(key) && isFalse(expected) === key.includes('!')
  if (assertions.some(needsObject)) return 'assert'
  return assertions.some(([key]) => /(?<![\w.'])oldObject\b/.test(key)) ? 'content' : undefined
}

function denyHazard(rule: unknown, context: unknown[]): Hazard | undefined {
  const conditions = at(rule, 'validate', 'deny', 'conditions')
  if (!runsOnDelete(conditions, context)) return undefined
  const operands = [...operandsOf(at(rule, 'preconditions')), ...operandsOf(conditions)]
  if (operands.some(readsThrough(CONTENT, context))) return 'content'
  const isUnconditional = operands.every((text) => OPERATION.test(text) || !text.includes('{{'))
  return isUnconditional && !isLock(rule) ? 'always' : undefined
}

/** A rule that denies everything is there to stop deletes too if it says so, or if it freezes every kind. */
function isLock(rule: unknown): boolean {
  const words = stringsIn([at(rule, 'name'), at(rule, 'validate', 'message')])
  return words.some((text) => /delet/i.test(text)) || matchedKinds(rule).includes('*')
}

/** Whether a DELETE may pass the conditions without their author having asked for that. */
function runsOnDelete(conditions: unknown, context: unknown[]): boolean {
  return !namesDelete(conditions) && holdsOnDelete(conditions, readsThrough(OPERATION, context)) !== false
}

function loopsRefuse(loops: unknown, outerContext: unknown[], isNested: boolean): boolean {
  const readsEmpty = namesEntry(outerContext, (entry, namesEmpty) => {
    const path = textOf(at(entry, 'variable', 'jmesPath')) ?? ''
    return (ABSENT_ON_DELETE.test(path) && !CONTENT.test(path)) || stringsIn(entry).some(namesEmpty)
  })
  return listOf(loops).some((loop) => {
    const list = textOf(at(loop, 'list')) ?? ''
    const context = [...outerContext, ...listOf(at(loop, 'context'))]
    const hasElements = /\brequest\.oldObject\b/.test(list) || !(ABSENT_ON_DELETE.test(list) || readsEmpty(list))
    if (!hasElements || (!isNested && /^\W*request\.(?:userInfo|roles|clusterRoles)\b/.test(list))) return false
    if (!runsOnDelete(at(loop, 'preconditions'), context)) return false
    const deny = at(loop, 'deny')
    if (deny) return runsOnDelete(at(deny, 'conditions'), context)
    return Boolean(at(loop, 'pattern') ?? at(loop, 'anyPattern')) || loopsRefuse(at(loop, 'foreach'), context, true)
  })
}
