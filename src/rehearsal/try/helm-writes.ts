/** The request that Helm would send for an object of a release. */
import { isDeepStrictEqual } from 'node:util'
import { inventoryOf, parseInventoryId } from '../../flux/inventory.ts'
import { FIELD_MANAGERS } from '../../flux/ownership.ts'
import { at, isMapping } from '../../repo/values.ts'
import type { BuiltObject } from '../build/output.ts'
import type { AffectedRelease } from '../build/releases.ts'
import type { Edit } from '../compare/edits.ts'
import { installsServerSide } from '../controllers.ts'
import { isDefinition } from '../kinds.ts'
import type { Current } from '../view.ts'
import type { Write } from './dry-runs.ts'

/** `replaced` says that the live object would be deleted first. */
export async function helmWriteOf(
  edit: Edit,
  affected: AffectedRelease,
  replaced: boolean,
  current: Current,
): Promise<Write> {
  const { object, before, live, hook } = edit
  if (hook || replaced) return { method: 'create', object }
  if (await isServerSide(affected, edit, current)) return { method: 'apply', object }
  if (!live) return { method: 'create', object }
  // A server-side apply would leave the fields that Helm once patched in, and so refuse what Helm would accept.
  const { apiVersion, kind, metadata } = object
  const patch = mergePatch(before, object) as Partial<BuiltObject>
  const identity = { name: metadata.name, namespace: metadata.namespace }
  return { method: 'merge', object: { ...patch, apiVersion, kind, metadata: { ...patch.metadata, ...identity } } }
}

/** An upgrade keeps the method of the last release, unless the spec says otherwise. Its objects show which that was. */
async function isServerSide({ release, live, reinstalled }: AffectedRelease, edit: Edit, current: Current) {
  if (!live || reinstalled) return at(release.spec, 'install', 'serverSideApply') ?? installsServerSide(current)
  const chosen = at(release.spec, 'upgrade', 'serverSideApply')
  if (chosen === 'enabled' || chosen === 'disabled') return chosen === 'enabled'
  for (const ref of [edit.ref, ...inventoryOf(live).map(parseInventoryId)].filter((it) => !isDefinition(it))) {
    const found = ref === edit.ref ? edit.live : await current.get(ref)
    const entries = typeof found === 'object' ? found.metadata.managedFields : undefined
    const own = entries?.filter(({ manager }) => manager === FIELD_MANAGERS.HelmRelease) ?? []
    if (own.length > 0) return own.some(({ operation }) => operation === 'Apply')
  }
  return installsServerSide(current)
}

/** A JSON merge patch from one value to the other: what differs, with null for what is gone. */
export function mergePatch(before: unknown, after: unknown): unknown {
  if (!isMapping(before) || !isMapping(after)) return after
  const keys = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]))
  return Object.fromEntries(keys.map((key) => [key, mergePatch(before[key], after[key]) ?? null]))
}
