/** Follows the deploy once, and has each chosen check read the outcome. */
import type { RunContext } from '../context.ts'
import { followDeploy } from '../deploy/index.ts'
import { type DeployOutcome, expectedText, isReady } from '../deploy/outcome.ts'
import type { CheckName, Deploy } from '../findings.ts'
import type { Cluster } from '../kube/cluster.ts'
import { ALREADY_FAILING, exclusionOf } from './advice.ts'
import type { DeployFinding } from './deploy-finding.ts'
import { withPaths } from './locate/paths.ts'
import type { PlacedFinding } from './locate/place.ts'
import { checkPrune } from './prune/index.ts'
import { checkReconcile, problemFindings } from './reconcile/index.ts'

/** Takes the error that kept some checks from being carried out. */
export type GiveUp = (checks: CheckName[], error: unknown) => void

export async function checkDeploy(
  context: RunContext,
  cluster: Cluster,
  giveUp: GiveUp,
): Promise<{ findings: PlacedFinding[]; deploy: Deploy }> {
  const { checks, warnOnly } = context.settings
  const deploy = await followDeploy(context, cluster)
  const { ending } = deploy
  if (ending.by === 'error') giveUp(['reconcile', 'prune'], ending.error)

  async function prune(): Promise<DeployFinding[]> {
    if (!checks.includes('prune') || ending.by === 'error' || context.interrupt.aborted) return []
    return checkPrune(context, cluster, deploy).catch((error) => {
      giveUp(['prune'], error)
      return []
    })
  }

  function conclude(all: DeployFinding[]) {
    const live = new Map([...deploy.objects].map(([id, { object }]) => [id, object]))
    const findings = all.map(({ refusedPruneOf: _layer, ...finding }) => finding)
    return { findings: withPaths(findings, live, deploy.options.source), deploy: summarise(deploy) }
  }

  if (checks.includes('reconcile')) {
    const [reconciled, pruned] = [checkReconcile(context, deploy), await prune()]
    return conclude(warnOnly.includes('prune') ? [...reconciled, ...pruned] : mergeRefusedPrunes(reconciled, pruned))
  }
  if (ending.by === 'stopped') giveUp(['prune'], context.signal.reason)
  const unclear = ending.by === 'verdict' ? problemFindings(deploy) : []
  return conclude([...unclear.map((it) => ({ ...it, check: 'prune' as const })), ...(await prune())])
}

/** One refused delete is one error: the prune check's, which names the object and inherits what the other knew. */
function mergeRefusedPrunes(reconciled: DeployFinding[], pruned: DeployFinding[]): DeployFinding[] {
  const merged = [...pruned]
  const kept = reconciled.filter(({ refusedPruneOf: layer, blocked, alreadyFailing }) => {
    const index = merged.findIndex((it) => it.severity === 'error' && it.refusedPruneOf === layer)
    const twin = merged[index]
    if (!layer || !twin) return true
    const message = `${twin.message} ${ALREADY_FAILING}`
    const advice = `${twin.advice} ${exclusionOf(layer)}`
    const history = alreadyFailing && twin.code === 'prune-blocked' && { alreadyFailing, message, advice }
    merged[index] = { ...twin, blocked, ...history }
    return false
  })
  return [...kept, ...merged]
}

function summarise(deploy: DeployOutcome): Deploy {
  const { options, target, objects, departed, layers } = deploy
  return {
    source: options.source,
    revision: target?.revision ?? '',
    supersedes: target?.superseded ? expectedText(options) : undefined,
    ready: isReady(deploy),
    retries: [...objects.values(), ...departed].reduce((sum, { attempts }) => sum + attempts.retries, 0),
    layers,
  }
}
