/**
 * Follows the deploy once, has `reconcile`, `prune` and `rollout` word its outcome, and joins their findings so that
 * one cause is one error.
 */
import type { RunContext } from '../context.ts'
import { followDeploy } from '../deploy/index.ts'
import { expectedText } from '../deploy/options.ts'
import type { DeployOutcome } from '../deploy/outcome.ts'
import { type CheckName, DEPLOY_CHECKS, type Deploy, idOf, type ObjectRef, type Results } from '../findings.ts'
import { withholdForLayers } from '../flux/withhold.ts'
import type { Cluster } from '../kube/cluster.ts'
import { withLocations } from '../locate/checkout.ts'
import { isSoftened, type WarnOnly } from '../settings/warn-only.ts'
import { ALREADY_FAILING, exclusionOf } from './advice.ts'
import { withBlockedChanges } from './blocked-change.ts'
import type { DeployFinding } from './deploy-finding.ts'
import { isReady } from './deploy-layers.ts'
import { checkPrune } from './prune/index.ts'
import { lookUpDetails } from './reconcile/details.ts'
import { checkReconcile, problemFindings } from './reconcile/index.ts'
import { listChanges } from './rollout/changes-list.ts'
import { checkRollout } from './rollout/index.ts'
import { runningOfLayer } from './rollout/running.ts'

/** Takes the error that kept some checks from being carried out. */
export type GiveUp = (checks: readonly CheckName[], error: unknown) => void

export async function checkDeploy(
  context: RunContext,
  cluster: Cluster,
  giveUp: GiveUp,
  retired: ObjectRef[],
): Promise<Results> {
  const { settings, interrupt } = context
  const { checks, warnOnly } = settings
  const deploy = await followDeploy(context, cluster)
  const { ending, rollouts } = deploy
  if (ending.by === 'error') giveUp(DEPLOY_CHECKS, ending.error)
  else if (rollouts?.cutShort?.by === 'error') giveUp(['rollout'], rollouts.cutShort.error)

  async function prune(): Promise<DeployFinding[]> {
    if (!checks.includes('prune') || ending.by === 'error' || interrupt.aborted) return []
    return checkPrune(context, cluster, deploy).catch((error) => {
      giveUp(['prune'], error)
      return []
    })
  }

  const [details, pruned] = await Promise.all([lookUpDetails(cluster, deploy), prune()])
  const rolledOut = rollouts && checkRollout(context, deploy, rollouts, retired)
  // Time may have run out before it was even known what to wait for.
  const hasNoRolloutError = !rolledOut?.findings.some(({ severity }) => severity === 'error')
  if (rollouts?.cutShort?.by === 'stopped' && isReady(deploy) && hasNoRolloutError)
    giveUp(['rollout'], context.signal.reason)

  function reconcile(): DeployFinding[] {
    const findings = checkReconcile(context, withoutExplained(deploy, rolledOut?.explained), details)
    const detailed = findings.map((finding) => withDetails(finding, deploy))
    if (checks.includes('reconcile')) return detailed
    // What Flux did not apply has not rolled out.
    if (checks.includes('rollout'))
      return detailed.map((finding) => (finding.check === 'reconcile' ? { ...finding, check: 'rollout' } : finding))
    if (ending.by === 'stopped') giveUp(['prune'], context.signal.reason)
    return ending.by === 'verdict' ? problemFindings(deploy, details).map((it) => ({ ...it, check: 'prune' })) : []
  }

  const ofFlux = mergeRefusedPrunes(reconcile(), pruned, warnOnly)
  const all = await withBlockedChanges(context, deploy, [...(rolledOut?.findings ?? []), ...ofFlux])
  const findings = all.map(({ refusedPruneOf: _layer, failing: _failing, ...finding }) => finding)
  const live = new Map([...deploy.objects].map(([id, { object }]) => [id, object]))
  const findLayer = (id: string) => live.get(id) ?? deploy.departed.find((it) => it.id === id)?.object
  const located = await withLocations(context, findings, live, deploy.options.source)
  return {
    findings: located.map((it) => withholdForLayers(it, findLayer)),
    deploy: summarise(deploy),
    ...(rollouts && listChanges(rollouts)),
  }
}

/** The outcome without the layers whose failure or lateness a rollout's error already explains. */
function withoutExplained(deploy: DeployOutcome, explained = new Set<string>()): DeployOutcome {
  const unfinished = deploy.unfinished.filter(({ id }) => !explained.has(id))
  const isAllExplained = deploy.ending.by === 'stopped' && explained.size > 0 && unfinished.length === 0
  const problems = deploy.problems.filter(({ id }) => !explained.has(id))
  return { ...deploy, problems, unfinished, ending: isAllExplained ? { by: 'abandoned' } : deploy.ending }
}

/** Adds to the error of a layer what it runs now, and the file that it could not build. */
function withDetails(finding: DeployFinding, { objects, rollouts }: DeployOutcome): DeployFinding {
  const layer = finding.object && objects.get(idOf(finding.object))
  if (finding.severity !== 'error' || layer?.reading.phase !== 'failed') return finding
  const { reason, message } = layer.reading.failure
  const isUnbuilt =
    layer.object.kind === 'Kustomization' && (reason === 'BuildFailed' || finding.cause === 'missing-path')
  return {
    ...finding,
    ...(rollouts && !finding.alreadyFailing && { running: runningOfLayer(layer, rollouts) }),
    ...(isUnbuilt && { places: [{ buildError: message, layer: layer.id }] }),
  }
}

/** One refused delete is one error: the prune check's, which names the object and inherits what the other knew. */
function mergeRefusedPrunes(reconciled: DeployFinding[], pruned: DeployFinding[], warnOnly: WarnOnly): DeployFinding[] {
  const merged = [...pruned]
  const kept: DeployFinding[] = []
  for (const finding of reconciled) {
    const { refusedPruneOf: layer, blocked, alreadyFailing } = finding
    const index = merged.findIndex(
      (it) => it.severity === 'error' && it.refusedPruneOf === layer && !isSoftened(it, warnOnly),
    )
    const ofPrune = merged[index]
    if (!layer || !ofPrune) {
      kept.push(finding)
      continue
    }
    const message = `${ofPrune.message} ${ALREADY_FAILING}`
    const advice = `${ofPrune.advice} ${exclusionOf(layer)}`
    const history = alreadyFailing && ofPrune.code === 'prune-blocked' && { alreadyFailing, message, advice }
    merged[index] = { ...ofPrune, blocked, ...history }
  }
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
