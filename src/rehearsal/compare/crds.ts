/** The files of a chart's crds/ folder. They are no part of the release, and have a policy of their own. */
import { isDeepStrictEqual } from 'node:util'
import type { ObjectRef } from '../../findings.ts'
import { parseInventoryId } from '../../flux/inventory.ts'
import { applierIdOf } from '../../flux/ownership.ts'
import { at, textOf } from '../../repo/values.ts'
import { isRendered } from '../build/helm/result.ts'
import type { BuiltObject } from '../build/output.ts'
import type { AffectedRelease } from '../build/releases.ts'
import type { Current } from '../view.ts'

function policyOf({ release: { spec } }: AffectedRelease, action: 'install' | 'upgrade'): string {
  const byDefault = action === 'upgrade' || at(spec, 'install', 'skipCRDs') ? 'Skip' : 'Create'
  return textOf(at(spec, action, 'crds')) ?? byDefault
}

/** The CRDs that helm-controller would apply, by inventory id. Under `Create`, those are the ones that don't exist. */
export async function crdsToApply(affected: AffectedRelease, current: Current): Promise<Map<string, BuiltObject>> {
  const { next, base, live, reinstalled } = affected
  const policy = policyOf(affected, live && !reinstalled ? 'upgrade' : 'install')
  const applied = new Map<string, BuiltObject>()
  for (const [id, crd] of isRendered(next) && policy !== 'Skip' ? next.crds : []) {
    const found = await current.get(parseInventoryId(id))
    const exists = found === 'unreadable' ? isRendered(base) && base.crds.has(id) : found !== undefined
    if (policy === 'CreateReplace' || !exists) applied.set(id, crd)
  }
  return applied
}

/** The CRDs that the new chart adds or alters, and that the release's policy would leave as they are. */
export async function crdsLeftBehind(affected: AffectedRelease, current: Current): Promise<ObjectRef[]> {
  const { next, base, live } = affected
  // A release that does not even install its CRDs gets them from somewhere else.
  if (!live || !isRendered(next) || !isRendered(base) || policyOf(affected, 'install') === 'Skip') return []
  const applied = await crdsToApply(affected, current)
  const left: ObjectRef[] = []
  for (const [id, crd] of next.crds) {
    if (applied.has(id) || isDeepStrictEqual(crd.spec, base.crds.get(id)?.spec)) continue
    const ref = parseInventoryId(id)
    const found = await current.get(ref)
    if (typeof found !== 'object' || !applierIdOf(found.metadata, 'Kustomization')) left.push(ref)
  }
  return left
}
