import { expect, test } from 'vitest'
import { isSoftened } from '../../src/settings/warn-only.ts'

const failed = { check: 'reconcile', code: 'reconcile-failed' }

test.each([
  ['reconcile', failed, true],
  ['rollout', failed, false],
  ['reconcile-failed', failed, true],
  ['timeout', failed, false],
  ['timeout', { check: 'run', code: 'timeout' }, false],
  ['already-failing', failed, false],
  ['already-failing', { ...failed, alreadyFailing: true }, true],
  ['already-failing', { ...failed, alreadyFailing: true, blocksChange: true }, false],
])('warn-only: %s softens %j: %s', (name, finding, expected) => {
  expect(isSoftened(finding, [name])).toBe(expected)
})
