/** Writes a chart out for `helm template`, with edits that make up for the cluster which that command lacks. */
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Mapping } from '../../../repo/values.ts'
import { type Chart, textIn } from './chart.ts'
import { skipped } from './result.ts'
import { callOf, HAS_API, LOOKUP, replaceInCode, templatesOf } from './templates.ts'

/** A template of our own that must run before the chart's. Helm runs the deepest one first. */
const PRELUDE = `templates/${'z/'.repeat(24)}prelude.yaml`

export interface ChartEdits {
  /** The chart's version, with the digest or revision that Flux may add. */
  version: string
  /** `.Release.Revision`, which `helm template` takes for 1. */
  revision?: number
  /** All the APIs that are served. `helm template` can only add to a list of its own, which has long-removed ones. */
  apiVersions?: string[] | 'all'
  /** The cluster's version is unknown, so it can't fail the chart's `kubeVersion`. */
  anyKubeVersion?: boolean
  /** What every `lookup` finds. Without this it finds nothing. */
  found?: Mapping
  /** Moves `now`, so that what depends on the time shows. */
  anotherTime?: boolean
  /** Checks the values against the schemas. */
  validate?: boolean
}

/** The schema of each chart that has a usable one. */
export type Schemas = Map<Chart, string>

const constant = (name: string) => `(include "flux-deploy-gate.${name}" 0 | fromJson)`
const definition = (name: string, value: unknown) =>
  `{{- define "flux-deploy-gate.${name}" }}{{ ${JSON.stringify(JSON.stringify(value))} }}{{ end -}}`

/** Each replacement takes the same arguments as the function that it stands for. */
export function editTemplate(text: string, { apiVersions, found, anotherTime }: ChartEdits): string {
  let edited = text
  if (apiVersions)
    edited = replaceInCode(edited, HAS_API, apiVersions === 'all' ? 'or true' : `hasKey ${constant('apis')}`)
  if (found) edited = replaceInCode(edited, LOOKUP, `coalesce ${constant('found')}`)
  return anotherTime ? replaceInCode(edited, callOf('now'), '(now | dateModify `-9999h59m59s`)') : edited
}

function preludeOf({ revision, apiVersions = [], found = {} }: ChartEdits): string {
  return [
    definition('apis', Object.fromEntries([apiVersions].flat().map((it) => [it, 1]))),
    definition('found', found),
    revision ? `{{- $_ := set .Release "Revision" ${revision} -}}` : '',
  ].join('')
}

function writeChart(
  folder: string,
  chart: Chart,
  schemas: Schemas,
  edits: ChartEdits,
  extraFiles: [string, string][] = [],
): void {
  const files = new Map<string, Buffer | string | undefined>(chart.files)
  for (const [name, text] of templatesOf(chart)) {
    const edited = name.startsWith('templates/') ? editTemplate(text, edits) : text
    if (edited !== text) files.set(name, edited)
  }
  files.set('values.schema.json', edits.validate ? schemas.get(chart) : undefined)
  for (const [name, data] of [...files, ...extraFiles]) {
    if (data === undefined) continue
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), data)
  }
  for (const [index, subchart] of chart.subcharts.entries())
    writeChart(join(folder, `charts/${index}`), subchart, schemas, edits)
}

/** Writes the edited chart to a new folder, and gives its path. */
export function stageChart(scratch: string, chart: Chart, schemas: Schemas, edits: ChartEdits): string {
  const folder = mkdtempSync(join(scratch, 'chart-'))
  const field = (name: string) => new RegExp(String.raw`^["']?${name}["']?\s*:.*(\n +\S.*)*`, 'm')
  let metadata = textIn(chart, 'Chart.yaml')
  if (edits.version !== chart.version)
    metadata = metadata.replace(field('version'), () => `version: ${JSON.stringify(edits.version)}`)
  if (edits.anyKubeVersion) metadata = metadata.replace(field('kubeVersion'), '')
  try {
    writeChart(folder, chart, schemas, edits, [
      ['Chart.yaml', metadata],
      [PRELUDE, preludeOf(edits)],
    ])
  } catch (error) {
    // An archive may hold a name that is too long, or one that is both a file and a folder.
    throw skipped(`its chart's files can't be written here (${(error as NodeJS.ErrnoException).code})`)
  }
  return folder
}
