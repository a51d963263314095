import { type Change, idOf, type Report } from '../../findings.ts'
import { count, someOf } from '../../words.ts'
import {
  actionText,
  byImportance,
  detailsOf,
  type Gap,
  gapsOf,
  INCOMPLETE,
  noiseNote,
  shortVersion,
  tallyOf,
  underReleases,
} from '../changes.ts'
import { ByteBudget, blocks, code, folded, leftOut, prose, row, table } from '../markdown.ts'
import { clustersText } from '../text.ts'

const SHOWN = 20
const DETAILS_SHOWN = 5
const NAMES_SHOWN = 10
const ICONS: Record<Change['action'], string> = {
  deleted: '🗑️',
  recreated: '♻️',
  'left-running': '⚠️',
  created: '🆕',
  changed: '✏️',
  moved: '🚚',
}

/** The notes on what was not checked have their own share of the bytes, so a long list can't push them out. */
export function changesSection(report: Report, bytes: number): string {
  const { changes, changesIncomplete = [] } = report
  if (!changes) return ''
  const listed = byImportance(changes)
  const fitting = listed.slice(0, new ByteBudget(bytes * 0.7).take(listed, (change) => rowOf(change, report)).length)
  const gaps = gapsOf(report)
  const reasonOf = ([reason, names]: Gap['reasons'][number]) =>
    `${someOf(names, NAMES_SHOWN, (name) => code(name, 150))}: ${prose(reason, 500)}`
  return blocks(
    `#### Changes: ${tallyOf(changes, report)}`,
    fitting.length > 0 && tableOf(fitting.slice(0, SHOWN), report),
    fitting.length > SHOWN &&
      folded(count(fitting.length - SHOWN, 'more change'), tableOf(fitting.slice(SHOWN), report)),
    leftOut(listed.length - fitting.length),
    noiseNote(changes),
    ...gaps.map(({ label, reasons }) => list(label, reasons, reasonOf, new ByteBudget((bytes * 0.2) / gaps.length))),
    list(INCOMPLETE, changesIncomplete, (note) => prose(note, 500), new ByteBudget(bytes * 0.1)),
  )
}

const hasClusters = ({ clusters = [] }: Report) => clusters.length > 1

const tableOf = (changes: Change[], report: Report) =>
  table(
    ['Change', 'Object', 'Details', 'Layer', ...(hasClusters(report) ? ['Clusters'] : [])],
    underReleases(changes).map(({ change, isNested }) => rowOf(change, report, isNested)),
  )

function rowOf(change: Change, report: Report, isNested = false): string {
  const { action, object, layer, notRehearsed, notRendered, notConfirmed } = change
  const details = detailsOf(change, (text) => code(shortVersion(text)))
  const untried = report.checks.includes('render') ? 'not judged' : 'not rehearsed'
  const state = [
    `${notConfirmed ? '❔' : ICONS[action]}\u00a0${actionText(change, report)}`,
    notRendered && 'not rendered',
    notRehearsed && untried,
  ]
  return row([
    state.filter(Boolean).join('<br>'),
    `${isNested ? '↳\u00a0' : ''}${code(idOf(object))}`,
    someOf(details, DETAILS_SHOWN),
    isNested ? '' : code(layer),
    ...(hasClusters(report) ? [clustersText(change, report.clusters, (folder) => code(folder, 100))] : []),
  ])
}

function list<Item>(label: string, items: Item[], render: (item: Item) => string, budget: ByteBudget): string {
  if (items.length === 0) return ''
  const lines = budget.take(items.slice(0, SHOWN), (item) => `- ${render(item)}`)
  return blocks(`**${label}:**`, lines.join('\n'), leftOut(items.length - lines.length))
}
