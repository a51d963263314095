/** Whatever came from the cluster or a file passes through `plain` before anyone sees it. */

import type { FileCounts, Finding, Location } from '../findings.ts'
import { count } from '../words.ts'

const LINE_BREAKS = /[\r\n\t\v\f\u0085\u2028\u2029]+/g
// Terminal escapes, marks that reorder text on screen, and invisible ones that the runner may skip inside `##[`.
const CONTROLS = /[\p{Cc}\p{Cf}\p{Cs}]|(?<=[#:]|^)\p{Default_Ignorable_Code_Point}/gu

/** One line that holds no control character and no `##[`, which the runner obeys anywhere in a line. */
export function plain(text: string): string {
  return text.replace(LINE_BREAKS, ' ').trim().replace(CONTROLS, '\uFFFD').replaceAll('##[', '## [')
}

/** A whole line of a log. The runner obeys `::` at its start, even after spaces. */
export const logLine = (text: string): string => plain(text).replace(/^::/, ': :')

/** JSON that parses to the same value, yet is safe to print in a job or on a terminal. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]|#(?=#\[)/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

export const placeOf = ({ file, line }: Location): string => `${file}:${line}`

/** Empty if the run met no file. */
export function filesText({ read, skipped }: FileCounts = { read: 0, skipped: 0 }): string {
  if (read > 0) return `${count(read, 'file')} read, ${skipped} skipped`
  return skipped > 0 ? `${count(skipped, 'file')} skipped` : ''
}

/** What follows "Running now: ". */
export const RUNNING: Record<NonNullable<Finding['running']>, string> = {
  new: 'the new version',
  old: 'the old version',
  both: 'some of the old version and some of the new',
  rollback: 'the old version, after a rollback',
  nothing: 'no version at all',
}
