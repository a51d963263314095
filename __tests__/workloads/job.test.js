import { expect, test } from 'vitest'
import { jobState, vanishedJobState } from '../../src/workloads/job.ts'
import { around, at, DENIED, ended, event, gist, pod, waiting } from './objects.js'

const holding = (type, reason) => ({ conditions: [{ type, status: 'True', reason }] })
const running = pod(undefined, { owner: 'task' })
const failed = pod({ state: ended(4) }, { owner: 'task', status: { phase: 'Failed' } })
const succeeded = pod(
  { state: ended(0) },
  { owner: 'task', status: { phase: 'Succeeded' }, metadata: { creationTimestamp: at(2) } },
)
const throttled = pod(waiting('ErrImagePull', '429 Too Many Requests'), { owner: 'task' })

test.each([
  ['complete', {}, holding('Complete'), { pods: [failed] }, 'ready'],
  ['running', {}, {}, { pods: [running] }, 'pending'],
  ['running, after a try that failed', {}, {}, { pods: [failed, running] }, 'pending'],
  ['about to complete, after a try that failed', {}, {}, { pods: [failed, succeeded] }, 'pending'],
  ['between tries', {}, {}, { pods: [failed] }, 'recoverable container-crashed'],
  ['failed', {}, holding('Failed', 'BackoffLimitExceeded'), { pods: [failed] }, 'permanent job-failed'],
  ['about to fail', {}, holding('FailureTarget', 'DeadlineExceeded'), {}, 'permanent job-failed'],
  [
    'failed for want of a registry',
    {},
    holding('FailureTarget', 'DeadlineExceeded'),
    { pods: [throttled] },
    'infrastructure registry-throttled',
  ],
  ['suspended', { suspend: true }, {}, {}, 'ready'],
  ['denied', {}, {}, { events: { task: [event('FailedCreate', DENIED)] } }, 'permanent admission-denied'],
])('a Job that is %s', (_name, spec, status, seen, wanted) => {
  expect(gist(jobState({ metadata: { name: 'task', uid: 'task' }, spec, status }, around(seen)))).toBe(wanted)
})

test.each([
  ['unread Events', undefined, 'pending'],
  ['no Events', [], 'ready'],
  ['a success', [event('Completed')], 'ready'],
  ['a failure', [event('BackoffLimitExceeded')], 'permanent job-failed'],
  ["an earlier Job's failure", [event('BackoffLimitExceeded', '', { seconds: -9 })], 'ready'],
])('a Job that has gone, with %s', (_name, task, wanted) => {
  expect(gist(vanishedJobState('task', around({ events: task && { task } })))).toBe(wanted)
})
