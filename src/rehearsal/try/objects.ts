/**
 * Tries one edit or one deletion, and says what is wrong with it. Where no dry run is sent, it checks the object's
 * schema and the fields that are known to be immutable.
 */

import { classify } from '../../flux/failure.ts'
import { inventoryId } from '../../flux/inventory.ts'
import { type FluxObject, objectId } from '../../flux/objects.ts'
import { isMarked } from '../../flux/ownership.ts'
import { isSecret } from '../../kube/cluster.ts'
import type { Hint } from '../../locate/place.ts'
import { at } from '../../repo/values.ts'
import type { Builds } from '../build/index.ts'
import type { BuiltObject } from '../build/output.ts'
import { hasStandIn } from '../build/stand-ins.ts'
import { takesEffect } from '../compare/appliers.ts'
import { wasAppliedServerSide } from '../compare/apply-method.ts'
import type { PlannedDeletion } from '../compare/deletions.ts'
import type { Edit } from '../compare/edits.ts'
import { alteredImmutableField } from '../compare/immutable-fields.ts'
import { isFailingWith } from '../compare/layer-problems.ts'
import { type Problem, placesOf } from '../problems.ts'
import { type DryRuns, failureOf, type Trial } from './dry-runs.ts'
import { Excuses, type Subject } from './excuses.ts'
import { withFluxMetadata } from './flux-metadata.ts'
import { helmPatchOf, helmWriteOf } from './helm-writes.ts'
import { misfitOf } from './schemas.ts'

export interface Tried extends Trial {
  problems: Problem[]
}

export interface TryContext {
  builds: Builds
  /** It is absent under `render`. */
  dryRuns?: DryRuns
  /** Under `render`, the CRDs that Git holds after the change. */
  crds: BuiltObject[]
  /** The inventory ids of what Helm would uninstall before it installs the release anew. */
  uninstalled: Set<string>
}

const subjectOf = (ref: Edit['ref'], applier: FluxObject, layer: string, { after }: Builds): Subject => ({
  ref,
  applier,
  suspended: after.affected.get(layer)?.layer.spec?.suspend,
})

const isForced = ({ applier, object, live }: Edit): boolean =>
  applier.kind === 'Kustomization' &&
  (at(applier.spec, 'force') === true || [object, live].some((it) => it && isMarked(it.metadata, 'force', 'enabled')))

export async function tryEdit(given: Edit, context: TryContext): Promise<Tried> {
  const { after, liveAppliers } = context.builds
  const { ref, layer, before, evidence, hook, doubt } = given
  const applier = objectId(given.applier)
  const recipe = after.affected.get(applier)?.recipe
  const { object, droppedMaps = [] } = recipe ? withFluxMetadata(given, recipe) : { object: given.object }
  const edit = { ...given, object }
  const trial = await send(edit, context)
  const { refusal, result, warnings = [], dropped = [] } = trial

  const problems: Problem[] = []
  const about = (hint: Hint = {}) => ({ layer, object: ref, places: placesOf(ref, applier, hint) })
  if (refusal && doubt) return { notRehearsed: `It may be rendered otherwise in the cluster: ${doubt}.`, problems }
  if (refusal) {
    const { message, cause } = refusal
    const alreadyFailing = evidence === 'pending' || isFailingWith(liveAppliers.get(applier), message)
    const hint = cause.cause === 'missing-crd' ? { field: ['kind'] } : { error: message }
    problems.push({ ...about(hint), code: 'apply-refused', applier, message, cause, alreadyFailing })
  }
  if (evidence === 'pending') return { ...trial, problems }

  for (const map of droppedMaps)
    problems.push({ ...about({ field: ['metadata', map.field, map.key] }), ...map, code: 'labels-dropped' })
  if (dropped.length > 0)
    problems.push({
      ...about({ field: dropped[0] }),
      code: 'field-dropped',
      fields: dropped.map((field) => field.slice(1)),
    })
  for (const message of warnings) problems.push({ ...about({ error: message }), code: 'api-warning', message })

  const wasAnswered = refusal || result || trial.recreated
  const exists = !hook && given.action !== 'created'
  const path = !wasAnswered && exists && before && alteredImmutableField(before, object)
  if (!path) return { ...trial, problems }
  if (isForced(edit)) return { ...trial, recreated: true, problems }
  // It is certain only where a cluster has the object, and Flux would apply just what we built.
  const unproven = !context.dryRuns || Boolean(doubt) || !takesEffect(given, context.builds)
  problems.push({ ...about({ field: path }), code: 'immutable-field', applier, field: path.join('.'), unproven })
  return { ...trial, problems }
}

