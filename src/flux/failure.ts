/** Says whether a failure of a Flux object will pass by itself, what caused it and what to do. */
import { someOf } from '../words.ts'
import { CAUSES, type Cause, UNKNOWN } from './causes/index.ts'
import { type CauseClass, type Explanation, matches } from './causes/row.ts'
import { WORKLOAD_CAUSES } from './causes/workloads.ts'
import { type ReportedFailure, type SingleError, singleErrors } from './failure-errors.ts'
import { missingObject, refusedBy } from './failure-message.ts'

export interface Classification extends Explanation {
  class: CauseClass
  cause: string
}

type MatchedError = SingleError & { row: Cause }

const isKnownReal = (row: Cause) => row.class === 'real' && row !== UNKNOWN

function match(errors: SingleError[]): MatchedError[] {
  const matched: MatchedError[] = []
  const rowOf = (error: SingleError) =>
    CAUSES.find(({ signs }) => signs.some((sign) => matches(error, sign))) ?? UNKNOWN
  for (const error of errors) {
    const last = matched.at(-1)
    // Only a real error absorbs the text after it, so that no real error can hide behind a transient one.
    if (last && error.mayContinue && isKnownReal(last.row)) last.text += `\n${error.text}`
    else matched.push({ ...error, row: rowOf(error) })
  }
  return matched
}

const NAMES = new Set([...CAUSES.map(({ cause }) => cause), ...Object.keys(WORKLOAD_CAUSES)])

/** A cause's name is never read as a substring: `rbac` would match every error about a Role. */
const substringsOf = (retryAlso: string[]) => retryAlso.filter((entry) => entry.trim() !== '' && !NAMES.has(entry))

/** Whether `retry-also` names this cause, or a part of its text. */
export const isRetried = (retryAlso: string[], cause: string, text: string): boolean =>
  retryAlso.includes(cause) || substringsOf(retryAlso).some((entry) => text.includes(entry))

const NAMED_POLICIES = 3

/** What each slot of a summary is filled with. */
function namesIn(text: string, message: string): Record<string, string> {
  const name = /webhook "([\w.-]{1,253})"/.exec(text)?.[1]
  const webhook = name ? `the webhook ${name}` : `a ${text.includes('conversion webhook') ? 'conversion ' : ''}webhook`
  const { policies } = refusedBy(message)
  const named = `the ${policies.length > 1 ? 'policies' : 'policy'} ${someOf(policies, NAMED_POLICIES)}`
  const missing = missingObject(text)
  const [, kind, version] = /no matches for kind "(\w{1,63})" in version "([\w./-]{1,253})"/.exec(text) ?? []
  return {
    webhook,
    refuser: policies.length > 0 ? named : webhook,
    missing: missing ? `the ${missing.kind} ${missing.name}` : 'an object that it needs',
    kind: kind ? `the kind ${kind} in ${version}` : 'a kind',
  }
}

function explain(error: MatchedError, message: string): Explanation {
  const { row, text } = error
  const { summary, advice } = { ...row, ...row.variants?.find(({ when }) => when(error)) }
  return { summary: summary.replace(/\{(\w+)\}/, (_, slot) => namesIn(text, message)[slot] ?? ''), advice }
}

/** Of several errors the gravest decides. `retryAlso` holds cause names and substrings that make one transient. */
export function classify(failure: ReportedFailure, retryAlso: string[] = []): Classification {
  const errors = match(singleErrors(failure))
  // A substring that no single error holds was meant for the message as a whole.
  const retriesAll = substringsOf(retryAlso).some(
    (entry) => failure.message.includes(entry) && !errors.some(({ text }) => text.includes(entry)),
  )
  const classOf = ({ row, text }: MatchedError) =>
    row.class === 'real' && (retriesAll || isRetried(retryAlso, row.cause, text)) ? 'transient' : row.class
  const gravity = (error: MatchedError) =>
    ({ waiting: 0, transient: 2, real: 4 })[classOf(error)] + (error.row === UNKNOWN ? 0 : 1)
  const gravest = errors.reduce((worst, error) => (gravity(error) > gravity(worst) ? error : worst))
  return { class: classOf(gravest), cause: gravest.row.cause, ...explain(gravest, failure.message) }
}
