/** An Ingress has no condition that says that its Service is missing: it just answers 503. */
import { idOf, type ObjectRef } from '../findings.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { isTouched, type Neighbours } from './neighbours.ts'
import { backendsOf, GATEWAY_API } from './references.ts'
import { ready, type Warning, type WorkloadState } from './state.ts'

export const INGRESS = { group: 'networking.k8s.io', kind: 'Ingress' }
const ROUTES = ['HTTPRoute', 'GRPCRoute'].map((kind) => ({ group: GATEWAY_API, kind }))

export function ingressState(ref: ObjectRef, neighbours: Neighbours): WorkloadState {
  const ingress = neighbours.get(ref)
  const missing = servicesNamedBy(ingress ?? undefined).filter(
    (it) => neighbours.get(it, { metadataOnly: true }) === null,
  )
  return { ...ready('applied'), warnings: missing.map((service) => missingBackend(ref, service)) }
}

/** A Service that the deploy deleted. */
export function deletedBackendState(service: ObjectRef, neighbours: Neighbours): WorkloadState {
  const { namespace } = service
  const namesIt = (it: KubeObject) =>
    !it.metadata.deletionTimestamp && servicesNamedBy(it).some((named) => idOf(named) === idOf(service))
  const dependants = [INGRESS, ...ROUTES].flatMap((type) =>
    (neighbours.list({ ...type, namespace, isGuess: true }) ?? [])
      .filter(namesIt)
      .map(({ metadata }) => ({ ...type, namespace, name: metadata.name })),
  )
  // One that the deploy changed is judged by its own rule.
  const untouched = dependants.filter((it) => !isTouched(it, neighbours))
  return { ...ready('deleted'), warnings: untouched.map((it) => missingBackend(it, service)) }
}

const servicesNamedBy = (object: KubeObject | undefined): ObjectRef[] => [
  ...new Map((object ? backendsOf(object) : []).map(({ target }) => [idOf(target), target])).values(),
]

const missingBackend = (object: ObjectRef, service: ObjectRef): Warning => ({
  code: 'reference-missing',
  object,
  title: `The Service ${service.name} does not exist`,
  message: `sends requests to ${idOf(service)}, so they will fail`,
  advice: 'Correct the name, create that Service, or remove the rule.',
  hint: { value: service.name },
})
