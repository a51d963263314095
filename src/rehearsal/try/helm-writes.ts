/** The request that Helm would send for an object of a release. */
import { at, isMapping, listOf } from '../../repo/values.ts'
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
  const { object, live, hook } = edit
  if (hook || replaced) return { method: 'recreate', object }
  if (await isServerSide(affected, current)) return { method: 'apply', object }
  if (!live) return { method: 'create', object }
  // Under `force`, Helm replaces the object, which also drops what others have added.
  const isForced = at(affected.release.spec, 'upgrade', 'force') === true
  return isForced ? merge({ ...edit.before, spec: live.spec }, object) : helmPatchOf(edit)
}

const merge = (before: unknown, after: unknown): Write => ({
  method: 'merge',
  object: mergePatch(before, after) as BuiltObject,
})

const volumesOf = (workload: unknown) => listOf(at(workload, 'spec', 'template', 'spec', 'volumes'))

/**
 * A server-side apply would leave the fields that Helm once patched in, and so refuse what Helm would accept. Its own
 * patch is strategic, which a plain merge follows but for two things that can make an object invalid.
 */
export function helmPatchOf({ before, object, live }: Edit): Write {
  const [old = {}, next] = structuredClone([before, object])
  // A Deployment's strategy keeps no key but those that the chart gives.
  if (object.kind === 'Deployment' && at(next, 'spec', 'strategy'))
    Object.assign(old, { spec: { ...(at(old, 'spec') as object), strategy: at(live, 'spec', 'strategy') } })
  // Volumes are merged by name, so an injected container keeps its own.
  const ofChart = [old, next].flatMap(volumesOf).map((it) => at(it, 'name'))
  volumesOf(next).push(...volumesOf(live).filter((it) => !ofChart.includes(at(it, 'name'))))
  return merge(old, next)
}

/** A JSON merge patch that leads to the new value from any other: all of it, with null for what only the old one has. */
export function mergePatch(before: unknown, after: unknown): unknown {
  if (!isMapping(before) || !isMapping(after)) return after
  return Object.fromEntries(
    Object.keys({ ...before, ...after }).map((key) => [key, mergePatch(before[key], after[key]) ?? null]),
  )
}
