/** Through Flux 2.8 a refused delete is forgotten and the next pass succeeds, so a later success clears nothing. */
import type { RunContext } from '../../context.ts'
import { type DeployOutcome, sharesRevisions } from '../../deploy/outcome.ts'
import type { Cluster } from '../../kube/cluster.ts'
import { append, mapAtMost } from '../../lists.ts'
import type { DeployFinding } from '../deploy-finding.ts'
import { dater } from './dating.ts'
import { failedPruneEvents } from './events.ts'
import { weigh } from './evidence.ts'
import { leftoverFinding, unnamedFinding } from './findings.ts'
import { type Leftover, leftoverOf } from './leftovers.ts'
import { suspectsOf } from './suspects.ts'

const LOOK_UPS_AT_ONCE = 8

export async function checkPrune(
  { settings }: RunContext,
  cluster: Cluster,
  deploy: DeployOutcome,
): Promise<DeployFinding[]> {
  const suspects = suspectsOf(deploy, await failedPruneEvents(cluster, deploy))
  const isThisDeploy = dater(
    deploy,
    suspects.flatMap(({ sightings }) => sightings),
  )
  // The deploy may have added or removed the very kinds that are to be looked up.
  if (suspects.length > 0) cluster.forgetDiscovery()

  const results: DeployFinding[] = []
  for (const suspect of suspects) {
    const { id, layer, sightings } = suspect
    // Flux keeps trying this delete, and the reconcile check reports it if that is in vain.
    const isRetrying =
      settings.checks.includes('reconcile') &&
      layer?.attempts.streak &&
      deploy.standings.get(id)?.activity === 'working'
    const byRevision = layer !== undefined && sharesRevisions(deploy, layer.object)
    const { refusals, unnamed } = weigh(sightings, (sighting) => isThisDeploy(sighting, byRevision))
    const groups = new Map<string, [Leftover, ...Leftover[]]>()
    const leftovers = await mapAtMost(LOOK_UPS_AT_ONCE, refusals, (it) => leftoverOf(cluster, deploy, suspect, it))
    for (const leftover of leftovers) {
      if (!leftover || (isRetrying && leftover.found.state === 'kept')) continue
      const { found, thisDeploy, cause } = leftover
      append(groups, JSON.stringify([found.state, found.state === 'kept' || thisDeploy, cause]), leftover)
    }
    const findings = [...groups.values()].map((group) => leftoverFinding(id, group, settings))
    const mystery = unnamed.findLast(({ thisDeploy }) => thisDeploy)
    if (mystery) findings.push(unnamedFinding(id, mystery, settings))
    results.push(...findings.map((finding) => ({ ...finding, refusedPruneOf: id })))
  }
  return results
}
