import { type KubeEvent, lastSeenAt } from '../flux/objects.ts'
import { type Container, type ContainerStatus, conditionIn, containersOf, type Pod } from './objects.ts'
import { crashDiagnosis, execErrorIn, failedProbe } from './pods/crash.ts'
import { pullDiagnosis } from './pods/pull.ts'
import { type ContainerRecord, endingsOf, statusesOf } from './pods/record.ts'
import { isReadyPod, steadyAt } from './pods/steady.ts'
import { claimDiagnosis, mountDiagnosis } from './pods/volumes.ts'
import {
  type Diagnosis,
  diagnosis,
  mostSevere,
  notReady,
  pending,
  ready,
  type Surroundings,
  type WorkloadState,
} from './state.ts'

const MISSING = /\b(secret|configmap)s? "([^"]{1,253})" not found/i
const MISSING_KEY = /(?:couldn't find key|references non-existent (?:config|secret) key:) (\S{1,253})/
/** Other Events, such as a failed hook's, can quote a container's output. */
const QUOTABLE = ['FailedMount', 'FailedAttachVolume', 'FailedMapVolume', 'FailedCreatePodSandBox', 'NetworkNotReady']

/** A Pod that Flux applied itself. */
export function podState(pod: Pod, around: Surroundings): WorkloadState {
  if (pod.status?.phase === 'Succeeded') return ready('completed')
  const recheckAt = steadyAt(pod, around.records.get(pod.metadata.uid))
  if (recheckAt <= around.now) return ready('Ready')
  const found = podDiagnosis(pod, around)
  if (!found) return { ...pending('Ready, and must stay so for a moment'), recheckAt }
  const category = pod.status?.phase === 'Failed' ? 'permanent' : found.category
  return { ...notReady({ ...found, category }), suspects: [{ kind: 'Pod', name: pod.metadata.name }] }
}

/** Why a pod is not Ready. Its status comes first, since Events may be lost or missing. */
export function podDiagnosis(pod: Pod, around: Surroundings): Diagnosis | undefined {
  if (isReadyPod(pod)) return undefined
  const events = around.events.get(pod.metadata.name) ?? []
  const statuses = statusesOf(pod)
  const ofContainers = containersOf(pod).map((container) => {
    const status = statuses.find(({ name }) => name === container.name)
    if (!status) return undefined
    const { name, image = '' } = container
    const record = around.records.get(pod.metadata.uid)?.get(name)
    const unstarted = pullDiagnosis(pod, status, image, around) ?? creationDiagnosis(status)
    const crash = unstarted ? undefined : crashDiagnosis(pod, container, status, events)
    const found = unstarted ?? crash ?? startDiagnosis(container, status, events, record)
    const { restartCount: restarts = 0, state } = status
    // While a container waits for its restart, `--previous` gives the run that has just ended.
    const restarted = crash !== undefined && !state?.terminated
    const hasLog = !unstarted && found?.cause !== 'container-not-created'
    const endings = crash && endingsOf(status) - (record?.ending?.after ?? 0)
    return found && { ...found, endings, container: { name, image, restarted, restarts, hasLog } }
  })
  const hasBegun = statuses.some(
    ({ state }) => !/^(?:ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? ''),
  )
  const found = mostSevere([...ofContainers, hasBegun ? undefined : setUpDiagnosis(pod, events, around)])
  return { ...(found ?? diagnosis('pod-starting', 'a pod is starting')), pod: pod.metadata.name }
}

function missingConfig(evidence = ''): Diagnosis | undefined {
  const [, kind, name] = MISSING.exec(evidence) ?? []
  const key = MISSING_KEY.exec(evidence)?.[1]
  if (key) return diagnosis('config-missing', `the key ${key} does not exist`, { evidence, value: key })
  const summary = `the ${kind?.toLowerCase() === 'secret' ? 'Secret' : 'ConfigMap'} ${name} does not exist`
  return name ? diagnosis('config-missing', summary, { evidence, value: name }) : undefined
}

function creationDiagnosis({ name, state }: ContainerStatus): Diagnosis | undefined {
  const { reason = '', message } = state?.waiting ?? {}
  if (!/^(?:CreateContainer(?:Config)?|RunContainer|P\w+Hook)Error$/.test(reason)) return undefined
  const evidence = reason === 'CreateContainerConfigError' ? message : execErrorIn(message)
  return (
    missingConfig(evidence) ??
    diagnosis('container-not-created', `the container ${name} could not start (${reason})`, { evidence })
  )
}

function startDiagnosis(
  container: Container,
  status: ContainerStatus,
  events: KubeEvent[],
  record: ContainerRecord | undefined,
): Diagnosis | undefined {
  if (!status.state?.running || status.ready) return undefined
  const subject = `the container ${container.name}`
  const probe = failedProbe(container, events, ['Readiness', 'Startup'])
  // A container that has been Ready is past being slow to start, unless it has since had to start again.
  if (record?.wasReady && !status.restartCount) {
    const summary = `${subject} was Ready, and now fails its ${probe?.text ?? 'readiness probe'}`
    return diagnosis('readiness-lost', summary, { field: 'readinessProbe' })
  }
  if (probe) return diagnosis('probe-failing', `${subject} fails its ${probe.text}`, { field: probe.field })
  const kind = container.startupProbe && !status.started ? 'startup' : container.readinessProbe && 'readiness'
  return kind
    ? diagnosis('probe-failing', `${subject} has not passed its ${kind} probe`, { field: `${kind}Probe` })
    : diagnosis('pod-starting', `${subject} is still running`)
}

/** Until a container is tried, only the scheduler's condition and the kubelet's latest Event say what goes on. */
function setUpDiagnosis(pod: Pod, events: KubeEvent[], { neighbours }: Surroundings): Diagnosis | undefined {
  const scheduled = conditionIn(pod.status, 'PodScheduled')
  if (scheduled?.status === 'False') {
    const { reason, message: evidence } = scheduled
    return (
      claimDiagnosis(pod, evidence ?? '', neighbours) ??
      diagnosis('pod-unschedulable', `a pod is waiting for a node (${reason})`, { evidence })
    )
  }
  // Volumes are mounted before anything is pulled, which settles a tie between whole seconds.
  const rank = (event: KubeEvent) => lastSeenAt(event) + Number(event.type === 'Normal')
  // The Event of a failed probe can arrive before the status says that the container runs.
  const [latest] = events
    .filter(({ reason = '' }) => !/Schedul|Unhealthy/.test(reason))
    .sort((a, b) => rank(b) - rank(a))
  const image = /^Pulling image "(.{1,999})"/.exec(latest?.message ?? '')?.[1]
  if (image) return diagnosis('pod-starting', `a pod is pulling the image ${image}`)
  if (latest?.type !== 'Warning') return undefined
  const isMounted = conditionIn(pod.status, 'PodReadyToStartContainers')?.status === 'True'
  const mounts = events
    .filter(({ reason = '' }) => /^Failed(?:Mount|MapVolume)$/.test(reason) && !isMounted)
    .sort((a, b) => rank(b) - rank(a))
  const evidence = QUOTABLE.includes(latest.reason ?? '') ? latest.message : undefined
  return mostSevere([
    ...mounts.map(({ message }) => missingConfig(message)),
    mountDiagnosis(mounts),
    diagnosis('pod-starting', `a pod is being set up (${latest.reason})`, { evidence }),
  ])
}
