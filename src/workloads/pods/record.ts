/** What a pod's status said earlier and says no longer. */
import type { ContainerStatus, Pod } from '../objects.ts'

export interface ContainerRecord {
  /** When its present run was first seen, in case its node's clock is ahead. */
  runningSince?: number
  restarts: number
  wasReady: boolean
  /** The way in which it last ended, and how many of its endings came before it began to end so. */
  ending?: { way: string; after: number }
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

/** How often a container has ended. */
export const endingsOf = ({ state, lastState, restartCount = 0 }: ContainerStatus): number =>
  restartCount + Number(Boolean(state?.terminated ?? (state?.waiting && lastState?.terminated)))

function advance(status: ContainerStatus, last: ContainerRecord | undefined, now: number): ContainerRecord {
  const { state, lastState, restartCount = 0, ready } = status
  const { reason, message } = state?.waiting ?? {}
  const pullFailed = reason === 'ErrImagePull' || reason === 'RegistryUnavailable'
  const ended = state?.terminated ?? lastState?.terminated
  const way = ended && `${ended.reason} ${ended.exitCode}`
  // The status keeps only the last ending, so those from before the gate looked are taken to have been alike.
  const after = last?.ending ? endingsOf(status) - 1 : 0
  return {
    runningSince: state?.running && ((last?.restarts === restartCount && last.runningSince) || now),
    restarts: restartCount,
    wasReady: ready || last?.wasReady === true,
    ending: way && way !== last?.ending?.way ? { way, after } : last?.ending,
    pullError: pullFailed ? message : last?.pullError,
    backedOff: reason === 'ImagePullBackOff' || last?.backedOff === true,
    pulledAgain: (pullFailed && last?.backedOff) || last?.pulledAgain === true,
  }
}
