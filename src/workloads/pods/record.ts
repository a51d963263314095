/** What a pod's status said earlier and says no longer. */
import type { ContainerStatus, Pod } from '../objects.ts'

export interface ContainerRecord {
  /** When its present run was first seen, in case its node's clock is ahead. */
  runningSince?: number
  restarts: number
  /** The last error of a pull. Before Kubernetes 1.32 the back-off that follows does not repeat it. */
  pullError?: string
  backedOff: boolean
  /** A pull has failed after a back-off. */
  pulledAgain: boolean
}

/** By the container's name. */
export type PodRecord = Map<string, ContainerRecord>

export const statusesOf = ({ status }: Pod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
]

export function recordOf(pod: Pod, earlier: PodRecord | undefined, now: number): PodRecord {
  return new Map(statusesOf(pod).map((status) => [status.name, advance(status, earlier?.get(status.name), now)]))
}

function advance({ state, restartCount = 0 }: ContainerStatus, last: ContainerRecord | undefined, now: number) {
  const { reason, message } = state?.waiting ?? {}
  const pullFailed = reason === 'ErrImagePull' || reason === 'RegistryUnavailable'
  return {
    runningSince: state?.running && ((last?.restarts === restartCount && last.runningSince) || now),
    restarts: restartCount,
    pullError: pullFailed ? message : last?.pullError,
    backedOff: reason === 'ImagePullBackOff' || last?.backedOff === true,
    pulledAgain: (pullFailed && last?.backedOff) || last?.pulledAgain === true,
  }
}
