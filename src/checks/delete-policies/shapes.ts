/** Which shapes of a Kyverno `validate` refuse a DELETE. Patterns, pod security and image checks skip it. */
import { at, listOf, stringsIn, textOf } from '../../repo/values.ts'
import { holdsOnDelete, namesDelete, OPERATION } from './conditions.ts'
import { matchedKinds } from './scope.ts'

/** `content`: of an object that violates the rule. `always`: of every object that it matches. */
export type Refusal = 'content' | 'always' | 'cel'

/** On a DELETE there is only the old object, and Kyverno puts it in place of `request.object` inside `{{ }}` alone. */
const CONTENT = /\brequest\.(?:oldObject|name|namespace)\b|\{\{[^{]*\brequest\.object\b/
const ABSENT_ON_DELETE = /\brequest\.object\b|^\W*images\b/
const CEL_GUARD = /\brequest\.operation\b|\bobject\s*[!=]=\s*null|\bnull\s*[!=]=\s*object\b/
const CEL_CONTENT = /(?<![\w.])(?:object|oldObject)\s*[.[]/

type Reads = (text: string) => boolean

/** A test for text that reads something itself, or through one of the context entries that do. */
function throughContext(
  direct: RegExp,
  entries: unknown[],
  isSource: (entry: unknown) => boolean = () => false,
): Reads {
  const names = new Set<string>()
  const reads: Reads = (text) => direct.test(text) || (text.match(/\w+/g) ?? []).some((word) => names.has(word))
  for (const entry of entries) {
    if (isSource(entry) || stringsIn(entry).some(reads)) names.add(textOf(at(entry, 'name')) ?? '')
  }
  return reads
}

/** Such a variable is null on a DELETE, and without a default that is an error, which refuses it too. */
const failsOnDelete = (entry: unknown) =>
  /\brequest\.object\b/.test(textOf(at(entry, 'variable', 'jmesPath')) ?? '') &&
  !textOf(at(entry, 'variable', 'jmesPath'))?.includes('||') &&
  at(entry, 'variable', 'default') === undefined

/** Only the operands: a condition's `message` decides nothing. */
function operandsOf(conditions: unknown): string[] {
  const list = [...listOf(conditions), ...listOf(at(conditions, 'all')), ...listOf(at(conditions, 'any'))]
  return list.flatMap((condition) => stringsIn([at(condition, 'key'), at(condition, 'value')]))
}

export function refusalOf(spec: unknown, rule: unknown): Refusal | undefined {
  const cel = at(rule, 'validate', 'cel')
  const expressions = (list: unknown) => listOf(list).flatMap((item) => textOf(at(item, 'expression')) ?? [])
  const celTests = [...expressions(at(cel, 'variables')), ...expressions(at(cel, 'expressions'))]
  const celGuards = [at(spec, 'webhookConfiguration', 'matchConditions'), at(rule, 'celPreconditions')]
  if ([...celGuards.flatMap(expressions), ...celTests].some((text) => CEL_GUARD.test(text))) return undefined

  const context = listOf(at(rule, 'context'))
  if (!runsOnDelete(at(rule, 'preconditions'), context)) return undefined
  if (celTests.some((text) => CEL_CONTENT.test(text))) return 'cel'
  const preconditions = operandsOf(at(rule, 'preconditions'))
  const deny = at(rule, 'validate', 'deny')
  if (deny === undefined || deny === null) {
    return loopsRefuse(at(rule, 'validate', 'foreach'), context, false) ? 'content' : undefined
  }
  if (!runsOnDelete(at(deny, 'conditions'), context)) return undefined
  const operands = [...preconditions, ...operandsOf(at(deny, 'conditions'))]
  if (operands.some(throughContext(CONTENT, context, failsOnDelete))) return 'content'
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
  return !namesDelete(conditions) && holdsOnDelete(conditions, throughContext(OPERATION, context)) !== false
}

function loopsRefuse(loops: unknown, outerContext: unknown[], isNested: boolean): boolean {
  return listOf(loops).some((loop) => {
    const list = textOf(at(loop, 'list')) ?? ''
    const context = [...outerContext, ...listOf(at(loop, 'context'))]
    const isEmptyOnDelete = (entry: unknown) => {
      const path = textOf(at(entry, 'variable', 'jmesPath')) ?? ''
      return ABSENT_ON_DELETE.test(path) && !CONTENT.test(path)
    }
    const readsAbsent = throughContext(/(?!)/, outerContext, isEmptyOnDelete)
    const hasElements = /\brequest\.oldObject\b/.test(list) || !(ABSENT_ON_DELETE.test(list) || readsAbsent(list))
    if (!hasElements || (!isNested && /^\W*request\.(?:userInfo|roles|clusterRoles)\b/.test(list))) return false
    if (!runsOnDelete(at(loop, 'preconditions'), context)) return false
    const deny = at(loop, 'deny')
    if (deny) return runsOnDelete(at(deny, 'conditions'), context)
    return Boolean(at(loop, 'pattern') ?? at(loop, 'anyPattern')) || loopsRefuse(at(loop, 'foreach'), context, true)
  })
}
