/**
 * The pipeline before the merge, for one cluster. source/ has read the files, and then come build/, compare/ and try/.
 * Last, changes.ts lists the changes, and final-problems.ts settles what is reported. `rehearse` and `render` differ
 * only in `current`, which answers "what exists now?".
 */
import type { RunContext } from '../context.ts'
import type { Change, ObjectRef } from '../findings.ts'
import { inventoryId } from '../flux/inventory.ts'
import { isKind } from '../flux/objects.ts'
import { selector } from '../settings/selection.ts'
import type { Renderer } from './build/helm/renderer.ts'
import { type Builds, build } from './build/index.ts'
import type { LayerInputs } from './build/layers.ts'
import { type Conceal, concealerOf } from './build/private-variables.ts'
import { changesOf } from './changes.ts'
import { deletionGaps, selectionGaps } from './compare/gaps.ts'
import { compare } from './compare/index.ts'
import { deletionProblems } from './compare/losses.ts'
import { type ReferenceProblem, referenceProblems } from './compare/workload-references.ts'
import { finalProblems } from './final-problems.ts'
import { type Locate, locator } from './locator.ts'
import { requireLayers } from './preconditions.ts'
import type { Problem } from './problems.ts'
import type { Retrier } from './retrier.ts'
import type { ImageProblem } from './try/images.ts'
import { type Trials, tryChange } from './try/index.ts'
import { isSupersededWarning, type PodProblem } from './try/pod-security.ts'

export interface RehearsalInputs extends LayerInputs {
  context: RunContext
  retrier: Retrier
  renderer: Renderer
  /** The objects on the retired list, whose loss is meant. */
  accepted: ObjectRef[]
}

/** What the clusters of one run have in common. */
export type SharedInputs = Omit<RehearsalInputs, 'current' | 'renderer' | 'source' | 'revisions'>

export interface Rehearsal extends Pick<Trials, 'forbidden' | 'mayTryNothing'> {
  changes: Change[]
  /** Why `changes` may lack something, a sentence each. */
  gaps: string[]
  problems: Problem[]
  workloadProblems: (ReferenceProblem | ImageProblem | PodProblem)[]
  unchecked: { images: Trials['images']['unchecked']; pods: Trials['pods']['unchecked'] }
  locate: Locate
  conceal: Conceal
  builds: Builds
  /** The id of the layer or release that would apply an object after the change. */
  applierOf(ref: ObjectRef): string | undefined
}

export async function rehearse(inputs: RehearsalInputs): Promise<Rehearsal> {
  const { context, retrier, revisions, accepted } = inputs
  const selected = {
    layers: selector(context.settings.kustomizations),
    releases: selector(context.settings.helmReleases),
  }
  const isSelected = (id: string) => (isKind(id, 'Kustomization') ? selected.layers : selected.releases).has(id)

  const builds = await build({ ...inputs, isSelected })
  requireLayers(builds, selected.layers)
  const comparison = await compare(builds, retrier, isSelected)
  const [trials, references] = await Promise.all([
    tryChange(comparison, builds, { context, retrier, isSelected }),
    referenceProblems(comparison.changeSet),
  ])

  // Only a dry run shows that `force` would delete an object, so the deletions are not complete before now.
  for (const [edit, { recreated = false }] of trials.edits) await comparison.deletions.addSideEffectsOf(edit, recreated)
  const deletions = comparison.deletions.all.filter(({ concerns }) => concerns.some(isSelected))
  const conceal = await concealerOf(builds)
  const changes = changesOf(trials, deletions, builds, conceal)
  const dryRunProblems = [...trials.deletions.values(), ...trials.edits.values()]
    .flatMap(({ problems }) => problems)
    .filter(
      (it) =>
        it.code !== 'api-warning' || !isSupersededWarning(it.object, it.message, trials.pods, comparison.changeSet),
    )
  const comparisonProblems = [...comparison.problems, ...(await deletionProblems(deletions, accepted, builds))]
  const letGo = new Set(
    comparison.deletions.all.filter((it) => it.action !== 'at-risk').map(({ ref }) => inventoryId(ref)),
  )

  return {
    changes,
    gaps: [...comparison.gaps, ...(await deletionGaps(deletions, builds)), ...selectionGaps(builds, selected.releases)],
    problems: finalProblems({ comparisonProblems, dryRunProblems, changes, builds }).filter(
      ({ code, layer }) => !code.startsWith('layer-') || isSelected(layer),
    ),
    workloadProblems: [...references, ...trials.images.problems, ...trials.pods.problems],
    unchecked: { images: trials.images.unchecked, pods: trials.pods.unchecked },
    forbidden: trials.forbidden,
    mayTryNothing: trials.mayTryNothing,
    locate: locator(builds, revisions),
    conceal,
    builds,
    applierOf: (ref) =>
      letGo.has(inventoryId(ref))
        ? undefined
        : (builds.after.layerOf(ref) ?? builds.releases.declarersOf(inventoryId(ref))[0]),
  }
}
