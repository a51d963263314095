import type { Gate } from '../../findings.ts'
import { count } from '../../words.ts'
import { type ByteBudget, blocks, code, folded, leftOut, row, table } from '../markdown.ts'
import { placeOf } from '../text.ts'

const SHOWN = 10
const HEADINGS = ['Gate', 'On since', 'Age', 'Warns from', 'Fails from']
const ICONS = { active: '🟢', expiring: '🟡', overdue: '🔴' }

/** The gates are never folded, because the check exists so that nobody forgets one. */
export function gatesSection(gates: Gate[], budget: ByteBudget): string {
  if (gates.length === 0) return ''
  const oldestFirst = gates.toSorted((a, b) => b.ageDays - a.ageDays)
  const rows = budget.take(oldestFirst, rowOf)
  return blocks(
    `#### Rollout gates: ${gates.length} on`,
    table(HEADINGS, rows.slice(0, SHOWN)),
    rows.length > SHOWN && folded(count(rows.length - SHOWN, 'more gate'), table(HEADINGS, rows.slice(SHOWN))),
    leftOut(gates.length - rows.length),
  )
}

function rowOf({ key, location, activated, ageDays, state, warnsOn, warnDays, failsOn, failDays }: Gate): string {
  return row([
    `${code(placeOf(location))}<br>${code(key)}`,
    activated,
    `${count(ageDays, 'day')}<br>${ICONS[state]}\u00a0${state}`,
    `${warnsOn}<br>at ${count(warnDays, 'day')}`,
    `**${failsOn}**<br>at ${count(failDays, 'day')}`,
  ])
}
