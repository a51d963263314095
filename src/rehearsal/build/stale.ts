/**
 * Which entries of an inventory a build no longer has. That is a plain comparison of ids, except where we can't read a
 * whole name: it has a variable from a Secret, or a hash of content that Flux decrypts first.
 */
import { inventoryOf } from '../../flux/inventory.ts'
import type { AffectedLayer } from './affected-layer.ts'
import { isBuilt } from './builder.ts'
import type { BuiltObject } from './output.ts'
import { couldBe, hasStandIn } from './stand-ins.ts'

type Objects = Map<string, BuiltObject>

export interface StaleEntry {
  id: string
  /**
   * `one-of`: an object with an unreadable name is gone, and it may be this one. `maybe-kept`: a new object may be
   * this very one, since one of the two names is unreadable.
   */
  doubt?: 'one-of' | 'maybe-kept'
}

const HASH = /-[a-z\d]{10}(?=__(?:Secret|ConfigMap)$)/
const CIPHERTEXT = /ENC\[|\*\*SOPS|KipTT1BT/

const unreadableIds = new WeakMap<Objects, string[]>()

/** The ids in a build that may stand for this id in the cluster, though they are not equal to it. */
function lookalikesIn(objects: Objects, id: string): string[] {
  const isUnreadable = ([own, object]: [string, BuiltObject]) =>
    hasStandIn(own) || (HASH.test(own) && CIPHERTEXT.test(JSON.stringify(object)))
  if (!unreadableIds.has(objects))
    unreadableIds.set(
      objects,
      [...objects].filter(isUnreadable).map(([own]) => own),
    )
  const isLike = (own: string) =>
    couldBe(own, id) || (HASH.test(own) && couldBe(own.replace(HASH, ''), id.replace(HASH, '')))
  return unreadableIds.get(objects)?.filter(isLike) ?? []
}

/** The object of a build that has, or may have, this id in the cluster. */
export const findIn = (objects: Objects, id: string): BuiltObject | undefined =>
  objects.get(id) ?? objects.get(lookalikesIn(objects, id)[0] ?? '')

/** `applied` is our build of what Flux has applied, if we have one. */
export function staleEntries(inventory: string[], next: Objects, applied?: Objects): StaleEntry[] {
  const stale = new Map<string, StaleEntry>()
  const unnamed: string[] = []
  for (const id of inventory.filter((it) => !next.has(it))) {
    if (applied?.has(id)) {
      // An unreadable name that the base has too stands for some other entry.
      const successors = [
        ...lookalikesIn(next, id),
        ...(hasStandIn(id) ? [...next.keys()].filter((own) => couldBe(id, own)) : []),
      ]
      const mayBeKept = successors.some((own) => !applied.has(own))
      stale.set(id, { id, doubt: mayBeKept ? 'maybe-kept' : undefined })
    } else unnamed.push(id)
  }
  // What our build of the base lacks too, though Flux's had it, is no doing of the change.
  const mayBeRemoved = (id: string) => !applied || lookalikesIn(applied, id).some((own) => !next.has(own))

  // Each unreadable name stands for one entry. The entries left over, and any that could swap with them, are stale.
  const entryOf = new Map<string, string>()
  const assign = (id: string, tried: Set<string>): boolean =>
    lookalikesIn(next, id).some((own) => {
      if (tried.has(own)) return false
      tried.add(own)
      const rival = entryOf.get(own)
      return (rival === undefined || assign(rival, tried)) && entryOf.set(own, id)
    })
  for (const id of unnamed) {
    const tried = new Set<string>()
    if (assign(id, tried)) continue
    const suspects = [id, ...[...tried].map((own) => entryOf.get(own) as string)].filter(mayBeRemoved)
    for (const each of suspects) stale.set(each, { id: each, doubt: suspects.length > 1 ? 'one-of' : undefined })
  }
  return [...stale.values()]
}

/** The entries of its inventory that a layer would no longer apply. */
export function staleIn({ live, next, base, applied }: AffectedLayer): StaleEntry[] {
  if (!live || !isBuilt(next)) return []
  return staleEntries(inventoryOf(live), next.objects, applied && isBuilt(base) ? base.objects : undefined)
}
