import { expect, test } from 'vitest'
import { ServerClock } from '../../src/kube/clock.ts'
import { limitsOf } from '../../src/kube/limits.ts'

const MINUTE = 60_000

test.each([-60, 0, 60])('the clock follows a server that is %i minutes ahead', (minutes) => {
  const clock = new ServerClock()
  const sentAt = performance.now()
  clock.observe(new Date(Date.now() + minutes * MINUTE).toUTCString(), sentAt)
  clock.observe('soon', sentAt)
  clock.observe(undefined, sentAt)
  expect((clock.now() - Date.now()) / MINUTE).toBeCloseTo(minutes, 0)
})

test.each([
  [20_000, { answerMs: 2500, firstQuietMs: 5000, longestQuietMs: 5000 }],
  [30 * MINUTE, { answerMs: 10_000, firstQuietMs: 75_000, longestQuietMs: 5 * MINUTE }],
])('a run of %i ms trusts a silence for %j', (timeoutMs, limits) => {
  expect(limitsOf(timeoutMs, MINUTE)).toMatchObject(limits)
})
