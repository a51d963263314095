/** What kustomize-controller's Events say that it did, in lines such as `Deployment/shop/web configured`. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { pruneFailures } from '../../flux/failure-message.ts'
import { type KubeEvent, lastSeenAt, revisionsOf, timeOf } from '../../flux/objects.ts'

export type Deed = 'created' | 'configured' | 'deleted' | 'skipped' | 'refused'

export interface ChangeLog {
  /** By the object's id, in order. Flux names no API group. */
  deeds: Map<string, { object: ObjectRef; deeds: Deed[] }>
  /** Whether a pass has logged what it applied. In a tie, that may have been the deploy before. */
  applied: 'yes' | 'tie' | 'no'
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

/** An Event that repeats keeps the revision of its first occurrence, and one that was merged with others has none. */
function dateOf(event: KubeEvent, { since, earliest, until, includes }: Dating): 'this deploy' | 'tie' | 'another' {
  const revisions = revisionsOf(event)
  if (timeOf(event.firstTimestamp) > until + 1000 && revisions.some(Boolean)) return 'another'
  if (includes && revisions.some(includes))
    return lastSeenAt(event) < earliest - CLOCK_SKEW_MS ? 'another' : 'this deploy'
  if (includes && revisions.some(Boolean) && (event.count ?? 1) <= 1) return 'another'
  return lastSeenAt(event) > since ? 'this deploy' : lastSeenAt(event) === since ? 'tie' : 'another'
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

/** `isChanged` says that the deploy is known to have changed something, so that a tie is likelier its own. */
export function changeLogOf(events: KubeEvent[], dating: Dating, isChanged: boolean): ChangeLog {
  const dated = (date: string) => events.filter((event) => dateOf(event, dating) === date)
  const certain = dated('this deploy')
  const takesTies = isChanged ? !certain.some(applies) : certain.length === 0
  const own = [...(takesTies ? dated('tie') : []), ...certain].sort((a, b) => lastSeenAt(a) - lastSeenAt(b))
  const deeds: ChangeLog['deeds'] = new Map()
  for (const { object, deed } of own.flatMap(linesOf)) {
    deeds.set(idOf(object), { object, deeds: [...(deeds.get(idOf(object))?.deeds ?? []), deed] })
  }
  const isOverwritten = own.some(({ reason, message }) => reason === 'Progressing' && message?.startsWith('(combined'))
  const ends = events.filter((event) => isEnd(event) && dateOf(event, { ...dating, until: Infinity }) !== 'another')
  return {
    deeds,
    applied: certain.some(applies) ? 'yes' : own.some(applies) ? 'tie' : 'no',
    hasEnded: ends.length > 0 && !isOverwritten,
  }
}
