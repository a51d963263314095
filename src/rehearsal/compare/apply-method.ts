/** Whether Helm would apply a release server-side, or patch it client-side as it did before Flux 2.8. */
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { FIELD_MANAGERS } from '../../flux/ownership.ts'
import { at } from '../../repo/values.ts'
import { isRendered } from '../build/helm/result.ts'
import type { BuiltObject } from '../build/output.ts'
import type { AffectedRelease } from '../build/releases.ts'
import { installsServerSide } from '../controllers.ts'
import { isDefinition } from '../kinds.ts'
import { type Current, readable } from '../view.ts'

/** The result is undefined if Helm has not written the object. */
export function wasAppliedServerSide(live?: BuiltObject): boolean | undefined {
  const own = live?.metadata.managedFields?.filter(({ manager }) => manager === FIELD_MANAGERS.HelmRelease) ?? []
  return own.length > 0 ? own.some(({ operation }) => operation === 'Apply') : undefined
}

/** An upgrade keeps the method of the last release, unless the spec says otherwise. Its objects show which that was. */
export async function isServerSide({ release, live, next, reinstalled }: AffectedRelease, current: Current) {
  const ofInstall = async () =>
    Boolean(at(release.spec, 'install', 'serverSideApply') ?? (await installsServerSide(current)))
  if (!live || reinstalled) return ofInstall()
  const chosen = at(release.spec, 'upgrade', 'serverSideApply')
  if (chosen === 'enabled' || chosen === 'disabled') return chosen === 'enabled'
  const refs = [...(isRendered(next) ? next.objects.keys() : []), ...inventoryOf(live)].map(parseInventoryId)
  for (const ref of refs.filter((it) => !isDefinition(it))) {
    const wasApplied = wasAppliedServerSide(readable(await current.get(ref)))
    if (wasApplied !== undefined) return wasApplied
  }
  return ofInstall()
}
