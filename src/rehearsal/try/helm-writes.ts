/** The request that Helm would send for an object of a release. */
import { isMapping } from '../../repo/values.ts'
import type { BuiltObject } from '../build/output.ts'
import type { AffectedRelease } from '../build/releases.ts'
import { isServerSide } from '../compare/apply-method.ts'
import type { Edit } from '../compare/edits.ts'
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
  if (hook || replaced) return { method: 'recreate', object }
  if (await isServerSide(affected, current)) return { method: 'apply', object }
  if (!live) return { method: 'create', object }
  // A server-side apply would leave the fields that Helm once patched in, and so refuse what Helm would accept.
  return { method: 'merge', object: mergePatch(before, object) as BuiltObject }
}

/** A JSON merge patch that leads to the new value from any other: all of it, with null for what only the old one has. */
export function mergePatch(before: unknown, after: unknown): unknown {
  if (!isMapping(before) || !isMapping(after)) return after
  return Object.fromEntries(
    Object.keys({ ...before, ...after }).map((key) => [key, mergePatch(before[key], after[key]) ?? null]),
  )
}
