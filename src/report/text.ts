/** Whatever came from the cluster or a file passes through `plain` before anyone sees it. */

import { stripVTControlCharacters } from 'node:util'
import type { FileCounts, Finding, Location } from '../findings.ts'
import { capitalised, count, shorten, someOf } from '../words.ts'

const LINE_BREAKS = /[\r\n\t\v\f\u0085\u2028\u2029]+/g
// Terminal escapes, marks that reorder text on screen, and invisible ones that the runner may skip inside `##[`.
const CONTROLS = /[\p{Cc}\p{Cf}\p{Cs}]|(?<=[#:]|^)\p{Default_Ignorable_Code_Point}/gu

/** One line that holds no control character and no `##[`, which the runner obeys anywhere in a line. */
export function plain(text: string): string {
  return text.replace(LINE_BREAKS, ' ').trim().replace(CONTROLS, '\uFFFD').replaceAll('##[', '## [')
}

/** A whole line of a log. The runner obeys `::` at its start, even after spaces. */
export const logLine = (text: string): string => plain(text).replace(/^::/, ': :')

/** Like `plain`, for a line of a file or a log, whose indentation matters. It needs a prefix before it is printed. */
export const verbatim = (line: string): string => plain(`|${line.replaceAll('\t', '    ')}`).slice(1)

/** The lines of a container's log, without their colours. They need a prefix too. */
export const logOf = ({ log = [] }: Finding): string[] =>
  log.map((line) => verbatim(shorten(stripVTControlCharacters(line), 500)))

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

const RUNNING: Record<NonNullable<Finding['running']>, string> = {
  new: 'the new version',
  old: 'the old version',
  both: 'some of the old version and some of the new',
  rollback: 'the old version',
  nothing: 'no version at all',
}

/** What follows "Running now: ". Empty if the finding does not say. */
export function runningText({ running, serving }: Finding): string {
  if (!running) return ''
  return `${serving ? servingText(serving) : RUNNING[running]}${running === 'rollback' ? ', after a rollback' : ''}`
}

function servingText({ old, new: fresh, wanted }: NonNullable<Finding['serving']>): string {
  if (old > 0 && fresh > 0) return `${old} old and ${fresh} new of ${count(wanted, 'pod')}`
  return `${old + fresh} of ${count(wanted, old > 0 ? 'old pod' : fresh > 0 ? 'new pod' : 'pod')}`
}

const LONGEST_HEADING = 300

/** A message is complete without its title, so it may open with the same words. Then that sentence is the heading. */
export function headingAndBody({ title, message }: Finding): { heading: string; body: string } {
  const heading = capitalised(title)
  const end = message.slice(title.length, LONGEST_HEADING).search(/\.( |$)/) + title.length
  if (end < title.length || !capitalised(message).startsWith(heading)) return { heading, body: message }
  return { heading: capitalised(message.slice(0, end)), body: message.slice(end + 2) }
}

/** The clusters that a finding or a change affects. Empty if the report has only one. */
export function clustersText({ clusters = [] }: Pick<Finding, 'clusters'>, all: string[] = [], quote = plain): string {
  if (all.length < 2) return ''
  if (clusters.length < all.length) return someOf(clusters, 10, (folder) => quote(folder))
  return all.length === 2 ? 'both' : `all ${all.length}`
}
