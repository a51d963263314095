/** The third stage. It works out from the builds what Flux would create, alter and delete, and what is wrong with that. */

import { idOf } from '../../findings.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { objectId } from '../../flux/objects.ts'
import { at } from '../../repo/values.ts'
import type { Builds } from '../build/index.ts'
import { DEFINITION, isDefinition, isFlux } from '../kinds.ts'
import { type Problem, placesOf } from '../problems.ts'
import type { Retrier } from '../retrier.ts'
import type { ChangeSet } from '../view.ts'
import { isRemote } from './appliers.ts'
import { changeSetOf } from './change-set.ts'
import { cycleProblems } from './cycles.ts'
import { Deletions } from './deletions.ts'
import { type Edit, editsOf, isOfThisChange } from './edits.ts'
import { fluxReferenceProblems } from './flux-references.ts'
import { gapsOf } from './gaps.ts'
import { buildProblems, releaseNameProblems, releaseProblems } from './layer-problems.ts'
import { suppliersOf } from './suppliers.ts'

export interface Comparison {
  /** Every edit and deletion, whether or not its layer is selected. */
  edits: Edit[]
  deletions: Deletions
  /** Its `changed` has only the objects of selected layers. */
  changeSet: ChangeSet
  problems: Problem[]
  gaps: string[]
}

/** A layer's own manifest is judged with it, whichever layer applies that. */
export const isEditSelected = ({ layer, ref }: Edit, isSelected: (id: string) => boolean): boolean =>
  isSelected(layer) || (isFlux(ref, 'Kustomization') && isSelected(idOf(ref)))

export async function compare(
  builds: Builds,
  retrier: Retrier,
  isSelected: (id: string) => boolean,
): Promise<Comparison> {
  const { after, releases, current, layerAround } = builds
  const deletions = new Deletions(builds)
  await deletions.plan()
  const edits = await editsOf(builds, deletions.all)
  const suppliers = await suppliersOf(builds, edits)
  const changeSet = changeSetOf(edits, deletions.all, suppliers, builds)
  const changed = changeSet.changed.filter(({ applier }) => isSelected(applier) && isSelected(layerAround(applier)))

  const affected = new Set([
    ...edits.filter(({ applier }) => !isRemote(applier)).map(({ ref }) => idOf(ref)),
    ...[...after.affected.values()].filter(({ applied }) => !applied).map(({ id }) => id),
  ])
  const gone = deletions.all.filter((it) => it.action === 'deleted' && !it.unproven && !isRemote(it.holder))
  const deleted = new Set(gone.map(({ ref }) => inventoryId(ref)).filter((id) => releases.declarersOf(id).length === 0))
  /** Whether something in the change, other than this release, may install CRDs. */
  const mayAddApis = (id: string) =>
    edits.some(({ ref }) => isDefinition(ref)) ||
    suppliers.some((it) => it.id !== id && it.mayCreate({ ...DEFINITION, name: '' }))
  const ofReleases = await Promise.all(
    [...releases.affected.values()].map((it) => releaseProblems(it, current, mayAddApis(it.id))),
  )
  const problems = [
    ...[...after.affected.values()].flatMap((layer) => buildProblems(layer, retrier)),
    ...(await fluxReferenceProblems(builds, changeSet, { affected, deleted })),
    ...ofReleases.flat(),
    ...releaseNameProblems(builds),
    ...edits.filter(isOfThisChange).flatMap(manifestProblems),
  ]
  return {
    edits,
    deletions,
    changeSet: { ...changeSet, changed },
    problems: [
      ...problems.filter(({ layer }) => isSelected(layer)),
      ...cycleProblems(builds, affected).filter(({ cycle }) => cycle.map(layerAround).some(isSelected)),
    ],
    gaps: gapsOf(builds, edits, deletions.all, isSelected),
  }
}

/** What is wrong with an object though the API server would take it. */
function manifestProblems({ ref: object, layer, applier, encrypted, rivals }: Edit): Problem[] {
  const about = { layer, object, places: placesOf(object, objectId(applier)) }
  const problems: Problem[] = []
  if (encrypted && !at(applier.spec, 'decryption')) problems.push({ ...about, code: 'not-decrypted' })
  if (rivals.length > 0)
    problems.push({ ...about, code: 'declared-twice', appliers: [objectId(applier), ...rivals].sort() })
  return problems
}
