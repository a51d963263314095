/** Tries each edit and each delete, and turns the answers into changes and troubles. */
import type { Change } from '../findings.ts'
import { inventoryId } from '../flux/inventory.ts'
import { type FluxObject, objectId } from '../flux/objects.ts'
import { at } from '../repo/values.ts'
import type { DryRuns, Trial } from './attempt/dry-runs.ts'
import { fieldIn, pathIn } from './attempt/normalise.ts'
import { isBuilt } from './build/builder.ts'
import { withVariables } from './build/unknown.ts'
import { isFailingWith } from './compare/builds.ts'
import type { Edit } from './compare/edits.ts'
import { isUnaltered } from './compare/fields.ts'
import { type Doomed, isReinstalled } from './compare/losses.ts'
import type { Removal } from './compare/removals.ts'
import { versionChanges } from './compare/versions.ts'
import type { Lines } from './lines.ts'
import { isFlux } from './live.ts'
import type { Trouble } from './outcome.ts'

export interface Tried {
  changes: Change[]
  troubles: Trouble[]
  doomed: Doomed[]
}

export async function tryEdit(edit: Edit, dryRuns: DryRuns, lines: Lines): Promise<Tried> {
  const { plan, ref, object, live, evidence } = edit
  const { notRehearsed, refusal, result, recreated, dropped = [] } = await dryRuns.apply(edit)
  const about = {
    layer: plan.id,
    object: { ...ref, name: withVariables(ref.name), namespace: ref.namespace && withVariables(ref.namespace) },
  }
  const lineOf = (field?: string) => lines.ofObject(ref, field ? pathIn(object, field) : undefined)
  const tried: Tried = { changes: [], troubles: [], doomed: [] }
  const pending = evidence === 'pending'

  if (refusal) {
    const { message, cause } = refusal
    const alreadyFailing = pending || isFailingWith(plan, message)
    const location = lineOf(cause.cause === 'missing-crd' ? '.kind' : fieldIn(message))
    tried.troubles.push({ ...about, code: 'apply-refused', message, cause, alreadyFailing, location })
  }
  if (dropped.length > 0 && !pending) {
    tried.troubles.push({
      ...about,
      code: 'field-dropped',
      fields: dropped.map((field) => field.slice(1)),
      location: lineOf(dropped[0]),
    })
  }
  if (edit.encrypted && !at(plan.layer.spec, 'decryption'))
    tried.troubles.push({ ...about, code: 'not-decrypted', location: lineOf() })

  const reinstalled =
    live &&
    isFlux(ref, 'HelmRelease') &&
    !at(object.spec, 'suspend') &&
    isReinstalled(live as unknown as FluxObject, object as unknown as FluxObject)
  if (recreated || (reinstalled && !refusal)) {
    tried.doomed.push({
      ref,
      road: { how: recreated ? 'recreated' : 'reinstalled', object: ref },
      origin: plan.id,
      holder: plan.id,
      pending,
    })
  }
  if (pending || (evidence === 'live' && live && result && isUnaltered(live, result))) return tried
  const before = (isBuilt(plan.base) && plan.base.objects.get(inventoryId(ref))) || live
  tried.changes.push({
    ...about,
    action: recreated || reinstalled ? 'recreated' : edit.action,
    versions: versionChanges(before, object),
    notRehearsed,
  })
  return tried
}

/** `layer` is the holder as the change leaves it, if it does. */
export async function tryRemoval(
  removal: Removal,
  next: FluxObject | undefined,
  dryRuns: DryRuns,
  lines: Lines,
): Promise<Tried> {
  const { ref, holder, origin, action, road, pending } = removal
  const layer = objectId(holder)
  const doomed =
    action === 'left-running'
      ? []
      : [{ ref, road, origin, holder: layer, pending, remote: Boolean(holder.spec?.kubeConfig) }]
  if (action === 'at-risk') return { changes: [], troubles: [], doomed }
  const { notRehearsed, refusal } =
    action === 'deleted' ? await dryRuns.delete({ ref, layer: next ?? holder, layerId: layer }) : ({} as Trial)
  const changes = pending ? [] : [{ action, object: ref, layer, notRehearsed }]
  if (!refusal) return { changes, troubles: [], doomed }
  const { message, cause } = refusal
  const alreadyFailing = pending || isFailingWith({ live: holder }, message)
  const location = lines.ofRemoval(ref, origin)
  return {
    changes,
    doomed,
    troubles: [{ code: 'prune-refused', layer: origin, object: ref, message, cause, alreadyFailing, location }],
  }
}
