/** Whether a failure to render is the change's doing, and which of its lines may be at fault. */
import { refOf } from '../../../flux/objects.ts'
import { withholdValues } from '../../../flux/withhold.ts'
import type { Path } from '../../../repo/values.ts'
import type { Request } from './history.ts'
import { mergedValuesOf, type ReleaseRecipe } from './recipe.ts'
import { gistOf, type RenderFailure, type RenderResult } from './result.ts'
import { pathsIn, schemaErrorsIn } from './schema-errors.ts'
import { differingPaths, startsWith } from './trees.ts'
import { placeOfValue, secretPathsOf } from './values.ts'

/** What fails here on a base that is running shows that we can't see what helm-controller sees. */
export function excuseFor(
  { base, next, running }: Request,
  before: RenderResult | undefined,
  after: RenderResult,
): string | undefined {
  if (!running || !before || !('failure' in before) || !('failure' in after)) return undefined
  const [a, b] = [base, next].map(
    (it) => it && 'repository' in it.origin && `${it.origin.repository.url} ${it.chart.name}`,
  )
  const isUnseen = a && a === b && [before, after].every(({ failure }) => failure.cause === 'source-not-found')
  if (isUnseen) return "the chart that it runs can't be found from here either"
  return gistOf(before.failure) === gistOf(after.failure)
    ? 'it fails here in the same way on the base, which is running'
    : undefined
}

/** Adds the places that may be to blame, and withholds what a Secret in the repository may have put in the message. */
export function blamed(failure: RenderFailure, recipe: ReleaseRecipe, base?: ReleaseRecipe): RenderFailure {
  const { release, origin, values } = recipe
  const object = refOf(release)
  const chart = 'kind' in origin && recipe.chartKey !== base?.chartKey ? origin.places : []
  if (failure.code === 'chart-missing' || !('merged' in values))
    return { ...failure, places: [...failure.places, ...chart, { object }] }

  const changed = differingPaths(mergedValuesOf(base) ?? {}, values.merged)
  const named = pathsIn(schemaErrorsIn(failure.message)).filter((path) => changed.some((it) => startsWith(path, it)))
  const mentioned = changed.filter((path) => failure.message.includes(String(path.at(-1))))
  const placesOf = (paths: Path[]) => paths.map((path) => placeOfValue(release, values, path))
  const isInGit = recipe.chart.inRepository !== undefined
  const places = [
    ...placesOf(named),
    ...(isInGit ? [] : chart),
    ...failure.places,
    ...placesOf([...mentioned, ...changed]),
    ...chart,
    { object },
  ]
  return {
    ...failure,
    places,
    message: secretPathsOf(values).length > 0 ? withholdValues(failure.message) : failure.message,
  }
}
