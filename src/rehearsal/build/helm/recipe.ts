/** All that decides what a release renders. Making one asks no host and runs no program. */
import { createHash } from 'node:crypto'
import { posix } from 'node:path'
import { type FluxObject, objectId } from '../../../flux/objects.ts'
import { at, isMapping, type Mapping, textOf } from '../../../repo/values.ts'
import type { ChartInRepository } from './chart-in-repository.ts'
import { keyOfOrigin, type Origin, originOf, type Side } from './origin.ts'
import { type NoRender, resultOf } from './result.ts'
import { type Values, valuesOf } from './values.ts'

export interface ReleaseRecipe {
  release: FluxObject
  releaseName: string
  namespace: string
  storageNamespace: string
  /** What the manifests say of the chart. The version of a remote chart may be a range. */
  chart: { name?: string; version?: string; inRepository?: ChartInRepository }
  origin: Origin | NoRender
  values: Values | NoRender
  /** Two recipes have the same `chartKey` if they ask for the same chart. */
  chartKey: string
  /** Two recipes have the same `key` if they must give the same result. */
  key: string
}

const MAX_NAME_LENGTH = 53

/** helm-controller shortens a release's name like this to fit Helm's limit. */
const shortened = (name: string) =>
  name.length > MAX_NAME_LENGTH
    ? `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`
    : name

/** JSON with sorted keys, so that the order of a map makes no difference. */
const keyOf = (facts: unknown) =>
  JSON.stringify(facts, (_key, value) => {
    if (typeof value === 'bigint') return `${value}n`
    return isMapping(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value
  })

export const mergedValuesOf = (recipe?: ReleaseRecipe): Mapping | undefined =>
  recipe && 'merged' in recipe.values ? recipe.values.merged : undefined

export const isResumed = (base: ReleaseRecipe, next: ReleaseRecipe): boolean =>
  Boolean(base.release.spec?.suspend) && !next.release.spec?.suspend

function chartOf(origin: Origin | NoRender): ReleaseRecipe['chart'] {
  if (!('kind' in origin)) return {}
  if (origin.kind === 'files')
    return { name: origin.chart.name, version: origin.chart.version, inRepository: origin.chart }
  if (origin.kind === 'HelmRepository') return { name: posix.basename(origin.name), version: origin.version }
  const { digest, semver, tag = 'latest' } = origin.ref
  return { version: digest ?? semver ?? tag }
}

export function namesOf({ spec, metadata }: FluxObject) {
  const [target, name, storage] = ['targetNamespace', 'releaseName', 'storageNamespace'].map((field) =>
    textOf(at(spec, field)),
  )
  const own = metadata.namespace ?? ''
  return {
    releaseName: shortened(name || (target ? `${target}-${metadata.name}` : metadata.name)),
    namespace: target || own,
    storageNamespace: storage || own,
  }
}

export async function releaseRecipeOf(release: FluxObject, side: Side): Promise<ReleaseRecipe> {
  const { spec } = release
  const names = namesOf(release)
  const [origin, values] = await Promise.all([
    originOf(release, side).catch(resultOf),
    valuesOf(release, side.view).catch(resultOf),
  ])
  const chart = chartOf(origin)

  // A chart or values that can't be resolved are compared by their spec, less the `*` that the API server fills in.
  const asked = ['chart', 'version', 'sourceRef', 'valuesFiles'].map((field) => at(spec, 'chart', 'spec', field))
  const chartKey =
    'kind' in origin
      ? keyOfOrigin(origin)
      : keyOf([origin, spec?.chartRef, asked.map((it) => (it === '*' ? undefined : it))])
  const given = 'merged' in values ? [values.merged, values.unreadable] : [values, at(spec, 'values')]
  const rest = ['valuesFrom', 'postRenderers', 'commonMetadata'].map((field) => at(spec, field))
  return {
    release,
    ...names,
    chart,
    origin,
    values,
    chartKey,
    key: keyOf([objectId(release), names, chartKey, given, rest]),
  }
}
