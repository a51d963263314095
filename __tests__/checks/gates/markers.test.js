import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { dayOf, readDate } from '../../../src/checks/gates/date.ts'
import { findMarkers } from '../../../src/checks/gates/markers.ts'

const SEEDED = { seed: 20260726, numRuns: 1000 }
const NAME = 'rollout-gate-activated'
const KEY = `platform.acme.test/${NAME}`
const DATE = '2026-07-26'

function dateOf(text) {
  const reading = readDate(text ?? '')
  return reading.problem ?? reading.day
}

const read = (text, name = NAME) =>
  findMarkers(text, name).map(({ value, disabledEntry, ...rest }) => ({
    ...rest,
    date: dateOf(value),
    ...(disabledEntry && { disabledEntry }),
  }))

describe('a marker', () => {
  test.each([
    ['above its entry', `components:\n  # ${KEY}: ${DATE}\n  - cilium/`, 2],
    ['after its entry', `components:\n  - cilium/ # ${KEY}: ${DATE}`, 2],
    ['after another remark on its entry', `components:\n  - cilium/ # canary # ${KEY}: ${DATE}`, 2],
    ['after a quoted entry with a # in it', `components:\n  - "a #b" # ${KEY}: ${DATE}`, 2],
    ['after a flow list', `components: [cilium] # ${KEY}: ${DATE}`, 1],
    ['as an annotation', `metadata:\n  annotations:\n    ${KEY}: "${DATE}"`, 3],
    ['as a common annotation with a remark', `commonAnnotations:\n  "${KEY}": ${DATE} # canary`, 2],
    ['in a flow mapping', `metadata: {annotations: {a: b, ${KEY}: '${DATE}', c: d}}`, 1],
    ['with its value on the next line', `commonAnnotations:\n  ${KEY}: >-\n    ${DATE}`, 2],
    ['in an inline patch', `patches:\n- patch: |\n    metadata:\n      annotations:\n        ${KEY}: ${DATE}`, 5],
    [
      'in a JSON patch',
      `patches:\n- patch: |\n    - op: add\n      path: /metadata/annotations/${KEY.replace('/', '~1')}\n      value: ${DATE}`,
      4,
    ],
    ['as a bullet', `# - ${KEY}: ${DATE}\n- cilium/`, 1],
    ['as a bullet without spaces', `# - ${KEY}:${DATE}\n- cilium/`, 1],
    ['in upper case', `# ${KEY.toUpperCase()}: ${DATE}`, 1],
    ['with other spacing', `##\t${KEY}  :${DATE}  `, 1],
    ['in quotes', `# "${KEY}": “${DATE}”`, 1],
    ['in a file that is not valid YAML', `components: [\n# ${KEY}: ${DATE}`, 2],
    ['above a prose bullet', `# ${KEY}: ${DATE}\n# - roll out to the canaries first\n- cilium/`, 1],
    ['above a live entry that precedes a dead one', `# ${KEY}: ${DATE}\n- cilium/\n# - old/`, 1],
    ['a blank line above a dead entry', `# ${KEY}: ${DATE}\n\n# - old/`, 1],
  ])('is found %s', (_, text, line) => {
    expect(read(text)).toEqual([{ key: KEY, line, date: DATE }])
  })

  test.each([
    ['in prose', `# Declare \`${KEY}: <YYYY-MM-DD>\` beside it.`],
    ['at the start of a line of prose, as code', `#   \`${KEY}: <YYYY-MM-DD>\` beside it.`],
    ['in prose with a date', `# We once had ${KEY}: ${DATE} here.`],
    ['in an example of the comment', `#   # ${KEY}: YYYY-MM-DD`],
    ['in a list that explains it', `# - ${KEY}: the day on which it was switched on`],
    ['in a longer key', `# ${KEY}-by: ana\n# pre-${NAME}: ${DATE}`],
    ['in a path', `components:\n  - gates/${NAME}/`],
    ['in generated data', `configMapGenerator:\n- literals:\n  - |\n    # ${KEY}: ${DATE}`],
    ['in a quoted string', `namePrefix: "a # ${KEY}: ${DATE}"`],
    [
      'in a patch that removes the annotation',
      `patches:\n- patch: |\n    metadata:\n      annotations:\n        ${KEY}: null`,
    ],
  ])('is not found %s', (_, text) => {
    expect(read(text)).toEqual([])
  })

  test.each([
    ['below it', `  # ${KEY}: ${DATE}\n  # - cilium/`],
    ['below it, with a remark', `  # ${KEY}: ${DATE}\n  #- cilium/ # rolled back`],
    ['before it', `  # - cilium/ # ${KEY}: ${DATE}`],
  ])('knows of a commented-out entry %s', (_, text) => {
    expect(read(text)).toEqual([{ key: KEY, line: 1, date: DATE, disabledEntry: 'cilium/' }])
  })

  const MARKER = `# ${KEY}: ${DATE}`
  const isOn = (...lines) => read(lines.join('\n')).map(({ disabledEntry }) => !disabledEntry)

  test.each([
    'OPS-123',
    'TODO',
    'ana@acme.test',
    '@acme/platform',
    'acme/platform#12',
    '2026/07/26',
    'docs/rollout.md',
    'https://tickets.acme.test/OPS-123/',
    'https://git.acme.test/platform/blob/main/plan.yaml',
    'Steps:',
    './cilium',
  ])('stays on across the note "- %s"', (note) => {
    expect(isOn('components:', `  ${MARKER}`, `  # - ${note}`, '  - cilium/')).toEqual([true])
    expect(isOn('components:', MARKER, `# - ${note}`, '# - dns/', '', '- cilium/')).toEqual([true])
    expect(isOn(MARKER, `# - ${note}`, 'components:', '  - cilium/')).toEqual([true])
  })

  test('stays on with a ticket beside it, or under its entry', () => {
    expect(isOn('components:', `  # - OPS-123 ${MARKER}`, '  - cilium/')).toEqual([true])
    expect(isOn('components:', '  - cilium/', `  ${MARKER}`, '  # - OPS-123')).toEqual([true])
  })

  test.each(['cilium/', '"cilium/"', '../cilium', 'canary.yaml', 'https://git.acme.test/bases//cilium?ref=v1'])(
    'is off above the path %s, whatever follows',
    (entry) => {
      expect(isOn('components:', `  ${MARKER}`, `  # - ${entry}`, '  - dns/')).toEqual([false])
    },
  )

  test('is off when it can be about no other entry', () => {
    expect(isOn('components:', `  ${MARKER}`, '  # - cilium', 'resources:', '  - dns/')).toEqual([false])
    expect(isOn('components:', '  - dns/', `  ${MARKER}`, '  # - components/cilium')).toEqual([false])
  })

  test('has any prefix or none, and the key that was asked for', () => {
    const text = `# a.test/gate.on: ${DATE}\n# gate.on: ${DATE}\n# gate-on: ${DATE}\n# ${KEY}: ${DATE}`
    expect(read(text, 'gate.on').map(({ key }) => key)).toEqual(['a.test/gate.on', 'gate.on'])
  })
})

