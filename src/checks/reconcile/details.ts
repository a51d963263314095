/**
 * Looks up more evidence for the Kustomizations that failed, before their errors are worded. Whatever is forbidden,
 * slow or broken is left out.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import type { DeployOutcome } from '../../deploy/outcome.ts'
import { isFailureProblem } from '../../deploy/state/standing.ts'
import { idOf, type ObjectRef } from '../../findings.ts'
import { unhealthyObjects } from '../../flux/failure-message.ts'
import { findInInventory } from '../../flux/inventory.ts'
import { EVENTS, eventsAbout, type FluxObject, type KubeEvent, newestFirst, refOf } from '../../flux/objects.ts'
import type { Cluster } from '../../kube/cluster.ts'

const TIME_LIMIT_MS = 2000
/** Only so many errors are shown as annotations, so only so many are worth more requests. */
const MOST_LAYERS = 10
const MOST_WORKLOADS = 3
const MOST_EVENTS = 3

/** What was looked up about a Kustomization that failed. */
interface FailureDetails {
  events: KubeEvent[]
  /** What the objects that failed its health check say of themselves. */
  unhealthy: string[]
}

export type DetailsByLayer = ReadonlyMap<string, FailureDetails>

export async function lookUpDetails(cluster: Cluster, { problems, objects }: DeployOutcome): Promise<DetailsByLayer> {
  const messages = new Map(problems.filter(isFailureProblem).map(({ id, failure }) => [id, failure.message]))
  const layers = [...messages].flatMap(([id, message]) => {
    const layer = objects.get(id)?.object
    return layer?.kind === 'Kustomization' ? { id, layer, message } : []
  })
  const lookUps = layers.slice(0, MOST_LAYERS).map(async ({ id, layer, message }) => {
    const [events, unhealthy] = await Promise.all([
      ifQuick(cluster.list<KubeEvent>(EVENTS, eventsAbout(refOf(layer)))),
      describeUnhealthy(cluster, layer, message),
    ])
    return [id, { events, unhealthy }] as const
  })
  return new Map(await Promise.all(lookUps))
}

function ifQuick<T>(lookUp: Promise<T[]>): Promise<T[]> {
  return Promise.race([lookUp.catch(() => []), sleep(TIME_LIMIT_MS, [], { ref: false })])
}

/** What the workloads that failed a health check say of themselves. */
async function describeUnhealthy(cluster: Cluster, layer: FluxObject, message: string): Promise<string[]> {
  if (layer.spec?.kubeConfig) return []
  const workloads = unhealthyObjects(message)
    .map(({ object }) => findInInventory(layer, object) ?? object)
    .filter(({ kind }) => kind !== 'Secret')
    .slice(0, MOST_WORKLOADS)
  const lookUps = workloads.flatMap((workload) => [conditionsOf(cluster, workload), warningsOf(cluster, workload)])
  return (await Promise.all(lookUps.map(ifQuick))).flat()
}

async function conditionsOf(cluster: Cluster, workload: ObjectRef): Promise<string[]> {
  const { group, kind } = workload
  const resource = group === undefined ? (await cluster.resourcesOfKind(kind))[0] : await cluster.resource(group, kind)
  const object = resource && (await cluster.get<FluxObject>(resource, workload))
  return (object?.status?.conditions ?? []).map(
    ({ type, status, reason, message }) =>
      `${idOf(workload)} ${type}=${status}: ${[reason, message].filter(Boolean).join(': ')}`,
  )
}

/** The telling events, such as a failed image pull, are usually on the workload's Pods, which are named after it. */
async function warningsOf(cluster: Cluster, { kind, namespace, name }: ObjectRef): Promise<string[]> {
  const isChild = (it: ObjectRef) =>
    ['Pod', 'ReplicaSet'].includes(it.kind) &&
    it.name.startsWith(name) &&
    /^(?:-[a-z\d]+){1,2}$/.test(it.name.slice(name.length))
  const warnings = await cluster.list<KubeEvent>(EVENTS, { namespace, fieldSelector: 'type=Warning' })
  const events = warnings
    .filter(({ involvedObject: it }) => (it.kind === kind && it.name === name) || isChild(it))
    .sort(newestFirst)
  const distinct = events.filter(
    (event, index) => events.findIndex(({ message }) => message === event.message) === index,
  )
  return distinct
    .slice(0, MOST_EVENTS)
    .map(({ involvedObject, reason, message }) => `${idOf(involvedObject)} Warning ${reason}: ${message}`)
}
