/** One entry an object, out of what each layer says of it. */
import { idOf } from '../../findings.ts'
import type { FluxObject } from '../../flux/objects.ts'
import { append } from '../../lists.ts'
import type { SeenChange } from './evidence.ts'
import { objectsOf } from './inventories.ts'

const isDeparture = ({ action }: SeenChange) => action === 'deleted' || action === 'left-running'

/** `layers` are those that exist now, by id, whether or not they are judged. */
export function mergeChanges(changes: SeenChange[], layers: Map<string, FluxObject>): SeenChange[] {
  const byObject = new Map<string, SeenChange[]>()
  for (const change of changes) append(byObject, idOf(change.object), change)
  const holders = new Map<string, string>()
  for (const [id, layer] of changes.some(isDeparture) ? layers : []) {
    for (const object of objectsOf(layer)) holders.set(idOf(object), id)
  }
  return [...byObject].flatMap(([id, all]) => merged(all, holders.get(id), layers))
}

function merged(all: SeenChange[], holder: string | undefined, layers: Map<string, FluxObject>): SeenChange[] {
  const departure = all.find(isDeparture)
  const arrivals = all.filter((change) => !isDeparture(change))
  // A release speaks of itself, and its parent speaks of it too.
  const [first, second] = arrivals.toSorted(
    (a, b) => Number(a.layer === idOf(a.object)) - Number(b.layer === idOf(b.object)),
  )
  const isRelease = second && second.layer === idOf(second.object)
  if (!departure) return first && isRelease ? [{ ...first, versions: second.versions }] : arrivals

  const isElsewhere = (layer: string) => layers.get(layer)?.spec?.kubeConfig !== undefined
  const successor = first?.layer ?? holder
  if (!successor) return [departure]
  if (successor === departure.layer || isElsewhere(successor) !== isElsewhere(departure.layer)) return all
  const arrival = { ...(first ?? departure), layer: successor }
  if (departure.action === 'left-running') return [{ ...arrival, action: 'moved' }]
  if (arrival.action === 'created') {
    return [{ ...arrival, action: 'recreated', unconfirmed: arrival.unconfirmed && departure.unconfirmed }]
  }
  // An object that is being deleted can still be applied to, and goes all the same.
  return departure.unconfirmed ? [{ ...arrival, action: 'moved' }] : [departure]
}
