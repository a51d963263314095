/** What a row of the table of causes is, and when an error matches it. */
import type { SingleError } from '../failure-errors.ts'
import type { Stage } from './stages.ts'

export type CauseClass = 'transient' | 'real' | 'waiting'

/**
 * One way to know a cause. Each field that is given must hold, and a list holds if any of its entries does.
 * Every alternative of a pattern needs a cited sample in __tests__/flux/failure-samples/.
 */
export interface Sign {
  during?: Stage[]
  reason?: string[]
  stalled?: boolean
  /** Tried on the error's own words, in which each name, path and quoted value is `_`. */
  says?: RegExp[]
  unless?: RegExp[]
  /** Tried on the text as it was written. */
  quotes?: RegExp[]
}

export interface Explanation {
  /** A lower-case clause for a headline. `{webhook}` and `{refuser}` stand for whatever the error names. */
  summary: string
  /** For a transient cause, what to do once it has lasted. */
  advice: string
}

export interface Row extends Explanation {
  /** Any one is enough. */
  signs: Sign[]
  /** Said instead when every object that the error waited for is gone, or going. */
  ifDeleted?: Explanation
}

/** The stages at which the API server itself answers. */
export const IN_CLUSTER: Stage[] = ['apply', 'helm', 'health']

export function shows(error: SingleError, { during, reason, stalled, says, unless, quotes }: Sign): boolean {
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
