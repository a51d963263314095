/**
 * Whether the deploy took a Service's endpoints away. Charts often hold a Service that never had any, and the cluster
 * keeps no earlier version of a Service, so a red needs evidence of the loss.
 */
import { isDeepStrictEqual } from 'node:util'
import { idOf, type ObjectRef } from '../findings.ts'
import { timeOf } from '../flux/objects.ts'
import { applierIdOf } from '../flux/ownership.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { workloadOf } from './config-map.ts'
import { isTouched, type Neighbours, ROLLING_KINDS } from './neighbours.ts'
import {
  containersOf,
  type EndpointSlice,
  isOwnedBy,
  type Pod,
  type PodTemplate,
  type Service,
  selectorText,
  type Workload,
} from './objects.ts'
import { isLive, isReadyPod } from './pods/steady.ts'
import { missingPorts, selectorOf, selects } from './references.ts'
import { diagnosis, notReady, ready, type Surroundings, type Warning, type WorkloadState } from './state.ts'

/** A Service that the deploy changed. */
export function serviceState(ref: ObjectRef, neighbours: Neighbours): WorkloadState {
  const service = neighbours.get<Service>(ref)
  const pods = service && podsBehind(service, neighbours)
  if (!service || !pods) return ready('applied')
  if (pods.some((pod) => isEndpointOf(service, pod))) {
    const warnings = missingPorts(service, pods).length > 0 ? [warningOf(service, pods)] : []
    return { ...ready('it has ready pods'), warnings }
  }

  const workloads = workloadsIn(ref.namespace, neighbours)
  const services = neighbours.list<Service>({ group: '', kind: 'Service', namespace: ref.namespace })
  const mayHaveLost = mayHaveLostEndpoints(service, neighbours)
  const backers = [...pods, ...(workloads ?? [])].filter((it) => serves(service, it))
  // Where its pods are on their way, or were scaled away, the rollout of their workload decides.
  const isAwaited = backers.some((it) => isTouched(refOf(it.kind ?? 'Pod', it), neighbours) || isNew(it, neighbours))
  if (!workloads || !services || !mayHaveLost || isAwaited) return ready('it has no ready pod')

  const hasRemoval = neighbours.changesIn(ref.namespace).some(removesWorkload)
  const siblings = workloads.filter(
    (it) => it.spec?.replicas !== 0 && applierOf(it) === applierOf(service) && (!hasRemoval || isNew(it, neighbours)),
  )
  const isStranded = siblings.some((it) => !serves(service, it) && wasMeantFor(service, it, services))
  // A Service's labels are copied to its slices. Where it has none of its own, only its endpoints can have changed.
  const isUnlabelled = Object.keys(service.metadata.labels ?? {}).every((key) => key.includes('.fluxcd.io/'))
  if (isStranded || (isUnlabelled && backers.length === 0 && !hasRemoval)) return outage(service, pods)
  const isSuspect = backers.length === 0 && siblings.length > 0
  return { ...ready('it has no ready pod'), warnings: isSuspect ? [warningOf(service, pods)] : [] }
}

/** The Services that a workload's new template leaves behind. Undefined if there are none. */
export function servicesAfter(
  workload: Workload,
  previous: PodTemplate | undefined,
  { neighbours, revisions }: Surroundings,
): WorkloadState | undefined {
  const { namespace } = workload.metadata
  const before = previous && { ...workload, spec: { template: previous } }
  // A workload must be recreated to change its selector, and then it has no earlier template to compare with.
  if (before ? !dropsLabelOrPort(before, workload) : !isNew(workload, neighbours)) return undefined
  const services = neighbours.list<Service>({ group: '', kind: 'Service', namespace, isOptional: !before }) ?? []
  const isOwn = (pod: Pod) => [workload, ...revisions].some((owner) => isOwnedBy(pod, owner))

  const warnings: Warning[] = []
  for (const service of services.filter((it) => !isNew(it, neighbours))) {
    // `serviceState` judges a Service that the deploy changed. It can't tell that the old pods are about to go.
    const hasOwnRule = () => isTouched(refOf('Service', service), neighbours)
    if (serves(service, workload)) {
      const lostPort = before && missingPorts(service, [workload]).length > missingPorts(service, [before]).length
      if (lostPort && selects(service, before) && !hasOwnRule()) warnings.push(warningOf(service, [workload]))
      continue
    }
    if (!(before ? serves(service, before) : wasMeantFor(service, workload, services) && !hasOwnRule())) continue
    const pods = podsBehind(service, neighbours)
    const workloads = workloadsIn(namespace, neighbours)
    const others = [...(pods ?? []).filter((pod) => !isOwn(pod)), ...(workloads ?? [])]
    if (!mayHaveLostEndpoints(service, neighbours) || !pods || !workloads) continue
    if (!others.some((it) => serves(service, it))) return outage(service, [workload], true)
  }
  return warnings.length > 0 ? { ...ready('ready'), warnings } : undefined
}

