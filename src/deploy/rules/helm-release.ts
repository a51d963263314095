/**
 * The rule for a HelmRelease that a judged layer applies: whether it has been released with this deploy's spec, values
 * and chart.
 */
import { conditionOf } from '../../flux/conditions.ts'
import { configIdsOf } from '../../flux/config.ts'
import { type FluxObject, isSuspended, referenceId } from '../../flux/objects.ts'
import { isReleaseOutcome } from '../../flux/reading.ts'
import {
  attempted,
  chartIdOf,
  hasRetriesLeft,
  isUninstallingUpgrade,
  lastDeployedAt,
  missedPinnedVersion,
} from '../../flux/release.ts'
import type { ObjectState } from '../state/object.ts'
import { done, failed, type Standing, waiting, working } from '../state/standing.ts'
import { isOfDeploy } from '../state/target.ts'
import { ancestorsOf, appliedAt, changedAt, hasChangedSpec, mayBeOfDeploy, parentsOf } from './applied.ts'
import { artifactOf, awaitChart, chartWarnings, editsOf, gitChartOf } from './chart.ts'
import { awaitConfig } from './config.ts'
import { awaitDependencies, unblock } from './dependencies.ts'
import type { Facts } from './facts.ts'
import { assessFailure, classified, inProgress, suspendedOrTerminating } from './failure.ts'
import { pendingParents } from './parents.ts'
import { expectPass } from './requests.ts'
import { upstreamOf } from './upstream.ts'

export function assessHelmRelease(facts: Facts, release: ObjectState): Standing {
  const { id, object, reading, history } = release
  const chartId = chartIdOf(object)
  const inputs = chartId ? [id, chartId] : [id]
  const chart = chartId && needsChart(facts, release) ? facts.get(chartId) : undefined
  const parents = pendingParents(facts, inputs)
  if (parents.length > 0) return waiting(parents)
  if (isSuspended(object) && history.terminatingSince === undefined) return assessSuspendedRelease(facts, release)
  const unavailable = suspendedOrTerminating(facts, release) ?? (chart && awaitChart(facts, chart, lacksChart(release)))
  if (unavailable) return unavailable

  const awaitInputs = (state: FluxObject) =>
    chart && !usedChart(facts, release, state, chart)
      ? expectPass(facts, release, `has not acted on ${artifactOf(chart)?.revision} yet`)
      : awaitConfig(facts, release)
  // A release that was Ready with the change stays done through an interval pass, or one for a later commit.
  const isRoutine =
    reading.phase === 'blocked' ||
    (reading.phase === 'running' && (conditionOf(object, 'Ready')?.status === 'True' || facts.target?.superseded))
  if (isRoutine && history.lastReady && !awaitInputs(history.lastReady)) return released(facts, object)

  if (reading.phase === 'running') return inProgress(release, reading.detail)
  if (reading.phase === 'unseen') return expectPass(facts, release, 'not reconciled yet')
  if (reading.phase === 'blocked') return awaitDependencies(facts, release) ?? unblock(facts, release)
  if (reading.phase !== 'failed') return awaitInputs(object) ?? released(facts, object)

  const { failure } = reading
  const artifact = artifactOf(chart)
  if (failure.reason === 'SourceNotReady' && artifact) {
    // A chart wakes its release, unless it has the version that was tried last.
    return expectPass(facts, release, 'its chart is Ready', !attempted(object, artifact))
  }
  if (!isReleaseOutcome(failure)) {
    // A pass that failed on its values or its chart may have read them before this revision's were applied.
    const hasInputs = object.spec?.valuesFrom?.length || object.spec?.chartRef
    const notBefore = hasInputs ? appliedAt(facts, ancestorsOf(facts, inputs)) : undefined
    return assessFailure(facts, release, failure, { notBefore })
  }
  if (!failure.stalled && hasRetriesLeft(object)) {
    return working(`helm-controller is retrying: ${classified(facts, failure).cause.summary}`, { state: 'retrying' })
  }
  // An uninstall deletes claims, which the report must tell of.
  if (!failure.stalled && isUninstallingUpgrade(object)) return working('uninstalling after a failed upgrade')
  return awaitInputs(object) ?? assessFailure(facts, release, failure)
}

