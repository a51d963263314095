import { runInNewContext } from 'node:vm'
import { expect, test } from 'vitest'
import { readDate } from '../src/checks/gates/date.ts'
import { findMarkers } from '../src/checks/gates/markers.ts'
import { keyFault, valueFault } from '../src/checks/labels/grammar.ts'
import { classify } from '../src/flux/failure.ts'
import { failedObject, pruneFailures, refusedBy, unhealthyObjects } from '../src/flux/failure-message.ts'

// Sixteen times the longest message. Linear work on it takes a fraction of a second, and quadratic work minutes.
const SIZE = 16 * 32_768
const KEY = 'rollout-gate-activated'

/** Unlike the limit of a test, this one can stop a pattern that is backtracking. */
const finish = (work) => runInNewContext('work()', { work }, { timeout: 30_000 })
const hostile = (heads, units) => heads.flatMap((head) => units.map((unit) => [head, unit]))
const repeat = (head, unit) => `${head}${unit.repeat(SIZE / unit.length)}!`

test.each([
  ...hostile([''], [' ', '\n', 'a', 'A/', ' "', " '", ' "\\', ': A', '\nRole/', '%!', 'failed to query ', '1 error ']),
  ...hostile(['delete failed, errors: A/b delete failed: '], [';', ';Role/', ';A/b']),
  ...hostile(
    ['', 'accumulating components: loader.New "'],
    ['\\', 'accumulating components: loader.New "', 'resource a '],
  ),
  ...hostile(['timeout waiting for: ['], [', ', ', Role/']),
  ...hostile(['admission webhook "kyverno" denied the request: '], [' ', ';Policy a', '"']),
])('the message %j, then %j over and over', (head, unit) => {
  const message = repeat(head, unit)
  const read = () => {
    for (const parse of [pruneFailures, unhealthyObjects, failedObject, refusedBy]) parse(message)
    return classify({ kind: 'HelmRelease', reason: 'UpgradeFailed', message })
  }
  expect(finish(read).class).toBe('real')
})

test.each(
  hostile(
    [`# ${KEY}\n# `, `# ${KEY}\n`, `# ${KEY}\n# ${KEY}`, `# ${KEY}\n- a # ${KEY} `, `# ${KEY}\n${KEY}: `],
    [' ', 'a', '#', ' #', ' "', ',', ', ', '-', '\n', '! ', `${KEY} `, `,${KEY}:`, ' |'],
  ),
)('the kustomization %j, then %j over and over', (head, unit) => {
  const read = () => findMarkers(repeat(head, unit), KEY).map(({ value }) => readDate(value ?? ''))
  expect(finish(read)[0]).toEqual({ problem: 'missing' })
})

test.each(hostile(['/'], ['a', '-', '.', ' ', '{{', '{{-}', '${', '$(', '<<', '_', '$A', '/', '{']))(
  'the label %j, then %j over and over',
  (head, unit) => {
    const text = repeat(head, unit)
    expect(finish(() => [keyFault(text), valueFault(text)])).toMatchObject([expect.anything(), expect.anything()])
  },
)
