/** Why a container's image is not there. */
import { RATE_LIMITED, REMOTE_FAULT } from '../../flux/causes/wordings.ts'
import { type KubeEvent, lastSeenAt, timeOf } from '../../flux/objects.ts'
import { symptom, type WorkloadCause } from '../causes.ts'
import { type ContainerStatus, conditionIn, type Pod } from '../objects.ts'
import type { Surroundings, Symptom } from '../state.ts'

/** The kubelet pulls again 10 to 15 s after a failure. */
const SECOND_PULL_MS = 20_000

/** The first that matches wins. Docker Hub says "does not exist" of a repository that only needs a login. */
const ERRORS: [WorkloadCause, string, RegExp[]][] = [
  ['registry-throttled', 'is held up by a rate limit', [...RATE_LIMITED, /QPS exceeded|toomanyrequests/]],
  [
    'image-pull-denied',
    'may not be pulled',
    [/\b(?:denied|unauthorized|forbidden|authorization failed)\b|no basic auth/i],
  ],
  [
    'registry-unavailable',
    'is in a registry that does not answer',
    [...REMOTE_FAULT, /registry ?(?:is )?unavailable/i],
  ],
  [
    'image-not-found',
    'was not found',
    [/not ?found|(?:manifest|name)[ _]unknown|no match(?:ing manifest| for platform)/i],
  ],
]

/** An image's name or tag can be any word, such as `denied`. */
const withoutNames = (error: string, image: string) => error.replaceAll(image, '_').replace(/"[^"]{0,999}"/g, '_')

const occurrences = (events: KubeEvent[]) => events.reduce((sum, { count }) => sum + (count || 1), 0)

export function pullSymptom(
  pod: Pod,
  status: ContainerStatus,
  image: string,
  around: Surroundings,
): Symptom | undefined {
  const { reason, message } = status.state?.waiting ?? {}
  const blame = { field: 'image', evidence: message }
  if (reason === 'InvalidImageName') return symptom('image-name-invalid', `the image name ${image} is invalid`, blame)
  if (reason === 'ErrImageNeverPull') {
    return symptom('image-pull-failed', `the image ${image} is not on the node, and its pull policy is Never`, blame)
  }
  if (!/^(?:ErrImagePull|ImagePullBackOff|RegistryUnavailable|ImageInspectError|SignatureVal)/.test(reason ?? ''))
    return

  const record = around.records.get(pod.metadata.uid)?.get(status.name)
  const events = around.events.get(pod.metadata.name)
  const saying = (start: string) => (events ?? []).filter((it) => it.message?.includes(`${start} image "${image}"`))
  const failures = saying('Failed to pull').sort((a, b) => lastSeenAt(b) - lastSeenAt(a))
  const isBare = reason === 'ImagePullBackOff' && !message?.includes('": ')
  // The status can be a whole back-off behind the Events.
  const evidence = failures[0]?.message ?? (isBare ? record?.pullError : undefined) ?? message
  const words = withoutNames(evidence ?? '', image)
  const [cause, verb] = ERRORS.find(([, , wordings]) => wordings.some((it) => it.test(words))) ?? []
  const found = symptom(cause ?? 'image-pull-failed', `the image ${image} ${verb ?? 'could not be pulled'}`, blame)
  if (cause !== 'image-not-found') return { ...found, evidence }

  // One miss may be a race with the job that pushes the image.
  const firstPullAt = timeOf(
    failures.at(-1)?.firstTimestamp ??
      conditionIn(pod.status, 'Initialized')?.lastTransitionTime ??
      pod.status?.startTime,
  )
  const isPulling = occurrences(saying('Pulling')) > occurrences(failures)
  const isOverdue = events !== undefined && !isPulling && around.now - firstPullAt >= SECOND_PULL_MS
  const missedTwice = record?.pulledAgain || occurrences(failures) > 1 || isOverdue
  return { ...found, evidence, outlook: missedTwice ? 'lasting' : found.outlook }
}
