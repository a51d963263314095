import assert from 'node:assert/strict'
import { deployment, layer, PROBED } from '../support/stage/manifests.js'
import { row, several, times } from './figures.js'
import { onStage, timeGate } from './gate.js'

/** The requests and connections of a deploy that gives this many Deployments a new image. */
const costOf = (size) =>
  onStage({ pods: true }, async (s) => {
    const apps = (version) => several(size, (index) => deployment(`web-${index}`, version, { container: PROBED }))
    await s.deployed([layer('apps')], { apps: apps('1') })
    for (const { metadata } of apps('1')) await s.rolledOut(`Deployment/${metadata.name}`)
    await s.push({ apps: apps('2') })
    const { report } = await timeGate(s, { proxy: s.proxy })
    assert.equal(report.changes.length, size)
    return { requests: s.proxy.requests.length, connections: s.proxy.mostConnections() }
  })

export async function breadth({ scale }) {
  const sizes = [20, 200].map((size) => Math.ceil(size * scale))
  const [few, many] = [await costOf(sizes[0]), await costOf(sizes[1])]
  const growth = many.requests / few.requests
  return [
    row(`A commit to ${sizes.join(' and to ')} Deployments: requests`, `${few.requests} and ${many.requests}`),
    row('The second over the first', times(growth), { '10 ×': growth <= 10 }),
    row('The most connections at once', `${few.connections} and ${many.connections}`, {
      'no more': many.connections <= few.connections,
    }),
  ]
}
