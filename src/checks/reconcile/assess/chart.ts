/** The sources behind a release. They matter only as far as they hold that release up. */
import { observedGeneration } from '../../../flux/conditions.ts'
import { type Artifact, sourceIdOf } from '../../../flux/objects.ts'
import type { Step } from '../step.ts'
import type { Tracked } from '../tracked.ts'
import type { View } from '../view.ts'
import { feedOf } from './feed.ts'
import { inProgress, outOfService, pursue, succeed } from './outcome.ts'
import { unlessParentPending } from './parents.ts'
import { expectPass, nudge } from './requests.ts'

/** Undefined once the object serves what its present spec, and this revision, ask for. */
export function awaitChart(view: View, chart: Tracked): Step | undefined {
  const { id, object, reading } = chart
  const own = feedOf(view, id)
  if (own || object.kind === 'ExternalArtifact') return own?.pending
  // source-controller keeps no status for these.
  if (object.kind === 'HelmRepository' && object.spec?.type === 'oci') return undefined

  const upstreamId = sourceIdOf(object)
  const feed = feedOf(view, upstreamId)
  if (feed?.pending) return feed.pending
  const caughtUp = !feed || object.status?.observedSourceArtifactRevision === feed.revision
  const stalled = reading.phase === 'failed' && reading.failure.stalled
  // A routine fetch that fails takes nothing from a release whose chart was fetched for this spec.
  const serves = object.status?.artifact && observedGeneration(object) && !stalled
  if (caughtUp && serves && (reading.phase === 'ready' || !feed)) {
    succeed(chart)
    return undefined
  }

  const unavailable = outOfService(view, chart)
  if (unavailable) return unlessParentPending(view, chart, () => unavailable)
  if (reading.phase === 'running') return inProgress(chart, `waiting for ${id}`)
  if (reading.phase !== 'failed' || !caughtUp) return expectPass(view, chart, `waiting for ${id}`)

  const upstream = upstreamId && !feed ? view.get(upstreamId) : undefined
  const behind = upstream && awaitChart(view, upstream)
  if (behind) return behind
  // The chart failed for want of a repository that has come right since.
  if (upstream && upstream.outcomeAt > chart.outcomeAt) return nudge(view, chart, 'unblock', `waiting for ${id}`)
  return unlessParentPending(view, chart, () => pursue(view, chart, reading.failure))
}

export const artifactOf = (chart: Tracked | undefined): Artifact | undefined => chart?.object.status?.artifact
