import { expect, test } from 'vitest'
import { wasAlreadyFailing } from '../../src/deploy/rules/already-failing.ts'
import { stateAfter, unseen } from '../../src/deploy/state/object.ts'
import { parseRevision } from '../../src/flux/revision.ts'
import { failedAt, fluxObject, NEW, OLD, readyAt } from '../flux/objects.js'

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
const event = (reason, message, first, last, revision) => ({
  metadata: { annotations: { 'kustomize.toolkit.fluxcd.io/revision': revision } },
  reason,
  message,
  firstTimestamp: minute(first),
  lastTimestamp: minute(last),
})

test.each([
  ['nothing is known', {}, false],
  ['it was seen to fail so at the old revision', { earlier: [failedAt(OLD, FAILED, DENIED)] }, true],
  ['it was seen to fail for another cause', { earlier: [failedAt(OLD, FAILED, TIMED_OUT)] }, false],
  ['it was denied on another object', { earlier: [failedAt(OLD, FAILED, DENIED.replace('/a', '/b'))] }, false],
  [
    'a superseded commit failed before its successor arrived',
    { superseded: true, history: [entry(FAILED, -3, 1)], events: [event(FAILED, DENIED, -3, 1, NEW)] },
    false,
  ],
  [
    'it failed so before a superseded commit too',
    { superseded: true, events: [event(FAILED, DENIED, -30, 1, OLD)] },
    true,
  ],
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
])('%s', (_name, { earlier = [], history, events = [], superseded }, expected) => {
  const states = [...earlier, { ...failedAt(NEW, FAILED, DENIED), status: { history } }]
  const objects = states.map((state) => fluxObject('Kustomization', 'app', state))
  const state = objects.reduce(
    (before, object, tick) => stateAfter(before, object, { tick, now: tick }, { mayRequest: true }),
    unseen(objects[0], { tick: 0, now: 0 }),
  )
  const deploy = { options: { expected: parseRevision(NEW) }, target: { arrivedAt: ARRIVAL, includes: [], superseded } }
  expect(wasAlreadyFailing(deploy, state, state.reading.failure, events)).toBe(expected)
})
