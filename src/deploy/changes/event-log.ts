/**
 * What kustomize-controller's Events say that it did, in lines such as `Deployment/shop/web configured`. They add what
 * a look can't show: deletes from before the gate started, and edits of kinds that it may not read.
 */
import { idOf, type ObjectRef } from '../../findings.ts'
import { objectsOf } from '../../flux/inventory.ts'
import { FLUX_GROUPS, type FluxObject, type KubeEvent, lastSeenAt, revisionsOf, timeOf } from '../../flux/objects.ts'
import { DATA_KINDS } from '../../flux/ownership.ts'
import { ROUTING_KINDS, WORKLOAD_KINDS } from '../../workloads/index.ts'
import { INGRESS } from '../../workloads/ingress.ts'
import type { Period } from './period.ts'

export interface EventLog {
  lines: { object: ObjectRef; action: 'created' | 'configured' | 'deleted' | 'skipped' }[]
  /** A pass has logged its end, so no more of its Events are on their way. */
  hasEnded: boolean
  /** Flux dropped or overwrote none of the deploy's Events. */
  isWhole: boolean
}

/** The kinds that most layers hold. */
export const COMMON_KINDS = [
  ...WORKLOAD_KINDS,
  ...ROUTING_KINDS,
  ...DATA_KINDS,
  ...['ConfigMap', 'Secret', 'Service', 'ServiceAccount'].map((kind) => ({ group: '', kind })),
  { group: 'batch', kind: 'CronJob' },
  INGRESS,
]
const FLUX_KINDS = Object.entries(FLUX_GROUPS).map(([kind, group]) => ({ group, kind }))

const CLOCK_SKEW_MS = 2000
/** After 25 Events, Flux sends one every five minutes. So an end that is logged this promptly shows that it drops none. */
const PROMPT_MS = 5000
/** From the tenth different message on, each overwrites the last in one Event, which bears no revision. */
const COMBINED = '(combined from similar events): '
const LINE = /^([A-Z]\w{0,62})\/(?:([a-z\d-]{1,63})\/)?(\S{1,253}) (created|configured|deleted|skipped)$/gm

/** Without `includes`, Events are told apart by time alone. */
export function eventLogOf(
  events: KubeEvent[],
  { since, searchFrom = since, until = Infinity, includes }: Partial<Period> & { since: number; until?: number },
  layers: (FluxObject | undefined)[],
): EventLog {
  const own = events.filter((event) => {
    if (timeOf(event.firstTimestamp) > until && revisionsOf(event).some(Boolean)) return false
    const revisions = includes ? revisionsOf(event).filter(Boolean) : []
    if (includes && revisions.some(includes)) return lastSeenAt(event) >= searchFrom - CLOCK_SKEW_MS
    // An Event that repeats keeps the revision of its first occurrence.
    return lastSeenAt(event) >= since && (revisions.length === 0 || (event.count ?? 1) > 1)
  })
  const steps = own.filter(({ reason }) => reason === 'Progressing')
  // With no revision and no step before it, an end in the deploy's first second may be that of the pass before.
  const isOwnEnd = (event: KubeEvent) =>
    steps.length > 0 || lastSeenAt(event) > since || revisionsOf(event).some((it) => includes?.(it))
  const ends = own.filter((event) => event.reason === 'ReconciliationSucceeded' && isOwnEnd(event)).map(lastSeenAt)
  const lastStepAt = Math.max(since, ...steps.map(lastSeenAt))
  const isOverwritten = steps.some(({ message }) => message?.startsWith(COMBINED))
  return {
    lines: linesIn(own, layers),
    hasEnded: ends.length > 0 || own.some(({ type }) => type === 'Warning'),
    isWhole: !isOverwritten && ends.some((end) => end >= lastStepAt && end <= lastStepAt + PROMPT_MS),
  }
}

/** A line names no API group, so the inventories of the layer, old and new, supply it. */
function linesIn(events: KubeEvent[], layers: (FluxObject | undefined)[]): EventLog['lines'] {
  const logged = events.flatMap(({ message = '' }) => [...message.replace(COMBINED, '').matchAll(LINE)])
  if (logged.length === 0) return []
  const inventory = layers.flatMap(objectsOf)
  const groupByKind = new Map([...FLUX_KINDS, ...COMMON_KINDS, ...inventory].map((it) => [it.kind, it.group]))
  const groupById = new Map(inventory.toReversed().map((it) => [idOf(it), it.group]))
  return logged.map(([, kind = '', namespace, name = '', action]) => {
    const group = groupById.get(idOf({ kind, namespace, name })) ?? groupByKind.get(kind)
    return { object: { group, kind, namespace, name }, action } as EventLog['lines'][number]
  })
}
