/** What kustomize-controller's Events say that it did, in lines such as `Deployment/shop/web configured`. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { pruneFailures } from '../../flux/failure-message.ts'
import { type FluxObject, type KubeEvent, lastSeenAt, revisionsOf, timeOf } from '../../flux/objects.ts'

export type Deed = 'created' | 'configured' | 'deleted' | 'skipped' | 'refused'

export interface ChangeLog {
  /** By the object's id, in order. Flux names no API group. */
  deeds: Map<string, { object: ObjectRef; deeds: Deed[] }>
  /** Whether a pass has logged what it applied. Only its revision proves that it was not a pass of the deploy before. */
  applied: 'proven' | 'likely' | 'no'
  /** The objects that another deploy is proven to have written as late as the second in which this one arrived. */
  foreign: Set<string>
  /** A pass has logged its end, and nothing that it logged before that has been overwritten. */
  hasEnded: boolean
}

export interface Dating {
  since: number
  /** An older Event that bears one of the deploy's revisions is from an earlier deploy of the same commit. */
  earliest: number
  until: number
  /** Absent where revisions don't tell one deploy from the next. */
  includes?(revision: string | undefined): boolean
}

/** Between the nodes of two controllers. */
const CLOCK_SKEW_MS = 2000

const LINE =
  /^(?:\(combined from similar events\): )?([A-Z]\w{0,62})\/(?:([a-z\d-]{1,63})\/)?(\S{1,253}) (created|configured|deleted|skipped)$/gm

type Attribution = 'own revision' | 'since' | 'tie' | 'another'

/** An Event that repeats keeps the revision of its first occurrence, and one that was merged with others has none. */
function attribute(event: KubeEvent, { since, earliest, until, includes }: Dating): Attribution {
  const revisions = revisionsOf(event)
  if (timeOf(event.firstTimestamp) > until + 1000 && revisions.some(Boolean)) return 'another'
  if (includes && revisions.some(includes))
    return lastSeenAt(event) < earliest - CLOCK_SKEW_MS ? 'another' : 'own revision'
  if (includes && revisions.some(Boolean) && (event.count ?? 1) <= 1) return 'another'
  return lastSeenAt(event) > since ? 'since' : lastSeenAt(event) === since ? 'tie' : 'another'
}

const linesOf = ({ message = '' }: KubeEvent): { object: ObjectRef; deed: Deed }[] => [
  ...[...message.matchAll(LINE)].map(([, kind = '', namespace, name = '', deed]) => ({
    object: { kind, namespace, name },
    deed: deed as Deed,
  })),
  ...pruneFailures(message).map(({ object }) => ({ object, deed: 'refused' as const })),
]

const isApply = (deed: Deed) => deed === 'created' || deed === 'configured'
const applies = (event: KubeEvent) => linesOf(event).some(({ deed }) => isApply(deed))
const isEnd = ({ type, reason }: KubeEvent) => type === 'Warning' || reason === 'ReconciliationSucceeded'

export function changeLogOf(events: KubeEvent[], dating: Dating): ChangeLog {
  const of = (attribution: Attribution) => events.filter((event) => attribute(event, dating) === attribution)
  const proven = of('own revision')
  const later = [...proven, ...of('since')]
  // To miss a change is worse than to judge one more.
  const own = [...(later.some(applies) ? [] : of('tie')), ...later].sort((a, b) => lastSeenAt(a) - lastSeenAt(b))
  const deeds: ChangeLog['deeds'] = new Map()
  for (const { object, deed } of own.flatMap(linesOf)) {
    deeds.set(idOf(object), { object, deeds: [...(deeds.get(idOf(object))?.deeds ?? []), deed] })
  }
  const isOverwritten = own.some(({ reason, message }) => reason === 'Progressing' && message?.startsWith('(combined'))
  const ends = events.filter((it) => isEnd(it) && attribute(it, { ...dating, until: Infinity }) !== 'another')
  const foreign = of('another').filter((it) => lastSeenAt(it) >= dating.since && lastSeenAt(it) <= dating.since + 1000)
  return {
    deeds,
    applied: proven.some(applies) ? 'proven' : own.some(applies) ? 'likely' : 'no',
    foreign: new Set(foreign.flatMap(linesOf).map(({ object }) => idOf(object))),
    hasEnded: ends.length > 0 && !isOverwritten,
  }
}

/** Once Flux has sent 25 Events about a layer, it sends one this often. */
const THROTTLED_MS = 300_000

/** Every pass ends with an Event. If a recent one left none, Flux is dropping them, and this pass's are not on their way. */
export function isThrottled(events: KubeEvent[], { status }: FluxObject, now: number): boolean {
  const endedAt = timeOf(status?.history?.[1]?.lastReconciled)
  return now - endedAt < THROTTLED_MS && events.every((event) => lastSeenAt(event) < endedAt - 1000)
}
