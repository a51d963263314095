import { timestamp } from '../../cluster/protocol.js'

function phaseOf(inits, mains) {
  if (inits.some((each) => each.isOver() && each.failed())) return 'Failed'
  if (!mains.every((each) => each.hasRun())) return 'Pending'
  if (!mains.every((each) => each.isOver())) return 'Running'
  return mains.some((each) => each.failed()) ? 'Failed' : 'Succeeded'
}

const ENDED = { Succeeded: 'PodCompleted', Failed: 'PodFailed' }

const unless = (containers, reason, state) =>
  containers.length
    ? {
        status: 'False',
        reason,
        message: `containers with ${state} status: [${containers.map(({ name }) => name).join(' ')}]`,
      }
    : { status: 'True' }

/** A pod's status, from its containers. `ending` is the `phase`, and any `reason` and `message`, of a pod that was stopped. */
export function podStatus(previous, containers, { mounted, podIP, ending }) {
  const inits = containers.filter(({ init }) => init)
  const mains = containers.filter(({ init }) => !init)
  const phase = ending?.phase ?? phaseOf(inits, mains)
  const containerStatuses = mains.map((each) => each.status())
  const unready = containerStatuses.filter(({ ready }) => !ready)
  const ready = ENDED[phase]
    ? { status: 'False', reason: ENDED[phase] }
    : unless(unready, 'ContainersNotReady', 'unready')
  const states = {
    ...(ending?.reason && {
      DisruptionTarget: { status: 'True', reason: 'TerminationByKubelet', message: ending.message },
    }),
    PodReadyToStartContainers: { status: mounted && !ENDED[phase] ? 'True' : 'False' },
    Initialized: unless(
      inits.filter((each) => !each.isInitialized()),
      'ContainersNotInitialized',
      'incomplete',
    ),
    Ready: ready,
    ContainersReady: ready,
    PodScheduled: { status: 'True' },
  }
  const conditions = Object.entries(states).map(([type, state]) => {
    const same = previous.conditions?.find((each) => each.type === type && each.status === state.status)
    return { type, ...state, lastTransitionTime: same?.lastTransitionTime ?? timestamp() }
  })
  return {
    ...ending,
    phase,
    conditions,
    startTime: previous.startTime ?? timestamp(),
    ...(podIP && { podIP, podIPs: [{ ip: podIP }] }),
    containerStatuses,
    ...(inits.length && { initContainerStatuses: inits.map((each) => each.status()) }),
  }
}
