/** The charts of releases. They are not rendered, but their names, versions and files can be compared. */
import { posix } from 'node:path'
import type { Change, Location } from '../../findings.ts'
import { type FluxObject, objectId, type Reference, referenceId, refOf } from '../../flux/objects.ts'
import { at, isMapping, listOf, textOf, textsOf } from '../../repo/values.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import { couldBe, hasStandIn } from '../build/unknown.ts'
import type { Trouble } from '../outcome.ts'
import type { Artifacts } from '../source/artifacts.ts'
import { type Contents, pathInArtifact } from '../source/contents.ts'
import { below, pathsThatDiffer, readFile, sameContent } from '../source/files.ts'
import type { Graph } from './graph.ts'
import type { Doomed } from './losses.ts'

const NOT_RENDERED = 'Its chart changes, and charts are not rendered.'

interface Chart {
  /** The release or the HelmChart that asks for it, and the field that does. */
  asker: FluxObject
  field: string[]
  spec: unknown
  /** In a repository, or in an artifact. */
  path: string
  name?: string
  version?: string
  /** The artifact that it is in, and the line of its version, if it is in the checkout. */
  contents?: Contents
  location?: Location
}

function chartOf(release: FluxObject, helmCharts: Map<string, FluxObject>, artifacts: Artifacts): Chart | undefined {
  const { chartRef } = release.spec ?? {}
  const asker = chartRef ? helmCharts.get(referenceId(release, chartRef)) : release
  const field = chartRef ? ['spec'] : ['spec', 'chart', 'spec']
  const spec = at(asker, ...field)
  const [text, source] = [textOf(at(spec, 'chart')), at(spec, 'sourceRef')]
  if (!asker || !text || !isMapping(source) || hasStandIn(text)) return undefined
  const chart = { asker, field, spec, path: pathInArtifact(text) }
  if (source.kind === 'HelmRepository') return { ...chart, name: posix.basename(text) }
  const contents = artifacts.get(referenceId(asker, source as unknown as Reference))?.contents
  if (!contents || contents.isGap(chart.path)) return chart
  const file = contents.files.get(posix.join(chart.path, 'Chart.yaml'))
  const [document] = file ? parseDocuments(file.name, readFile(file)) : []
  if (!file || !document || !('value' in document)) return { ...chart, contents }
  const [name, version] = ['name', 'version'].map((key) => textOf(at(document.value, key)))
  return { ...chart, contents, name, version, location: { file: file.name, line: document.lineOf(['version']) } }
}

/** The first path that a chart in the checkout needs and lacks, and the field that names it. */
function lackOf({ contents, path, spec }: Chart): { path: string; field: string } | undefined {
  if (!contents) return undefined
  if (![path, posix.join(path, 'Chart.yaml')].some((it) => contents.files.has(it))) return { path, field: 'chart' }
  const values = at(spec, 'ignoreMissingValuesFiles') ? [] : textsOf(at(spec, 'valuesFiles')).map(pathInArtifact)
  // The values of a packaged chart are inside it.
  const lacking = values.find((it) => !contents.has(it) && !contents.isGap(it) && !hasStandIn(it))
  return lacking && !contents.files.has(path) ? { path: lacking, field: 'valuesFiles' } : undefined
}

function isEdited(old: Chart, chart: Chart): boolean {
  if (!old.contents || !chart.contents) return false
  const [before, after] = [below(old.contents.files, old.path), below(chart.contents.files, chart.path)]
  return pathsThatDiffer(before, after).some((path) => !sameContent(before.get(path), after.get(path)))
}

/** helm-controller uninstalls a release whose name, namespaces or chart name change. */
function isReinstalled(live: FluxObject, next: FluxObject, old?: Chart, chart?: Chart): boolean {
  const placeOf = ({ spec, metadata: { namespace = '', name } }: FluxObject) => {
    const [own, release, storage] = ['targetNamespace', 'releaseName', 'storageNamespace'].map((field) =>
      textOf(at(spec, field)),
    )
    return [release || (own ? `${own}-${name}` : name), own || namespace, storage || namespace]
  }
  const before = placeOf(live)
  if (placeOf(next).some((text, index) => !couldBe(text, before[index] ?? ''))) return true
  // A repository may list a chart under another name than its own, so there only the listed ones are compared.
  const isListed = old?.name && !old.contents && !chart?.contents
  const installed = (!isListed && textOf(at(listOf(live.status?.history)[0], 'chartName'))) || old?.name
  const isRenamed = Boolean(installed && chart?.name) && installed !== chart?.name
  return isRenamed && at(next.spec, 'upgrade', 'chartNameChangeStrategy') !== 'InPlaceUpdate'
}

export async function compareCharts({ planned, live, lines, next, present, affected, altered }: Graph) {
  const { future, artifacts, baseArtifacts } = planned
  const releases = [...next.values()].filter(({ kind }) => kind === 'HelmRelease')
  const hasRefs = releases.some(({ spec }) => spec?.chartRef?.kind === 'HelmChart')
  const liveCharts = hasRefs ? await live.flux('HelmChart') : new Map<string, FluxObject>()
  const nextCharts = future.flux('HelmChart', liveCharts)
  const found = { troubles: [] as Trouble[], changes: [] as Change[], reinstalled: [] as Doomed[] }

  for (const release of releases) {
    const [id, object] = [objectId(release), refOf(release)]
    const layer = future.layerOf(object) ?? id
    const before = present.get(id)
    const [old, chart] = [before && chartOf(before, liveCharts, baseArtifacts), chartOf(release, nextCharts, artifacts)]
    const lack = chart && lackOf(chart)
    if (lack) {
      const { path, field } = lack
      const alreadyFailing = old !== undefined && lackOf(old)?.path === path && !before?.status?.history
      const location = lines.ofObject(refOf(chart.asker), [...chart.field, field])
      if (affected.has(id) || !alreadyFailing)
        found.troubles.push({ code: 'chart-missing', layer, object, path, location, alreadyFailing })
      continue
    }

    const edited = old && chart && isEdited(old, chart)
    const reinstalled = before && !release.spec?.suspend && isReinstalled(before, release, old, chart)
    if (reinstalled) {
      const pending = affected.has(id) && !altered.has(id) && !edited
      found.reinstalled.push({
        ref: object,
        road: { how: 'reinstalled', object },
        origin: layer,
        holder: layer,
        pending,
      })
    }
    if (!old || !chart || !(edited || reinstalled)) continue
    const { name = chart.path, version, path, location } = chart
    if (!reinstalled && location && old.version === version && at(chart.spec, 'reconcileStrategy') !== 'Revision') {
      found.troubles.push({ code: 'chart-not-released', layer, object, path, location })
    } else if (!affected.has(id)) {
      const versions = location && [{ of: 'chart' as const, name, from: old.version, to: version }]
      found.changes.push({ action: 'changed', object, layer, versions, notRehearsed: NOT_RENDERED })
    }
  }
  return found
}
