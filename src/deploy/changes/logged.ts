/** What the lines of a layer's Events amount to. */
import { idOf, type ObjectRef } from '../../findings.ts'
import { append } from '../../lists.ts'
import type { ChangeLog } from './events.ts'
import type { SeenChange } from './evidence.ts'
import { without } from './inventories.ts'

export const unlogged = (objects: ObjectRef[], { deeds }: ChangeLog): ObjectRef[] =>
  objects.filter((object) => !deeds.has(idOf(object)))

/** The inventories, now and before, supply the API groups. A refused delete is the prune check's to tell. */
export function loggedChanges(
  { deeds }: ChangeLog,
  layer: string,
  held: ObjectRef[],
  heldBefore: ObjectRef[],
): SeenChange[] {
  const [now, before] = [byId(held), byId(heldBefore)]
  return [...deeds].flatMap(([id, { object: named, deeds: all }]) => {
    const as = (action: SeenChange['action'], objects = [named]) => objects.map((object) => ({ action, object, layer }))
    const last = all.at(-1)
    const isApplied = all.includes('created') || all.includes('configured')
    if (!isApplied || (!now.has(id) && last !== 'created' && last !== 'configured')) {
      return last === 'refused' ? [] : as(last === 'deleted' ? 'deleted' : 'left-running', before.get(id))
    }
    if (!all.includes('created')) return as('changed', now.get(id))
    const existed =
      all[0] === 'deleted' || without(now.get(id) ?? [], before.get(id) ?? []).length < (now.get(id)?.length ?? 0)
    return as(existed ? 'recreated' : 'created', now.get(id))
  })
}

function byId(objects: ObjectRef[]): Map<string, ObjectRef[]> {
  const groups = new Map<string, ObjectRef[]>()
  for (const object of objects) append(groups, idOf(object), object)
  return groups
}