/** A workload that the deploy deleted. If it added another, that may be a rename which forgot the Service. */
export function deletedWorkloadState({ namespace }: ObjectRef, neighbours: Neighbours): WorkloadState {
  const gone = neighbours.changesIn(namespace).filter(({ action }) => action === 'deleted')
  const isGone = (ref: ObjectRef) => gone.some(({ object }) => idOf(object) === idOf(ref))
  const services = neighbours.list<Service>({ group: '', kind: 'Service', namespace, isOptional: true }) ?? []
  const staying = services.filter(
    (it) => applierOf(it) && selectorOf(it) && !it.metadata.deletionTimestamp && !isGone(refOf('Service', it)),
  )
  if (staying.length === 0) return ready('deleted')
  const workloads = workloadsIn(namespace, neighbours)?.filter((it) => !it.metadata.deletionTimestamp)
  if (!workloads?.some((it) => isNew(it, neighbours))) return ready('deleted')
  // Where a new workload was meant for the Service, that workload's rule reports it.
  const isBacked = (service: Service) =>
    workloads.some((it) => selects(service, it) || (isNew(it, neighbours) && wasMeantFor(service, it, services)))
  const stranded = staying.filter(
    (it) =>
      !isBacked(it) &&
      podsBehind(it, neighbours)?.every((pod) => isGone(workloadOf(pod))) &&
      mayHaveLostEndpoints(it, neighbours),
  )
  return { ...ready('deleted'), warnings: stranded.map((it) => warningOf(it, [])) }
}

const refOf = (kind: string, { metadata: { namespace, name } }: KubeObject): ObjectRef => ({ kind, namespace, name })

const isNew = ({ metadata }: KubeObject, { since }: Neighbours) => timeOf(metadata.creationTimestamp) >= since

const applierOf = ({ metadata }: KubeObject) =>
  applierIdOf(metadata, 'HelmRelease') ?? applierIdOf(metadata, 'Kustomization')

const removesWorkload = ({ action, object }: { action: string; object: ObjectRef }) =>
  action === 'deleted' &&
  /^(?:Deployment|StatefulSet|DaemonSet|Rollout|Pod|HelmRelease|Kustomization)$/.test(object.kind)

/** Whether the Service selects a Pod, or a workload's pods, and reaches at least one of its ports there. */
const serves = (service: Service, backer: KubeObject) =>
  selects(service, backer) && missingPorts(service, [backer]).length < (service.spec?.ports?.length || 1)

const isEndpointOf = (service: Service, pod: Pod) =>
  serves(service, pod) && (isReadyPod(pod) || service.spec?.publishNotReadyAddresses === true)

const portsOf = ({ spec }: Workload) => containersOf(spec?.template).flatMap(({ ports = [] }) => ports)

function dropsLabelOrPort(before: Workload, after: Workload): boolean {
  const marks = (it: Workload) => [
    ...Object.entries(it.spec?.template?.metadata?.labels ?? {}).filter(([key]) => key !== 'pod-template-hash'),
    ...portsOf(it).flatMap(({ name, protocol }) => (name ? { name, protocol } : [])),
  ]
  return marks(before).some((mark) => !marks(after).some((it) => isDeepStrictEqual(it, mark)))
}

