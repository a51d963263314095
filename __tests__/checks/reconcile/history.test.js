import { expect, test } from 'vitest'
import { wasAlreadyFailing } from '../../../src/checks/reconcile/findings/history.ts'
import { Tracked } from '../../../src/checks/reconcile/tracked.ts'
import { classify } from '../../../src/flux/failure.ts'
import { failedAt, fluxObject, NEW, OLD, readyAt } from '../../flux/objects.js'

const ARRIVAL = Date.UTC(2026, 0, 1)
const minute = (offset) => new Date(ARRIVAL + offset * 60_000).toISOString()
const FAILED = 'ReconciliationFailed'
const SUCCEEDED = 'ReconciliationSucceeded'
const DENIED = 'ConfigMap/ns/a dry-run failed: admission webhook "w" denied the request: no'
const TIMED_OUT = 'ConfigMap/ns/a dry-run failed: failed calling webhook "w": context deadline exceeded'

const entry = (lastReconciledStatus, first, last) => ({
  lastReconciledStatus,
  firstReconciled: minute(first),
  lastReconciled: minute(last),
})
const event = (reason, message, first, last) => ({
  metadata: {},
  reason,
  message,
  firstTimestamp: minute(first),
  lastTimestamp: minute(last),
})

test.each([
  ['nothing is known', {}, false],
  ['it was seen to fail so at the old revision', { earlier: [failedAt(OLD, FAILED, DENIED)] }, true],
  ['it was seen to fail for another cause', { earlier: [failedAt(OLD, FAILED, TIMED_OUT)] }, false],
  ['it failed so, then recovered', { earlier: [failedAt(OLD, FAILED, DENIED), readyAt(OLD)] }, false],
  [
    'the same manifests have failed since before',
    { history: [entry(FAILED, -30, 1), entry(SUCCEEDED, -90, -40)] },
    true,
  ],
  [
    'this change was evicted once, and main restored',
    { history: [entry(FAILED, -30, 1), entry(SUCCEEDED, -90, -20)] },
    false,
  ],
  ['it began with this revision', { history: [entry(FAILED, 0, 1), entry(SUCCEEDED, -90, -1)] }, false],
  ['its Event has been repeating', { events: [event(FAILED, DENIED, -30, 1), event('Progressing', '', -5, -5)] }, true],
  ['its last Event was a success', { events: [event(FAILED, DENIED, -30, 1), event(SUCCEEDED, '', -5, -5)] }, false],
  [
    'only the Event shows that the cause differed',
    { history: [entry(FAILED, -9, -9)], events: [event(FAILED, TIMED_OUT, -9, -9)] },
    false,
  ],
])('%s', (_name, { earlier = [], history, events = [] }, expected) => {
  const states = [...earlier, { ...failedAt(NEW, FAILED, DENIED), status: { history } }]
  const [first, ...rest] = states.map((state) => fluxObject('Kustomization', 'app', state))
  const tracked = new Tracked(first, { tick: 0, now: 0 }, true)
  for (const object of rest) tracked.update(object, { tick: 1, now: 1 })
  const { failure } = tracked.reading
  expect(wasAlreadyFailing(tracked, { failure, cause: classify(failure) }, { arrivedAt: ARRIVAL }, events)).toBe(
    expected,
  )
})
