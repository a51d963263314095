/** Makes the chart that source-controller would hand to helm-controller: with its dependencies and values files. */
import { readFileSync, statSync } from 'node:fs'
import { posix } from 'node:path'
import { mergeMaps } from '../../../repo/values.ts'
import type { Contents } from '../../source/contents.ts'
import { readFile } from '../../source/files.ts'
import {
  Allowance,
  type Chart,
  type ChartFiles,
  type Dependency,
  dependenciesOf,
  loadChart,
  textIn,
  unpackChart,
} from './chart.ts'
import type { Fetcher } from './fetcher.ts'
import { filesIn, localPathOf, type Origin } from './origin.ts'
import { failed, missing, skipped } from './result.ts'
import { parseValues, toYaml } from './yaml.ts'

export interface Packaged {
  chart: Chart
  /** Of the manifest, for a chart from an OCIRepository. */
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

  const {
    contents,
    chart: { path, missing: lack },
  } = origin
  if (lack) {
    const places = origin.places.filter((it) => it.field.at(-1) === lack.field)
    throw missing(`The source would not have ${lack.path}.`, 'missing-path', ...places)
  }
  const chart = await readChart(contents, path)
  const wanted = contents.files.has(path)
    ? []
    : dependenciesOf(chart, ['Chart.lock', 'requirements.lock', 'requirements.yaml', 'Chart.yaml'])
  const absent = wanted.filter(({ name }) => !chart.subcharts.some((it) => it.name === name))
  const added = await Promise.all(absent.map((it) => dependency(it, contents, path, fetcher)))
  // A chart that is listed under several aliases is stored once.
  chart.subcharts.push(...new Map(added.map((it) => [`${it.name} ${it.version}`, it])).values())
  const read = (name: string) => {
    const file = contents.files.get(name)
    return file && readFile(file)
  }
  return { chart: withValuesFiles(chart, origin, read) }
}

/** From a folder, or from a package that is kept in the repository. */
async function readChart(contents: Contents, path: string): Promise<Chart> {
  const allowance = new Allowance()
  const files: ChartFiles = new Map()
  for (const [name, { disk }] of filesIn(contents, path)) {
    allowance.spend(statSync(disk).size)
    files.set(name, readFileSync(disk))
  }
  const archive = files.get('')
  return archive ? unpackChart(archive) : loadChart(files, allowance)
}

async function dependency(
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
  const places = origin.places.filter((it) => it.field.at(-1) === 'valuesFiles')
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
