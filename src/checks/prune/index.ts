/**
 * The `prune` check. Through Flux 2.8 a refused delete is forgotten and the next pass succeeds, so a later success
 * proves nothing. The steps are `events.ts`, `failed-prunes.ts`, `leftovers.ts` and `findings.ts`.
 */

import type { RunContext } from '../../context.ts'
import type { DeployOutcome } from '../../deploy/outcome.ts'
import type { Cluster } from '../../kube/cluster.ts'
import { groupBy, mapAtMost } from '../../lists.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { sharesRevisions } from '../deploy-layers.ts'
import { failedPruneEvents } from './events.ts'
import { deployTestOf, layersThatFailedToPrune, refusalsIn } from './failed-prunes.ts'
import { leftoverFinding, unnamedFinding } from './findings.ts'
import { type Leftover, leftoverOf } from './leftovers.ts'

const LOOK_UPS_AT_ONCE = 8

const sameFindingKey = ({ found, thisDeploy, cause }: Leftover) =>
  JSON.stringify([found.state, found.state === 'kept' || thisDeploy, cause])

export async function checkPrune(
  { settings }: RunContext,
  cluster: Cluster,
  deploy: DeployOutcome,
): Promise<DeployFinding[]> {
  const byLayer = layersThatFailedToPrune(deploy, await failedPruneEvents(cluster, deploy))
  const all = byLayer.flatMap(({ failedPrunes }) => failedPrunes)
  const isThisDeploy = deployTestOf(deploy, all)
  // The deploy may have added or removed the very kinds that are to be looked up.
  if (byLayer.length > 0) cluster.forgetDiscovery()

  const results: DeployFinding[] = []
  for (const prunes of byLayer) {
    const { id, layer, failedPrunes } = prunes
    // Flux keeps trying this delete, and the reconcile check reports it if that is in vain.
    const isRetrying =
      settings.checks.includes('reconcile') &&
      layer?.attempts.transient &&
      deploy.standings.get(id)?.activity === 'working'
    const byRevision = layer !== undefined && sharesRevisions(deploy, layer.object)
    const { refusals, unnamed } = refusalsIn(failedPrunes, (failedPrune) => isThisDeploy(failedPrune, byRevision))
    const lookedUp = await mapAtMost(LOOK_UPS_AT_ONCE, refusals, (it) => leftoverOf(cluster, deploy, prunes, it))
    const leftovers = lookedUp
      .filter((it) => it !== undefined)
      .filter(({ found }) => !(isRetrying && found.state === 'kept'))
    const findings = groupBy(leftovers, sameFindingKey).map((group) => leftoverFinding(id, group, settings))
    const lastUnnamed = unnamed.findLast(({ thisDeploy }) => thisDeploy)
    if (lastUnnamed) findings.push(unnamedFinding(id, lastUnnamed, settings))
    results.push(...findings.map((finding) => ({ ...finding, refusedPruneOf: id })))
  }
  return results
}
