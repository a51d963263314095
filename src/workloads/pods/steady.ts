/** A container with no probe is Ready from its first instant, and so between its crashes. Only time tells them apart. */
import { timeOf } from '../../flux/objects.ts'
import { type Container, type ContainerStatus, conditionIn, containersOf, type Pod } from '../objects.ts'
import { type PodRecord, statusesOf } from './record.ts'

const PROVING_MS = 8000
const LONGEST_PROVING_MS = 60_000
/** A run's start and end are each in whole seconds. */
const ROUNDING_MS = 2000

export const isReadyPod = (pod: Pod): boolean => conditionIn(pod.status, 'Ready')?.status === 'True'

/** Evicted, finished and terminating pods are replaced, and say nothing of the rollout. */
export const isLive = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp &&
  status?.phase !== 'Failed' &&
  status?.phase !== 'Succeeded' &&
  conditionIn(status, 'DisruptionTarget')?.status !== 'True'

export const readyAtOf = (pod: Pod) => timeOf(conditionIn(pod.status, 'Ready')?.lastTransitionTime) || 0

/** When a container's present run began. Its node's clock may be ahead, but it can't have begun after it was seen. */
export function runningSince(pod: Pod, { name, state }: ContainerStatus, record: PodRecord | undefined): number {
  const starts = [timeOf(state?.running?.startedAt), record?.get(name)?.runningSince ?? readyAtOf(pod)]
  return Math.min(...starts.filter(Number.isFinite))
}

/** From when a Ready pod counts as running. Infinity for one that is not Ready. */
export function steadyAt(pod: Pod, record: PodRecord | undefined, minReadySeconds = 0): number {
  if (!isReadyPod(pod)) return Infinity
  const containers = containersOf(pod)
  const proofs = statusesOf(pod).map((status) => {
    const provingMs = provingTime(
      containers.find(({ name }) => name === status.name),
      status,
    )
    return status.state?.running && provingMs > 0 ? runningSince(pod, status, record) + provingMs : 0
  })
  return Math.max(minReadySeconds && readyAtOf(pod) + minReadySeconds * 1000, ...proofs)
}

/** A container that has crashed must outlast its last run, whatever its probe says. */
function provingTime(container: Container | undefined, { restartCount, lastState }: ContainerStatus): number {
  if (!restartCount) return container?.readinessProbe || container?.startupProbe ? 0 : PROVING_MS
  const lastRunMs = timeOf(lastState?.terminated?.finishedAt) - timeOf(lastState?.terminated?.startedAt) || 0
  return Math.min(Math.max(lastRunMs + ROUNDING_MS, PROVING_MS), LONGEST_PROVING_MS)
}
