/** The sources behind a release. They matter only as far as they hold that release up. */
import { observedGeneration } from '../../../flux/conditions.ts'
import { type Artifact, sourceIdOf } from '../../../flux/objects.ts'
import { type Step, waiting } from '../step.ts'
import type { Tracked } from '../tracked.ts'
import type { View } from '../view.ts'
import { feedOf } from './feed.ts'
import { inProgress, outOfService, pursue, succeed } from './outcome.ts'
import { pendingParents, unlessParentPending } from './parents.ts'
import { canRequest, expectPass, nudge } from './requests.ts'

/** A refresh is a courtesy, so a chart's failure is not held back for a controller that is slow to begin one. */
const PICK_UP_MS = 3000

/** Undefined once the object serves what its present spec, and this revision, ask for. */
export function awaitChart(view: View, chart: Tracked, mustBeReady = false): Step | undefined {
  const { id, object, reading } = chart
  const own = feedOf(view, id)
  if (own || object.kind === 'ExternalArtifact') return own?.pending

  const upstreamId = sourceIdOf(object)
  const feed = feedOf(view, upstreamId)
  if (feed?.pending) return feed.pending
  const builtFrom = object.status?.observedSourceArtifactRevision
  const caughtUp = !feed || (builtFrom ? builtFrom === feed.revision : chart.freshSince >= (view.target?.tick ?? 0))
  const stalled = reading.phase === 'failed' && reading.failure.stalled
  // A routine fetch that fails takes nothing from a release whose chart was fetched for this spec.
  const serves = object.status?.artifact && observedGeneration(object) && !stalled
  if (caughtUp && serves && (reading.phase === 'ready' || !(feed || mustBeReady))) {
    succeed(chart)
    return undefined
  }

  const unavailable = outOfService(view, chart)
  if (unavailable) return unlessParentPending(view, chart, () => unavailable)
  if (reading.phase === 'running') return inProgress(chart, `waiting for ${id}`)
  if (reading.phase !== 'failed' || !caughtUp) return expectPass(view, chart, `waiting for ${id}`)

  const upstream = upstreamId && !feed ? view.get(upstreamId) : undefined
  const behind = upstream && awaitRepository(view, chart, upstream)
  return behind ?? unlessParentPending(view, chart, () => pursue(view, chart, reading.failure))
}

/** A chart that has only just been published is missing from an index that was fetched earlier. */
function awaitRepository(view: View, chart: Tracked, repository: Tracked): Step | undefined {
  const { id, object, reading } = repository
  const parents = pendingParents(view, [id])
  if (parents.length > 0) return waiting(parents)
  // source-controller keeps no status for an OCI HelmRepository.
  if (object.spec?.type === 'oci' || object.spec?.suspend) return undefined
  const behind = reading.phase === 'failed' || reading.phase === 'running' ? awaitChart(view, repository) : undefined
  if (behind) return behind
  const detail = `waiting for ${id}`
  if (canRequest(view, repository) && repository.freshSince < 0) {
    const isIgnored = repository.request && !repository.isBusy && view.isPast(repository.request.now + PICK_UP_MS)
    if (!isIgnored) return nudge(view, repository, 'fetch', detail)
  }
  const seen = chart.object.status?.observedSourceArtifactRevision
  const isNews = repository.outcomeAt > chart.outcomeAt && artifactOf(repository)?.revision !== seen
  return isNews && seen !== undefined ? nudge(view, chart, 'unblock', detail) : undefined
}

export const artifactOf = (chart: Tracked | undefined): Artifact | undefined => chart?.object.status?.artifact
