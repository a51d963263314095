/** Checks make one finding for each group of things that have the same cause. */
import { idOf, type ObjectRef } from '../findings.ts'
import type { Group } from '../lists.ts'
import { count, someOf } from '../words.ts'

export const MOST_NAMED = 10

/** The words for a group's one object, or for its several. */
export function wordsFor(group: Group<{ object: ObjectRef }>) {
  const ids = group.map(({ object }) => idOf(object))
  const names = someOf(ids, MOST_NAMED)
  return ids.length === 1
    ? { subject: names, names, is: 'is', was: 'was', it: 'it' }
    : { subject: count(ids.length, 'object'), names, is: 'are', was: 'were', it: 'them' }
}
