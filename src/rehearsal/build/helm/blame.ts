/** Whether a failure to render is the change's doing, and which of its lines may be at fault. */
import { refOf } from '../../../flux/objects.ts'
import { withholdValues } from '../../../flux/withhold.ts'
import type { Path } from '../../../repo/values.ts'
import type { RenderRequest } from './history.ts'
import { isResumed, mergedValuesOf, type ReleaseRecipe } from './recipe.ts'
import { type RenderResult, stableMessageOf } from './result.ts'
import { pathsIn, schemaErrorsIn } from './schema-errors.ts'
import { differingPaths, startsWith } from './trees.ts'
import { placeOfValue, secretPathsOf } from './values.ts'

/**
 * The reason to skip a release that fails to render, if the failure is not the change's. When the base fails here too,
 * though it runs in the cluster, we can't see what helm-controller sees.
 */
export function reasonToSkip(
  { base, next, running }: RenderRequest,
  before: RenderResult | undefined,
  after: RenderResult,
): string | undefined {
  if (!running || !before || !('failure' in before) || !('failure' in after)) return undefined
  // A suspended release stays Ready on an earlier spec, so the base may never have run.
  if (base && isResumed(base, next)) return undefined
  const [a, b] = [base, next].map(
    (it) => it && 'repository' in it.origin && `${it.origin.repository.url} ${it.chart.name}`,
  )
  const isSameChartMissing =
    a && a === b && [before, after].every(({ failure }) => failure.cause === 'source-not-found')
  if (isSameChartMissing) return "the chart that it runs can't be found from here either"
  return stableMessageOf(before.failure) === stableMessageOf(after.failure)
    ? 'it fails here in the same way on the base, which is running'
    : undefined
}

/** Gives a failure the places that may be at fault, and withholds from its message what a Secret may have put there. */
export function withBlame(result: RenderResult, recipe: ReleaseRecipe, base?: ReleaseRecipe): RenderResult {
  if (!('failure' in result)) return result
  const { failure } = result
  const { release, origin, values } = recipe
  const object = refOf(release)
  const ofNewChart = 'kind' in origin && recipe.chartKey !== base?.chartKey ? origin.places : []
  if (failure.code === 'chart-missing' || !('merged' in values))
    return { failure: { ...failure, places: [...failure.places, ...ofNewChart, { object }] } }

  const changed = differingPaths(mergedValuesOf(base) ?? {}, values.merged)
  const named = pathsIn(schemaErrorsIn(failure.message)).filter((path) => changed.some((it) => startsWith(path, it)))
  const mentioned = changed.filter((path) => failure.message.includes(String(path.at(-1))))
  const placesOf = (paths: Path[]) => paths.map((path) => placeOfValue(release, values, path))
  const isInGit = recipe.chart.inRepository !== undefined
  // A chart in Git has lines of its own, which the error may name, so the fields that choose it come later.
  const places = [
    ...placesOf(named),
    ...(isInGit ? [] : ofNewChart),
    ...failure.places,
    ...placesOf([...mentioned, ...changed]),
    ...ofNewChart,
    { object },
  ]
  const message = secretPathsOf(values).length > 0 ? withholdValues(failure.message) : failure.message
  return { failure: { ...failure, places, message } }
}
