/** The values that the change adds and the chart never reads, and those that the new chart stops reading. */
import { at, type Path, valueAt } from '../../../repo/values.ts'
import type { Request } from './history.ts'
import { suspectsIn } from './reads.ts'
import { mergedValuesOf } from './recipe.ts'
import type { Release } from './release.ts'
import type { UnreadValue } from './result.ts'
import { startsWith } from './trees.ts'
import { placeOfValue, secretPathsOf } from './values.ts'

/** Each costs a run of helm. */
const MAX_CONFIRMATIONS = 8

export async function unreadValuesOf(
  { base, next, live }: Request,
  before: Release | undefined,
  after: Release,
): Promise<UnreadValue[]> {
  const { values, chart } = after.input
  const inline = at(live?.spec, 'values')
  // Without the base, only `spec.values` can be compared.
  const earlier =
    mergedValuesOf(base) ?? (live && !base && values.entries.length === 0 ? inline : live && values.merged)
  const isAdded = (path: Path) => valueAt(earlier, path) === undefined
  const suspects = suspectsIn(values.merged, chart)
  if (suspects.length === 0) return []
  const unreadBefore = before && suspectsIn(before.input.values.merged, before.input.chart)
  const isDropped = (path: Path) =>
    before?.input.chart !== chart && unreadBefore?.every((it) => !startsWith(path, it.path))
  const secrets = secretPathsOf(values)
  const due = suspects.filter(
    ({ path }) => (isAdded(path) || isDropped(path)) && !secrets.some((it) => startsWith(it, path)),
  )

  let runs = 0
  const confirmed = await Promise.all(
    due.map(async ({ path, isCertain }) => {
      if (isCertain) return true
      if (++runs > MAX_CONFIRMATIONS || !(await after.ignores(path))) return false
      // A value that made no difference before either is nothing new.
      return isAdded(path) || !(await before?.ignores(path))
    }),
  )
  const chartPlaces = 'kind' in next.origin ? next.origin.places : []
  return due
    .filter((_suspect, index) => confirmed[index])
    .map(({ path, nearest }) => {
      const dropped = !isAdded(path)
      return {
        path,
        nearest,
        dropped,
        places: [placeOfValue(next.release, values, path), ...(dropped ? chartPlaces : [])],
      }
    })
}