test.each([
  ...[
    '2026/07/26',
    '2026.7.26',
    '20260726',
    '26/07/2026',
    '7/26/2026',
    '26 July 2026',
    'Jul 26th, 2026',
    '2026–07–26',
    '2026-JUL-26',
    '2026-07-26 9:30',
    '2026-07-27t00:30:59.5 +0100',
  ].map((text) => [text, DATE]),
  ...[' (ana)', ', canary first', '.', ' # why', ' - see the runbook', 'T09:30:00Z'].map((rest) => [DATE + rest, DATE]),
  ['2026-07-26T23:30:00-05:00', '2026-07-27'],
  ['1 Sept. 2026', '2026-09-01'],
  ['07/07/2026', '2026-07-07'],
  ['2024-02-29', '2024-02-29'],
  ['', 'missing'],
  ['""', 'missing'],
  ...['07/08/2026', '1.2.2026'].map((text) => [text, 'ambiguous']),
  ...['2026-02-29', '2026-13-01', '2026-26-07', '2026-07-00', '0026-07-26'].map((text) => [text, 'impossible']),
  ...['<YYYY-MM-DD>', 'today', '2026-07', '26-07-26', '2026-07-261', '2026-07-26x'].map((text) => [text, 'unreadable']),
])('the date %j is %s', (text, expected) => {
  expect(dateOf(text)).toBe(expected)
})

describe('for any file', () => {
  const day = fc.date({ min: new Date('1997'), max: new Date('2080'), noInvalidDate: true }).map(dayOf)
  const space = fc.constantFrom('', ' ', '  ', '\t', '\u00a0')
  const filler = fc.array(
    fc.constantFrom(
      '',
      'resources:',
      '  - app.yaml',
      "# don't touch",
      `# see \`${KEY}\``,
      '  - "a#b" # x',
      '---',
      '# - a prose bullet',
    ),
  )
  const typed = fc.record({
    lead: fc.constantFrom('#', '  #', '  - cilium/ #', '##'),
    key: fc.mixedCase(fc.constant(KEY)),
    spaces: fc.tuple(space, space, space),
    quote: fc.constantFrom('', '"', "'"),
    separator: fc.constantFrom('-', '/', '.'),
    remark: fc.constantFrom('', ' ', ' (ana)', ' # until 2031-01-01', ', then 12 more nodes'),
  })

  test('a marker gives its line and day, however it is typed', () => {
    fc.assert(
      fc.property(
        filler,
        typed,
        day,
        filler,
        (before, { lead, key, spaces: [a, b, c], quote, separator, remark }, when, after) => {
          const date = when.replaceAll('-', separator)
          const line = `${lead}${a}${key}${b}:${c}${quote}${date}${quote}${remark}`
          expect(read([...before, line, ...after].join('\n'))).toEqual([
            { key: KEY, line: before.length + 1, date: when },
          ])
        },
      ),
      SEEDED,
    )
  })

  test('a comment that starts with the key is never passed over', () => {
    fc.assert(
      fc.property(filler, fc.constantFrom(':', ' ', '=', ': '), fc.string(), (before, separator, rest) => {
        expect(read([...before, `# ${KEY}${separator}${rest}`].join('\n'))).toHaveLength(1)
      }),
      SEEDED,
    )
  })

  test('a comment that starts with another word is prose', () => {
    fc.assert(
      fc.property(fc.stringMatching(/^[A-Za-z]{1,9}$/), fc.string(), (word, rest) => {
        expect(read(`# ${word} ${KEY}: ${DATE}${rest}`)).toEqual([])
      }),
      SEEDED,
    )
  })

  test('a date is read exactly when the calendar has it', () => {
    const part = (max) => fc.nat(max).map((number) => String(number).padStart(2, '0'))
    fc.assert(
      fc.property(fc.integer({ min: 1990, max: 2100 }), part(14), part(33), (year, month, dayOfMonth) => {
        const text = `${year}-${month}-${dayOfMonth}`
        const parsed = Date.parse(text)
        const exists = !Number.isNaN(parsed) && new Date(parsed).toISOString().startsWith(text)
        expect(readDate(text)).toEqual(exists ? { day: text } : { problem: 'impossible' })
      }),
      SEEDED,
    )
  })
})
