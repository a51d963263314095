/** What a row of the table of causes is, and when an error matches it. */
import type { SingleError, Stage } from '../failure-errors.ts'

export type CauseClass = 'transient' | 'real' | 'waiting'

/**
 * One way to recognise a cause. Each field that is given must hold, and a list holds if any of its entries does.
 * Every alternative of a pattern needs a cited sample in __tests__/flux/failure-samples/.
 */
interface Sign {
  during?: Stage[]
  reason?: string[]
  stalled?: boolean
  /** These are tried on the error's own words, in which each name, path and quoted value is `_`. */
  says?: RegExp[]
  unless?: RegExp[]
  /** These are tried on the text as it was written. */
  quotes?: RegExp[]
}

export interface Explanation {
  /** A lower-case clause for a headline. `{webhook}`, `{refuser}`, `{missing}` and `{kind}` stand for what the error names. */
  summary: string
  /** For a transient cause, what to do once it has lasted. */
  advice: string
}

/** Other words for some errors of a cause, where its usual ones would be wrong. */
export interface Variant extends Partial<Explanation> {
  when(error: SingleError): boolean
}

export const ofRelease = (advice: string): Variant => ({ when: ({ stage }) => stage === 'helm', advice })

export interface Row extends Explanation {
  /** An error that matches any one of these has the cause. */
  signs: Sign[]
  /** The first that applies is used. */
  variants?: Variant[]
}

/** The stages at which the API server itself answers. */
export const IN_CLUSTER: Stage[] = ['apply', 'helm', 'health']

export function matches(error: SingleError, { during, reason, stalled, says, unless, quotes }: Sign): boolean {
  const isSaid = (wording: RegExp) => wording.test(error.words)
  return (
    (during?.includes(error.stage) ?? true) &&
    (reason?.includes(error.reason) ?? true) &&
    (stalled === undefined || stalled === error.stalled) &&
    (says?.some(isSaid) ?? true) &&
    (quotes?.some((wording) => wording.test(error.text)) ?? true) &&
    !unless?.some(isSaid)
  )
}
