/**
 * The `reconcile` check. It turns a deploy's outcome into findings: one error for each cause, with the layers that it
 * holds up listed under it.
 */

import type { RunContext } from '../../context.ts'
import type { DeployOutcome } from '../../deploy/outcome.ts'
import { wasAlreadyFailing } from '../../deploy/rules/already-failing.ts'
import { type FailureProblem, isFailureProblem, type Problem } from '../../deploy/state/standing.ts'
import { refOfId } from '../../flux/objects.ts'
import { type Group, groupBy } from '../../lists.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { heldUp, parentOf } from '../deploy-layers.ts'
import type { DetailsByLayer } from './details.ts'
import { failureFinding, recoveryFindings, sameCauseKey } from './failure.ts'
import { type LayerProblem, layerFinding } from './layer.ts'
import { remarksOn, timeoutFinding } from './remarks.ts'
import { isSourceProblem, sourceFinding } from './source.ts'

export function checkReconcile(context: RunContext, deploy: DeployOutcome, details: DetailsByLayer): DeployFinding[] {
  const errors = problemFindings(deploy, details)
  const explained = new Set([...deploy.problems.map(({ id }) => id), ...errors.flatMap(({ blocked }) => blocked ?? [])])
  const unfinished = deploy.unfinished.filter(({ id }) => !explained.has(id))
  const timedOut =
    deploy.ending.by === 'stopped' && !context.interrupt.aborted && (errors.length === 0 || unfinished.length > 0)
  return [
    ...errors,
    ...(timedOut ? [timeoutFinding(context, unfinished, { outage: deploy.outage, isUnserved: !deploy.target })] : []),
    ...recoveryFindings([...deploy.objects.values()]),
    ...remarksOn(context, deploy),
  ]
}

export function problemFindings(deploy: DeployOutcome, details: DetailsByLayer): DeployFinding[] {
  const { problems } = deploy
  const failing = new Set(problems.filter(({ code }) => code !== 'dependency-stuck').map(({ id }) => id))
  // A stuck dependency that has an error of its own needs no second one.
  const reported = problems.filter(({ code, id }) => code !== 'dependency-stuck' || !failing.has(id))
  // Several layers can have the same problem, such as that of a chart which they share.
  const distinct = groupBy(reported, (it) => `${it.id} ${keyOf(it)}`).map(([first]) => first)
  const heldUpBy = heldUp(deploy)
  return groupBy(distinct, keyOf).map((group) => {
    const finding = findingOf(deploy, group, details)
    const blocked = blockedBy(group, heldUpBy)
    return blocked.length > 0 ? { ...finding, blocked } : finding
  })
}

/** What a group of problems holds up, less the objects that its finding names anyway. */
function blockedBy(group: Group<Problem>, heldUpBy: (roots: string[]) => string[]): string[] {
  const [first] = group
  if (isSourceProblem(first)) return []
  const roots = group.map(({ id }) => id)
  const own = first.code === 'dependency-circular' ? first.cycle : [first.id]
  const named = new Set(isFailureProblem(first) ? roots : own)
  return heldUpBy(roots).filter((id) => !named.has(id))
}

function keyOf(problem: Problem): string {
  if (isFailureProblem(problem)) return sameCauseKey(problem)
  if (problem.code === 'dependency-circular') return problem.cycle.toSorted().join()
  return `${problem.code} ${problem.code === 'dependency-missing' ? problem.dependency : problem.id}`
}

function findingOf(deploy: DeployOutcome, group: Group<Problem>, details: DetailsByLayer): DeployFinding {
  const { objects, options, standings } = deploy
  const [problem] = group
  const object = objects.get(problem.id)?.object
  if (isSourceProblem(problem)) return sourceFinding(problem, object, options)
  if (!isFailureProblem(problem)) return layerFinding(problem as LayerProblem, object, options)

  const failures = group as Group<FailureProblem>
  const alreadyFailing = failures.every(({ id, failure }) => {
    const failing = objects.get(id)
    return failing && wasAlreadyFailing(deploy, failing, failure, details.get(id)?.events ?? [])
  })
  // A chart or a generator fails on behalf of the layers that need it.
  const consumers = [...standings].filter(([, it]) => it.role === 'layer' && it.problem?.id === problem.id)
  const layerId = consumers.some(([id]) => id === problem.id) ? problem.id : (consumers[0]?.[0] ?? problem.id)
  const finding = failureFinding(failures, { object, layerId, alreadyFailing, context: options.context })
  // A release's manifest may be one of several that can't be told apart.
  const parent = layerId.startsWith('HelmRelease/') && parentOf(deploy, layerId)
  const layers = (parent ? [layerId, parent] : [layerId]).map((id) => ({
    object: refOfId(id),
    error: problem.failure.message,
  }))
  return {
    ...finding,
    evidence: [...(finding.evidence ?? []), ...(details.get(problem.id)?.unhealthy ?? [])],
    places: [...(finding.places ?? []), ...layers],
    failing: failures.map(({ id }) => id),
    refusedPruneOf: problem.failure.reason === 'PruneFailed' ? problem.id : undefined,
  }
}
