/** The causes of a failure. docs/failure-causes.md lists the same rows. */
import { FREE_TEXT } from './free-text.ts'
import { LASTING } from './lasting.ts'
import { OVERLOAD } from './overload.ts'
import { PASSING } from './passing.ts'
import type { Cause } from './row.ts'
import { SOURCES } from './sources.ts'
import { STEPS } from './steps.ts'

export const UNKNOWN: Cause = {
  cause: 'unknown',
  class: 'real',
  summary: 'the error is of no known kind',
  advice:
    'Read the quoted error and fix what it names. If it is known to pass by itself, add part of it to retry-also.',
  matches: () => true,
}

/** The first row that matches an error wins, so the order is part of the meaning. */
export const CAUSES: readonly Cause[] = [
  ...FREE_TEXT,
  ...LASTING,
  ...OVERLOAD,
  ...SOURCES,
  ...PASSING,
  ...STEPS,
  UNKNOWN,
]
