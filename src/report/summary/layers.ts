import type { Layer } from '../../findings.ts'
import { count, elapsed } from '../../words.ts'
import { type ByteBudget, blocks, code, folded, leftOut, prose, row, table } from '../markdown.ts'
import { graphOf } from './graph.ts'
import { byState, STATES, worstFirst } from './states.ts'

const UNFINISHED_SHOWN = 10

export function layersSection(layers: Layer[], budget: ByteBudget): string {
  if (layers.length === 0) return ''
  const tableOf = (some: Layer[]) => {
    const rows = budget.take(some, rowOf)
    const last = some[0]?.state === 'ready' ? 'Ready after' : 'Detail'
    return blocks(table(['Layer', 'State', 'Attempts', last], rows), leftOut(some.length - rows.length))
  }
  const unfinished = worstFirst(layers.filter(({ state }) => state !== 'ready'))
  const ready = layers.filter(({ state }) => state === 'ready')
  const slowestFirst = ready.toSorted((a, b) => (b.readyAfterMs ?? 0) - (a.readyAfterMs ?? 0))
  const readyLabel = `${STATES.ready.icon} ${count(ready.length, 'layer')} ready`
  if (unfinished.length === 0) return folded(readyLabel, blocks(graphOf(layers), tableOf(slowestFirst)))

  const tally = byState(layers).map(([state, alike]) => `${alike.length} ${state}`)
  const further = unfinished.slice(UNFINISHED_SHOWN)
  return blocks(
    `#### Layers: ${tally.join(', ')}`,
    graphOf(layers),
    tableOf(unfinished.slice(0, UNFINISHED_SHOWN)),
    further.length > 0 && folded(`${count(further.length, 'more layer')} not ready`, tableOf(further)),
    ready.length > 0 && folded(readyLabel, tableOf(slowestFirst)),
  )
}

function rowOf({ id, state, readyAfterMs, attempts, detail }: Layer): string {
  const time = readyAfterMs === undefined ? '' : elapsed(readyAfterMs)
  return row([code(id), `${STATES[state].icon}\u00a0${state}`, attempts, state === 'ready' ? time : prose(detail, 200)])
}
