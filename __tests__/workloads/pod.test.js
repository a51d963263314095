import { expect, test } from 'vitest'
import { podDiagnosis, podState } from '../../src/workloads/pod.ts'
import { recordOf } from '../../src/workloads/pods/record.ts'
import {
  around,
  at,
  CRASHING,
  ended,
  event,
  gist,
  IMAGE,
  ms,
  NOT_FOUND,
  pod,
  RUNNING,
  STARTING,
  unscheduled,
  waiting,
} from './objects.js'

const stateOf = (subject, events, seconds) =>
  podState(subject, around({ pods: [subject], events: events && { [subject.metadata.name]: events }, seconds }))

const failedPull = (more) => event('Failed', `Failed to pull image "${IMAGE}": ${NOT_FOUND}`, more)
const pulling = (more) => event('Pulling', `Pulling image "${IMAGE}"`, { type: 'Normal', ...more })
const BACK_OFF = waiting('ImagePullBackOff', `Back-off pulling image "${IMAGE}"`)
const ANONYMOUS = `failed to pull and unpack image "${IMAGE}": failed to resolve reference "${IMAGE}": unexpected status from GET request: `
const CREATING = waiting('ContainerCreating')
const NO_FOLDER = 'hostPath type check failed: /data is not a directory'
const failedMount = (why, count) =>
  event('FailedMount', `MountVolume.SetUp failed for volume "data" : ${why}`, { count })
const NO_VOLUME = event('FailedMount', 'MountVolume.SetUp failed for volume "keys" : secret "keys" not found')

test.each([
  [NOT_FOUND, 'recoverable image-not-found'],
  [`Error response from daemon: manifest for ${IMAGE} not found: manifest unknown`, 'recoverable image-not-found'],
  ['reading manifest 2 in example.com/web: manifest unknown', 'recoverable image-not-found'],
  ['no match for platform in manifest: not found', 'recoverable image-not-found'],
  ['pull access denied, repository does not exist or may require authorization', 'recoverable image-pull-denied'],
  [
    'failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden',
    'recoverable image-pull-denied',
  ],
  ['unexpected status code https://example.com/v2/web: 429 Too Many Requests', 'infrastructure registry-throttled'],
  ['toomanyrequests: You have reached your pull rate limit', 'infrastructure registry-throttled'],
  ['pull QPS exceeded', 'infrastructure registry-throttled'],
  ['unexpected status from HEAD request: 503 Service Unavailable', 'infrastructure registry-unavailable'],
  [
    'Head "https://example.com/v2/web/manifests/2": dial tcp 192.0.2.1:443: i/o timeout',
    'infrastructure registry-unavailable',
  ],
  [`[${NOT_FOUND}, ${ANONYMOUS}401 Unauthorized]`, 'recoverable image-not-found'],
  [`[${ANONYMOUS}401 Unauthorized, ${NOT_FOUND}]`, 'recoverable image-not-found'],
  [`[${NOT_FOUND}, ${ANONYMOUS}429 Too Many Requests]`, 'recoverable image-not-found'],
  [`[${ANONYMOUS}503 Service Unavailable, ${ANONYMOUS}401 Unauthorized]`, 'infrastructure registry-unavailable'],
  [`[${ANONYMOUS}403 Forbidden, ${ANONYMOUS}401 Unauthorized]`, 'recoverable image-pull-denied'],
  ['dial tcp: lookup exmple.com: no such host', 'recoverable image-pull-failed'],
  ['tls: failed to verify certificate: x509: certificate signed by unknown authority', 'recoverable image-pull-failed'],
])('a first pull that says %s', (message, wanted) => {
  expect(gist(stateOf(pod(waiting('ErrImagePull', message))))).toBe(wanted)
})

