import { expect, test } from 'vitest'
import { CAUSES, ROWS } from '../../src/flux/causes/index.ts'
import { classify } from '../../src/flux/failure.ts'
import { STAGE_WORDINGS, singleErrors } from '../../src/flux/failure-errors.ts'
import { alternativesOf } from './failure-alternatives.js'
import { SAMPLES } from './failure-samples/index.js'

test.each(SAMPLES)('$cause, from $source: $failure.message', ({ cause, failure }) => {
  expect(classify(failure).cause).toBe(cause)
})

test('every row has one place in the order, and a sample', () => {
  const names = Object.keys(ROWS).sort()
  expect(CAUSES.map(({ cause }) => cause).sort()).toEqual([...names, 'unknown'].sort())
  expect([...new Set(SAMPLES.map(({ cause }) => cause))].sort()).toEqual(names)
})

test('every alternative of every pattern has a sample', () => {
  const errors = SAMPLES.flatMap(({ cause, failure }) => singleErrors(failure).map((error) => ({ ...error, cause })))
  const patternsOf = (rows, field) => rows.flatMap(({ signs }) => signs.flatMap((sign) => sign[field] ?? []))
  const rowsWith = (pattern, field) => CAUSES.filter((row) => patternsOf([row], field).includes(pattern))
  const unsampled = (pattern, texts) => alternativesOf(pattern).filter((it) => !texts.some((text) => it.test(text)))
  // A pattern that names a cause needs a sample of that cause. One that only rules out or picks a stage takes any.
  const naming = Object.entries({ says: 'words', quotes: 'text' }).flatMap(([field, part]) =>
    [...new Set(patternsOf(CAUSES, field))].flatMap((pattern) => {
      const causes = rowsWith(pattern, field).map(({ cause }) => cause)
      const texts = errors.filter(({ cause }) => causes.includes(cause)).map((error) => error[part])
      return unsampled(pattern, texts)
    }),
  )
  const allWords = errors.map(({ words }) => words)
  const others = new Set([...patternsOf(CAUSES, 'unless'), ...Object.values(STAGE_WORDINGS)])
  const missing = [...naming, ...[...others].flatMap((pattern) => unsampled(pattern, allWords))]
  expect([...new Set(missing.map(String))]).toEqual([])
})

test.each([
  [/a|b/, ['a', 'b']],
  [/a(?:b|c)?d/, ['a(?:b)d', 'a(?:c)d']],
  [
    /(?:a|b(?:c|d))(?:e|f)/,
    ['(?:a)(?:e|f)', '(?:b(?:c))(?:e|f)', '(?:b(?:d))(?:e|f)', '(?:a|b(?:c|d))(?:e)', '(?:a|b(?:c|d))(?:f)'],
  ],
  [/[|(]\|(?!a|b)/, ['[|(]\\|(?!a|b)']],
])('the alternatives of %s are %j', (pattern, sources) => {
  expect(alternativesOf(pattern).map(({ source }) => source)).toEqual(sources)
})
