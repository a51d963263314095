/** Checks make one finding for each group of things that have the same cause. */
import { idOf, type ObjectRef } from '../findings.ts'
import { append } from '../lists.ts'
import { count, someOf } from '../words.ts'

export type Group<Item> = [Item, ...Item[]]

/** The items that have the same key, in the order in which each key first appears. */
export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Group<Item>[] {
  const groups = new Map<string, Group<Item>>()
  for (const item of items) append(groups, keyOf(item), item)
  return [...groups.values()]
}

export const MOST_NAMED = 10

/** The words for a group's one object, or for its several. */
export function wordsFor(group: Group<{ object: ObjectRef }>) {
  const ids = group.map(({ object }) => idOf(object))
  const names = someOf(ids, MOST_NAMED)
  return ids.length === 1
    ? { subject: names, names, is: 'is', was: 'was', it: 'it' }
    : { subject: count(ids.length, 'object'), names, is: 'are', was: 'were', it: 'them' }
}