test.each([
  ['Ready, with a probe', pod(), undefined, 1, 'ready'],
  ['Ready for a moment, with no probe', pod(RUNNING, { probed: false }), undefined, 8, 'pending'],
  ['Ready for long enough, with no probe', pod(RUNNING, { probed: false }), undefined, 9, 'ready'],
  ...[
    [20, 'pending'],
    [23, 'ready'],
  ].map(([seconds, wanted]) => [
    `Ready at ${seconds} s, after a run of 20 s that crashed`,
    pod({ ...RUNNING, restartCount: 1, lastState: ended(1, 'Error', { startedAt: at(-20), finishedAt: at(0) }) }),
    undefined,
    seconds,
    wanted,
  ]),
  ['one miss', pod(BACK_OFF), [pulling(), failedPull()], 5, 'recoverable image-not-found'],
  ['two misses in one Event', pod(BACK_OFF), [failedPull({ count: 2 })], 5, 'permanent image-not-found'],
  ['two misses in two Events', pod(BACK_OFF), [failedPull(), failedPull()], 5, 'permanent image-not-found'],
  ['one miss, as the second pull is due', pod(BACK_OFF), [pulling(), failedPull()], 22, 'recoverable image-not-found'],
  ['a long second pull', pod(BACK_OFF), [pulling({ count: 2 }), failedPull()], 90, 'recoverable image-not-found'],
  ['an old miss with no Events', pod(waiting('ErrImagePull', NOT_FOUND)), [], 90, 'permanent image-not-found'],
  [
    'an old miss, with Events unread',
    pod(waiting('ErrImagePull', NOT_FOUND)),
    undefined,
    90,
    'recoverable image-not-found',
  ],
  ['a back-off that gives no reason', pod(BACK_OFF), [], 90, 'recoverable image-pull-failed'],
  ['an invalid name', pod(waiting('InvalidImageName')), undefined, 1, 'permanent image-name-invalid'],
  ['a crash loop', pod(CRASHING), undefined, 3, 'recoverable container-crashed'],
  ['a first crash', pod({ state: ended(2) }), undefined, 3, 'recoverable container-crashed'],
  [
    'a server that keeps ending with 0',
    pod({ ...CRASHING, lastState: ended(0) }),
    undefined,
    3,
    'recoverable container-crashed',
  ],
  ['an OOM kill', pod({ state: ended(137, 'OOMKilled') }), undefined, 3, 'recoverable out-of-memory'],
  ['a missing command', pod({ state: ended(128, 'StartError') }), undefined, 3, 'recoverable container-not-created'],
  ['a slow start after one crash', pod({ ...STARTING, restartCount: 1 }), undefined, 3, 'slow probe-failing'],
  [
    'a missing Secret',
    pod(waiting('CreateContainerConfigError', 'secret "keys" not found')),
    undefined,
    3,
    'recoverable config-missing',
  ],
  [
    'a missing key',
    pod(waiting('CreateContainerConfigError', "couldn't find key a in Secret shop/keys")),
    undefined,
    3,
    'recoverable config-missing',
  ],
  ['a missing volume', pod(CREATING), [NO_VOLUME], 3, 'recoverable config-missing'],
  ['a volume that came, and then a pull', pod(CREATING), [NO_VOLUME, pulling()], 3, 'slow pod-starting'],
  ['a mount that failed once', pod(CREATING), [failedMount(NO_FOLDER)], 3, 'slow pod-starting'],
  ['a mount that keeps failing', pod(CREATING), [failedMount(NO_FOLDER, 2)], 3, 'recoverable mount-failed'],
  ['a mount that came in the end', pod(CREATING), [failedMount(NO_FOLDER, 2), pulling()], 3, 'slow pod-starting'],
  [
    'a disk that is being formatted',
    pod(CREATING),
    [failedMount('rpc error: code = DeadlineExceeded', 3)],
    3,
    'slow pod-starting',
  ],
  [
    'a disk that is being attached',
    pod(CREATING),
    [event('FailedAttachVolume', 'Multi-Attach error for volume "data"', { count: 3 })],
    3,
    'slow pod-starting',
  ],
  ['no node', unscheduled(), undefined, 3, 'slow pod-unschedulable'],
  [
    'a pod that has failed',
    pod({ state: ended(1) }, { status: { phase: 'Failed' } }),
    undefined,
    3,
    'permanent container-crashed',
  ],
  ['a pod that has completed', pod({ state: ended(0) }, { status: { phase: 'Succeeded' } }), undefined, 3, 'ready'],
])('%s', (_name, subject, events, seconds, wanted) => {
  expect(gist(stateOf(subject, events, seconds))).toBe(wanted)
})

test('a second miss shows in the status alone', () => {
  let record
  const categories = [waiting('ErrImagePull', NOT_FOUND), BACK_OFF, waiting('ErrImagePull', NOT_FOUND)].map((state) => {
    const subject = pod(state, { metadata: { name: 'web' } })
    record = recordOf(subject, record, ms(1))
    return gist(podState(subject, around({ records: new Map([['web', record]]) })))
  })
  expect(categories).toEqual([
    'recoverable image-not-found',
    'recoverable image-not-found',
    'permanent image-not-found',
  ])
})

test("an image's own name decides nothing", () => {
  const image = 'example.com/denied:429'
  const subject = pod(waiting('ErrImagePull', `${image}: not found`), {
    spec: { containers: [{ name: 'web', image }] },
  })
  expect(gist(stateOf(subject))).toBe('recoverable image-not-found')
})

test.each([
  ['a termination message', pod({ state: ended(1, 'Error', { message: 'hunter2' }) }), []],
  ["a runtime's error", pod({ state: ended(128, 'StartError', { message: 'invalid environment "A=hunter2"' }) }), []],
  ["a hook's output", pod(waiting('PostStartHookError', 'hunter2')), []],
  ["a probe's output", pod(STARTING), [event('Unhealthy', 'Readiness probe failed: hunter2')]],
])('%s is not repeated', (_name, subject, events) => {
  const diagnosis = podDiagnosis(subject, around({ events: { [subject.metadata.name]: events } }))
  expect(diagnosis.container.name).toBe('web')
  expect(JSON.stringify(diagnosis)).not.toContain('hunter2')
})

test('a container that its liveness probe ends names the probe', () => {
  const events = [event('Unhealthy', 'Liveness probe failed: HTTP probe failed with statuscode: 500')]
  expect(stateOf(pod(CRASHING), events).diagnosis).toMatchObject({
    summary: 'the container web failed its liveness probe (statuscode: 500), and ended with exit code 1',
    field: 'livenessProbe',
  })
})

test("a failed hook's Event is named, and not quoted", () => {
  const { diagnosis } = stateOf(pod(CREATING), [event('FailedPostStartHook', 'hunter2')])
  expect(diagnosis.summary).toContain('FailedPostStartHook')
  expect(JSON.stringify(diagnosis)).not.toContain('hunter2')
})
