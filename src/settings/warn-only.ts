import type { Code } from '../codes.ts'
import type { CheckName, Finding } from '../findings.ts'

export const ALREADY_FAILING = 'already-failing'

export type WarnOnly = (CheckName | Code | typeof ALREADY_FAILING)[]

/** Whether `warn-only` makes a warning of this error. An error of the run as a whole always counts. */
export function isSoftened(
  { check, code, alreadyFailing, blocksChange }: Pick<Finding, 'check' | 'code' | 'alreadyFailing' | 'blocksChange'>,
  warnOnly: WarnOnly,
): boolean {
  const names: string[] = alreadyFailing && !blocksChange ? [check, code, ALREADY_FAILING] : [check, code]
  return check !== 'run' && warnOnly.some((name) => names.includes(name))
}
