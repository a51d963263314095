/** The order and the words of a report's changes, for every reporter. */
import { BEFORE_MERGE_CHECKS, type Change, idOf, type Report, type VersionChange } from '../findings.ts'
import { holdsData } from '../flux/ownership.ts'
import { append } from '../lists.ts'
import { count, shorten, someOf } from '../words.ts'
import { clustersText, logLine, plain } from './text.ts'

/** What can't be undone comes first. */
const ACTIONS: Record<Change['action'], { done: string; toDo: string }> = {
  deleted: { done: 'deleted', toDo: 'delete' },
  recreated: { done: 'recreated', toDo: 'recreate' },
  'left-running': { done: 'left running', toDo: 'leave running' },
  created: { done: 'created', toDo: 'create' },
  changed: { done: 'changed', toDo: 'change' },
  moved: { done: 'moved', toDo: 'move' },
}
const ORDER = Object.keys(ACTIONS) as Change['action'][]
const NAMED_IN_HEADLINE = 2
const LISTED_IN_LOG = 50
const NOTES_IN_LOG = 10
const MAX_LINE = 1000
const NOISE = 'version labels, checksums or generated values'

export const INCOMPLETE = 'This list may be incomplete'

export const isBeforeMerge = ({ checks }: Report): boolean => BEFORE_MERGE_CHECKS.some((it) => checks.includes(it))

export function actionText({ action, notConfirmed }: Pick<Change, 'action' | 'notConfirmed'>, report: Report): string {
  if (notConfirmed) return `not confirmed (${ACTIONS[action].toDo})`
  return `${isBeforeMerge(report) ? 'would be ' : ''}${ACTIONS[action].done}`
}

const isNew = ({ from, to }: VersionChange) => Boolean(to) && from !== to

const isOnlyCounted = ({ action, onlyNoise, notRendered, versions }: Change) =>
  action === 'changed' && onlyNoise && !notRendered && !versions?.length

/** The first of these that holds is a change's rank. */
const IMPORTANCE: ((change: Change) => unknown)[] = [
  ({ action, object }) => (action === 'deleted' || action === 'recreated') && holdsData(object),
  ({ action }) => action === 'deleted',
  ({ action }) => action === 'recreated',
  ({ action }) => action === 'left-running',
  ({ versions }) => versions?.some((version) => version.of === 'chart' && isNew(version)),
  ({ versions }) => versions?.some(isNew),
  ({ replicas }) => replicas,
  ({ notRendered, notRestarted }) => notRendered || notRestarted?.length,
  ({ action }) => action === 'created',
  ({ action }) => action === 'changed',
  () => true,
]

const rankOf = (change: Change) => IMPORTANCE.findIndex((holds) => holds(change))

/** In the order that a reviewer looks for them: deletes, new versions, replicas, the rest. Noise is left out. */
export const byImportance = (changes: Change[]): Change[] =>
  changes.filter((change) => !isOnlyCounted(change)).sort((a, b) => rankOf(a) - rankOf(b))

/** The id of the HelmRelease that a change is, or that renders it. */
export const releaseOf = ({ object, layer }: Change): string | undefined =>
  [layer, idOf(object)].find((id) => id.startsWith('HelmRelease/'))

/** Puts each release where its first change stands, with its objects under it. */
export function underReleases(changes: Change[]): { change: Change; isNested: boolean }[] {
  const groups = new Map<string | Change, Change[]>()
  for (const change of changes) append(groups, releaseOf(change) ?? change, change)
  return [...groups].flatMap(([release, group]) => {
    const heads = group.filter(({ object }) => idOf(object) === release)
    const members = group.filter((change) => !heads.includes(change))
    return [
      ...heads.map((change) => ({ change, isNested: false })),
      ...members.map((change) => ({ change, isNested: heads.length > 0 })),
    ]
  })
}

export interface Gap {
  label: string
  /** Each reason, with the objects or images that it holds for. */
  reasons: [reason: string, names: string[]][]
}

/** What the checks could not look at. */
export function gapsOf({ changes = [], imagesNotChecked = [], checks }: Report): Gap[] {
  const gap = (label: string, entries: [string | undefined, string][]): Gap[] => {
    const byReason = new Map<string, string[]>()
    for (const [reason, name] of entries) if (reason) append(byReason, reason, name)
    const reasons = [...byReason].map(([reason, names]): Gap['reasons'][number] => [reason, [...new Set(names)]])
    return reasons.length > 0 ? [{ label, reasons }] : []
  }
  const sorted = changes.toSorted((a, b) => rankOf(a) - rankOf(b))
  const ofChanges = (label: string, field: 'notRendered' | 'notRehearsed' | 'notConfirmed') =>
    gap(
      label,
      sorted.map((change) => [change[field], idOf(change.object)]),
    )
  return [
    ...ofChanges('Not rendered', 'notRendered'),
    ...ofChanges(checks.includes('render') ? 'Not judged' : 'Not rehearsed', 'notRehearsed'),
    ...ofChanges('Not confirmed', 'notConfirmed'),
    ...gap(
      'Images not checked',
      imagesNotChecked.map(({ reason, image }) => [reason, image]),
    ),
  ]
}

/** A commit or a digest keeps 12 digits. */
export const shortVersion = (version: string): string =>
  shorten(plain(version).replace(/([\da-f]{12})[\da-f]{28,52}$/, '$1'), 120)

