/** The objects that Flux would create or alter. */

import { isDeepStrictEqual } from 'node:util'
import type { ObjectRef } from '../../findings.ts'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { objectId, ownerIdOf } from '../../flux/objects.ts'
import { mapAtMost } from '../../lists.ts'
import { at } from '../../repo/values.ts'
import { isBuilt } from '../build/builder.ts'
import { type BuiltObject, refOfBuilt, typeOfBuilt } from '../build/output.ts'
import { couldBe, hasStandIn } from '../build/unknown.ts'
import type { Future } from '../future.ts'
import { manifestsOf } from '../lines.ts'
import { isSecret, type Live, READS_AT_ONCE } from '../live.ts'
import { appliedBuild, isSkipped, keyIn, type LayerPlan } from '../plan.ts'
import { mayAlter } from './fields.ts'

export interface Edit {
  plan: LayerPlan
  ref: ObjectRef
  object: BuiltObject
  /** The live object, if there is one and we may read it. */
  live?: BuiltObject
  action: 'created' | 'changed' | 'moved'
  /**
   * `base`: it differs from the base. `live`: no base tells, and it seems to differ from the live object.
   * `pending`: the base has it so too, but Flux has yet to apply it. `none`: we can't tell whether it changes.
   */
  evidence: 'base' | 'live' | 'pending' | 'none'
  encrypted: boolean
}

/** The flux program masks an encrypted Secret, in plain text and in base64. */
const isEncrypted = (object: BuiltObject): boolean =>
  isSecret(refOfBuilt(object))
    ? /\*\*SOPS\*\*|KipTT1BTKio=|eyJtYXNrIjoiKipTT1BTKioifQ==/.test(JSON.stringify([object.data, object.stringData]))
    : at(object, 'sops', 'mac') !== undefined

export async function editsOf(future: Future, live: Live): Promise<Edit[]> {
  const objects = [...future.plans.values()].flatMap((plan) => {
    const before = appliedBuild(plan) ?? (isBuilt(plan.base) ? plan.base : undefined)
    return [...(isBuilt(plan.next) ? plan.next.objects : [])].map(([id, object]) => ({ plan, before, id, object }))
  })
  const edits = await mapAtMost(READS_AT_ONCE, objects, async ({ plan, before, id, object }): Promise<Edit[]> => {
    const ref = refOfBuilt(object)
    const encrypted = isEncrypted(object)
    const differs =
      before && (!isDeepStrictEqual(before.objects.get(id), object) || (encrypted && ciphertextChanged(plan, ref)))
    if (differs === false && plan.applied) return []

    // A name with a variable from a Secret is known only from an inventory.
    const held = (hasStandIn(id) && inventoryOf(plan.live ?? {}).find((entry) => couldBe(id, entry))) || id
    const lookUp = () => live.get(held === id ? ref : parseInventoryId(held), typeOfBuilt(object).version)
    const found = plan.layer.spec?.kubeConfig ? 'unreadable' : await lookUp()
    const present = found === 'unreadable' ? undefined : found
    if (isSkipped(object.metadata, present?.metadata)) return []
    const holders = future.holders.get(keyIn(plan.layer, held)) ?? []
    const owners = present ? [ownerIdOf(present) ?? plan.id] : holders.map(objectId)
    const exists = present !== undefined || (found === 'unreadable' && holders.length > 0)
    const hasMoved = holders.length > 0 && !owners.includes(plan.id)
    const action = !exists ? 'created' : hasMoved ? 'moved' : 'changed'
    const edit = { plan, ref, object, live: present, action, encrypted } as const
    if (differs) return [{ ...edit, evidence: 'base' }]
    if (action === 'changed' && (!present || encrypted)) return before ? [] : [{ ...edit, evidence: 'none' }]
    if (present && !mayAlter(present, object)) return []
    return [{ ...edit, evidence: before && !isUnblocked(plan) ? 'pending' : 'live' }]
  })
  return edits.flat()
}

/** The change lets a layer apply what it could not before. */
const isUnblocked = ({ live, layer }: LayerPlan): boolean =>
  live !== undefined &&
  ['force', 'suspend', 'serviceAccountName'].some((key) => (at(live.spec, key) || '') !== (at(layer.spec, key) || ''))

/** Masks hide it from a comparison of builds. */
function ciphertextChanged({ recipe, baseRecipe }: LayerPlan, ref: ObjectRef): boolean {
  if (!baseRecipe) return false
  const edited = new Map([...recipe.inputs.files].filter(([path, file]) => baseRecipe.inputs.files.get(path) !== file))
  return !isDeepStrictEqual(recipe.spec.decryption, baseRecipe.spec.decryption) || manifestsOf(ref, edited).length > 0
}
