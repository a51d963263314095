/** Wording that more than one check uses. */
import type { Classification } from '../flux/failure.ts'
import { refusedBy } from '../flux/failure-message.ts'
import { refOfId, shortName } from '../flux/objects.ts'

export const ALREADY_FAILING = 'It was already failing before this revision.'

/** How to leave an object out of the verdict, if that can be done. */
export function exclusionOf(id: string): string {
  const input = { Kustomization: 'kustomizations', HelmRelease: 'helm-releases' }[refOfId(id).kind]
  return input ? `To judge the deploy without it, exclude it: add \`!${shortName(id)}\` to \`${input}\`.` : ''
}

/** A denial's usual advice is to change the object, which is no help in deleting it. */
export function pruneAdvice(error: string, cause: Classification): string {
  const { policies, webhook } = refusedBy(error)
  return policies.length > 0 || webhook
    ? 'Make the policy allow the delete (`operations: [CREATE, UPDATE]`).'
    : cause.advice
}
