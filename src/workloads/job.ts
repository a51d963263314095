import { type KubeEvent, lastSeenAt, newestFirst, timeOf } from '../flux/objects.ts'
import { conditionIn, isOwnedBy, type Job } from './objects.ts'
import { podDiagnosis } from './pod.ts'
import { lastRefusal } from './pods/refusal.ts'
import { isLive } from './pods/steady.ts'
import { diagnosis, mostSevere, notReady, pending, ready, type Surroundings, type WorkloadState } from './state.ts'

const FAILURES = [
  'BackoffLimitExceeded',
  'DeadlineExceeded',
  'PodFailurePolicy',
  'FailedIndexes',
  'MaxFailedIndexesExceeded',
]

export function jobState(job: Job, around: Surroundings): WorkloadState {
  const holding = (...types: string[]) =>
    types.map((it) => conditionIn(job.status, it)).find((it) => it?.status === 'True')
  if (holding('Complete', 'SuccessCriteriaMet')) return ready('complete')
  const pods = around.pods
    .filter((pod) => isOwnedBy(pod, job))
    .sort((a, b) => timeOf(b.metadata.creationTimestamp) - timeOf(a.metadata.creationTimestamp))
  const active = pods.filter(isLive)
  const failure = holding('Failed', 'FailureTarget')
  // Once a later try runs or has succeeded, an earlier one's failure is no news.
  const failedTries = (failure ? pods : pods.slice(0, 1)).filter(({ status }) => status?.phase === 'Failed')
  const ofPods = mostSevere((active.length > 0 ? active : failedTries).map((pod) => podDiagnosis(pod, around)))

  if (failure) {
    const failed = diagnosis('job-failed', `the Job failed (${failure.reason})`, { evidence: failure.message })
    if (!ofPods || ofPods.category === 'slow') return notReady(failed)
    const cause = ofPods.category === 'infrastructure' ? ofPods : failed
    return notReady({ ...ofPods, ...cause, summary: `${ofPods.summary}, and ${failed.summary}` })
  }
  if (job.spec?.suspend || job.spec?.parallelism === 0) return ready('suspended')

  const { name } = job.metadata
  const refusal = active.length === 0 && lastRefusal(around.events.get(name), pods, around.appliedAt)
  const found = refusal || ofPods
  const suspect = active.length > 0 && found?.pod ? { kind: 'Pod', name: found.pod } : { kind: 'Job', name }
  return { ...(found ? notReady(found) : pending('the Job has not completed')), suspects: [suspect] }
}

/** A Job may be cleaned up as soon as it ends, either way. Only its Events can still say which. */
export function vanishedJobState(name: string, { events, appliedAt }: Surroundings): WorkloadState {
  const suspects = [{ kind: 'Job', name }]
  const isEnd = (event: KubeEvent) =>
    ['Completed', ...FAILURES].includes(event.reason ?? '') && lastSeenAt(event) >= appliedAt
  const ends = events.get(name)?.filter(isEnd)
  if (!ends) return { ...pending('the Job has been cleaned up'), suspects }
  const [last] = ends.sort(newestFirst)
  if (!last || last.reason === 'Completed') return { ...ready('cleaned up'), suspects }
  const summary = `the Job failed (${last.reason}), and has been cleaned up`
  return { ...notReady(diagnosis('job-failed', summary, { evidence: last.message })), suspects }
}
