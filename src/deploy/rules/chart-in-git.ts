/** Under the default `reconcileStrategy`, source-controller packages a chart again only for a new version. */
import { posix } from 'node:path'
import { type ChartSpec, type FluxObject, referenceId, timeOf } from '../../flux/objects.ts'
import { chartIdOf } from '../../flux/release.ts'
import type { Facts } from './facts.ts'
import { isBeforeDeploy } from './last-change.ts'
import type { Caveat } from './problem.ts'

/** The spec of a release's chart, if that is a folder of the gate's source. */
export function gitChartOf(facts: Facts, release: FluxObject): ChartSpec | undefined {
  const { chart, chartRef } = release.spec ?? {}
  const holder = chartRef?.kind === 'HelmChart' ? facts.get(referenceId(release, chartRef))?.object : release
  const spec = (holder === release ? chart?.spec : holder?.spec) as ChartSpec | undefined
  const isOurs = holder && spec?.sourceRef && referenceId(holder, spec.sourceRef) === facts.options.source
  return isOurs ? spec : undefined
}

const pathOf = (path: string) => posix.join('/', path, '/')

/** The chart's files that the change edits. Undefined while that is looked up. */
export function editsOf(facts: Facts, { chart = '', valuesFiles = [] }: ChartSpec): string[] | 'unknown' | undefined {
  const { options, target } = facts
  if (!target) return undefined
  const head = options.expected.kind === 'commit' ? options.expected.hex : undefined
  const files = facts.lookUp({ about: 'changedFiles', occasion: 0, previous: target.previous, head })
  const paths = [chart, ...valuesFiles].map(pathOf)
  return Array.isArray(files) ? files.filter((file) => paths.some((path) => pathOf(file).startsWith(path))) : files
}

/** What to say of a Ready release whose chart the change may have edited in vain. Undefined while that is looked up. */
export function chartCaveats(facts: Facts, release: FluxObject): Caveat[] | undefined {
  const spec = gitChartOf(facts, release)
  if (!spec || spec.reconcileStrategy === 'Revision') return []
  const edits = editsOf(facts, spec)
  const chart = facts.get(chartIdOf(release) ?? '')
  const artifact = chart?.object.status?.artifact
  if (!edits || !artifact) return edits && []
  const path = posix.normalize(spec.chart ?? '.')
  const wasPackaged = !isBeforeDeploy(facts, timeOf(artifact.lastUpdateTime))
  if (edits === 'unknown') return wasPackaged ? [] : [{ code: 'chart-unchecked', path }]
  // A package made in the second of the arrival may be the last deploy's, so it takes a second sign.
  const isRepackaged = () =>
    edits.some((file) => pathOf(file) === pathOf(`${path}/Chart.yaml`)) ||
    timeOf(artifact.lastUpdateTime) > (facts.target?.arrivedAt ?? Infinity) ||
    chart.history.artifacts.length > 1 ||
    chart.history.firstSeen.status?.artifact === undefined
  if (edits.length === 0 || (wasPackaged && isRepackaged())) return []
  return [{ code: 'chart-not-released', path, version: artifact.revision, files: edits }]
}
