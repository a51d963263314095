import fc from 'fast-check'
import { expect, test } from 'vitest'
import { elapsed, logLine, safeJson, shorten, someOf } from '../../src/report/text.ts'
import { parseCommands } from '../support/action.js'

test.each([
  ['a\r\nb\rc\u2028d', 'a b c d'],
  ['  ::set-output name=x::y', ': :set-output name=x::y'],
  ['\n::error::x', ': :error::x'],
  ['x ##[error]y', 'x ## [error]y'],
  ['#\u200b#[error]', '#\uFFFD#[error]'],
  ['\u034f::error::x', '\uFFFD::error::x'],
  ['\x1b[31mred', '\uFFFD[31mred'],
  ['gpj\u202e.exe', 'gpj\uFFFD.exe'],
  ['naïve ⚠️ 日本 😀', 'naïve ⚠️ 日本 😀'],
])('the log shows %j as %j', (text, line) => expect(logLine(text)).toBe(line))

test('no text becomes a workflow command, as a line or as JSON', () => {
  const piece = fc.constantFrom('::', ':', '#', '##[', '[', 'error', ']', '\r', '\n', ' ', '\u0085', '\u200b')
  const property = fc.property(fc.string({ unit: piece, maxLength: 12 }), (text) => {
    expect(parseCommands(`${logLine(text)}\n${safeJson({ text })}`)).toEqual([])
    expect(JSON.parse(safeJson({ text }))).toEqual({ text })
  })
  fc.assert(property, { seed: 1, numRuns: 2000 })
})

test.each([
  ['abcdefghij', 10, 'abcdefghij'],
  ['abcdefghijk', 8, 'abc … jk'],
  ['😀😀😀😀😀😀', 8, '😀 … 😀'],
])('%s cut to %i is %s', (text, length, short) => expect(shorten(text, length)).toBe(short))

test.each([
  [400, '0.4s'],
  [9960, '10s'],
  [59_600, '1m'],
  [303_000, '5m3s'],
  [5_400_000, '1h30m'],
])('%i ms reads %s', (ms, text) => expect(elapsed(ms)).toBe(text))

test('a long list says how many it leaves out', () => expect(someOf(['a', 'b', 'c'], 2)).toBe('a, b and 1 more'))
