/** Where a release's chart comes from, by its chart template or its `chartRef`. */
import { posix } from 'node:path'
import { idOf, type ObjectRef } from '../../../findings.ts'
import { type FluxObject, type Reference, referenceId, refOf, refOfId } from '../../../flux/objects.ts'
import { at, isMapping, type Path, textOf, textsOf } from '../../../repo/values.ts'
import type { Artifacts } from '../../source/artifacts.ts'
import { type Contents, pathInArtifact } from '../../source/contents.ts'
import type { View } from '../../view.ts'
import { hasStandIn } from '../stand-ins.ts'
import { type ChartInRepository, chartAt, digestOf } from './chart-in-repository.ts'
import { type Field, missing, skipped } from './result.ts'

/** The objects and the files of one side: the base, or the change. */
export interface Side {
  view: View
  artifacts: Artifacts
}

export interface Repository {
  url: string
  insecure?: boolean
  /** The cluster logs in to it, so it may see charts that we don't. */
  hasLogin?: boolean
}

export type Origin = {
  valuesFiles: string[]
  ignoreMissingValuesFiles: boolean
  /** The fields that choose the chart, with the version first. */
  places: Field[]
} & (
  | { kind: 'HelmRepository'; repository: Repository; name: string; version: string }
  | { kind: 'OCIRepository'; repository: Repository; ref: Record<string, string | undefined>; mediaType?: string }
  | { kind: 'files'; contents: Contents; chart: ChartInRepository }
)

const NO_VALUES_FILES = { valuesFiles: [], ignoreMissingValuesFiles: false }

/** Two origins have the same key if they give the same chart. */
export const keyOfOrigin = (origin: Origin): string =>
  JSON.stringify(origin, (key, value) => (['contents', 'places', 'versionAt'].includes(key) ? undefined : value))

async function objectNamed(from: FluxObject, reference: unknown, { view }: Side): Promise<FluxObject> {
  const id = referenceId(from, reference as Reference)
  const found = await view.get(refOfId(id))
  if (!found) throw skipped(`its chart comes from ${id}, which would not exist`)
  if (found === 'unreadable') throw skipped(`its chart comes from ${id}, which can't be read from here`)
  return found as FluxObject
}

const repositoryOf = ({ spec }: FluxObject): Repository => ({
  url: textOf(at(spec, 'url')) ?? '',
  insecure: at(spec, 'insecure') === true,
  hasLogin:
    Boolean(at(spec, 'secretRef') ?? at(spec, 'serviceAccountName')) ||
    (at(spec, 'provider') ?? 'generic') !== 'generic',
})

const fieldsOf = (object: ObjectRef, prefix: Path, fields: string[]): Field[] =>
  fields.map((field) => ({ object, field: [...prefix, field] }))

export async function originOf(release: FluxObject, side: Side): Promise<Origin> {
  const { chartRef } = release.spec ?? {}
  const origin = isMapping(chartRef)
    ? await originOfChartRef(release, chartRef, side)
    : await originOfChartSpec(release, ['spec', 'chart', 'spec'], side)
  if (hasStandIn(keyOfOrigin(origin))) throw skipped("a variable that can't be read from here chooses its chart")
  return origin
}

async function originOfChartRef(release: FluxObject, chartRef: Reference, side: Side): Promise<Origin> {
  const place = { object: refOf(release), field: ['spec', 'chartRef', 'name'] }
  const contents = side.artifacts.get(referenceId(release, chartRef))?.contents
  if (contents) {
    if (contents.gaps.length > 0) throw skipped('its chart has files from another source')
    // helm-controller loads the artifact as a packaged chart, whose files lie in one folder.
    const [path = '.'] = [...contents.files.keys()].filter((it) => /^[^/]+\/Chart\.yaml$/.test(it)).map(posix.dirname)
    const chart = { ...chartAt(contents, path), everyRevision: true }
    return { ...NO_VALUES_FILES, kind: 'files', contents, chart, places: [place] }
  }
  const source = await objectNamed(release, chartRef, side)
  if (source.kind !== 'HelmChart' && source.kind !== 'OCIRepository')
    throw skipped(`its chart is in ${idOf(refOf(source))}, which is not this checkout`)
  const origin =
    source.kind === 'HelmChart' ? await originOfChartSpec(source, ['spec'], side) : originOfOciRepository(source)
  return { ...origin, places: [...origin.places, place] }
}

