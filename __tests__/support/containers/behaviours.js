import { createClock } from '../workloads/clock.js'
import { PULL_FAILURES } from './registry.js'

/** Long enough for the kubelet, which looks once a second, to see most containers run before they end. */
const RUN_MS = 500
/** containerd repeats a refused request at once. The kubelet's next pull is at least 10 s later. */
const SAME_PULL_MS = 5000

/** A scenario asks for something that only the stand-in kubelet can stage. */
export class NeedsStandIn extends Error {}

/** What the images of one namespace do, in the words of `s.image`. */
export function createBehaviours(client, namespace) {
  const behaviours = new Map()
  const counts = new Map()
  const pulls = new Map()
  const clock = createClock()
  const count = (key) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key)
  const pods = () => client.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace } })

  function behaviourOf(image, pod) {
    const behaviour = behaviours.get(image) ?? {}
    return typeof behaviour === 'function' ? (behaviour(pod) ?? {}) : behaviour
  }

  /** Waits for so many milliseconds as `duration()` gives, which may change meanwhile. */
  function wait(duration) {
    const startedAt = Date.now()
    return clock.until(() => startedAt + (duration() ?? 0))
  }

  /** Gives a running container the steps of entrypoint.sh. */
  async function run(pod, image, send) {
    const { uid, ownerReferences } = pod.metadata
    const { restartPolicy, initContainers = [] } = pod.spec
    const init = initContainers.find((container) => container.image === image)
    const isTask = (init ? init.restartPolicy : restartPolicy) !== 'Always'
    // A Job that does not restart its containers tries again in a new pod.
    const number = count(`${restartPolicy === 'Never' ? (ownerReferences?.[0].uid ?? uid) : uid} ${image}`)
    const behaviour = () => behaviourOf(image, pod)
    const exitCode = () =>
      (number <= (behaviour().times ?? Infinity) ? behaviour().exit : undefined) ?? (isTask ? 0 : undefined)

    async function answer(probe, passes) {
      for (;;) {
        const passing = passes()
        send(passing ? 'pass' : 'fail', probe)
        await wait(() => (passes() === passing ? Infinity : 0))
      }
    }

    for (const line of behaviour().log ?? []) send('log', line)
    answer('live', () => !behaviour().dead)
    wait(() => behaviour().readyMs ?? (exitCode() === undefined ? 0 : Infinity)).then(() =>
      answer('healthz', () => !behaviour().unready),
    )
    await wait(() => (exitCode() === undefined ? Infinity : (behaviour().runMs ?? RUN_MS)))
    send('exit', exitCode())
  }

  return {
    set(image, behaviour) {
      if (behaviour.oom) throw new NeedsStandIn('limits are not enforced')
      if (behaviour.pull && !PULL_FAILURES.includes(behaviour.pull))
        throw new NeedsStandIn("it dictates the pull's error")
      behaviours.set(image, behaviour)
      clock.wake()
    },
    /** How a pull fails, if it does. The registry can't tell which pod pulls, so `times` counts them all together. */
    async pull(image) {
      const uses = ({ spec }) => [...(spec.initContainers ?? []), ...spec.containers].some((it) => it.image === image)
      const pod = (await pods()).findLast(uses)
      const behaviour = () => (pod ? behaviourOf(image, pod) : {})
      await wait(() => behaviour().pullMs)
      const { pull, times = Infinity } = behaviour()
      if (!pull) return undefined
      const { number = 0, at = 0 } = pulls.get(image) ?? {}
      pulls.set(image, { number: number + Number(Date.now() - at > SAME_PULL_MS), at: Date.now() })
      return pulls.get(image).number <= times ? pull : undefined
    },
    /** Answers the request `run` or `stop` of a container. */
    async direct(request, name, image, send) {
      const pod = (await pods()).find(({ metadata }) => metadata.name === name)
      if (pod) await (request === 'run' ? run(pod, image, send) : wait(() => behaviourOf(image, pod).stopMs))
    },
    stop: clock.stop,
  }
}
