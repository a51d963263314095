/** What a large commit costs the API server. */
import { afterAll, expect, test } from 'vitest'
import { createBackend } from '../support/stage/backend.js'
import { checkOutcome, passes } from '../support/stage/expectations.js'
import { play } from '../support/stage/index.js'
import { deployment, layer, PROBED } from '../support/stage/manifests.js'

const backend = createBackend()
afterAll(() => backend.stop())

const several = (count, make) => Array.from({ length: count }, (_, index) => make(index))

/** Pods that are no part of the change, in the namespaces of the first Deployments. */
const unrelatedPods = (namespaceOf) =>
  several(300, (index) => {
    const metadata = { namespace: namespaceOf(index % 20), name: `other-${index}`, labels: { name: 'other' } }
    const spec = { nodeName: 'elsewhere', containers: [{ name: 'other', image: 'example.com/other:1' }] }
    return { apiVersion: 'v1', kind: 'Pod', metadata, spec, status: { phase: 'Running' } }
  })

/** Plays a commit that adds so many Deployments. Their pods stay unready until the gate has asked why. */
async function costOf(count, namespaceOf) {
  const scenario = {
    pods: true,
    inputs: { timeout: '90s' },
    async arrange(s) {
      const namespaces = new Set(several(count, namespaceOf))
      for (const namespace of namespaces) if (namespace !== s.namespace) await s.cluster.addNamespace(namespace)
      await s.deployed([layer('apps')], { apps: [] })
      for (const pod of unrelatedPods(namespaceOf)) await s.cluster.client.apply(pod)
      await s.nextSecond()
      s.image('app:1', { readyMs: Infinity })
      const container = { ...PROBED, image: 'example.com/app:1' }
      const make = (index) =>
        deployment(`app-${index}`, '1', { container, metadata: { namespace: namespaceOf(index) } })
      await s.push({ apps: several(count, make) })
    },
    async during(s) {
      const isOfPods = ({ resource, verb, query }) =>
        resource === 'events' && verb === 'list' && query.fieldSelector?.includes('kind=Pod')
      await s.until("the gate to read the pods' Events", () => s.proxy.matching(isOfPods).length, { limitMs: 45_000 })
      await s.undecided()
      s.image('app:1')
    },
    expect: passes(),
  }
  const played = await play(backend, scenario)
  checkOutcome(scenario, played)
  const { proxy } = played.stage
  expect(played.run.report.changes).toHaveLength(count)
  for (const { query } of proxy.matching({ resource: 'pods' }))
    expect(query.labelSelector).toMatch(/^name(=| in \()app-/)
  return { connections: proxy.mostConnections(), requests: proxy.requests.length }
}

test.each([
  ['one namespace', () => 'flux-system'],
  ['a namespace each', (index) => `team-${index}`],
])(
  '200 Deployments in %s take no more connections than 20, and at most ten times the requests',
  async (_, namespaceOf) => {
    const [few, many] = [await costOf(20, namespaceOf), await costOf(200, namespaceOf)]
    expect(many.connections).toBeLessThanOrEqual(few.connections)
    expect(many.requests).toBeLessThanOrEqual(few.requests * 10)
  },
  400_000,
)
