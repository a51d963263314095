/** Lists what the change would do to each object, for the report, once all the stages have run. */
import { type Change, idOf, type ObjectRef } from '../findings.ts'
import { configIdsOf } from '../flux/config.ts'
import { inventoryId } from '../flux/inventory.ts'
import { objectId, refOf } from '../flux/objects.ts'
import { isUnaltered } from './build/alters.ts'
import { isRendered } from './build/helm/result.ts'
import type { Builds } from './build/index.ts'
import type { AffectedRelease } from './build/releases.ts'
import { withVariables } from './build/unknown.ts'
import { isRemote, type PlannedDeletion } from './compare/deletions.ts'
import { differenceOf, secretValuesIn } from './compare/differences.ts'
import type { Edit } from './compare/edits.ts'
import { isLoss } from './compare/losses.ts'
import { isFlux } from './kinds.ts'
import type { Trials } from './try/index.ts'
import type { Tried } from './try/objects.ts'

/** An object's name as the repository spells it, with its variables. */
export const asWritten = (ref: ObjectRef): ObjectRef => ({
  ...ref,
  name: withVariables(ref.name),
  namespace: ref.namespace && withVariables(ref.namespace),
})

/** `deletions` has those that a forced recreation causes too, which were found after the dry runs. */
export function changesOf(trials: Trials, deletions: PlannedDeletion[], builds: Builds): Change[] {
  const secrets = secretValuesByHolder(builds)
  const edits = [...trials.edits].filter(
    ([{ evidence, live }, { result }]) =>
      evidence === 'base' || (evidence === 'live' && !(live && result && isUnaltered(live, result))),
  )
  const changes = new Map<string, Change>()
  const keyOf = (ref: ObjectRef, applier: Edit['applier']) =>
    `${inventoryId(ref)} ${isRemote(applier) ? objectId(applier) : ''}`

  // Of what Kubernetes deletes along with an owner, only the losses are worth a line.
  for (const deletion of deletions.filter(
    (it) => it.action !== 'at-risk' && !it.pending && (!it.cascaded || isLoss(it)),
  )) {
    const { ref, holder, action, before } = deletion
    const isShown = action === 'deleted' && before && !builds.releases.withPrivateValues.has(objectId(holder))
    changes.set(keyOf(ref, holder), {
      action: action === 'deleted' ? action : 'left-running',
      object: asWritten(ref),
      layer: objectId(holder),
      notRehearsed: trials.deletions.get(deletion)?.notRehearsed,
      ...(isShown && differenceOf({ before, secrets: secrets.get(idOf(ref)) })),
    })
  }
  for (const [edit, tried] of edits)
    changes.set(keyOf(edit.ref, edit.applier), changeOfEdit(edit, tried, builds, secrets.get(idOf(edit.ref))))

  for (const affected of builds.releases.affected.values()) {
    const key = `${inventoryId(refOf(affected.release))} `
    const ofObjects = [...changes.values()].some(({ layer }) => layer === affected.id)
    const change = changeOfRelease(affected, changes.get(key), ofObjects)
    if (change) changes.set(key, change)
  }
  return [...changes.values()]
}

function changeOfEdit(edit: Edit, { recreated, notRehearsed }: Tried, builds: Builds, secrets?: Set<string>): Change {
  const { ref, applier, before, object: after, live, action } = edit
  const layer = objectId(applier)
  const next = builds.releases.affected.get(layer)?.next
  const unstable = isRendered(next) ? next.unstable.get(inventoryId(ref)) : undefined
  const difference = differenceOf({ before: before ?? live, after, unstable, secrets })
  // Lines are shown only where a build is compared with a build, since a live object may hold values from Secrets.
  const isShown = (before || action === 'created') && !builds.releases.withPrivateValues.has(layer)
  const isUnseen = isFlux(ref, 'HelmRelease') && (applier.kind === 'HelmRelease' || isRemote(applier))
  return {
    action: recreated ? 'recreated' : action,
    object: asWritten(ref),
    layer,
    notRehearsed,
    ...(isShown ? difference : { versions: difference.versions }),
    ...(isUnseen && { notRendered: isRemote(applier) ? 'it is in another cluster' : 'it comes from a chart' }),
  }
}

/** A release changes with its chart or its values too, though its own manifest may stay the same. */
function changeOfRelease(
  affected: AffectedRelease,
  listed: Change | undefined,
  changesObjects: boolean,
): Change | undefined {
  const { release, layer, base, next, reinstalled, unreleasedEdit } = affected
  const notRendered = isRendered(next) ? next.allDependOnUnknown : 'skipped' in next ? next.skipped : undefined
  const from = isRendered(base) ? base.chart.version : undefined
  const chart = isRendered(next) && next.chart.version !== from ? next.chart : undefined
  if (!listed && (unreleasedEdit || !(changesObjects || chart || notRendered || reinstalled || 'failure' in next)))
    return undefined
  const versions = chart && [{ of: 'chart' as const, name: chart.name, from, to: chart.version }]
  return {
    ...(listed ?? { action: 'changed', object: asWritten(refOf(release)), layer }),
    ...(reinstalled && { action: 'recreated' }),
    ...(versions && { versions, onlyNoise: undefined }),
    notRendered,
  }
}

/** The values that a chart puts into Secrets, by the ids of the release and the ConfigMaps that give them. */
function secretValuesByHolder({ releases }: Builds): Map<string, Set<string>> {
  const secrets = new Map<string, Set<string>>()
  for (const { id, release, base, next } of releases.affected.values()) {
    const values = secretValuesIn(
      [base, next].filter(isRendered).flatMap(({ objects, hooks }) => [...objects.values(), ...hooks.values()]),
    )
    for (const holder of [id, ...configIdsOf(release)])
      secrets.set(holder, new Set([...(secrets.get(holder) ?? []), ...values]))
  }
  return secrets
}
