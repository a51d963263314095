/** The order and the words of a report's changes, for every reporter. */
import { type Change, idOf, type Report, type VersionChange } from '../findings.ts'
import { count, shorten, someOf } from '../words.ts'
import { logLine, plain } from './text.ts'

/** In the order of a list: what can't be undone comes first. */
const ACTIONS: Record<Change['action'], { done: string; toDo: string }> = {
  deleted: { done: 'deleted', toDo: 'delete' },
  recreated: { done: 'recreated', toDo: 'recreate' },
  'left-running': { done: 'left running', toDo: 'leave running' },
  created: { done: 'created', toDo: 'create' },
  changed: { done: 'changed', toDo: 'change' },
  moved: { done: 'moved', toDo: 'move' },
}
const NAMED_IN_HEADLINE = 2
const LISTED_IN_LOG = 50
const NOTES_IN_LOG = 10
const MAX_LINE = 1000

export const INCOMPLETE = 'This list may be incomplete'

export const isRehearsal = ({ checks }: Report): boolean => checks.includes('rehearse')

export const actionText = (action: Change['action'], report: Report): string =>
  `${isRehearsal(report) ? 'would be ' : ''}${ACTIONS[action].done}`

const isNew = ({ from, to }: VersionChange) => Boolean(to) && from !== to

/** The actions that occur, in order. Within each, an object with a new version leads, since it says the most. */
function byAction(changes: Change[]): { action: Change['action']; alike: Change[] }[] {
  const weight = ({ versions }: Change) => (versions?.some(isNew) ? 1 : 0)
  return (Object.keys(ACTIONS) as Change['action'][])
    .map((action) => ({
      action,
      alike: changes.filter((change) => change.action === action).sort((a, b) => weight(b) - weight(a)),
    }))
    .filter(({ alike }) => alike.length > 0)
}

export const deletesFirst = (changes: Change[]): Change[] => byAction(changes).flatMap(({ alike }) => alike)

/** The ids of the objects that were not rehearsed, by reason. */
export function unrehearsed(changes: Change[]): [reason: string, ids: string[]][] {
  const byReason = new Map<string, string[]>()
  for (const { notRehearsed, object } of deletesFirst(changes)) {
    if (!notRehearsed) continue
    const ids = byReason.get(notRehearsed) ?? []
    ids.push(idOf(object))
    byReason.set(notRehearsed, ids)
  }
  return [...byReason]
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

function nothingChanged(report: Report): string {
  if (report.changesIncomplete?.length) return 'no change was seen'
  return isRehearsal(report) ? 'nothing would change' : 'nothing changed'
}

/** "2 deleted, 1 changed". */
export function tallyOf(changes: Change[], report: Report): string {
  const counts = byAction(changes).map(({ action, alike }) => `${alike.length} ${actionText(action, report)}`)
  return counts.join(', ') || nothingChanged(report)
}

/** A clause for a headline: "deleted Deployment/shop/web and 2 more, changed 3 objects". */
export function gistOf(changes: Change[], report: Report): string {
  const clauses = byAction(changes).map(({ action, alike }, index) => {
    const verb = ACTIONS[action][isRehearsal(report) ? 'toDo' : 'done']
    const [first] = alike
    const version = first?.versions?.find(isNew)
    const isNamed = index < NAMED_IN_HEADLINE || (action === 'changed' && version)
    if (!first || !isNamed) return `${verb} ${count(alike.length, 'object')}`
    const named = `${shorten(plain(idOf(first.object)), 120)}${version ? ` (${versionText(version)})` : ''}`
    return `${verb} ${named}${alike.length > 1 ? ` and ${alike.length - 1} more` : ''}`
  })
  const gist =
    clauses.length > 0 ? `${isRehearsal(report) ? 'would ' : ''}${clauses.join(', ')}` : nothingChanged(report)
  return report.changesIncomplete?.length ? `${gist} (the list may be incomplete)` : gist
}

/** For the terminal and the action's log. No lines if no chosen check could tell what changed. */
export function changeLines(report: Report): string[] {
  const { changes, changesIncomplete = [] } = report
  if (!changes) return []
  const lineOf = ({ action, object, versions = [] }: Change) => {
    const details = versions.map((version) => versionText(version)).join(', ')
    return `${actionText(action, report)} ${idOf(object)}${details && ` (${details})`}`
  }
  const reasons = unrehearsed(changes).map(([reason, ids]) => `Not rehearsed: ${someOf(ids, 5)}: ${reason}`)
  const notes = changesIncomplete.map((note) => `${INCOMPLETE}: ${note}`)
  return [
    `Changes: ${tallyOf(changes, report)}`,
    ...indented(deletesFirst(changes).map(lineOf), LISTED_IN_LOG),
    ...indented(reasons, NOTES_IN_LOG),
    ...indented(notes, NOTES_IN_LOG),
  ]
}

function indented(lines: string[], limit: number): string[] {
  const more = lines.length > limit ? [`and ${lines.length - limit} more, which the JSON report lists`] : []
  return [...lines.slice(0, limit), ...more].map((line) => `  ${shorten(logLine(line), MAX_LINE)}`)
}