function originOfOciRepository(source: FluxObject): Origin {
  const fields = ['digest', 'semver', 'tag', 'semverFilter'].filter((field) => at(source.spec, 'ref', field))
  return {
    ...NO_VALUES_FILES,
    kind: 'OCIRepository',
    repository: repositoryOf(source),
    ref: Object.fromEntries(fields.map((field) => [field, String(at(source.spec, 'ref', field))])),
    mediaType: textOf(at(source.spec, 'layerSelector', 'mediaType')),
    places: [
      ...fieldsOf(refOf(source), ['spec', 'ref'], fields),
      ...fieldsOf(refOf(source), ['spec'], ['url', 'layerSelector']),
    ],
  }
}

/** `owner` is a HelmChart, or a release with a template for one. `field` leads to the HelmChart's spec in it. */
async function originOfChartSpec(owner: FluxObject, field: string[], side: Side): Promise<Origin> {
  const spec = at(owner, ...field)
  const [name, sourceRef] = [textOf(at(spec, 'chart')), at(spec, 'sourceRef')]
  if (!name || !isMapping(sourceRef)) throw skipped('it names no chart')
  const valuesFiles = textsOf(at(spec, 'valuesFiles'))
  const ignoreMissingValuesFiles = at(spec, 'ignoreMissingValuesFiles') === true
  const places = fieldsOf(refOf(owner), field, ['version', 'chart', 'valuesFiles', 'sourceRef'])
  if (sourceRef.kind === 'HelmRepository') {
    const source = await objectNamed(owner, sourceRef, side)
    places.push({ object: refOf(source), field: ['spec', 'url'] })
    const repository = repositoryOf(source)
    const [isOci, hasOciUrl] = [at(source.spec, 'type') === 'oci', repository.url.startsWith('oci://')]
    if (isOci !== hasOciUrl && !hasStandIn(JSON.stringify(source.spec))) {
      const message = `${idOf(refOf(source))} must have both \`type: oci\` and an oci:// URL, or neither.`
      throw missing(message, 'source-not-found', ...fieldsOf(refOf(source), ['spec'], ['url']))
    }
    const version = String(at(spec, 'version') || '*')
    return {
      kind: 'HelmRepository',
      repository,
      name,
      version,
      valuesFiles,
      ignoreMissingValuesFiles,
      places,
    }
  }

  const id = referenceId(owner, sourceRef as unknown as Reference)
  const contents = side.artifacts.get(id)?.contents
  const [path, paths] = [pathInArtifact(name), valuesFiles.map(pathInArtifact)]
  if (!contents) throw skipped(`its chart is in ${id}, which is not this checkout`)
  if ([path, ...paths].some((it) => contents.isGap(it))) throw skipped('its chart has files from another source')
  const chart = { ...chartAt(contents, path), everyRevision: at(spec, 'reconcileStrategy') === 'Revision' }
  const lacking = ignoreMissingValuesFiles ? undefined : paths.find((it) => !contents.files.has(it))
  if (lacking) chart.missing ??= { path: lacking, field: 'valuesFiles' }
  chart.filesKey += paths
    .flatMap((it) => contents.files.get(it) ?? [])
    .map(digestOf)
    .join()
  // Flux ignores `version` for a chart in Git, so that field is not among the places.
  return { kind: 'files', contents, chart, valuesFiles: paths, ignoreMissingValuesFiles, places: places.slice(1) }
}