async function send(edit: Edit, { builds, dryRuns, crds, uninstalled }: TryContext): Promise<Trial> {
  const { ref, object, applier, layer, live, encrypted, evidence } = edit
  const recreated = uninstalled.has(inventoryId(ref)) || undefined
  const subject = { ...subjectOf(ref, applier, layer, builds), comesLast: edit.hook }
  const isCheckedHere = (!dryRuns || isSecret(ref)) && !encrypted && evidence !== 'pending' && takesEffect(edit, builds)
  const misfit = isCheckedHere && (await misfitOf(edit, crds, builds))
  if (misfit) {
    const cause = { ...classify(failureOf(subject, misfit)), summary: 'Kubernetes is known to refuse it' }
    return { recreated, refusal: { message: misfit, cause, reason: '' } }
  }
  if (!dryRuns) return { recreated }
  if (evidence === 'pending') return dryRuns.recall(subject, builds.after.affected.get(layer)?.refusal)
  const notRehearsed =
    Excuses.whyNoDryRun(subject) ??
    (encrypted ? 'It is encrypted.' : undefined) ??
    (hasStandIn(JSON.stringify(object)) ? 'It uses a variable that may come from a Secret.' : undefined)
  if (notRehearsed) return { notRehearsed, recreated }

  const release = builds.releases.affected.get(objectId(applier))
  if (release) {
    const write = await helmWriteOf(edit, release, Boolean(recreated), builds.current)
    const trial = await dryRuns.write(subject, write)
    // Before its first server-side apply, Helm takes over the fields that it patched in, which a dry run can't do.
    const isFirstApply = write.method === 'apply' && wasAppliedServerSide(live) === false
    const isInDoubt = isFirstApply && trial.refusal?.reason === 'Invalid'
    return { ...(isInDoubt ? await dryRuns.write(subject, helmPatchOf(edit)) : trial), recreated }
  }
  const trial = await dryRuns.write(subject, { method: 'apply', object })
  // Flux takes every invalid update for one of an immutable field.
  const { reason, message = '' } = trial.refusal ?? {}
  if (!live || !isForced(edit) || !(reason === 'Invalid' || /is immutable|immutable field/.test(message))) return trial
  const deleted = await dryRuns.delete(subject)
  const isStuck = deleted.refusal ?? deleted.notRehearsed
  return { ...(isStuck ? deleted : await dryRuns.write(subject, { method: 'recreate', object })), recreated: true }
}

export async function tryDeletion(deletion: PlannedDeletion, { builds, dryRuns }: TryContext): Promise<Tried> {
  const { ref, holder, layer, pending, unproven } = deletion
  if (!dryRuns || deletion.action !== 'deleted' || deletion.cascaded) return { problems: [] }
  const applier = objectId(holder)
  const subject = subjectOf(ref, builds.appliers.get(applier) ?? holder, layer, builds)
  const trial = await dryRuns.delete({ ...subject, comesLast: true })
  if (!trial.refusal) return { ...trial, problems: [] }
  const { message, cause } = trial.refusal
  const alreadyFailing = pending || isFailingWith(holder, message)
  const places = [{ removed: ref, layer }, { object: deletion.reason.object }]
  const problem = { layer, object: ref, applier, message, cause, alreadyFailing, unproven, places }
  return { ...trial, problems: [{ ...problem, code: 'prune-refused' }] }
}
