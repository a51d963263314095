import { configIdsOf } from '../../flux/config.ts'
import type { FluxObject } from '../../flux/objects.ts'
import { attempted, chartIdOf, lastDeployedAt } from '../../flux/release.ts'
import type { ObjectState } from '../state/object.ts'
import { artifactOf } from './chart.ts'
import { editsOf, gitChartOf } from './chart-in-git.ts'
import type { Facts } from './facts.ts'
import { changedAt, isTouched, mayBeOfDeploy } from './last-change.ts'
import { done, failed, type Standing, working } from './standing.ts'

/** A suspended release is red only if this deploy has something for it: a spec, values or a chart. */
export function assessSuspendedRelease(facts: Facts, release: ObjectState): Standing {
  const changes = [hasNewSpec(facts, release), hasNewValues(facts, release), hasNewChart(facts, release)]
  if (changes.includes(true)) return failed({ id: release.id, code: 'suspended' }, 'suspended')
  if (changes.includes(undefined)) return working('suspended')
  return {
    ...done('suspended, and not changed by this deploy'),
    state: 'suspended',
    caveats: [{ code: 'release-suspended' }],
  }
}

function hasNewSpec(facts: Facts, release: ObjectState): boolean | undefined {
  const touched = isTouched(facts, release)
  if (!touched) return touched
  const time = changedAt(facts, [release.id], false)
  return time === undefined ? undefined : isUnreleased(facts, release.object, time)
}

/** Where the start of the deploy is unknown, what has been released is still no news. */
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
  return !isReleased && isTouched(facts, chart)
}
