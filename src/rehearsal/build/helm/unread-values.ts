/** The values that the change adds and the chart never reads, and those that the new chart stops reading. */
import { at, type Path, valueAt } from '../../../repo/values.ts'
import type { RenderRequest } from './history.ts'
import { mergedValuesOf } from './recipe.ts'
import type { Release } from './release.ts'
import type { UnreadValue } from './result.ts'
import { startsWith } from './trees.ts'
import { unreadKeysIn } from './unread-keys.ts'
import { placeOfValue, secretPathsOf, type Values } from './values.ts'

/** Each confirmation costs a run of helm. */
const MAX_CONFIRMATIONS = 8

/** The values before the change. Where they are unknown, the new ones stand in, so that none counts as added. */
function earlierValuesOf({ base, live }: RenderRequest, values: Values): unknown {
  const onBase = mergedValuesOf(base)
  if (onBase || !live) return onBase
  // Without the base, only `spec.values` can be compared.
  return !base && values.entries.length === 0 ? at(live.spec, 'values') : values.merged
}

export async function unreadValuesOf(
  request: RenderRequest,
  before: Release | undefined,
  after: Release,
): Promise<UnreadValue[]> {
  const { release, origin } = request.next
  const { values, chart } = after.input
  const earlier = earlierValuesOf(request, values)
  const isAdded = (path: Path) => valueAt(earlier, path) === undefined
  const unread = unreadKeysIn(values.merged, chart)
  if (unread.length === 0) return []
  const unreadBefore = before && unreadKeysIn(before.input.values.merged, before.input.chart)
  const isDropped = (path: Path) =>
    before?.input.chart !== chart && unreadBefore?.every((it) => !startsWith(path, it.path))
  const secrets = secretPathsOf(values)
  const candidates = unread.filter(
    ({ path }) => (isAdded(path) || isDropped(path)) && !secrets.some((it) => startsWith(it, path)),
  )

  let runs = 0
  const confirmed = await Promise.all(
    candidates.map(async ({ path, isCertain }) => {
      if (isCertain) return true
      if (++runs > MAX_CONFIRMATIONS || !(await after.ignores(path))) return false
      // A value that made no difference before either is nothing new.
      return isAdded(path) || !(await before?.ignores(path))
    }),
  )
  const chartPlaces = 'kind' in origin ? origin.places : []
  return candidates
    .filter((_key, index) => confirmed[index])
    .map(({ path, nearest }) => {
      const dropped = !isAdded(path)
      return {
        path,
        nearest,
        dropped,
        places: [placeOfValue(release, values, path), ...(dropped ? chartPlaces : [])],
      }
    })
}
