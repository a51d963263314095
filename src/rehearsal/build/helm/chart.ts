/** A chart in memory, with its subcharts unpacked. */
import { posix } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { gunzipSync } from 'node:zlib'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { extract } from 'tar-stream'
import { oncePer } from '../../../once.ts'
import { at, listOf, type Mapping, mergeMaps, textOf } from '../../../repo/values.ts'
import { NoRenderError, skipped } from './result.ts'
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
  /** The chart's own files. Those in its folder `charts` are in `subcharts`. */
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

const tooLarge = () => skipped(`its chart has over ${MAX_UNPACKED_MIB} MiB or ${MAX_FILES} files`)

/** Counts the bytes and files of a chart and its subcharts, and throws once they are too many. */
export class SizeLimit {
  bytesLeft = MAX_UNPACKED_MIB * 2 ** 20
  #filesLeft = MAX_FILES

  addFile(bytes: number): void {
    this.bytesLeft -= bytes
    this.#filesLeft--
    if (this.bytesLeft <= 0 || this.#filesLeft < 0) throw tooLarge()
  }
}

export const textIn = ({ files }: Pick<Chart, 'files'>, name: string): string =>
  legacyHookDecode(files.get(name) ?? Buffer.alloc(0))

/** A chart and its subcharts, at any depth. */
export const chartsIn = (chart: Chart): Chart[] => [chart, ...chart.subcharts.flatMap(chartsIn)]

/** A chart's subcharts, by the key that holds their values: each alias, or else the subchart's name. */
export const subchartsByKey = (chart: Chart): [string, Chart][] =>
  chart.subcharts.flatMap((subchart) => {
    const keys = dependenciesOf(chart).flatMap(({ name, alias }) => (name === subchart.name ? alias || name : []))
    return (keys.length > 0 ? keys : [subchart.name]).map((key): [string, Chart] => [key, subchart])
  })

/** A chart's values.yaml, merged over those of its subcharts. A malformed one is left for helm to report. */
export const defaultsOf: (chart: Chart) => Mapping = oncePer((chart: Chart) => {
  const values = parseValues(textIn(chart, 'values.yaml'))
  const below = Object.fromEntries(subchartsByKey(chart).map(([key, subchart]) => [key, defaultsOf(subchart)]))
  return mergeMaps(below, typeof values === 'string' ? {} : values)
})

/** The dependencies in the first of `files` that lists any. Charts of Helm 2 list them in requirements.yaml. */
export function dependenciesOf(chart: Chart, files = ['requirements.yaml', 'Chart.yaml']): Dependency[] {
  const lists = files.map((name) => listOf(at(parseStrings(textIn(chart, name)), 'dependencies')))
  const fields = ['name', 'version', 'repository', 'alias', 'condition']
  return (lists.find((list) => list.length > 0) ?? [])
    .filter((it) => textOf(at(it, 'name')))
    .map((it) => Object.fromEntries(fields.map((field) => [field, textOf(at(it, field))])) as unknown as Dependency)
}

export async function unpackChart(archive: Buffer, limit = new SizeLimit(), depth = 0): Promise<Chart> {
  const files: ChartFiles = new Map()
  try {
    const tar = gunzipSync(archive, { maxOutputLength: limit.bytesLeft })
    limit.addFile(tar.length)
    const entries = extract()
    entries.end(tar)
    for await (const entry of entries) {
      // The entry's bytes were counted with the archive.
      limit.addFile(0)
      const data = await buffer(entry)
      // The files lie in one folder, whatever its name. None may lead out of it.
      const [, ...steps] = posix.normalize(entry.header.name.replaceAll('\\', '/')).split('/')
      if (entry.header.type === 'file' && steps.length > 0 && !steps.includes('..')) files.set(steps.join('/'), data)
    }
  } catch (error) {
    if (error instanceof NoRenderError) throw error
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge()
    throw skipped('what was fetched for its chart is not a chart archive')
  }
  // Helm applies .helmignore to a folder, such as the one that we stage, but not to an archive.
  files.delete('.helmignore')
  return loadChart(files, limit, depth)
}

export async function loadChart(all: ChartFiles, limit: SizeLimit, depth = 0): Promise<Chart> {
  if (depth > MAX_NESTING) throw skipped(`its chart has subcharts over ${MAX_NESTING} deep`)
  const files: ChartFiles = new Map()
  const folders = new Map<string, ChartFiles>()
  const subcharts: Chart[] = []
  for (const [path, data] of all) {
    const [, entry, below] = /^charts\/([^/]+)\/?(.*)$/s.exec(path) ?? []
    if (!entry) files.set(path, data)
    else if (/^[._]/.test(entry)) continue
    else if (below) folders.set(entry, (folders.get(entry) ?? new Map()).set(below, data))
    else if (entry.endsWith('.tgz')) subcharts.push(await unpackChart(data, limit, depth + 1))
  }
  for (const folder of folders.values()) subcharts.push(await loadChart(folder, limit, depth + 1))

  // If Chart.yaml is missing or malformed, helm will say so.
  const parsed = parseStrings(textIn({ files }, 'Chart.yaml'))
  const metadata = typeof parsed === 'string' ? {} : parsed
  return { name: textOf(metadata.name) ?? '', version: textOf(metadata.version) ?? '', metadata, files, subcharts }
}
