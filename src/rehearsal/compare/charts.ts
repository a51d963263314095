/** Releases whose charts are in the checkout. Charts are not rendered, but their files and versions can be compared. */
import { posix } from 'node:path'
import type { Change } from '../../findings.ts'
import { type FluxObject, objectId, referenceId, refOf } from '../../flux/objects.ts'
import { at, textOf } from '../../repo/values.ts'
import { parseDocuments } from '../../repo/yaml.ts'
import { hasStandIn } from '../build/unknown.ts'
import type { Trouble } from '../outcome.ts'
import { type Contents, pathInArtifact } from '../source/contents.ts'
import { below, pathsThatDiffer, readFile } from '../source/files.ts'
import type { Graph } from './graph.ts'

const NOT_RENDERED = 'Its chart changes, and charts are not rendered.'

function chartIn(contents: Contents | undefined, path: string) {
  const file = contents?.files.get(posix.join(path, 'Chart.yaml'))
  const [document] = file ? parseDocuments(file.name, readFile(file)) : []
  if (!file || !document || !('value' in document)) return undefined
  const [name, version] = ['name', 'version'].map((field) => textOf(at(document.value, field)))
  return { name: name ?? path, version, location: { file: file.name, line: document.lineOf(['version']) } }
}

export function compareCharts({ planned, lines, next, present, affected }: Graph): {
  troubles: Trouble[]
  changes: Change[]
} {
  const troubles: Trouble[] = []
  const changes: Change[] = []
  const pathOf = (release?: FluxObject) => textOf(at(release?.spec, 'chart', 'spec', 'chart'))
  for (const release of next.values()) {
    const source = release.spec?.chart?.spec?.sourceRef
    const [before, after] = [planned.baseArtifacts, planned.artifacts].map(
      (it) => source && it.get(referenceId(release, source))?.contents,
    )
    const path = pathInArtifact(pathOf(release))
    if (!after || after.isGap(path) || hasStandIn(path)) continue
    const [id, object] = [objectId(release), refOf(release)]
    const layer = planned.future.layerOf(object) ?? id
    const isSamePath = pathOf(present.get(id)) === pathOf(release)
    if (!after.has(path)) {
      const location = lines.ofObject(object, ['spec', 'chart', 'spec', 'chart'])
      const wasThere = before?.has(path) || at(present.get(id), 'status', 'history') !== undefined
      if (affected.has(id) || wasThere)
        troubles.push({ code: 'chart-missing', layer, object, path, location, alreadyFailing: isSamePath && !wasThere })
      continue
    }
    if (!before || !isSamePath || pathsThatDiffer(below(before.files, path), below(after.files, path)).length === 0)
      continue
    const [old, chart] = [chartIn(before, path), chartIn(after, path)]
    if (
      chart &&
      old?.version === chart.version &&
      at(release.spec, 'chart', 'spec', 'reconcileStrategy') !== 'Revision'
    ) {
      troubles.push({ code: 'chart-not-released', layer, object, path, location: chart.location })
    } else if (!affected.has(id)) {
      const versions = chart && [{ of: 'chart' as const, name: chart.name, from: old?.version, to: chart.version }]
      changes.push({ action: 'changed', object, layer, versions, notRehearsed: NOT_RENDERED })
    }
  }
  return { troubles, changes }
}
