import type { RunContext } from '../context.ts'
import type { Cluster } from '../kube/cluster.ts'
import { selector } from '../settings/selection.ts'
import { diagnose } from './diagnostics.ts'
import { followFlux } from './follow.ts'
import { resolveOptions } from './options.ts'
import { type DeployOutcome, expectedText } from './outcome.ts'
import { followRollouts } from './rollouts/follow.ts'
import { WarningEvents } from './warning-events.ts'

/** Waits for the deploy to end. For `prune` alone it only looks, since that needs no more than the layers. */
export async function followDeploy(context: RunContext, cluster: Cluster): Promise<DeployOutcome> {
  const { checks } = context.settings
  const warnings = new WarningEvents(cluster)
  const snapshot = !checks.includes('reconcile') && !checks.includes('rollout')
  const passive = snapshot && { requestReconcile: false, retryWindowMs: 0, helmReleases: selector('none') }
  const options = { ...(await resolveOptions(context, cluster)), ...passive }
  context.progress.note(`Judging ${expectedText(options)} on ${options.source}`)
  const following = { options, warnings, snapshot }
  const { flux, rollouts } = checks.includes('rollout')
    ? await followRollouts(context, cluster, following)
    : { flux: await followFlux(context, cluster, following), rollouts: undefined }

  const readsPrunes = checks.includes('prune') && flux.ending.by !== 'error' && !context.interrupt.aborted
  const [diagnoses, failedPrunes] = await Promise.all([
    diagnose(cluster, flux),
    (readsPrunes ? warnings.failedPrunes(flux) : Promise.resolve([])).then(
      (events) => ({ events }),
      (error: unknown) => ({ error }),
    ),
  ])
  return { ...flux, diagnoses, failedPrunes, rollouts }
}
