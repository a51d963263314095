/** A row of the table of causes, and the tests that rows are written with. */
import type { SingleError, Stage } from '../failure-errors.ts'

type Test = (error: SingleError) => boolean

export interface Cause {
  cause: string
  class: 'transient' | 'real' | 'waiting'
  /** `{webhook}` and `{refuser}` stand for whatever the error names. */
  summary: string
  advice: string
  matches: Test
}

export const says =
  (...wordings: RegExp[]): Test =>
  ({ words }) =>
    wordings.some((wording) => wording.test(words))
export const during =
  (...stages: Stage[]): Test =>
  ({ stage }) =>
    stages.includes(stage)
export const reason =
  (...reasons: string[]): Test =>
  (error) =>
    reasons.includes(error.reason)
export const all =
  (...tests: Test[]): Test =>
  (error) =>
    tests.every((test) => test(error))
export const any =
  (...tests: Test[]): Test =>
  (error) =>
    tests.some((test) => test(error))
export const not =
  (test: Test): Test =>
  (error) =>
    !test(error)

export const inWebhook = (...wordings: RegExp[]) => all(during('webhook'), says(...wordings))
export const inSource = (...wordings: RegExp[]) => all(during('source'), says(...wordings))
export const inHelm = (...wordings: RegExp[]) => all(during('helm'), says(...wordings))
export const inCluster = (...wordings: RegExp[]) => all(during('apply', 'helm', 'health'), says(...wordings))
