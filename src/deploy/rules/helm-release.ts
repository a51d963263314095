import { conditionOf } from '../../flux/conditions.ts'
import { type FluxObject, referenceId } from '../../flux/objects.ts'
import { isReleaseOutcome } from '../../flux/reading.ts'
import { attempted, chartIdOf, hasRetriesLeft, lastDeployedAt, valuesIdsOf } from '../../flux/release.ts'
import type { ObjectState } from '../state/object.ts'
import { artifactOf, awaitChart } from './chart.ts'
import { awaitDependencies, unblock } from './dependencies.ts'
import type { Facts } from './facts.ts'
import { assessFailure, classified, inProgress } from './failure.ts'
import { suspendedOrTerminating } from './lifecycle.ts'
import { appliedAt, parentsOf } from './membership.ts'
import { pendingParents } from './parents.ts'
import { askForPass, expectPass } from './requests.ts'
import { done, type Standing, waiting, working } from './standing.ts'
import { upstreamOf } from './upstream.ts'

export function assessHelmRelease(facts: Facts, release: ObjectState): Standing {
  const { id, object, reading } = release
  const chartId = chartIdOf(object)
  const inputs = [id, ...valuesIdsOf(object), ...(chartId ? [chartId] : [])]
  const chart = chartId && needsChart(facts, release) ? facts.get(chartId) : undefined
  const parents = pendingParents(facts, inputs)
  if (parents.length > 0) return waiting(parents)
  const unavailable =
    suspendedOrTerminating(facts, release) ?? (chart && awaitChart(facts, chart, insistsOnChart(release)))
  if (unavailable) return unavailable

  const artifact = artifactOf(chart)
  const applied = appliedAt(
    facts,
    inputs.flatMap((input) => parentsOf(facts, input)),
  )
  const awaitInputs = (state: FluxObject) => {
    const usedChart = !artifact || (attempted(state, artifact) ?? release.passes.freshSince >= applied.tick)
    if (!usedChart) return expectPass(facts, release, `has not acted on ${artifact.revision} yet`)
    return awaitValues(facts, release, applied.tick)
  }
  // A release that was Ready with these inputs stays done through its next interval pass.
  const { lastReady } = release.history
  const isRoutine =
    reading.phase === 'blocked' || (reading.phase === 'running' && conditionOf(object, 'Ready')?.status === 'True')
  if (isRoutine && lastReady && !awaitInputs(lastReady.object)) return done()

  if (reading.phase === 'running') return inProgress(release, reading.detail)
  if (reading.phase === 'unseen') return expectPass(facts, release, 'not reconciled yet')
  if (reading.phase === 'blocked') {
    return awaitDependencies(facts, release) ?? unblock(facts, release)
  }
  const failure = reading.phase === 'failed' ? reading.failure : undefined
  if (failure?.reason === 'SourceNotReady' && artifact)
    return askForPass(facts, release, 'unblock', 'its chart is Ready')

  const reachedChart = !failure || isReleaseOutcome(failure)
  const behind = reachedChart && awaitInputs(object)
  if (behind) return behind
  if (!failure) return done()
  if (reachedChart && !failure.stalled && hasRetriesLeft(object)) {
    return working(`helm-controller is retrying: ${classified(facts, failure).cause.summary}`, { state: 'retrying' })
  }
  // A pass that failed on its values or its chart may have read them before this revision's were applied.
  const hasInputs = valuesIdsOf(object).length > 0 || object.spec?.chartRef !== undefined
  return assessFailure(facts, release, failure, { notBefore: !reachedChart && hasInputs ? applied : undefined })
}

/** A pass that the gate asked for has found the chart wanting. */
const insistsOnChart = ({ reading, passes }: ObjectState): boolean =>
  reading.phase === 'failed' && reading.failure.reason === 'SourceNotReady' && passes.freshSince >= 0

/** A template's chart follows from the release's own spec, unless it is built from the gate's source. */
function needsChart(facts: Facts, { object, reading }: ObjectState): boolean {
  const repository = object.spec?.chart?.spec?.sourceRef
  if (!repository || upstreamOf(facts, referenceId(object, repository))) return true
  return reading.phase === 'failed' && ['SourceNotReady', 'ArtifactFailed'].includes(reading.failure.reason)
}

/** A change to `valuesFrom` neither bumps the generation nor wakes the release, and the values may not be read. */
function awaitValues(facts: Facts, release: ObjectState, appliedTick: number): Standing | undefined {
  const ids = valuesIdsOf(release.object)
  if (ids.length === 0 || release.passes.freshSince >= appliedTick) return undefined
  const detail = 'has not acted on its current values yet'
  const changedAt = facts.lookUp({ about: 'lastChange', occasion: appliedTick, ids })
  if (changedAt === undefined) return working(detail)
  const deployedAt = lastDeployedAt(release.object)
  if (changedAt < deployedAt) return undefined
  // Times are whole seconds. A tie is a release made from those values, unless this revision arrived in that second too.
  const madeTogether = changedAt === deployedAt && Math.abs(changedAt - (facts.target?.arrivedAt ?? changedAt)) >= 1000
  // With no way to ask for a pass, values that no layer applies are taken not to be this deploy's.
  const suffices = madeTogether || ids.every((id) => facts.holdersOf(id).length === 0)
  return !facts.options.requestReconcile && suffices ? undefined : askForPass(facts, release, 'wake', detail)
}
