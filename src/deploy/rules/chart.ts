/**
 * What a HelmRelease's rule asks about its chart: whether the chart's source holds the release up, and whether a chart
 * in Git was edited without being packaged again.
 */
import { posix } from 'node:path'
import { hasObservedGeneration } from '../../flux/conditions.ts'
import { type Artifact, type ChartSpec, type FluxObject, referenceId, sourceIdOf, timeOf } from '../../flux/objects.ts'
import { chartIdOf, isChartFile } from '../../flux/release.ts'
import { shaOf } from '../../flux/revision.ts'
import { isBusy, type ObjectState } from '../state/object.ts'
import { type LayerWarning, type Standing, waiting } from '../state/standing.ts'
import { isOfDeploy } from '../state/target.ts'
import { isBeforeDeploy } from './applied.ts'
import type { Facts } from './facts.ts'
import { assessFailure, inProgress, suspendedOrTerminating } from './failure.ts'
import { pendingParents, unlessParentPending } from './parents.ts'
import { askForPass, canRequest, expectPass } from './requests.ts'
import { upstreamOf } from './upstream.ts'

/** How long a chart's failure is held back for source-controller to begin fetching its repository's index. */
const PICK_UP_MS = 3000

/** Undefined once the object serves what its present spec, and this revision, ask for. */
export function awaitChart(facts: Facts, chart: ObjectState, mustBeReady = false): Standing | undefined {
  const { id, object, reading } = chart
  const own = upstreamOf(facts, id)
  if (own || object.kind === 'ExternalArtifact') return own?.pending

  const sourceId = sourceIdOf(object)
  const upstream = upstreamOf(facts, sourceId)
  if (upstream?.pending) return upstream.pending
  const builtFrom = object.status?.observedSourceArtifactRevision
  const hasChange = builtFrom === upstream?.revision || isOfDeploy(facts, builtFrom)
  const caughtUp = !upstream || (builtFrom ? hasChange : chart.passes.freshAfterTick >= (facts.target?.tick ?? 0))
  const stalled = reading.phase === 'failed' && reading.failure.stalled
  // A routine fetch that fails takes nothing from a release whose chart was fetched for this spec.
  const serves = object.status?.artifact && hasObservedGeneration(object) && !stalled
  if (caughtUp && serves && (reading.phase === 'ready' || !(upstream || mustBeReady))) return undefined

  const unavailable = suspendedOrTerminating(facts, chart)
  if (unavailable) return unlessParentPending(facts, chart, () => unavailable)
  if (reading.phase === 'running') return inProgress(chart, `waiting for ${id}`)
  if (reading.phase !== 'failed' || !caughtUp)
    return expectPass(facts, chart, `waiting for ${id}`, reading.phase === 'unseen')

  const repository = sourceId && !upstream ? facts.get(sourceId) : undefined
  const behind = repository && awaitRepository(facts, chart, repository)
  return behind ?? unlessParentPending(facts, chart, () => assessFailure(facts, chart, reading.failure))
}

/** A chart that has only just been published is missing from an index that was fetched earlier. */
function awaitRepository(facts: Facts, chart: ObjectState, repository: ObjectState): Standing | undefined {
  const { id, object, reading } = repository
  const parents = pendingParents(facts, [id])
  if (parents.length > 0) return waiting(parents)
  // source-controller keeps no status for an OCI HelmRepository.
  if (object.spec?.type === 'oci' || object.spec?.suspend) return undefined
  const behind = reading.phase === 'failed' || reading.phase === 'running' ? awaitChart(facts, repository) : undefined
  if (behind) return behind
  const detail = `waiting for ${id}`
  if (canRequest(facts, repository) && repository.passes.freshAfterTick < 0) {
    const isIgnored =
      repository.requests.pending && !isBusy(repository) && facts.isPast(repository.requests.pending.now + PICK_UP_MS)
    if (!isIgnored) return askForPass(facts, repository, 'fetch', detail)
  }
  const seen = chart.object.status?.observedSourceArtifactRevision
  const isNews = repository.passes.endedAt.now > chart.passes.endedAt.now && artifactOf(repository)?.revision !== seen
  return isNews && seen !== undefined ? askForPass(facts, chart, 'unblock', detail) : undefined
}

export const artifactOf = (chart: ObjectState | undefined): Artifact | undefined => chart?.object.status?.artifact

/** The spec of a release's chart, if that is a folder of the gate's source. */
export function gitChartOf(facts: Facts, release: FluxObject): ChartSpec | undefined {
  const { chart, chartRef } = release.spec ?? {}
  const holder = chartRef?.kind === 'HelmChart' ? facts.get(referenceId(release, chartRef))?.object : release
  const spec = (holder === release ? chart?.spec : holder?.spec) as ChartSpec | undefined
  const isOurs = holder && spec?.sourceRef && referenceId(holder, spec.sourceRef) === facts.options.source
  return isOurs ? spec : undefined
}

/** The chart's files that the change edits. Undefined while that is looked up. */
export function editsOf(facts: Facts, spec: ChartSpec): string[] | 'unknown' | undefined {
  const { options, target } = facts
  if (!target) return undefined
  const files = facts.lookUp({ about: 'changedFiles', previous: target.previous, head: shaOf(options.expected) })
  return Array.isArray(files) ? files.filter((file) => isChartFile(spec, file)) : files
}

/** What to say of a Ready release whose chart the change may have edited in vain. Undefined while that is looked up. */
export function chartWarnings(facts: Facts, release: FluxObject): LayerWarning[] | undefined {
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
    edits.some((file) => posix.join('/', file) === posix.join('/', path, 'Chart.yaml')) ||
    timeOf(artifact.lastUpdateTime) > (facts.target?.arrivedAt ?? Infinity) ||
    chart.history.artifacts.length > 1 ||
    chart.history.firstSeen.status?.artifact === undefined
  if (edits.length === 0 || (wasPackaged && isRepackaged())) return []
  return [{ code: 'chart-not-released', path, version: artifact.revision, files: edits }]
}
