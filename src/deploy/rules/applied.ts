/**
 * What most other rules build on: which layers apply an object, when they were seen to apply the change, and whether
 * this deploy wrote the object. The source may move on, and any later revision has the change too.
 */
import { configIdsOf, unchangedSince } from '../../flux/config.ts'
import {
  eventsAbout,
  isKind,
  type KubeEvent,
  lastSeenAt,
  ownerIdOf,
  refOfId,
  resourceSetIdOf,
  timeOf,
} from '../../flux/objects.ts'
import { FIELD_MANAGERS } from '../../flux/ownership.ts'
import type { ClusterView } from '../../kube/view.ts'
import type { RevisionRecord } from '../state/history.ts'
import { latest, type Moment } from '../state/moment.ts'
import type { ObjectState } from '../state/object.ts'
import { isOfDeploy } from '../state/target.ts'
import type { Facts } from './facts.ts'

/** The Kustomizations and ResourceSets that apply an object, by their inventories and by its labels. */
export function parentsOf(facts: Facts, id: string): string[] {
  const object = facts.peek(id)?.object
  const labelled = object ? [ownerIdOf(object), resourceSetIdOf(object)] : []
  const holders = facts.holdersOf(id).filter((holder) => !isKind(holder, 'ArtifactGenerator'))
  return [...new Set([...labelled, ...holders])].filter((it): it is string => it !== undefined && it !== id)
}

/** Whatever applies these objects, or the values and variables that they read, and so on upwards. */
export function ancestorsOf(facts: Facts, ids: string[]): string[] {
  const above = (id: string) => {
    const object = facts.peek(id)?.object
    return [id, ...(object ? configIdsOf(object) : [])].flatMap((it) => parentsOf(facts, it))
  }
  const ancestors = new Set(ids.flatMap(above))
  for (const ancestor of ancestors) for (const parent of above(ancestor)) ancestors.add(parent)
  return [...ancestors].filter((id) => !ids.includes(id))
}

/** The latest unbroken run of the layer's revisions that include the change. `served` counts as one that does. */
export function revisionsWithChange(
  facts: Facts,
  { history: { revisions } }: ObjectState,
  served?: string,
): RevisionRecord[] {
  const other = revisions.findLastIndex(({ revision }) => revision !== served && !isOfDeploy(facts, revision))
  return revisions.slice(other + 1)
}

export const hasBeenReady = (facts: Facts, layer: ObjectState, served?: string): boolean =>
  revisionsWithChange(facts, layer, served).some(({ outcome }) => outcome === 'ready')

/** When a layer was first seen to have applied the change. */
export const firstAppliedAt = (facts: Facts, layer: ObjectState): Moment | undefined =>
  revisionsWithChange(facts, layer).find(({ applied }) => applied)?.applied ?? layer.history.revisions.at(-1)?.applied

/** When the last of these layers was seen to have applied the change, with its final variables. */
export const appliedAt = (facts: Facts, ids: string[]): Moment =>
  latest(
    ids.flatMap((id) => {
      const layer = facts.peek(id)
      return layer ? [firstAppliedAt(facts, layer), layer.history.reappliedAt] : []
    }),
  )

/** Whether a time is surely before the deploy. That is unknown if the gate first saw the change in a later commit. */
export const isBeforeDeploy = ({ target }: Facts, time: number): boolean =>
  target?.sawArrival === true && time < target.arrivedAt

export const mayBeOfDeploy = (facts: Facts, time: number): boolean =>
  !Number.isNaN(time) && !isBeforeDeploy(facts, time)

/**
 * When the last of these objects was changed: undefined while that is looked up, NaN if unknown. With `anyTimeBefore`,
 * a time before the deploy need not be exact, so the history of the layers that apply them can spare the lookup.
 */
export function changedAt(facts: Facts, ids: string[], anyTimeBefore: boolean): number | undefined {
  const times = ids.map((id) => {
    const holders = parentsOf(facts, id)
    const layers = holders.map((holder) => facts.peek(holder)?.object)
    const bound = Math.max(...layers.map((layer) => (layer ? unchangedSince(layer) : Number.NaN)))
    if (anyTimeBefore && holders.length > 0 && isBeforeDeploy(facts, bound)) return bound
    const view = facts.viewAfter(appliedAt(facts, holders).tick)
    const time = lastWrite(view, id)
    return time === -Infinity ? lastLogged(facts, view, id, holders) : time
  })
  return times.includes(undefined) ? undefined : Math.max(...(times as number[]))
}

/** Gives -Infinity if `managedFields` has no such write. A reconcile request is no change to a Flux object. */
function lastWrite(view: ClusterView, id: string): number | undefined {
  const object = refOfId(id)
  const { value, loading } = view.get(object, { metadataOnly: true, once: true })
  const writes = (value?.metadata.managedFields ?? []).filter(
    ({ manager }) => !object.group || manager === FIELD_MANAGERS.Kustomization,
  )
  return loading ? undefined : Math.max(...writes.map(({ time }) => timeOf(time)))
}

/** A layer's Events name what each pass has changed, so they stand in where the object may not be read. */
function lastLogged({ target }: Facts, view: ClusterView, id: string, holders: string[]): number | undefined {
  const lists = holders.map((holder) => eventsOnce(view, holder))
  if (lists.includes(undefined)) return undefined
  const lines = ['created', 'configured', 'deleted'].map((action) => `${id} ${action}`)
  const events = lists.flatMap((it) => it ?? []).filter(({ message }) => lines.some((line) => message?.includes(line)))
  const time = Math.max(...events.map(lastSeenAt))
  // Flux drops Events when it has sent many, so an old one does not show that nothing has happened since.
  return time >= (target?.arrivedAt ?? 0) ? time : Number.NaN
}

/** A Flux object's Events, without a watch on them. Undefined while they are being read. */
export function eventsOnce(view: ClusterView, id: string): KubeEvent[] | undefined {
  const { value = [], loading } = view.list<KubeEvent>({ ...eventsAbout(refOfId(id)), once: true })
  return loading ? undefined : value
}

/** Whether this deploy created an object or changed its spec. Undefined while that is looked up. */
export function hasChangedSpec(facts: Facts, { id, object, history }: ObjectState): boolean | undefined {
  const { firstSeen, firstSeenAt } = history
  // What was seen is surer than whole seconds.
  const wasSeenBefore = firstSeenAt.tick < (facts.target?.tick ?? 0) && facts.target?.previous !== undefined
  if (wasSeenBefore && firstSeen.metadata.generation === object.metadata.generation) return false
  const time = changedAt(facts, [id], true)
  return time === undefined ? undefined : mayBeOfDeploy(facts, time)
}
