import { API_VERSIONS, conditionOf } from '../support/flux/types.js'
import { configMap, layer } from '../support/stage/manifests.js'
import { eventually } from '../support/waiting.js'
import { inParallel, inTurns, median, megabytes, row, spread, time, times } from './figures.js'
import { ending, onStage, prepareGate, REPORTING_USAGE, usageOf } from './gate.js'
import { preparePeers } from './peers.js'

const SIZES = [100, 1000]
const OBJECTS = 50
const KUSTOMIZATIONS = { apiVersion: API_VERSIONS.Kustomization, kind: 'Kustomization' }
const LIMIT_MS = 600_000
// With the model's sleep out of reach, every layer waits for the gate to ask.
const MODEL = { appliesObjects: false, dependencySleepMs: 3_600_000, concurrent: 8 }

/** The most of these times that fall within one second. */
const busiestSecond = (moments) =>
  Math.max(...moments.map((from) => moments.filter((at) => at >= from && at < from + 1000).length))

/** Deploys `size` layers, all but one of which wait for that one, and then judges them again at rest. */
const measureFleet = (size, rounds) =>
  onStage({ model: MODEL }, async (s) => {
    const names = Array.from({ length: size - 1 }, (_, index) => `tenant-${index}`)
    await s.push({ base: Array.from({ length: OBJECTS }, (_, index) => configMap(`service-${index}-settings`)) })
    await s.addSource()
    const blocked = new Set()
    const watching = new AbortController()
    let events = 0
    const count = (object) => {
      events++
      if (conditionOf(object, 'Ready')?.reason === 'DependencyNotReady') blocked.add(object.metadata.name)
    }
    await s.cluster.client.watch(KUSTOMIZATIONS, count, watching.signal)
    await inParallel(8, names, (name) => s.apply(layer(name, { path: './base', dependsOn: ['base'] })))
    await eventually('the fleet', () => blocked.size === names.length, { limitMs: LIMIT_MS })

    async function observedRun() {
      const proxy = await s.cluster.startProxy()
      const start = await prepareGate(s, { proxy, nodeArgs: REPORTING_USAGE })
      const run = await ending(start())
      return { ...usageOf(run), durationMs: run.durationMs, requests: proxy.requests }
    }
    await s.apply(layer('base'))
    events = 0
    const deploy = await observedRun()
    watching.abort()
    const atRest = await observedRun()

    const start = await prepareGate(s)
    const peers = await preparePeers(s, { limitMs: LIMIT_MS })
    const ten = ['kustomization', '-n', s.namespace, ...names.slice(0, 10)]
    const { gate, kubectl } = await inTurns(rounds, {
      gate: async () => (await ending(start())).durationMs,
      kubectl: () => peers.wait(ten, 'condition=Ready').then(() => peers.passedAfterMs.at(-1)),
    })
    peers.close()
    const asked = deploy.requests.filter(({ verb }) => verb === 'patch').map(({ at }) => at)
    return { deploy, atRest, gate, kubectl, events, asked, cpuPerEventMs: (deploy.cpuMs - atRest.cpuMs) / events }
  })

export async function fleet({ rounds, scale }) {
  const sizes = SIZES.map((size) => Math.max(11, Math.ceil(size * scale)))
  const results = []
  for (const size of sizes) results.push(await measureFleet(size, rounds))
  const [small, { deploy, atRest, gate, kubectl, asked, cpuPerEventMs }] = results
  const perEvent = ({ cpuPerEventMs, events }, index) =>
    row(`Deploy of ${sizes[index]}: CPU time a watch event`, `${cpuPerEventMs.toFixed(2)} ms, over ${events} events`)
  return [
    row(`${sizes[1]} Ready: API requests`, atRest.requests.length, { 25: atRest.requests.length <= 25 }),
    row(`${sizes[1]} Ready: peak memory`, megabytes(atRest.peakBytes), { '200 MB': atRest.peakBytes <= 200e6 }),
    row(`${sizes[1]} Ready: whole run`, spread(gate), { 'less than kubectl for ten': median(gate) < median(kubectl) }),
    row('`kubectl wait` for ten of them, Ready alone', spread(kubectl)),
    ...results.map(perEvent),
    row('The second over the first', times(cpuPerEventMs / small.cpuPerEventMs), {
      'no growth': cpuPerEventMs <= small.cpuPerEventMs,
    }),
    row(
      `Deploy of ${sizes[1]}: reconcile requests`,
      `${asked.length} in ${time(deploy.durationMs)}, at most ${busiestSecond(asked)} in a second`,
    ),
    row(`Deploy of ${sizes[1]}: peak memory`, megabytes(deploy.peakBytes)),
  ]
}
