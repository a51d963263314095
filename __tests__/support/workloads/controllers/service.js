import { isDeepStrictEqual } from 'node:util'
import { childOf, isActive, isReady } from './common.js'

/** Keeps one EndpointSlice for a Service. Like the real ones, it has the Service's labels, and stays when it is empty. */
export async function syncService(sync, service) {
  const { metadata, spec: { selector, ports = [] } = {} } = service
  if (!selector) return
  const pods = sync
    .all('Pod')
    .filter((pod) => pod.metadata.namespace === metadata.namespace && isActive(pod) && pod.status.podIP)
    .filter((pod) => Object.entries(selector).every(([key, value]) => pod.metadata.labels?.[key] === value))
  const declared = pods.flatMap(({ spec }) => spec.containers).flatMap((container) => container.ports ?? [])
  const numberOf = ({ port, targetPort = port }) =>
    typeof targetPort === 'number' ? targetPort : declared.find(({ name }) => name === targetPort)?.containerPort
  const labels = { ...metadata.labels, 'kubernetes.io/service-name': metadata.name }
  const endpoints = pods.map((pod) => ({ addresses: [pod.status.podIP], conditions: { ready: isReady(pod) } }))
  const open = pods.length
    ? ports.filter(numberOf).map((each) => ({ name: each.name ?? '', port: numberOf(each) }))
    : []

  const [slice] = sync.ownedBy(service, 'EndpointSlice')
  if (isDeepStrictEqual([slice?.metadata.labels, slice?.endpoints, slice?.ports], [labels, endpoints, open])) return
  await sync.client.apply({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: childOf(service, { name: `${metadata.name}-${metadata.uid.slice(0, 5)}`, labels }),
    addressType: 'IPv4',
    endpoints,
    ports: open,
  })
}
