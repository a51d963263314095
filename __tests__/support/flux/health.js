import { Failure } from './pass.js'
import { conditionOf, holds, nameOf } from './types.js'

const POLL_MS = 100

/** kstatus, for Deployments and for objects with standard conditions. */
function statusOf(object) {
  if (!object) return 'NotFound'
  const { kind, metadata, status = {} } = object
  if (metadata.deletionTimestamp) return 'Terminating'
  if ((status.observedGeneration ?? metadata.generation) !== metadata.generation) return 'InProgress'
  if (holds(object, 'Reconciling')) return 'InProgress'
  if (holds(object, 'Stalled') || conditionOf(object, 'Progressing')?.reason === 'ProgressDeadlineExceeded')
    return 'Failed'
  if (kind === 'Deployment') return holds(object, 'Available') ? 'Current' : 'InProgress'
  return conditionOf(object, 'Ready') && !holds(object, 'Ready') ? 'InProgress' : 'Current'
}

export async function awaitHealth(flux, objects, timeoutMs) {
  const started = Date.now()
  for (;;) {
    const states = await Promise.all(objects.map(async (object) => [object, statusOf(await flux.client.get(object))]))
    const unfinished = states.filter(([, state]) => state !== 'Current')
    if (!unfinished.length) return
    const failed = unfinished.filter(([, state]) => state === 'Failed')
    const elapsed = Date.now() - started
    if (failed.length || elapsed > timeoutMs) {
      const list = (failed.length ? failed : unfinished).map(
        ([object, state]) => `${nameOf(object)} status: '${state}'`,
      )
      const why = failed.length ? 'failed early due to stalled resources' : 'timeout waiting for'
      throw new Failure('HealthCheckFailed', `health check failed after ${elapsed}ms: ${why}: [${list.join(', ')}]`)
    }
    await flux.pause(POLL_MS)
  }
}
