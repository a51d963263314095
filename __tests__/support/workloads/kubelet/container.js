import { randomBytes } from 'node:crypto'
import { goDuration, timestamp } from '../../cluster/protocol.js'
import { ensureImage } from './images.js'
import { checkEnvironment } from './references.js'

const RUN_MS = 150
const PROBE_REFUSED = 'probe failed: dial tcp 10.244.0.1:8080: connect: connection refused'
const PROBE_FAILURE = 'probe failed: HTTP probe failed with statuscode: 503'

/** One container of a pod. `start` is the kubelet's try at running it, and `status` what the kubelet then reports. */
export function createContainer(worker, spec, { init }) {
  const { pod } = worker
  const sidecar = init && spec.restartPolicy === 'Always'
  const restartPolicy = sidecar ? 'Always' : pod.spec.restartPolicy
  const isTask = (init && !sidecar) || restartPolicy !== 'Always'
  const fieldPath = `spec.${init ? 'initContainers' : 'containers'}{${spec.name}}`
  const event = (type, reason, message) => worker.event(type, reason, message, fieldPath)
  const behaviour = () => worker.behaviourOf(spec.image)
  const runs = []
  const pulls = { failures: 0 }
  let obstacle

  const succeeded = () => runs.at(-1)?.terminated?.exitCode === 0
  const failed = () => Boolean(runs.at(-1)?.terminated?.exitCode)
  const isOver = () => (isTask && succeeded()) || (restartPolicy === 'Never' && failed())

  function end(run, exitCode, reason = exitCode ? 'Error' : 'Completed') {
    if (!run || run.terminated) return
    const { containerID, startedAt } = run
    const terminated = { exitCode, reason, startedAt: timestamp(startedAt), finishedAt: timestamp(), containerID }
    Object.assign(run, { terminated, endedAt: Date.now(), ready: false })
    worker.changed()
  }

  async function live(run) {
    const number = worker.countRun(spec.name)
    const exitCode = () => {
      const { exit, oom, times = Infinity } = behaviour()
      return (number <= times ? (oom ? 137 : exit) : undefined) ?? (isTask ? 0 : undefined)
    }
    run.log = behaviour().log ?? []
    if (spec.readinessProbe) worker.spawn(probeReadiness(run, exitCode))
    if (spec.livenessProbe) worker.spawn(probeLiveness(run))
    await worker.until(() => (exitCode() === undefined ? Infinity : run.startedAt + (behaviour().runMs ?? RUN_MS)))
    end(run, exitCode(), exitCode() && behaviour().oom ? 'OOMKilled' : undefined)
  }

  async function probeReadiness(run, exitCode) {
    const passesAt = () => run.startedAt + (behaviour().readyMs ?? (exitCode() === undefined ? 0 : Infinity))
    await worker.pause((spec.readinessProbe.initialDelaySeconds ?? 0) * 1000 + worker.backOff(1) / 10)
    while (!run.terminated && Date.now() < passesAt()) {
      event('Warning', 'Unhealthy', `Readiness ${PROBE_FAILURE}`)
      const next = Date.now() + worker.backOff(1)
      await worker.until(() => Math.min(next, passesAt()))
    }
    while (!run.terminated) {
      run.ready = !behaviour().unready
      if (!run.ready) event('Warning', 'Unhealthy', `Readiness ${PROBE_FAILURE}`)
      worker.changed()
      await worker.until(() => (run.ready === !behaviour().unready ? Infinity : 0))
    }
  }

  /** The gate times its wait by this probe's fields, so they count in real seconds. */
  async function probeLiveness(run) {
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = spec.livenessProbe
    await worker.pause(initialDelaySeconds * 1000)
    for (let failures = 0; failures < failureThreshold; ) {
      await worker.pause(periodSeconds * 1000)
      if (run.terminated) return
      failures = behaviour().dead ? failures + 1 : 0
      if (failures) event('Warning', 'Unhealthy', `Liveness ${PROBE_FAILURE}`)
    }
    event('Normal', 'Killing', `Container ${spec.name} failed liveness probe, will be restarted`)
    await worker.pause(behaviour().stopMs ?? 0)
    end(run, 0)
  }

  /** The first restart is at once. The message has the real kubelet's figure, however short the test's back-off. */
  function crashLoop() {
    const restarts = runs.length - 1
    if (restarts < 1 || Date.now() >= runs.at(-1).endedAt + worker.backOff(restarts)) return undefined
    const { name, namespace, uid } = pod.metadata
    const where = `${name}_${namespace}(${uid})`
    event('Warning', 'BackOff', `Back-off restarting failed container ${spec.name} in pod ${where}`)
    const pause = goDuration(Math.min(10_000 * 2 ** (restarts - 1), 300_000))
    return {
      reason: 'CrashLoopBackOff',
      message: `back-off ${pause} restarting failed container=${spec.name} pod=${where}`,
    }
  }

  async function prepare() {
    const unpulled = await ensureImage(worker, { spec, event, behaviour, pulls })
    const why = unpulled ?? (await checkEnvironment(worker, spec))
    if (why) event('Warning', 'Failed', `Error: ${unpulled ? why.reason : why.message}`)
    return why
  }

  /** Returns whether something stood in the way. */
  async function start() {
    if (isOver() || (runs.length && !runs.at(-1).terminated)) return false
    obstacle = crashLoop() ?? (await prepare())
    if (obstacle) return true
    event('Normal', 'Created', `Created container: ${spec.name}`)
    event('Normal', 'Started', `Started container ${spec.name}`)
    const containerID = `containerd://${randomBytes(32).toString('hex')}`
    runs.push({ containerID, startedAt: Date.now(), ready: !spec.readinessProbe })
    worker.spawn(live(runs.at(-1)))
    worker.changed()
    return false
  }

  function status() {
    const [run, before] = runs.toReversed()
    const unstarted = { reason: pod.spec.initContainers?.length ? 'PodInitializing' : 'ContainerCreating' }
    const waiting = obstacle ?? (run ? undefined : unstarted)
    const running = !waiting && !run.terminated && { startedAt: timestamp(run.startedAt) }
    const last = (waiting ? run : before)?.terminated
    return {
      name: spec.name,
      image: spec.image,
      imageID: '',
      containerID: run?.containerID,
      state: waiting ? { waiting } : running ? { running } : { terminated: run.terminated },
      lastState: last ? { terminated: last } : {},
      ready: init && !sidecar ? succeeded() : Boolean(run?.ready),
      started: Boolean(running),
      restartCount: Math.max(0, runs.length - 1),
    }
  }

  function kill(exitCode) {
    if (!runs.length || runs.at(-1).terminated) return
    event('Normal', 'Killing', `Stopping container ${spec.name}`)
    // The kubelet goes on probing a container that it is stopping.
    if (spec.readinessProbe) event('Warning', 'Unhealthy', `Readiness ${PROBE_REFUSED}`)
    end(runs.at(-1), exitCode)
  }

  return {
    name: spec.name,
    init,
    start,
    status,
    kill,
    /** As the kubelet finds a log: by the container that the status names. */
    log: (previous) => runs.at(previous && !obstacle ? -2 : -1)?.log,
    isOver,
    failed,
    hasRun: () => runs.length > 0,
    /** Whether the containers after this init container may start. */
    isInitialized: () => (sidecar ? runs.length > 0 : succeeded()),
  }
}
