/** The files of a chart's crds/ folder. They are no part of the release, and have a policy of their own. */
import { isDeepStrictEqual } from 'node:util'
import type { ObjectRef } from '../../findings.ts'
import { parseInventoryId } from '../../flux/inventory.ts'
import { applierIdOf } from '../../flux/ownership.ts'
import { at, textOf } from '../../repo/values.ts'
import { isRendered } from '../build/helm/result.ts'
import type { BuiltObject } from '../build/output.ts'
import type { AffectedRelease } from '../build/releases.ts'
import { type Current, readable } from '../view.ts'
import { isServerSide } from './apply-method.ts'

function policyOf({ release: { spec } }: AffectedRelease, action: 'install' | 'upgrade'): string {
  // The API's docs give `Skip` as an upgrade's default, but helm-controller takes `Create`.
  const byDefault = action === 'install' && at(spec, 'install', 'skipCRDs') ? 'Skip' : 'Create'
  return textOf(at(spec, action, 'crds')) ?? byDefault
}

/** The CRDs that helm-controller would apply, by inventory id. Client-side, `Create` skips existing ones. */
export async function crdsToApply(affected: AffectedRelease, current: Current): Promise<Map<string, BuiltObject>> {
  const { next, base, live, reinstalled } = affected
  const policy = policyOf(affected, live && !reinstalled ? 'upgrade' : 'install')
  const applied = new Map<string, BuiltObject>()
  if (!isRendered(next) || policy === 'Skip') return applied
  for (const [id, crd] of next.crds) {
    const found = await current.get(parseInventoryId(id))
    const exists = found === 'unreadable' ? isRendered(base) && base.crds.has(id) : found !== undefined
    if (policy === 'CreateReplace' || !exists || (await isServerSide(affected, current))) applied.set(id, crd)
  }
  return applied
}

/** The CRDs that the new chart adds or alters, and that the release's policy would leave as they are. */
export async function crdsLeftBehind(affected: AffectedRelease, current: Current): Promise<ObjectRef[]> {
  const { next, base, live } = affected
  if (!live || !isRendered(next) || !isRendered(base)) return []
  const applied = await crdsToApply(affected, current)
  const left: ObjectRef[] = []
  for (const [id, crd] of next.crds) {
    if (applied.has(id) || isDeepStrictEqual(crd.spec, base.crds.get(id)?.spec)) continue
    const ref = parseInventoryId(id)
    const found = readable(await current.get(ref))
    // A layer or another release may keep it up to date. So may anything, if this release never installed it.
    const owner = found && (applierIdOf(found.metadata, 'Kustomization') ?? applierIdOf(found.metadata, 'HelmRelease'))
    const isKeptElsewhere = found ? owner && owner !== affected.id : policyOf(affected, 'install') === 'Skip'
    if (!isKeptElsewhere) left.push(ref)
  }
  return left
}
