/** The sources behind a release. They matter only as far as they hold that release up. */
import { observedGeneration } from '../../flux/conditions.ts'
import { type Artifact, sourceIdOf } from '../../flux/objects.ts'
import { isBusy, type ObjectState } from '../state/object.ts'
import { isOfDeploy } from '../state/target.ts'
import type { Facts } from './facts.ts'
import { assessFailure, inProgress } from './failure.ts'
import { suspendedOrTerminating } from './lifecycle.ts'
import { pendingParents, unlessParentPending } from './parents.ts'
import { askForPass, canRequest, expectPass } from './requests.ts'
import { type Standing, waiting } from './standing.ts'
import { upstreamOf } from './upstream.ts'

/** A refresh is a courtesy, so a chart's failure is not held back for a controller that is slow to begin one. */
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
  const caughtUp = !upstream || (builtFrom ? hasChange : chart.passes.freshSince >= (facts.target?.tick ?? 0))
  const stalled = reading.phase === 'failed' && reading.failure.stalled
  // A routine fetch that fails takes nothing from a release whose chart was fetched for this spec.
  const serves = object.status?.artifact && observedGeneration(object) && !stalled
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
  if (canRequest(facts, repository) && repository.passes.freshSince < 0) {
    const isIgnored =
      repository.requests.pending && !isBusy(repository) && facts.isPast(repository.requests.pending.now + PICK_UP_MS)
    if (!isIgnored) return askForPass(facts, repository, 'fetch', detail)
  }
  const seen = chart.object.status?.observedSourceArtifactRevision
  const isNews = repository.passes.endedAt.now > chart.passes.endedAt.now && artifactOf(repository)?.revision !== seen
  return isNews && seen !== undefined ? askForPass(facts, chart, 'unblock', detail) : undefined
}

export const artifactOf = (chart: ObjectState | undefined): Artifact | undefined => chart?.object.status?.artifact
