/** Objects that SOPS has encrypted. The rehearsal has no key, so it sees only that they change. */

import { isDeepStrictEqual } from 'node:util'
import type { ObjectRef } from '../../findings.ts'
import { isSecret } from '../../kube/cluster.ts'
import { at } from '../../repo/values.ts'
import type { AffectedLayer } from './affected-layer.ts'
import { type BuiltObject, refOfBuilt } from './output.ts'
import { manifestsOf } from './written.ts'

/** The flux program masks an encrypted Secret, in plain text and in base64. */
export const isEncrypted = (object: BuiltObject): boolean =>
  isSecret(refOfBuilt(object))
    ? /\*\*SOPS\*\*|KipTT1BTKio=|eyJtYXNrIjoiKipTT1BTKioifQ==/.test(JSON.stringify([object.data, object.stringData]))
    : at(object, 'sops', 'mac') !== undefined

/** The mask hides new ciphertext from a comparison of builds, so the files are compared. */
export function ciphertextChanged({ recipe, baseRecipe }: AffectedLayer, ref: ObjectRef): boolean {
  if (!baseRecipe) return false
  const { files } = recipe.inputs
  const isEdited = manifestsOf(ref, files).some(({ file }) => baseRecipe.inputs.files.get(file) !== files.get(file))
  return isEdited || !isDeepStrictEqual(recipe.spec.decryption, baseRecipe.spec.decryption)
}
