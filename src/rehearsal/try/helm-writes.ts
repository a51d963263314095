/** The request that Helm would send for an object of a release. */
import { isDeepStrictEqual } from 'node:util'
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
  if (hook || replaced) return { method: 'create', object }
  if (await isServerSide(affected, current)) return { method: 'apply', object }
  if (!live) return { method: 'create', object }
  // A server-side apply would leave the fields that Helm once patched in, and so refuse what Helm would accept.
  const { apiVersion, kind, metadata } = object
  const patch = mergePatch(before, object) as Partial<BuiltObject>
  const identity = { name: metadata.name, namespace: metadata.namespace }
  return { method: 'merge', object: { ...patch, apiVersion, kind, metadata: { ...patch.metadata, ...identity } } }
}

/** A JSON merge patch from one value to the other: what differs, with null for what is gone. */
export function mergePatch(before: unknown, after: unknown): unknown {
  if (!isMapping(before) || !isMapping(after)) return after
  const keys = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]))
  return Object.fromEntries(keys.map((key) => [key, mergePatch(before[key], after[key]) ?? null]))
}
