import { type Change, idOf, type Report } from '../../findings.ts'
import { count, someOf } from '../../words.ts'
import { actionText, deletesFirst, INCOMPLETE, shortVersion, tallyOf, unrehearsed, versionText } from '../changes.ts'
import { blocks, code, folded, leftOut, prose, Room, row, table } from '../markdown.ts'

const SHOWN = 20
const VERSIONS_SHOWN = 5
const IDS_SHOWN = 10
const HEADINGS = ['Change', 'Object', 'Versions', 'Layer']
const ICONS: Record<Change['action'], string> = {
  deleted: '🗑️',
  recreated: '♻️',
  'left-running': '⚠️',
  created: '🆕',
  changed: '✏️',
  moved: '🚚',
}

/** What qualifies the list has room of its own, so that a long list can't pass for a whole or a rehearsed one. */
export function changesSection(report: Report, bytes: number): string {
  const { changes, changesIncomplete = [] } = report
  if (!changes) return ''
  const rows = new Room(bytes * 0.7).take(deletesFirst(changes), (change) => rowOf(change, report))
  const reasonOf = ([reason, ids]: [string, string[]]) =>
    `${someOf(ids, IDS_SHOWN, (id) => code(id, 150))}: ${prose(reason, 500)}`
  return blocks(
    `#### Changes: ${tallyOf(changes, report)}`,
    rows.length > 0 && table(HEADINGS, rows.slice(0, SHOWN)),
    rows.length > SHOWN && folded(count(rows.length - SHOWN, 'more change'), table(HEADINGS, rows.slice(SHOWN))),
    leftOut(changes.length - rows.length),
    list('Not rehearsed', unrehearsed(changes), reasonOf, new Room(bytes * 0.2)),
    list(INCOMPLETE, changesIncomplete, (note) => prose(note, 500), new Room(bytes * 0.1)),
  )
}

function rowOf({ action, object, versions = [], layer, notRehearsed }: Change, report: Report): string {
  const texts = versions.map((version) => versionText(version, (text) => code(shortVersion(text))))
  return row([
    `${ICONS[action]}\u00a0${actionText(action, report)}${notRehearsed ? '<br>not rehearsed' : ''}`,
    code(idOf(object)),
    someOf(texts, VERSIONS_SHOWN),
    code(layer),
  ])
}

function list<Item>(label: string, items: Item[], render: (item: Item) => string, room: Room): string {
  if (items.length === 0) return ''
  const lines = room.take(items.slice(0, SHOWN), (item) => `- ${render(item)}`)
  return blocks(`**${label}:**`, lines.join('\n'), leftOut(items.length - lines.length))
}
