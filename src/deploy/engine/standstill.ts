/** What it means when nothing is being applied, yet some layers are not done. */
import { checksHealthOf } from '../../flux/objects.ts'
import { cyclesAmong } from '../../graph.ts'
import { append } from '../../lists.ts'
import type { Problem } from '../rules/problem.ts'
import type { FluxObjects } from '../state/objects.ts'
import type { Standings } from './standings.ts'

/** The problems that nothing can mend any more, and the objects that deserve another pass first. */
export function resolveStandstill(
  standings: Standings,
  objects: FluxObjects,
): { problems: Problem[]; confirm: string[] } {
  const waitsFor = (id: string) => (standings.byId.get(id)?.waitsFor ?? []).filter((it) => standings.byId.has(it))
  const cycles = cyclesAmong(standings.byActivity.waiting, waitsFor)
  const red = [...standings.byActivity.failed, ...standings.byActivity.deferred]
  const stuck = new Set([...red, ...cycles.flat()])
  if (stuck.size === 0) return { problems: [], confirm: [] }

  const waiters = new Map<string, string[]>()
  for (const id of standings.byActivity.waiting) {
    for (const awaited of waitsFor(id)) append(waiters, awaited, id)
  }
  for (const id of stuck) {
    for (const waiter of waiters.get(id) ?? []) stuck.add(waiter)
    for (const parent of objects.holders.of(id)) {
      const layer = standings.byActivity.checking.has(parent) ? objects.states.get(parent)?.object : undefined
      if (layer && checksHealthOf(layer, id)) stuck.add(parent)
    }
  }
  // A layer that only awaits a healthy one has still to apply, and may bring what is missing.
  if ([...standings.byActivity.waiting].some((id) => !stuck.has(id))) return { problems: [], confirm: [] }

  const reds = red.flatMap((id) => standings.byId.get(id) ?? [])
  const confirm = reds.flatMap(({ problem, wantsConfirming }) => {
    const state = problem && wantsConfirming ? objects.states.get(problem.id) : undefined
    return state && (state.attempts.confirmAfter?.tick ?? -1) < standings.lastProgressTick ? state.id : []
  })
  if (confirm.length > 0) return { problems: [], confirm }
  const clearsChange = cycles.length === 0 && reds.every((it) => it.mayBeUnrelated)
  if (clearsChange && [...standings.byActivity.checking].some((id) => !stuck.has(id)))
    return { problems: [], confirm: [] }
  const problems = [
    ...reds.flatMap(({ problem }) => problem ?? []),
    ...cycles.flatMap((it) => problemsOf(standings, it)),
  ]
  return { problems, confirm: [] }
}

/** A failure that was held back for a parent which itself waits for it is the cause, rather than the circle. */
function problemsOf(standings: Standings, cycle: string[]): Problem[] {
  const held = cycle.flatMap((id) => standings.byId.get(id)?.problem ?? [])
  return held.length > 0 ? held : [{ id: cycle[0] as string, code: 'dependency-circular', cycle }]
}
