/** A chart in memory, with its subcharts unpacked. */
import { posix } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { gunzipSync } from 'node:zlib'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { extract } from 'tar-stream'
import { oncePer } from '../../../once.ts'
import { at, listOf, type Mapping, mergeMaps, textOf } from '../../../repo/values.ts'
import { skipped } from './result.ts'
import { parseStrings, parseValues } from './yaml.ts'

export const MAX_ARCHIVE_MIB = 20
const MAX_UNPACKED_MIB = 100
const MAX_FILES = 10_000
const MAX_NESTING = 10

export type ChartFiles = Map<string, Buffer>

export interface Chart {
  name: string
  version: string
  /** Chart.yaml. */
  metadata: Mapping
  /** Without the folder `charts`. */
  files: ChartFiles
  subcharts: Chart[]
}

export interface Dependency {
  name: string
  version?: string
  repository?: string
  alias?: string
  condition?: string
}

/** What a chart and its subcharts have used of the limits. */
export class Allowance {
  bytes = MAX_UNPACKED_MIB * 2 ** 20
  #files = MAX_FILES

  spend(bytes: number, files = 1): void {
    this.bytes -= bytes
    this.#files -= files
    if (this.bytes <= 0 || this.#files < 0)
      throw skipped(`its chart has over ${MAX_UNPACKED_MIB} MiB or ${MAX_FILES} files`)
  }
}

export const textIn = ({ files }: Pick<Chart, 'files'>, name: string): string =>
  legacyHookDecode(files.get(name) ?? Buffer.alloc(0))

/** The chart and all that are below it. */
export const chartsIn = (chart: Chart): Chart[] => [chart, ...chart.subcharts.flatMap(chartsIn)]

/** Its subcharts, by the key that holds their values. */
export const subchartsByKey = (chart: Chart): [string, Chart][] =>
  chart.subcharts.flatMap((subchart) => {
    const keys = dependenciesOf(chart).flatMap(({ name, alias }) => (name === subchart.name ? alias || name : []))
    return (keys.length > 0 ? keys : [subchart.name]).map((key): [string, Chart] => [key, subchart])
  })

/** Its values.yaml, over those of its subcharts. If one is malformed, helm will say so. */
export const defaultsOf: (chart: Chart) => Mapping = oncePer((chart: Chart) => {
  const values = parseValues(textIn(chart, 'values.yaml'))
  const below = Object.fromEntries(subchartsByKey(chart).map(([key, subchart]) => [key, defaultsOf(subchart)]))
  return mergeMaps(below, typeof values === 'string' ? {} : values)
})

/** From the first of these files that lists any. Charts of Helm 2 have them in files of their own. */
export function dependenciesOf(chart: Chart, files = ['requirements.yaml', 'Chart.yaml']): Dependency[] {
  const lists = files.map((name) => listOf(at(parseStrings(textIn(chart, name)), 'dependencies')))
  const fields = ['name', 'version', 'repository', 'alias', 'condition']
  return (lists.find((list) => list.length > 0) ?? [])
    .filter((it) => textOf(at(it, 'name')))
    .map((it) => Object.fromEntries(fields.map((field) => [field, textOf(at(it, field))])) as unknown as Dependency)
}

export async function unpackChart(archive: Buffer, allowance = new Allowance(), depth = 0): Promise<Chart> {
  const files: ChartFiles = new Map()
  try {
    const tar = gunzipSync(archive, { maxOutputLength: allowance.bytes })
    allowance.spend(tar.length)
    const entries = extract()
    entries.end(tar)
    for await (const entry of entries) {
      allowance.spend(0)
      const data = await buffer(entry)
      // The files lie in one folder, whatever its name. None may lead out of it.
      const [, ...steps] = posix.normalize(entry.header.name.replaceAll('\\', '/')).split('/')
      if (entry.header.type === 'file' && steps.length > 0 && !steps.includes('..')) files.set(steps.join('/'), data)
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') allowance.spend(allowance.bytes)
    allowance.spend(0, 0)
    throw skipped('what was fetched for its chart is not a chart archive')
  }
  // The rules were applied when the chart was packaged, and Helm does not apply them to an archive again.
  files.delete('.helmignore')
  return loadChart(files, allowance, depth)
}

export async function loadChart(all: ChartFiles, allowance: Allowance, depth = 0): Promise<Chart> {
  if (depth > MAX_NESTING) throw skipped(`its chart has subcharts over ${MAX_NESTING} deep`)
  const files: ChartFiles = new Map()
  const folders = new Map<string, ChartFiles>()
  const subcharts: Chart[] = []
  for (const [path, data] of all) {
    const [, entry, below] = /^charts\/([^/]+)\/?(.*)$/s.exec(path) ?? []
    if (!entry) files.set(path, data)
    else if (/^[._]/.test(entry)) continue
    else if (below) folders.set(entry, (folders.get(entry) ?? new Map()).set(below, data))
    else if (entry.endsWith('.tgz')) subcharts.push(await unpackChart(data, allowance, depth + 1))
  }
  for (const folder of folders.values()) subcharts.push(await loadChart(folder, allowance, depth + 1))

  // If Chart.yaml is missing or malformed, helm will say so.
  const parsed = parseStrings(textIn({ files }, 'Chart.yaml'))
  const metadata = typeof parsed === 'string' ? {} : parsed
  return { name: textOf(metadata.name) ?? '', version: textOf(metadata.version) ?? '', metadata, files, subcharts }
}
