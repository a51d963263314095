/** Why a container's image is not there. */
import { RATE_LIMITED, REMOTE_FAULT } from '../../flux/causes/wordings.ts'
import type { WorkloadCause } from '../../flux/causes/workloads.ts'
import { newestFirst, timeOf } from '../../flux/objects.ts'
import { type ContainerStatus, conditionIn, occurrences, type Pod } from '../objects.ts'
import { type Diagnosis, diagnosis, type Surroundings } from '../state.ts'

/** The kubelet pulls again 11 to 18 s after a failure, and its Event can come later still. */
const SECOND_PULL_MS = 30_000

const NOT_FOUND = /not ?found|(?:manifest|name)[ _]unknown|no match(?:ing manifest| for platform)/i
/** Docker Hub says "does not exist" of a repository that only needs a login, so a denial is never a missing image. */
const DENIED = /\b(?:denied|unauthorized|forbidden|authorization failed)\b|no basic auth/i
const THROTTLED = [...RATE_LIMITED, /QPS exceeded|toomanyrequests/]
const UNAVAILABLE = [...REMOTE_FAULT, /registry ?(?:is )?unavailable/i]

/** The kubelet tries each credential, and joins their errors as `[first, second]`. */
const NEXT_ERROR =
  /, (?=rpc error|failed to (?:pull|resolve)|Error response from|initializing source|reading manifest|unable to pull)/

/** In order of what a try proves: one credential that gets an answer outweighs another that is refused. */
const OUTCOMES = {
  'image-not-found': 'was not found',
  'registry-throttled': 'is held up by a rate limit',
  'registry-unavailable': 'is in a registry that does not answer',
  'image-pull-denied': 'may not be pulled',
  'image-pull-failed': 'could not be pulled',
} satisfies Partial<Record<WorkloadCause, string>>
type PullCause = keyof typeof OUTCOMES

function causeOfTry(error: string): PullCause {
  if (THROTTLED.some((it) => it.test(error))) return 'registry-throttled'
  if (DENIED.test(error)) return 'image-pull-denied'
  if (UNAVAILABLE.some((it) => it.test(error))) return 'registry-unavailable'
  return NOT_FOUND.test(error) ? 'image-not-found' : 'image-pull-failed'
}

function causeOfPull(error: string, image: string): PullCause {
  // An image's name or tag can be any word, such as `denied`.
  const withoutNames = error.replaceAll(image, '_').replace(/"[^"]{0,999}"/g, '_')
  const causes = withoutNames.split(NEXT_ERROR).map(causeOfTry)
  return (Object.keys(OUTCOMES) as PullCause[]).find((it) => causes.includes(it)) ?? 'image-pull-failed'
}

export function pullDiagnosis(
  pod: Pod,
  status: ContainerStatus,
  image: string,
  around: Surroundings,
): Diagnosis | undefined {
  const { reason, message } = status.state?.waiting ?? {}
  const blame = { field: 'image', evidence: message }
  if (reason === 'InvalidImageName') return diagnosis('image-name-invalid', `the image name ${image} is invalid`, blame)
  if (reason === 'ErrImageNeverPull') {
    return diagnosis('image-pull-failed', `the image ${image} is not on the node, and its pull policy is Never`, blame)
  }
  if (!/^(?:ErrImagePull|ImagePullBackOff|RegistryUnavailable|ImageInspectError|SignatureVal)/.test(reason ?? ''))
    return

  const record = around.records.get(pod.metadata.uid)?.get(status.name)
  const events = around.events.get(pod.metadata.name)
  const saying = (start: string) => (events ?? []).filter((it) => it.message?.includes(`${start} image "${image}"`))
  const failures = saying('Failed to pull').sort(newestFirst)
  const isBare = reason === 'ImagePullBackOff' && !message?.includes('": ')
  // The status can be a whole back-off behind the Events.
  const evidence = failures[0]?.message ?? (isBare ? record?.pullError : undefined) ?? message
  const cause = causeOfPull(evidence ?? '', image)
  const found = diagnosis(cause, `the image ${image} ${OUTCOMES[cause]}`, blame)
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
  return { ...found, evidence, category: missedTwice ? 'permanent' : found.category }
}
