/**
 * Runs after compare/ and try/. It drops the problems that follow from an invalid layer or release, adds those of
 * stuck layers, and marks which are unproven and which block the change.
 */
import { type Change, idOf } from '../findings.ts'
import type { Builds } from './build/index.ts'
import { stuckLayerProblems } from './compare/layer-problems.ts'
import type { Problem } from './problems.ts'

interface StageResults {
  comparisonProblems: Problem[]
  dryRunProblems: Problem[]
  changes: Change[]
  builds: Builds
}

export function finalProblems({ comparisonProblems, dryRunProblems, changes, builds }: StageResults): Problem[] {
  const { after, layers, hasBase, layerAround } = builds
  // Flux never acts on a layer or a release whose own manifest is invalid, so what would follow from it is dropped.
  const invalid = new Set(
    dryRunProblems.flatMap((it) =>
      it.code === 'apply-refused' && it.cause.cause === 'invalid-field' ? idOf(it.object) : [],
    ),
  )
  const subjectsOf = (it: Problem): string[] => {
    if (it.code === 'data-loss')
      return it.reason.how === 'reinstalled' || it.reason.how === 'upgraded' ? [it.holder] : []
    if (it.code === 'dependency-circular' || it.code === 'prune-race') return []
    if (it.code === 'declared-twice') return it.appliers
    return ['applier' in it ? it.applier : 'object' in it ? idOf(it.object) : it.layer]
  }
  const isMoot = (it: Problem) => subjectsOf(it).some((id) => invalid.has(id))
  const problems = [
    ...comparisonProblems.filter((it) => !isMoot(it)),
    ...dryRunProblems.filter((it) => !isMoot(it) || ('object' in it && invalid.has(idOf(it.object)))),
  ]

  const changedLayers = new Set(changes.map(({ layer }) => layerAround(layer)))
  const accountedFor = new Set([...changes.map(({ object }) => idOf(object)), ...problems.map(({ layer }) => layer)])
  const stuck = stuckLayerProblems(builds, changedLayers, accountedFor).filter((it) => !isMoot(it))

  return [...problems, ...stuck].map((problem) => {
    const { layer, alreadyFailing } = problem
    const affected = after.affected.get(layer)
    const isEdited =
      changedLayers.has(layer) ||
      (problem.code === 'build-failed' && affected?.recipe.key !== affected?.baseRecipe?.key)
    // A suspended layer may have been left broken on purpose, so only what the change does to it counts.
    const isSuspended = (affected?.layer ?? layers.get(layer))?.spec?.suspend
    const mayBeOld = alreadyFailing || (!hasBase && after.liveLayers.get(layer)?.spec?.suspend)
    return {
      ...problem,
      ...(isSuspended && mayBeOld && { unproven: true }),
      ...(alreadyFailing && isEdited && { blocksChange: true }),
    }
  })
}
