/** Plain-text helpers. Whatever came from the cluster or a file passes through `plain` before anyone sees it. */

import type { Location } from '../findings.ts'

const LINE_BREAKS = /[\r\n\t\v\f\u0085\u2028\u2029]+/g
// Terminal escapes, marks that reorder text on screen, and invisible ones that the runner may skip inside `##[`.
const CONTROLS = /[\p{Cc}\p{Cf}\p{Cs}]|(?<=[#:]|^)\p{Default_Ignorable_Code_Point}/gu

/** One line that holds no control character and no `##[`, which the runner obeys anywhere in a line. */
export function plain(text: string): string {
  return text.replace(LINE_BREAKS, ' ').trim().replace(CONTROLS, '\uFFFD').replaceAll('##[', '## [')
}

/** A whole line of a log. The runner obeys `::` at its start, even after spaces. */
export const logLine = (text: string): string => plain(text).replace(/^::/, ': :')

/** At most `length` UTF-16 units. It keeps both ends, since a wrapped error has its cause last. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text
  const head = Math.ceil(Math.max(length - 3, 0) * 0.6)
  const tail = Math.max(length - 3 - head, 0)
  const start = text.slice(0, head).replace(/[\uD800-\uDBFF]$/, '')
  const end = text.slice(text.length - tail).replace(/^[\uDC00-\uDFFF]/, '')
  return `${start} … ${end}`
}

/** JSON that parses to the same value, yet is safe to print in a job or on a terminal. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]|#(?=#\[)/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

export const count = (number: number, noun: string, plural = `${noun}s`): string =>
  `${number} ${number === 1 ? noun : plural}`

export const placeOf = ({ file, line }: Location): string => `${file}:${line}`

/** "a, b, c and 4 more". */
export function someOf(items: string[], limit: number): string {
  const shown = items.slice(0, limit).join(', ')
  return items.length > limit ? `${shown} and ${items.length - limit} more` : shown
}

/** In the spelling of the inputs: `0.4s`, `42s`, `5m3s`, `1h30m`. */
export function elapsed(ms: number): string {
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`
  const seconds = Math.round(ms / 1000)
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 }
  return Object.entries(parts)
    .map(([unit, amount]) => (amount ? `${amount}${unit}` : ''))
    .join('')
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)