export function versionText({ of, name, from, to }: VersionChange, quote = shortVersion): string {
  const subject = `${of === 'image' ? 'container' : of} ${quote(name)}`
  if (from && to && from !== to) return `${subject}: ${quote(from)} → ${quote(to)}`
  const version = to || from
  return version ? `${subject}: ${to ? '' : 'was '}${quote(version)}` : subject
}

const replicasText = ({ from, to }: NonNullable<Change['replicas']>) =>
  `replicas: ${from ?? 'unset'} → ${to ?? 'unset'}`

/** What a list says of a change besides its action and its object. */
export function detailsOf({ versions = [], replicas, notRestarted = [] }: Change, quote = shortVersion): string[] {
  const stale = `${someOf(notRestarted, 5, (id) => quote(id))} still ${notRestarted.length > 1 ? 'run' : 'runs'} the old one`
  return [
    ...versions.map((version) => versionText(version, quote)),
    ...(replicas ? [replicasText(replicas)] : []),
    ...(notRestarted.length > 0 ? [stale] : []),
  ]
}

/** The changes by action, and the numbers of those that no action is claimed for. */
function sortOut(changes: Change[]) {
  const listed = byImportance(changes)
  const confirmed = listed.filter(({ notConfirmed }) => !notConfirmed)
  const groups = ORDER.map((action) => ({ action, alike: confirmed.filter((change) => change.action === action) }))
  return {
    groups: groups.filter(({ alike }) => alike.length > 0),
    unconfirmed: listed.length - confirmed.length,
    noisy: changes.length - listed.length,
  }
}

function nothingChanged(report: Report): string {
  if (report.changesIncomplete?.length) return 'no change was seen'
  return isBeforeMerge(report) ? 'nothing would change' : 'nothing changed'
}

/** "2 deleted, 1 changed". */
export function tallyOf(changes: Change[], report: Report): string {
  const { groups, unconfirmed, noisy } = sortOut(changes)
  const counts = [
    ...groups.map(({ action, alike }) => `${alike.length} ${actionText({ action }, report)}`),
    unconfirmed > 0 && `${unconfirmed} not confirmed`,
  ]
  return counts.filter(Boolean).join(', ') || (noisy > 0 ? 'none to review' : nothingChanged(report))
}

/** Explains the objects that are only counted. Empty if there are none. */
export function noiseNote(changes: Change[]): string {
  const noisy = changes.filter(isOnlyCounted).length
  return noisy > 0 ? `${count(noisy, 'object differs', 'objects differ')} only in ${NOISE}.` : ''
}

/** A clause for a headline: "deleted Deployment/shop/web and 2 more, changed 3 objects". */
export function headlineClauseOf(changes: Change[], report: Report): string {
  const { groups, unconfirmed, noisy } = sortOut(changes)
  const tense = isBeforeMerge(report) ? 'toDo' : 'done'
  const clauses = groups.map(({ action, alike }, index) => {
    const verb = ACTIONS[action][tense]
    const [first] = alike
    const version = first?.versions?.find(isNew)
    const detail = version ? versionText(version) : first?.replicas && replicasText(first.replicas)
    const isNamed = index < NAMED_IN_HEADLINE || (action === 'changed' && detail)
    if (!first || !isNamed) return `${verb} ${count(alike.length, 'object')}`
    const named = `${shorten(plain(idOf(first.object)), 120)}${detail ? ` (${detail})` : ''}`
    return `${verb} ${named}${alike.length > 1 ? ` and ${alike.length - 1} more` : ''}`
  })
  if (unconfirmed > 0) clauses.push(`${count(unconfirmed, 'change')} not confirmed`)
  if (noisy > 0 && clauses.length === 0)
    clauses.push(`${ACTIONS.changed[tense]} only ${NOISE}, in ${count(noisy, 'object')}`)
  const gist = clauses.length > 0 ? `${tense === 'toDo' ? 'would ' : ''}${clauses.join(', ')}` : nothingChanged(report)
  return report.changesIncomplete?.length ? `${gist} (the list may be incomplete)` : gist
}

/** For the terminal and the action's log. No lines if no chosen check could tell what changed. */
export function changeLines(report: Report): string[] {
  const { changes, changesIncomplete = [] } = report
  if (!changes) return []
  const listed = byImportance(changes)
  const lines = underReleases(listed.slice(0, LISTED_IN_LOG)).map(({ change, isNested }) => {
    const clusters = clustersText(change, report.clusters)
    const details = [...detailsOf(change), ...(clusters ? [`clusters: ${clusters}`] : [])].join(', ')
    const text = `${actionText(change, report)} ${idOf(change.object)}${details && ` (${details})`}`
    return `${isNested ? '  ' : ''}${indented(text)}`
  })
  const notes = [
    ...gapsOf(report).map(({ label, reasons }) =>
      reasons.map(([why, names]) => `${label}: ${someOf(names, 5)}: ${why}`),
    ),
    changesIncomplete.map((note) => `${INCOMPLETE}: ${note}`),
  ]
  return [
    `Changes: ${tallyOf(changes, report)}`,
    ...lines,
    ...more(listed.length - LISTED_IN_LOG),
    ...[noiseNote(changes)].filter(Boolean).map(indented),
    ...notes.flatMap((alike) => [...alike.slice(0, NOTES_IN_LOG).map(indented), ...more(alike.length - NOTES_IN_LOG)]),
  ]
}

const indented = (text: string) => `  ${shorten(logLine(text), MAX_LINE)}`

const more = (number: number) => (number > 0 ? [`  and ${number} more, which the JSON report lists`] : [])
