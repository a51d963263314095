/** Tries each edit and each delete, and turns the answers into changes and troubles. */
import type { Change } from '../findings.ts'
import { fieldIn, pathIn } from '../flux/field-path.ts'
import { type FluxObject, objectId } from '../flux/objects.ts'
import { at } from '../repo/values.ts'
import type { DryRuns, Trial } from './attempt/dry-runs.ts'
import { withFluxMetadata } from './attempt/labels.ts'
import { withVariables } from './build/unknown.ts'
import { isFailingWith } from './compare/builds.ts'
import type { Edit } from './compare/edits.ts'
import { isUnaltered } from './compare/fields.ts'
import type { Doomed } from './compare/losses.ts'
import type { Removal } from './compare/removals.ts'
import { versionChanges } from './compare/versions.ts'
import type { Lines } from './lines.ts'
import type { Trouble } from './outcome.ts'
import { onBaseOf } from './plan.ts'

interface Tried {
  changes: Change[]
  troubles: Trouble[]
  doomed: Doomed[]
}

export async function tryEdit(edit: Edit, dryRuns: DryRuns, lines: Lines): Promise<Tried> {
  const { plan, ref, live, evidence } = edit
  const pending = evidence === 'pending'
  const { object, droppedMaps } = withFluxMetadata(edit)
  const trial = pending ? dryRuns.recall(edit) : await dryRuns.apply({ ...edit, object })
  const { notRehearsed, refusal, result, recreated, dropped = [] } = trial
  const about = {
    layer: plan.id,
    object: { ...ref, name: withVariables(ref.name), namespace: ref.namespace && withVariables(ref.namespace) },
  }
  const lineOf = (field?: string) => lines.ofObject(ref, field ? pathIn(object, field) : undefined)
  const tried: Tried = { changes: [], troubles: [], doomed: [] }

  if (refusal) {
    const { message, cause } = refusal
    const alreadyFailing = pending || isFailingWith(plan, message)
    const location = lineOf(cause.cause === 'missing-crd' ? '.kind' : fieldIn(message))
    tried.troubles.push({ ...about, code: 'apply-refused', message, cause, alreadyFailing, location })
  }
  if (pending) return tried
  for (const map of droppedMaps) {
    const location = lines.ofObject(ref, ['metadata', map.field, map.key])
    tried.troubles.push({ ...about, ...map, code: 'labels-dropped', location })
  }
  if (dropped.length > 0) {
    tried.troubles.push({
      ...about,
      code: 'field-dropped',
      fields: dropped.map((field) => field.slice(1)),
      location: lineOf(dropped[0]),
    })
  }
  if (edit.encrypted && !at(plan.layer.spec, 'decryption'))
    tried.troubles.push({ ...about, code: 'not-decrypted', location: lineOf() })

  if (recreated) tried.doomed.push({ ref, road: { how: 'recreated', object: ref }, origin: plan.id, holder: plan.id })
  if (evidence === 'live' && live && result && isUnaltered(live, result)) return tried
  tried.changes.push({
    ...about,
    action: recreated ? 'recreated' : edit.action,
    versions: versionChanges(onBaseOf(plan, ref) ?? live, object),
    notRehearsed,
  })
  return tried
}

/** `next` is the holder as the change leaves it, if it does. */
export async function tryRemoval(
  removal: Removal,
  next: FluxObject | undefined,
  dryRuns: DryRuns,
  lines: Lines,
): Promise<Tried> {
  const { ref, holder, origin, action, road, pending, unproven } = removal
  const layer = objectId(holder)
  const doomed =
    action === 'left-running'
      ? []
      : [
          {
            ref,
            road,
            origin,
            holder: layer,
            pending,
            unproven,
            emptied: true,
            remote: Boolean(holder.spec?.kubeConfig),
          },
        ]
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