function released(facts: Facts, release: FluxObject): Standing {
  const warnings = chartWarnings(facts, release)
  return warnings ? { ...done(), warnings } : working('looking its chart up', { activity: 'checking' })
}

/** Whether a state of the release comes from the chart's present artifact, or from another that has the change. */
function usedChart(facts: Facts, release: ObjectState, state: FluxObject, chart: ObjectState): boolean {
  const artifact = artifactOf(chart)
  if (!artifact) return true
  if (chart.history.artifacts.some((it) => isOfDeploy(facts, it.builtFrom) && attempted(state, it))) return true
  const parents = [release.id, chart.id].flatMap((id) => parentsOf(facts, id))
  return attempted(state, artifact) ?? release.passes.freshAfterTick >= appliedAt(facts, parents).tick
}

/** A chart that has stalled keeps its old artifact while it tries again, and a pass would release that one. */
const lacksChart = ({ object, reading }: ObjectState): boolean =>
  (reading.phase === 'failed' && reading.failure.reason === 'SourceNotReady') || missedPinnedVersion(object)

/** A template's chart follows from the release's own spec, unless it is built from the gate's source. */
function needsChart(facts: Facts, release: ObjectState): boolean {
  const { object, reading } = release
  const repository = object.spec?.chart?.spec?.sourceRef
  if (!repository || upstreamOf(facts, referenceId(object, repository))) return true
  return lacksChart(release) || (reading.phase === 'failed' && reading.failure.reason === 'ArtifactFailed')
}

/** A suspended release is red only if this deploy has something for it: a spec, values or a chart. */
function assessSuspendedRelease(facts: Facts, release: ObjectState): Standing {
  const changes = [hasNewSpec(facts, release), hasNewValues(facts, release), hasNewChart(facts, release)]
  if (changes.includes(true)) return failed({ id: release.id, code: 'suspended' }, 'suspended')
  if (changes.includes(undefined)) return working('suspended')
  return {
    ...done('suspended, and not changed by this deploy'),
    state: 'suspended',
    warnings: [{ code: 'release-suspended' }],
  }
}

function hasNewSpec(facts: Facts, release: ObjectState): boolean | undefined {
  const isChanged = hasChangedSpec(facts, release)
  if (!isChanged) return isChanged
  const time = changedAt(facts, [release.id], false)
  return time === undefined ? undefined : isUnreleased(facts, release.object, time)
}

/** A write from before the last release is not this deploy's, even where the start of the deploy is unknown. */
const isUnreleased = (facts: Facts, release: FluxObject, time: number) =>
  mayBeOfDeploy(facts, time) && !(time < lastDeployedAt(release))

function hasNewValues(facts: Facts, { object }: ObjectState): boolean | undefined {
  const ids = configIdsOf(object).filter((id) => facts.holdersOf(id).length > 0)
  const times = ids.map((id) => changedAt(facts, [id], true))
  return times.includes(undefined) ? undefined : times.some((time) => isUnreleased(facts, object, time ?? Number.NaN))
}

function hasNewChart(facts: Facts, { object }: ObjectState): boolean | undefined {
  const inGit = gitChartOf(facts, object)
  if (inGit) {
    const edits = editsOf(facts, inGit)
    return edits && edits !== 'unknown' && edits.length > 0
  }
  const chart = object.spec?.chartRef && facts.get(chartIdOf(object) ?? '')
  if (!chart) return false
  const artifact = artifactOf(chart)
  const isReleased = chart.reading.phase === 'ready' && artifact && attempted(object, artifact)
  return !isReleased && hasChangedSpec(facts, chart)
}
