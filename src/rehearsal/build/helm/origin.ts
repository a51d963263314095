/** Where a release's chart comes from, by its chart template or its `chartRef`. */
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { posix } from 'node:path'
import { idOf, type Location, type ObjectRef } from '../../../findings.ts'
import { type FluxObject, type Reference, referenceId, refOf, refOfId } from '../../../flux/objects.ts'
import { oncePer } from '../../../once.ts'
import { at, isMapping, listOf, type Path, textOf, textsOf } from '../../../repo/values.ts'
import type { Artifacts } from '../../source/artifacts.ts'
import { type Contents, pathInArtifact } from '../../source/contents.ts'
import { type Files, readFile, type SourceFile } from '../../source/files.ts'
import type { View } from '../../view.ts'
import { hasStandIn } from '../stand-ins.ts'
import { type Field, skipped } from './result.ts'
import { parseStrings } from './yaml.ts'

/** The base, or the change. */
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

export interface ChartInRepository {
  path: string
  name?: string
  version?: string
  versionAt?: Location
  /** The first path that it needs and the artifact lacks, and the field that names it. */
  missing?: { path: string; field: string }
  /** Equal for charts with the same files, values files and local dependencies. */
  filesKey: string
  /** It is packaged again for each revision of its source, and not only for a new version. */
  everyRevision: boolean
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

/** Equal for origins of the same chart. */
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
  const origin = await readOrigin(release, side)
  if (hasStandIn(keyOfOrigin(origin))) {
    throw skipped("a variable that can't be read from here chooses its chart")
  }
  return origin
}

async function readOrigin(release: FluxObject, side: Side): Promise<Origin> {
  const { chartRef } = release.spec ?? {}
  if (!isMapping(chartRef)) return originOfChartSpec(release, ['spec', 'chart', 'spec'], side)
  const named = { object: refOf(release), field: ['spec', 'chartRef', 'name'] }
  const common = { valuesFiles: [], ignoreMissingValuesFiles: false }
  const contents = side.artifacts.get(referenceId(release, chartRef))?.contents
  if (contents) {
    // helm-controller loads the artifact as a packaged chart, whose files lie in one folder.
    const [path = '.'] = [...contents.files.keys()].filter((it) => /^[^/]+\/Chart\.yaml$/.test(it)).map(posix.dirname)
    if (contents.gaps.length > 0) throw skipped('its chart has files from another source')
    return {
      ...common,
      kind: 'files',
      contents,
      chart: { ...chartAt(contents, path), everyRevision: true },
      places: [named],
    }
  }
  const source = await objectNamed(release, chartRef, side)
  if (source.kind === 'HelmChart') {
    const origin = await originOfChartSpec(source, ['spec'], side)
    return { ...origin, places: [...origin.places, named] }
  }
  if (source.kind !== 'OCIRepository')
    throw skipped(`its chart is in ${idOf(refOf(source))}, which is not this checkout`)
  const fields = ['digest', 'semver', 'tag', 'semverFilter'].filter((field) => at(source.spec, 'ref', field))
  return {
    ...common,
    kind: 'OCIRepository',
    repository: repositoryOf(source),
    ref: Object.fromEntries(fields.map((field) => [field, String(at(source.spec, 'ref', field))])),
    mediaType: textOf(at(source.spec, 'layerSelector', 'mediaType')),
    places: [
      ...fieldsOf(refOf(source), ['spec', 'ref'], fields),
      ...fieldsOf(refOf(source), ['spec'], ['url', 'layerSelector']),
      named,
    ],
  }
}

/** `asker` is a HelmChart, or a release with a template for one. */
async function originOfChartSpec(asker: FluxObject, field: string[], side: Side): Promise<Origin> {
  const spec = at(asker, ...field)
  const [name, sourceRef] = [textOf(at(spec, 'chart')), at(spec, 'sourceRef')]
  if (!name || !isMapping(sourceRef)) throw skipped('it names no chart')
  const valuesFiles = textsOf(at(spec, 'valuesFiles'))
  const ignoreMissingValuesFiles = at(spec, 'ignoreMissingValuesFiles') === true
  const places = fieldsOf(refOf(asker), field, ['version', 'chart', 'valuesFiles', 'sourceRef'])
  if (sourceRef.kind === 'HelmRepository') {
    const source = await objectNamed(asker, sourceRef, side)
    places.push({ object: refOf(source), field: ['spec', 'url'] })
    const version = String(at(spec, 'version') || '*')
    return {
      kind: 'HelmRepository',
      repository: repositoryOf(source),
      name,
      version,
      valuesFiles,
      ignoreMissingValuesFiles,
      places,
    }
  }

  const id = referenceId(asker, sourceRef as unknown as Reference)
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
  return { kind: 'files', contents, chart, valuesFiles: paths, ignoreMissingValuesFiles, places: places.slice(1) }
}

const digestOf = oncePer(({ disk }: SourceFile) => createHash('sha256').update(readFileSync(disk)).digest('hex'))

/** The files below a folder, by their paths from there. */
export function filesIn(contents: Contents, folder: string): Files {
  const walk = (path: string): string[] =>
    contents.files.has(path) ? [path] : [...(contents.folders.get(path) ?? [])].flatMap(walk)
  return new Map(
    walk(folder).map((path) => [posix.relative(`/${folder}`, `/${path}`), contents.files.get(path) as SourceFile]),
  )
}

/** The folder of a dependency whose repository is `file://`. */
export const localPathOf = (chartPath: string, repository: string): string | undefined =>
  repository.startsWith('file://')
    ? pathInArtifact(posix.join(chartPath, repository.slice('file://'.length)))
    : undefined

/** Many releases may share a chart, so each is read once. */
const readerOf = oncePer((contents: Contents) => oncePer((path: string) => describeChart(contents, path)))
const chartAt = (contents: Contents, path: string) => readerOf(contents)(path)

function describeChart(contents: Contents, path: string): Omit<ChartInRepository, 'everyRevision'> {
  const file = contents.files.get(posix.join(path, 'Chart.yaml'))
  const text = file ? readFile(file) : ''
  const metadata = parseStrings(text)
  const local = listOf(at(metadata, 'dependencies')).flatMap(
    (it) => localPathOf(path, textOf(at(it, 'repository')) ?? '') ?? [],
  )
  const files = [path, ...local].map((folder) =>
    [...filesIn(contents, folder)].map(([name, it]) => `${name} ${digestOf(it)}`).sort(),
  )
  const line = text.split('\n').findIndex((it) => /^["']?version["']?\s*:/.test(it)) + 1
  return {
    path,
    name: textOf(at(metadata, 'name')),
    version: textOf(at(metadata, 'version')),
    versionAt: file && { file: file.name, line: line || 1 },
    missing: file || contents.files.has(path) ? undefined : { path, field: 'chart' },
    filesKey: createHash('sha256').update(JSON.stringify(files)).digest('hex'),
  }
}
