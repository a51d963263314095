import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createBackend } from '../stage/backend.js'
import { eventually } from '../waiting.js'
import { createBehaviours } from './behaviours.js'
import { startNode } from './node.js'
import { startRegistry } from './registry.js'

/** A pull secret whose user is the namespace tells the registry which scenario pulls. */
async function prepareNamespace({ apply, ca, client }, namespace) {
  const named = (kind, name) => ({ apiVersion: 'v1', kind, metadata: { namespace, name } })
  const auths = { 'example.com': { username: namespace, password: 'test' } }
  const stringData = { '.dockerconfigjson': JSON.stringify({ auths }) }
  await apply(
    { ...named('Secret', 'registry'), type: 'kubernetes.io/dockerconfigjson', stringData },
    { ...named('ConfigMap', 'kube-root-ca.crt'), data: { 'ca.crt': ca } },
  )
  const account = await eventually('the default ServiceAccount', () => client.get(named('ServiceAccount', 'default')))
  await client.patch(account, { imagePullSecrets: [{ name: 'registry' }] })
}

/** Serves entrypoint.sh, on the address that pods reach. */
async function serveBehaviours(address, namespaces) {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://node')
    const { namespace, pod, image } = Object.fromEntries(searchParams)
    const send = (...words) => response.writableEnded || response.write(`${words.join(' ')}\n`)
    await namespaces.get(namespace)?.direct(pathname.slice(1), pod, image, send)
    response.end()
  })
  await once(server.listen(0, address), 'listening')
  return { url: `http://${address}:${server.address().port}`, stop: () => server.close().closeAllConnections() }
}

/** The real cluster with one real node, which all scenarios share. It runs only under confine.sh. */
export function createContainerBackend() {
  if (!readFileSync('/proc/1/cmdline', 'utf8').includes('confine.sh'))
    throw new Error('A kubelet would change this machine. `npm run test:containers` confines it.')
  const address = process.env.NODE_IP
  const backend = createBackend({ real: true })
  const namespaces = new Map()
  const stops = []
  let started

  async function start(cluster) {
    const behaviours = await serveBehaviours(address, namespaces)
    const registry = await startRegistry({
      env: { BEHAVIOUR_URL: behaviours.url },
      failureOf: (namespace, image) =>
        namespaces.has(namespace) ? namespaces.get(namespace).pull(image) : 'not-found',
    })
    stops.push(behaviours.stop, registry.stop)
    stops.push(await startNode(cluster, { address, registryUrl: registry.url }))
  }

  return {
    ...backend,
    /** `simulated-cluster` is what rows with pods need for logs, which a real kubelet serves too. */
    suits: ({ pods, ownCluster, needs, ...scenario }) =>
      Boolean(pods) &&
      !ownCluster &&
      needs !== 'two-nodes' &&
      backend.suits({ ...scenario, needs: needs === 'simulated-cluster' ? undefined : needs }),
    async startWorkloads(cluster, { namespace }) {
      started ??= start(cluster)
      await Promise.all([started, prepareNamespace(cluster, namespace)])
      const behaviours = createBehaviours(cluster.client, namespace)
      namespaces.set(namespace, behaviours)
      return {
        image: behaviours.set,
        /** As `kubectl drain` does it. */
        evict: ({ metadata: { name } }) =>
          cluster.client.request('POST', `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, {
            body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } },
          }),
        stop() {
          behaviours.stop()
          namespaces.delete(namespace)
        },
      }
    },
    async stop() {
      await Promise.all(stops.map((stop) => stop()))
      await backend.stop()
    },
  }
}
