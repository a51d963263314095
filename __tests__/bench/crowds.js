import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { oneLayer } from '../scenarios/common.js'
import { timestamp } from '../support/cluster/protocol.js'
import { findControllers } from '../support/flux/controllers.js'
import { configMap, deployment, PROBED } from '../support/stage/manifests.js'
import { inTurns, median, megabytes, row, several, spread, times } from './figures.js'
import { onStage, REPORTING_USAGE, timeGate, usageOf } from './gate.js'
import { withDeployment } from './rollouts.js'

const NAMESPACES = several(20, (index) => `others-${index}`)
/** For the API server and the controllers to fill their caches. */
const SETTLING_MS = 3000

const metadataOf = (index, namespaces = NAMESPACES) => ({
  namespace: namespaces[index % namespaces.length],
  name: `other-${index}`,
  uid: randomUUID(),
  creationTimestamp: timestamp(),
})

/** Samples the gate before and after `crowd` joins the cluster. The first run only warms the cluster up. */
async function beforeAndAfter(s, { rounds, push, crowd }) {
  async function gate() {
    await s.settle()
    await push()
    const run = await timeGate(s, { nodeArgs: REPORTING_USAGE })
    return { durationMs: run.durationMs, peakBytes: usageOf(run).peakBytes }
  }
  await gate()
  const before = await inTurns(rounds, { gate })
  for (const name of NAMESPACES) await s.cluster.addNamespace(name)
  await s.cluster.seed(crowd)
  await sleep(SETTLING_MS)
  assert.ok(await s.cluster.client.get(crowd.at(-1)), 'the API server does not serve the crowd')
  const after = await inTurns(rounds, { gate })
  return (figure) => [before, after].map((samples) => samples.gate.map((each) => each[figure]))
}

/** Some share the Deployment's namespace. They are on a node that has no kubelet, so they stay as they are. */
export const unrelatedPods = ({ rounds, scale }) =>
  withDeployment(true, async (s, release) => {
    const [{ status }] = await s.podsOf('web')
    const { spec } = deployment('other', '1', { container: PROBED, pod: { nodeName: 'elsewhere' } }).spec.template
    const crowd = several(5000 * scale, (index) => {
      const metadata = { ...metadataOf(index, [...NAMESPACES, s.namespace]), labels: { name: 'other' } }
      return { apiVersion: 'v1', kind: 'Pod', metadata, spec, status }
    })
    await s.addNode('elsewhere')
    await s.killNode('elsewhere')
    const figures = await beforeAndAfter(s, { rounds, push: release, crowd })
    const [alone, crowded] = figures('durationMs')
    const [less, more] = figures('peakBytes').map(median)
    const ratio = median(crowded) / median(alone)
    return [
      row('One changed Deployment, with no other pods', spread(alone)),
      row(`Among ${crowd.length} unrelated pods`, spread(crowded)),
      row('The second over the first', times(ratio), { '1.2 ×': ratio <= 1.2 }),
      row('Peak memory, without and with them', `${megabytes(less)}, ${megabytes(more)}`, {
        '20 MB more': more - less <= 20e6,
      }),
    ]
  })

function warning(index) {
  const metadata = metadataOf(index)
  const { namespace, name } = metadata
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata,
    involvedObject: { apiVersion: 'v1', kind: 'Pod', namespace, name, uid: randomUUID() },
    type: 'Warning',
    reason: 'BackOff',
    message: `Back-off restarting failed container other in pod ${name}_${namespace}`,
    source: { component: 'kubelet' },
    count: 1,
    firstTimestamp: timestamp(),
    lastTimestamp: timestamp(),
  }
}

export const podWarnings = ({ rounds, scale }) =>
  onStage({ controllers: findControllers() }, async (s) => {
    await oneLayer(s)
    const push = () => s.push({ apps: [configMap('web', randomUUID())] })
    const crowd = several(50_000 * scale, warning)
    const [alone, crowded] = (await beforeAndAfter(s, { rounds, push, crowd }))('durationMs')
    const ratio = median(crowded) / median(alone)
    return [
      row('One layer, with no Pod warnings', spread(alone)),
      row(`With ${crowd.length} in other namespaces`, spread(crowded)),
      row('The second over the first', times(ratio), { '2 ×': ratio <= 2 }),
    ]
  })
