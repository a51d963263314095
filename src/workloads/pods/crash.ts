/** Why a container ended. Its termination message can be its log, and a probe's Event its output, so neither is quoted. */
import { type KubeEvent, lastSeenAt, newestFirst } from '../../flux/objects.ts'
import type { Container, ContainerStatus, Pod } from '../objects.ts'
import { type Diagnosis, diagnosis } from '../state.ts'

/** After so many restarts, a container that is running but not Ready is taken to be on its way to the next. */
const LOOPING_RESTARTS = 2

const PROBE_FAILURE = /^(Readiness|Liveness|Startup) probe (?:failed|errored)/
const PROBE_ANSWER = /statuscode: \d{3}|connection refused|context deadline exceeded|i\/o timeout|timed out/

export function crashDiagnosis(
  pod: Pod,
  container: Container,
  status: ContainerStatus,
  events: KubeEvent[],
): Diagnosis | undefined {
  const { state, lastState, restartCount, ready } = status
  const isLooping = state?.waiting?.reason === 'CrashLoopBackOff' || (!ready && restartCount >= LOOPING_RESTARTS)
  // An init container, or a Job's, has every right to end with 0. A server that a probe has stopped often does so too.
  const mayEnd = pod.spec?.restartPolicy !== 'Always' || !pod.spec.containers.includes(container)
  if (state?.terminated ? state.terminated.exitCode === 0 && mayEnd : !isLooping) return undefined
  const { reason, exitCode, message } = state?.terminated ?? lastState?.terminated ?? {}
  const subject = `the container ${container.name}`
  const code = exitCode === undefined ? '' : ` with exit code ${exitCode}`
  if (reason === 'OOMKilled') {
    const limit = container.resources?.limits?.memory
    const summary = `${subject} was OOMKilled${code}${limit ? `, at its memory limit of ${limit}` : ''}`
    return diagnosis('out-of-memory', summary, { field: 'resources.limits.memory' })
  }
  if (reason === 'StartError' || reason === 'ContainerCannotRun') {
    const more = { field: 'command', evidence: execErrorIn(message) }
    return diagnosis('container-not-created', `${subject} could not start, and ended${code}`, more)
  }
  const probe = failedProbe(container, events, ['Liveness', 'Startup'])
  return probe
    ? diagnosis('container-crashed', `${subject} failed its ${probe.text}, and ended${code}`, { field: probe.field })
    : diagnosis('container-crashed', `${subject} ${exitCode === 0 ? 'ended' : 'crashed'}${code}`)
}

/** The rest of a runtime's error can quote the environment. */
export const execErrorIn = (message = ''): string | undefined => /exec: "[^"]{1,253}": [^"\n]{1,200}/.exec(message)?.[0]

/** Those of a pod's Events that are not about another of its containers. */
export const eventsOf = ({ name }: Container, events: KubeEvent[]): KubeEvent[] =>
  events.filter(({ involvedObject }) => involvedObject.fieldPath?.endsWith(`{${name}}`) ?? true)

/** The last failure of one of a container's probes. */
export function failedProbe(container: Container, events: KubeEvent[], kinds: string[]) {
  for (const event of eventsOf(container, events).sort(newestFirst)) {
    const kind = PROBE_FAILURE.exec(event.message ?? '')?.[1] ?? ''
    if (!kinds.includes(kind)) continue
    const answer = PROBE_ANSWER.exec(event.message ?? '')?.[0]
    const text = `${kind.toLowerCase()} probe${answer ? ` (${answer})` : ''}`
    return { field: `${kind.toLowerCase()}Probe`, text, at: lastSeenAt(event) }
  }
  return undefined
}
