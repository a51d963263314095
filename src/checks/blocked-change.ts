/**
 * For `warn-only: already-failing`, which must not excuse a failure that keeps this commit's own change from deploying.
 * It runs on the finished findings of a deploy. Whatever it can't find out counts as a change.
 */
import { posix } from 'node:path'
import type { RunContext } from '../context.ts'
import type { DeployOutcome, Rollout } from '../deploy/outcome.ts'
import { isOfDeploy } from '../deploy/state/target.ts'
import { idOf } from '../findings.ts'
import { configIdsOf } from '../flux/config.ts'
import { type FluxObject, objectId, referenceId } from '../flux/objects.ts'
import { chartIdOf, isChartFile, isInPath } from '../flux/release.ts'
import { parseRevision, shaOf } from '../flux/revision.ts'
import { readCheckout } from '../locate/checkout.ts'
import { changedFiles } from '../repo/changed-files.ts'
import type { DeployFinding } from './deploy-finding.ts'
import { parentOf } from './deploy-layers.ts'

export async function withBlockedChanges(
  context: RunContext,
  deploy: DeployOutcome,
  findings: DeployFinding[],
): Promise<DeployFinding[]> {
  const mayBeExcused = ({ severity, alreadyFailing }: DeployFinding) => severity === 'error' && alreadyFailing
  if (!context.settings.warnOnly.includes('already-failing') || !findings.some(mayBeExcused)) return findings
  const isEdited = await editedLayers(context, deploy).catch(() => () => true)

  const isUnreportedFailure = ({ phase, ref, alreadyFailing }: Rollout) =>
    phase === 'failed' && !alreadyFailing && !findings.some(({ object }) => object && idOf(object) === idOf(ref))

  function awaitsChange(id: string): boolean {
    const { object, reading } = deploy.objects.get(id) ?? {}
    if (!object) return true
    // A layer that only fails its health check has applied the change, and the rollouts say whether that runs.
    if (deploy.rollouts && reading?.applied && isOfDeploy(deploy, reading.revision)) {
      return deploy.rollouts.rollouts.some((it) => it.layer === id && isUnreportedFailure(it))
    }
    return isEdited(object) || hasNewInputs(object, deploy, isEdited)
  }

  return findings.map((finding) => {
    const { failing = [], blocked = [], message } = finding
    const [waiting] = mayBeExcused(finding) ? [...failing, ...blocked].filter(awaitsChange) : []
    const why = `It still counts, because it keeps this commit's change to ${waiting} from deploying.`
    return waiting ? { ...finding, blocksChange: true, message: `${message} ${why}` } : finding
  })
}

/** Whether the deploy has changed a layer's own spec, its values or variables, or the source of its chart. */
function hasNewInputs(layer: FluxObject, deploy: DeployOutcome, isEdited: (layer: FluxObject) => boolean): boolean {
  const id = objectId(layer)
  const inputs = [id, chartIdOf(layer), ...configIdsOf(layer)]
  // A release lists itself for any new attempt, even one that the gate asked for.
  const changes = deploy.rollouts?.changes.filter((change) => change.layer !== id)
  if (changes) return changes.some(({ object }) => inputs.includes(idOf(object)))
  const parent = deploy.objects.get(parentOf(deploy, id) ?? '')
  return parent !== undefined && isEdited(parent.object)
}

/** Gives the test for whether the commit edits a file that a Kustomization builds from, or a release's chart in Git. */
async function editedLayers(context: RunContext, { options, target, objects }: DeployOutcome) {
  const live = new Map([...objects].map(([id, { object }]) => [id, object]))
  const [changed, checkout] = await Promise.all([
    changedFiles(context, shaOf(options.expected), shaOf(parseRevision(target?.previous ?? ''))),
    readCheckout(context, live, options.source),
  ])
  const present = new Set(checkout.allFiles)

  return (layer: FluxObject): boolean => {
    const chart = layer.spec?.chart?.spec ?? {}
    const isRelease = layer.kind === 'HelmRelease'
    if (isRelease && !(chart.sourceRef && referenceId(layer, chart.sourceRef) === options.source)) return false
    if (changed === 'unknown' || present.size === 0) return true
    if (isRelease) return changed.some((file) => isChartFile(chart, file))
    const built = checkout.filesOf(objectId(layer))
    return changed.some((file) => {
      const name = posix.join(context.settings.sourceRoot, file)
      // A deleted file is in no build any more, and neither is one below a path that the checkout lacks.
      return built && present.has(name) ? built.includes(name) : isInPath(file, layer.spec?.path ?? '')
    })
  }
}
