import { timestamp } from '../../cluster/protocol.js'
import { conditionOf } from '../../flux/types.js'
import { condition, createPod, isActive, isReady, nonZero, sum } from './common.js'

/** The two conditions that end a Job, their reason and their message, once it is over. */
function endingOf(sync, { spec, status }, { succeeded, failed }, active) {
  const restarts = sum(
    active.flatMap((pod) => pod.status.containerStatuses ?? []),
    (each) => each.restartCount,
  )
  const failure = ['FailureTarget', 'Failed']
  if (failed > spec.backoffLimit || restarts >= Math.max(1, spec.backoffLimit)) {
    return [failure, 'BackoffLimitExceeded', 'Job has reached the specified backoff limit']
  }
  if (spec.activeDeadlineSeconds && sync.isPast(Date.parse(status.startTime) + spec.activeDeadlineSeconds * 1000)) {
    return [failure, 'DeadlineExceeded', 'Job was active longer than specified deadline']
  }
  if (succeeded < (spec.completions ?? 1)) return undefined
  return [['SuccessCriteriaMet', 'Complete'], 'CompletionsReached', 'Reached expected number of succeeded pods']
}

export async function syncJob(sync, job) {
  const { spec, status } = job
  const ended = conditionOf(job, 'Complete') ?? conditionOf(job, 'Failed')
  if (ended) {
    const expiresAt = Date.parse(ended.lastTransitionTime) + (spec.ttlSecondsAfterFinished ?? Infinity) * 1000
    return sync.isPast(expiresAt) && sync.client.delete(job)
  }
  const pods = sync.ownedBy(job, 'Pod')
  const active = pods.filter(isActive)
  const inPhase = (phase) => pods.filter((pod) => pod.status.phase === phase).length
  const counts = { succeeded: inPhase('Succeeded'), failed: inPhase('Failed') }
  const ending = endingOf(sync, job, counts, active)
  const startTime = spec.suspend ? undefined : (status.startTime ?? timestamp())
  if (ending || spec.suspend) {
    const [types, reason, message] = ending ?? [['Suspended'], 'JobSuspended', 'Job suspended']
    for (const pod of active) await sync.client.delete(pod)
    if (types.includes('Failed')) sync.record(job, { type: 'Warning', reason, message, component: 'job-controller' })
    const conditions = types.map((type) => condition(job, type, 'True', reason, message))
    const completionTime = types.includes('Complete') ? timestamp() : undefined
    return sync.report(job, { startTime, completionTime, ready: 0, ...nonZero(counts), conditions })
  }
  const wanted = Math.min(spec.parallelism, (spec.completions ?? Infinity) - counts.succeeded)
  if (counts.failed > (status.failed ?? 0)) sync.backOffFrom(job, counts.failed)
  else for (let count = active.length; count < wanted; count++) if (await createPod(sync, job)) break
  return sync.report(job, {
    startTime,
    ready: active.filter(isReady).length,
    ...nonZero({ ...counts, active: active.length }),
  })
}
