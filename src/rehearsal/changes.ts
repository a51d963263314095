/** Lists what the change would do to each object, for the report, once all the stages have run. */

import { type Change, type Difference, idOf, type ObjectRef } from '../findings.ts'
import { configIdsOf } from '../flux/config.ts'
import { inventoryId } from '../flux/inventory.ts'
import { type FluxObject, objectId, refOf } from '../flux/objects.ts'
import { isRendered } from './build/helm/result.ts'
import type { Builds } from './build/index.ts'
import type { Conceal } from './build/private-variables.ts'
import type { AffectedRelease } from './build/releases.ts'
import { withVariables } from './build/stand-ins.ts'
import { isRemote, keyAcrossClusters } from './compare/appliers.ts'
import type { PlannedDeletion } from './compare/deletions.ts'
import { differenceOf, secretValuesIn } from './compare/differences.ts'
import { isLoss } from './compare/losses.ts'
import { isFlux } from './kinds.ts'
import { isUnaltered } from './live-diff.ts'
import type { Trials } from './try/index.ts'
import type { ChangedObject } from './view.ts'

/** An object's name as the repository spells it, with its variables. */
export const asWritten = (ref: ObjectRef): ObjectRef => ({
  ...ref,
  name: withVariables(ref.name),
  namespace: ref.namespace && withVariables(ref.namespace),
})

/** `deletions` has those that a forced recreation causes too, which were found after the dry runs. */
export function changesOf(trials: Trials, deletions: PlannedDeletion[], builds: Builds, conceal: Conceal): Change[] {
  const differenceIn = differences(builds, conceal)
  const changes = new Map<string, Change>()

  for (const deletion of deletions) {
    const { ref, holder, action, before, pending, cascaded } = deletion
    // Of what Kubernetes deletes along with an owner, only the losses are worth a line.
    if (action === 'at-risk' || pending || (cascaded && !isLoss(deletion))) continue
    changes.set(keyAcrossClusters(ref, holder), {
      action,
      object: asWritten(ref),
      layer: objectId(holder),
      notRehearsed: trials.deletions.get(deletion)?.notRehearsed,
      ...(action === 'deleted' && before && differenceIn(ref, holder, { before })),
    })
  }

  for (const [edit, { result, recreated, notRehearsed }] of trials.edits) {
    const { ref, applier, before, object: after, live, action, evidence } = edit
    if (evidence === 'pending' || (evidence === 'live' && live && result && isUnaltered(live, result))) continue
    const isUnseen = isFlux(ref, 'HelmRelease') && (applier.kind === 'HelmRelease' || isRemote(applier))
    changes.set(keyAcrossClusters(ref, applier), {
      action: recreated ? 'recreated' : action,
      object: asWritten(ref),
      layer: objectId(applier),
      notRehearsed,
      // Lines are shown only where a build is compared with a build, since a live object may hold values from Secrets.
      ...(before || action === 'created'
        ? differenceIn(ref, applier, { before, after })
        : { versions: differenceOf({ before: live, after }).versions }),
      ...(isUnseen && { notRendered: isRemote(applier) ? 'it is in another cluster' : 'it comes from a chart' }),
    })
  }

  const appliers = new Set([...changes.values()].map(({ layer }) => layer))
  for (const affected of builds.releases.affected.values()) {
    const key = `${inventoryId(refOf(affected.release))} `
    const change = changeOfRelease(affected, changes.get(key), appliers.has(affected.id))
    if (change) changes.set(key, change)
  }
  return [...changes.values()]
}

/** Gives the function that compares two builds of an object, less what must not be shown. */
function differences(builds: Builds, conceal: Conceal) {
  const { releases } = builds
  const secrets = secretValuesByHolder(builds)
  return (ref: ObjectRef, applier: FluxObject, sides: Pick<ChangedObject, 'before' | 'after'>): Difference => {
    const id = objectId(applier)
    const rendered = releases.affected.get(id)?.next
    const difference = differenceOf({
      before: conceal(sides.before),
      after: conceal(sides.after),
      unstable: isRendered(rendered) ? rendered.unstable.get(inventoryId(ref)) : undefined,
      secrets: secrets.get(idOf(ref)),
    })
    return releases.withPrivateValues.has(id) ? { versions: difference.versions } : difference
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
