/**
 * A day is YYYY-MM-DD, which date-fns takes for midnight in UTC. Its calendar functions use the runner's time zone, so
 * days are counted in hours. Its `parse` is slow to load, so each spelling is put in order for `parseISO`.
 */
import { addHours } from 'date-fns/addHours'
import { differenceInHours } from 'date-fns/differenceInHours'
import { isValid } from 'date-fns/isValid'
import { parseISO } from 'date-fns/parseISO'

const MONTHS = 'january february march april may june july august september october november december'.split(' ')

/** What may follow a date: nothing, or a remark set off by a space or punctuation. */
const END = String.raw`(?=$|[\s,;()[\]}#"'“”‘’\x60]|[.:!](?:\s|$)|--)`
const TIME = String.raw`(?:(?:t|\s+)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::\d\d(?:\.\d+)?)?\s?(?:z|(?<zone>[-+](?:0\d|1[0-4])(?::?[0-5]\d)?))?)?`
const DAY = String.raw`(?<day>\d{1,2})(?:st|nd|rd|th)?`
const YEAR = String.raw`(?<year>\d{4})`

const FORMS = [
  String.raw`${YEAR}[-/.](?<month>\d{1,2}|[a-z]{3,9})[-/.]${DAY}`,
  String.raw`${YEAR}(?<month>\d\d)(?<day>\d\d)`,
  String.raw`(?<first>\d{1,2})[-/.](?<second>\d{1,2})[-/.]${YEAR}`,
  String.raw`${DAY}[-/.\s]+(?<month>[a-z]{3,9})[-/.,\s]+${YEAR}`,
  String.raw`(?<month>[a-z]{3,9})[-/.\s]+${DAY}[-/,\s]+${YEAR}`,
].map((form) => new RegExp(`^${form}${TIME}${END}`, 'i'))

type DateReading = { day: string } | { problem: 'missing' | 'unreadable' | 'impossible' | 'ambiguous' }

export const dayOf = (instant: Date): string => instant.toISOString().replace(/T.*/, '')

export const daysBetween = (from: string, to: string): number => differenceInHours(to, from) / 24

export const daysAfter = (day: string, days: number): string => dayOf(addHours(day, days * 24))

/** Reads the date that a text starts with. */
export function readDate(text: string): DateReading {
  const plain = text
    .replace(/^[\s"'“”‘’`]+/, '')
    .slice(0, 80)
    .replace(/(?<=\d)[‐-―−](?=\d)/g, '-')
    .replace(/[‐-―−]/g, ' ')
  if (plain === '') return { problem: 'missing' }
  const parts = FORMS.find((form) => form.test(plain))?.exec(plain)?.groups
  if (!parts) return { problem: 'unreadable' }

  let [month, day] = [monthNumber(parts.month ?? ''), Number(parts.day)]
  if (parts.first) {
    const both = [Number(parts.first), Number(parts.second)]
    ;[month, day] = [Math.min(...both), Math.max(...both)]
    if (month > 0 && month !== day && day <= 12) return { problem: 'ambiguous' }
  }
  const { year, hour = 0, minute = '00', zone = 'Z' } = parts
  const instant = parseISO(`${year}-${twoDigits(month)}-${twoDigits(day)}T${twoDigits(hour)}:${minute}${zone}`)
  // A year such as 0026 is a two-digit one that something has padded.
  return isValid(instant) && Number(year) >= 100 ? { day: dayOf(instant) } : { problem: 'impossible' }
}

const twoDigits = (number: number | string) => String(number).padStart(2, '0')

function monthNumber(month: string): number {
  return /^\d/.test(month) ? Number(month) : MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1
}
