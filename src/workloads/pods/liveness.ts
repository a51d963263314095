/** A pod is Ready before its liveness probe has been asked, so a wrong probe kills it after the rollout has ended. */
import { isDeepStrictEqual } from 'node:util'
import { type KubeEvent, lastSeenAt } from '../../flux/objects.ts'
import { type Container, containersOf, occurrences, type Pod, type PodTemplate } from '../objects.ts'
import { type Diagnosis, diagnosis, type Surroundings } from '../state.ts'
import { eventsOf, failedProbe } from './crash.ts'
import { statusesOf } from './record.ts'
import { readyAtOf, runningSince } from './steady.ts'

type Probe = NonNullable<Container['livenessProbe']>

/** Times are in whole seconds, and an Event takes a moment to arrive. */
const SLACK_MS = 2000
/** The kubelet probes a container only once it has noticed that it runs. */
const NOTICED_MS = 3000
/** A healthy deploy must not time out for a probe that begins later than this. */
const LONGEST_DELAY_S = 300

/** After so many Events about a pod, the kubelet drops nearly all further ones. */
const EVENT_BURST = 25

const actionOf = ({ exec, httpGet, tcpSocket, grpc }: Probe) => ({ exec, httpGet, tcpSocket, grpc })

/** Whether passing one probe shows that the liveness probe would pass too. */
function proves(passed: Probe | undefined, liveness: Probe, { ports = [] }: Container): boolean {
  if (!passed || (passed.timeoutSeconds ?? 1) > (liveness.timeoutSeconds ?? 1)) return false
  const numberOf = (port?: string | number) => ports.find(({ name }) => name && name === port)?.containerPort ?? port
  const opened = numberOf((passed.httpGet ?? passed.tcpSocket ?? passed.grpc)?.port)
  if (liveness.tcpSocket) return numberOf(liveness.tcpSocket.port) === opened
  return isDeepStrictEqual(actionOf(passed), actionOf(liveness))
}

/** The containers whose liveness probe is new or changed, and asks what no other probe has. */
export const unprovenContainers = (template: PodTemplate | undefined, previous: PodTemplate | undefined): string[] =>
  containersOf(template)
    .filter((container) => {
      const { name, livenessProbe, readinessProbe, startupProbe } = container
      const before = containersOf(previous).find((it) => it.name === name)
      if (!livenessProbe || isDeepStrictEqual(livenessProbe, before?.livenessProbe)) return false
      if ((livenessProbe.initialDelaySeconds ?? 0) > LONGEST_DELAY_S) return false
      return ![readinessProbe, startupProbe].some((it) => proves(it, livenessProbe, container))
    })
    .map(({ name }) => name)

/** From when the liveness probes of a Ready pod count as passed, and what speaks against it. */
export function livenessOf(
  pod: Pod,
  names: string[],
  around: Surroundings,
): { passedAt: number; diagnosis?: Diagnosis } {
  const events = around.events.get(pod.metadata.name)
  const isComplete = events !== undefined && occurrences(events) < EVENT_BURST
  const results = containersOf(pod).flatMap((container) => {
    const status = statusesOf(pod).find(({ name }) => name === container.name)
    const { livenessProbe: probe, name, image } = container
    if (!probe || !status?.state?.running || !names.includes(name)) return []
    const startedAt = runningSince(pod, status, around.records.get(pod.metadata.uid))
    const { initialDelaySeconds = 0, periodSeconds = 10, timeoutSeconds = 1, failureThreshold = 3 } = probe
    const readyAt = container.startupProbe ? readyAtOf(pod) : 0
    const beginsAt = Math.max(startedAt + Math.max(initialDelaySeconds * 1000, NOTICED_MS), readyAt)
    const answerMs = (periodSeconds + timeoutSeconds) * 1000 + SLACK_MS
    // Only an Event tells of a failed probe. Where one could be missed, the container must outlive the threshold.
    const provenAt = isComplete ? beginsAt + answerMs : beginsAt + failureThreshold * answerMs + graceMsOf(pod, probe)
    const recent = eventsOf(container, events ?? []).filter((it) => lastSeenAt(it) >= startedAt)
    const failure = failedProbe(container, recent, ['Liveness'])
    if (!failure) return { passedAt: provenAt }
    // A process that ignores SIGTERM stays Ready for the whole grace period. An earlier run's kill may share a second.
    const isKilled = recent.some((it) => isKill(it) && lastSeenAt(it) > startedAt)
    // A busy kubelet reports late, so after a failure one period of silence proves too little.
    const passedAt = isKilled ? Infinity : Math.max(failure.at + failureThreshold * answerMs, provenAt)
    const found = isKilled
      ? diagnosis('container-crashed', `the container ${name} failed its ${failure.text}, and is being stopped`)
      : diagnosis('probe-failing', `the container ${name} fails its ${failure.text}`)
    const where = {
      pod: pod.metadata.name,
      container: { name, image, restarted: false, hasLog: true, restarts: status.restartCount },
    }
    return { passedAt, diagnosis: passedAt > around.now ? { ...found, ...where, field: failure.field } : undefined }
  })
  return {
    passedAt: Math.max(0, ...results.map(({ passedAt }) => passedAt)),
    diagnosis: results.find((it) => it.diagnosis)?.diagnosis,
  }
}

const isKill = ({ reason, message }: KubeEvent) => reason === 'Killing' && message?.includes('failed liveness probe')

const graceMsOf = ({ spec }: Pod, probe: Probe) =>
  (probe.terminationGracePeriodSeconds ?? spec?.terminationGracePeriodSeconds ?? 30) * 1000