/** A guess at whether a Service used to reach a workload: they share a name, or they are alike and no Service reaches it. */
function wasMeantFor(service: Service, workload: Workload, services: Service[]): boolean {
  const { name } = service.metadata
  const other = workload.metadata.name
  if (!selectorOf(service)) return false
  if (name === other) return true
  const targets = (service.spec?.ports ?? []).map(({ targetPort, port }) => targetPort ?? port)
  const hasPort = portsOf(workload).some((it) => targets.some((target) => [it.name, it.containerPort].includes(target)))
  const isAlike = hasPort || selects(service, workload) || name.startsWith(`${other}-`) || other.startsWith(`${name}-`)
  return isAlike && !services.some((it) => serves(it, workload))
}

function podsBehind(service: Service, neighbours: Neighbours): Pod[] | undefined {
  if (!selectorOf(service)) return undefined
  const labelSelector = selectorText({ matchLabels: service.spec?.selector })
  const { namespace } = service.metadata
  return neighbours.list<Pod>({ group: '', kind: 'Pod', namespace, labelSelector })?.filter(isLive)
}

function workloadsIn(namespace: string | undefined, neighbours: Neighbours): Workload[] | undefined {
  const lists = ROLLING_KINDS.map(({ group, kind }) =>
    neighbours.list<Workload>({ group, kind, namespace })?.map((it) => ({ ...it, kind })),
  )
  return lists.every((it) => it !== undefined) ? lists.flat() : undefined
}

/** Its slices still list a ready endpoint, or have been rewritten during the deploy. */
function mayHaveLostEndpoints({ metadata, spec }: Service, neighbours: Neighbours): boolean {
  const { namespace, name } = metadata
  const labelSelector = `kubernetes.io/service-name=${name}`
  const slices = neighbours.list<EndpointSlice>({
    group: 'discovery.k8s.io',
    kind: 'EndpointSlice',
    namespace,
    labelSelector,
  })
  const hasEndpoint = ({ endpoints, ports }: EndpointSlice) =>
    Boolean(ports?.length || !spec?.ports?.length) && endpoints?.some(({ conditions }) => conditions?.ready !== false)
  const isRewritten = ({ metadata }: EndpointSlice) =>
    metadata.managedFields?.some(({ time }) => timeOf(time) >= neighbours.since)
  return slices?.some((it) => hasEndpoint(it) || isRewritten(it)) ?? false
}

/** Why the Service does not reach these Pods or workloads. */
function mismatchOf(service: Service, backers: KubeObject[]) {
  const selected = backers.filter((it) => selects(service, it))
  const [port] = selected.length > 0 ? missingPorts(service, selected) : []
  if (port) return { why: `its pods have no port named ${port.name}`, field: 'targetPort', value: port.name }
  const selector = selectorText({ matchLabels: service.spec?.selector })
  return { why: `no ${selected.length > 0 ? 'Ready ' : ''}pod has the labels ${selector}`, field: 'selector' }
}

function outage(service: Service, backers: KubeObject[], blamesPods = false): WorkloadState {
  const { why, field, value } = mismatchOf(service, backers)
  const summary = `the Service ${service.metadata.name} has lost its endpoints, because ${why}`
  const blame = blamesPods ? { field: value ? 'ports' : 'template.metadata.labels' } : { field, value }
  return notReady(diagnosis('endpoints-lost', summary, blame))
}

function warningOf(service: Service, backers: KubeObject[]): Warning {
  const { why, field, value } = mismatchOf(service, backers)
  const object = { group: '', ...refOf('Service', service) }
  return {
    code: 'reference-missing',
    object,
    title: `${idOf(object)} has a ${value ? 'port' : 'selector'} that leads nowhere`,
    message: `can't pass traffic on, because ${why}`,
    advice:
      "Make the Service's selector and targetPort agree with the pods' labels and ports, or remove what is unused.",
    hint: { field, value },
  }
}
