/** Makes the chart that source-controller would hand to helm-controller: with its dependencies and values files. */
import { readFileSync, statSync } from 'node:fs'
import { posix } from 'node:path'
import { mergeMaps } from '../../../repo/values.ts'
import type { Contents } from '../../source/contents.ts'
import { readFile } from '../../source/files.ts'
import {
  type Chart,
  type ChartFiles,
  type Dependency,
  dependenciesOf,
  loadChart,
  SizeLimit,
  textIn,
  unpackChart,
} from './chart.ts'
import { filesIn, localPathOf } from './chart-in-repository.ts'
import type { Fetcher } from './fetcher.ts'
import type { Origin } from './origin.ts'
import { failed, missing, skipped } from './result.ts'
import { parseValues, toYaml } from './yaml.ts'

export interface Packaged {
  chart: Chart
  /** The digest of the OCI manifest, for a chart from an OCIRepository. */
  digest?: string
}

export async function packageChart(origin: Origin, fetcher: Fetcher): Promise<Packaged> {
  if (origin.kind === 'OCIRepository') return fetcher.fromOciRepository(origin)
  if (origin.kind === 'HelmRepository') {
    const chart = await fetcher.fromHelmRepository(origin.repository, origin.name, origin.version)
    const read = (path: string) =>
      chart.files.has(posix.normalize(path)) ? textIn(chart, posix.normalize(path)) : undefined
    return { chart: withValuesFiles(chart, origin, read) }
  }

  const { contents } = origin
  const { path, missing: absent } = origin.chart
  if (absent)
    throw missing(`The source would not have ${absent.path}.`, 'missing-path', ...placesOfField(origin, absent.field))
  const chart = await readChart(contents, path)
  const isArchive = contents.files.has(path)
  if (!isArchive) await addDependencies(chart, contents, path, fetcher)
  const read = (name: string) => {
    const file = contents.files.get(name)
    return file && readFile(file)
  }
  return { chart: withValuesFiles(chart, origin, read) }
}

const placesOfField = ({ places }: Origin, name: string) => places.filter(({ field }) => field.at(-1) === name)

/** Reads a chart's folder, or an archive that is kept in the repository. */
async function readChart(contents: Contents, path: string): Promise<Chart> {
  const limit = new SizeLimit()
  const files: ChartFiles = new Map()
  for (const [name, { disk }] of filesIn(contents, path)) {
    limit.addFile(statSync(disk).size)
    files.set(name, readFileSync(disk))
  }
  // If `path` is a file, its name from there is empty.
  const archive = files.get('')
  return archive ? unpackChart(archive) : loadChart(files, limit)
}

/** Adds the dependencies that the chart's folder `charts` lacks. */
async function addDependencies(chart: Chart, contents: Contents, path: string, fetcher: Fetcher): Promise<void> {
  const listed = dependenciesOf(chart, ['Chart.lock', 'requirements.lock', 'requirements.yaml', 'Chart.yaml'])
  const absent = listed.filter(({ name }) => !chart.subcharts.some((it) => it.name === name))
  const added = await Promise.all(absent.map((it) => loadDependency(it, contents, path, fetcher)))
  // A chart that is listed under several aliases is stored once.
  chart.subcharts.push(...new Map(added.map((it) => [`${it.name} ${it.version}`, it])).values())
}

async function loadDependency(
  { name, version = '*', repository = '' }: Dependency,
  contents: Contents,
  parent: string,
  fetcher: Fetcher,
): Promise<Chart> {
  const path = repository ? localPathOf(parent, repository) : posix.join(parent, 'charts', name)
  if (path === undefined) return fetcher.fromHelmRepository({ url: repository }, name, version || '*')
  if (contents.isGap(path)) throw skipped('its chart has files from another source')
  if (!contents.has(path))
    throw missing(`The source would not have ${path}, for the dependency ${name}.`, 'missing-path')
  const chart = await readChart(contents, path)
  if (chart.version === version || (await fetcher.highest([chart.version], version))) return chart
  throw missing(`The dependency ${name} has the version ${chart.version}, which does not match ${version}.`)
}

/** Values files take the place of the chart's own values.yaml. */
function withValuesFiles(chart: Chart, origin: Origin, read: (path: string) => string | undefined): Chart {
  const places = placesOfField(origin, 'valuesFiles')
  let merged = {}
  for (const path of origin.valuesFiles) {
    const text = read(path)
    if (text === undefined && !origin.ignoreMissingValuesFiles)
      throw missing(`The chart has no values file ${path}.`, 'missing-path', ...places)
    const values = parseValues(text ?? '')
    if (typeof values === 'string') throw failed(`The values file ${path} can't be read: ${values}.`, ...places)
    merged = mergeMaps(merged, values)
  }
  if (Object.keys(merged).length === 0) return chart
  return { ...chart, files: new Map(chart.files).set('values.yaml', Buffer.from(toYaml(merged))) }
}
