/** The store's Flux objects. Every state that a watch delivers is added to the object's past, in order. */
import { idOf } from '../../findings.ts'
import { abandonmentOf } from '../../flux/abandoned.ts'
import type { Failure } from '../../flux/conditions.ts'
import { type FluxObject, type KubeEvent, objectId } from '../../flux/objects.ts'
import type { DeployOptions } from '../options.ts'
import { HolderIndex } from './holders.ts'
import type { Moment } from './moment.ts'
import { isBusy, type ObjectState, stateAfter, unseen } from './object.ts'
import { lostAt, withConflict } from './requests.ts'

/** kustomize-controller's `--concurrent`. */
const DEFAULT_WORKERS = 4

/** Each method that changes an object returns the ids that it touched. */
export class FluxObjects {
  readonly states = new Map<string, ObjectState>()
  readonly holders = new HolderIndex(this.states)
  /** Objects that went away during the run. */
  readonly departed: ObjectState[] = []
  /** By id: when a request that has vanished from its object counts as lost. */
  readonly lostRequests = new Map<string, number>()
  /** When a Kustomization or ResourceSet was last seen to apply something new. */
  lastAppliedTick = 0
  lastChangeAt = 0
  /** Until this tick every worker of kustomize-controller may have been busy. Infinite while that lasts. */
  workersBusyUntil = -1

  /** The Kustomizations that are in a pass. */
  readonly #running = new Set<string>()
  /** By UID, the last pass that Flux gave up. The Event may be seen before its object is. */
  readonly #abandonments = new Map<string | undefined, Failure>()
  readonly #options: DeployOptions

  constructor(options: DeployOptions) {
    this.#options = options
  }

  /** Takes a list, which speaks only of the ids that it covers. */
  replace(objects: FluxObject[], isCovered: (id: string) => boolean, moment: Moment): string[] {
    const present = new Set(objects.map(objectId))
    const gone = [...this.states.keys()].filter((id) => isCovered(id) && !present.has(id))
    return [
      ...gone.flatMap((id) => this.remove(id, moment)),
      ...objects.filter((object) => isCovered(objectId(object))).flatMap((object) => this.upsert(object, moment)),
    ]
  }

  upsert(object: FluxObject, moment: Moment): string[] {
    const id = objectId(object)
    const { uid, resourceVersion } = object.metadata
    const known = this.states.get(id)
    if (known && known.object.metadata.uid !== uid) return [...this.remove(id, moment), ...this.upsert(object, moment)]
    if (resourceVersion && known?.object.metadata.resourceVersion === resourceVersion) return []
    return this.#see(known ?? unseen(object, moment), object, moment)
  }

  remove(id: string, moment: Moment): string[] {
    const state = this.states.get(id)
    if (state) this.departed.push(state)
    this.states.delete(id)
    return this.#reindex(id, moment)
  }

  noteWarning(event: KubeEvent, moment: Moment): string[] {
    const { uid } = event.involvedObject
    const failure = abandonmentOf(event)
    if (!failure || !(failure.at > (this.#abandonments.get(uid)?.at ?? 0))) return []
    this.#abandonments.set(uid, failure)
    const state = this.states.get(idOf(event.involvedObject))
    return state ? this.#see(state, state.object, moment) : []
  }

  noteConflict(id: string, moment: Moment): string[] {
    const state = this.states.get(id)
    return state ? this.#see({ ...state, requests: withConflict(state.requests) }, state.object, moment) : []
  }

  /** Stores what the gate itself has counted or asked. */
  amend(id: string, change: (state: ObjectState) => Partial<Pick<ObjectState, 'attempts' | 'requests'>>): void {
    const state = this.states.get(id)
    if (state) this.states.set(id, { ...state, ...change(state) })
  }

  dropLostRequests(now: number): string[] {
    const ids = [...this.lostRequests].filter(([, at]) => at <= now).map(([id]) => id)
    for (const id of ids) {
      this.lostRequests.delete(id)
      this.amend(id, ({ requests: { sent } }) => ({ requests: { sent } }))
    }
    return ids
  }

  #see(before: ObjectState, object: FluxObject, moment: Moment): string[] {
    const abandonment = this.#abandonments.get(object.metadata.uid)
    const state = stateAfter(before, object, moment, { mayRequest: this.#options.requestReconcile, abandonment })
    this.states.set(state.id, state)
    this.lastChangeAt = moment.now
    if (hasApplied(before, state)) this.lastAppliedTick = moment.tick
    return this.#reindex(state.id, moment)
  }

  #reindex(id: string, { tick }: Moment): string[] {
    const state = this.states.get(id)
    const lost = state && lostAt(state.requests, state.object)
    if (lost === undefined) this.lostRequests.delete(id)
    else this.lostRequests.set(id, lost)
    if (state?.object.kind === 'Kustomization' && isBusy(state)) this.#running.add(id)
    else this.#running.delete(id)
    this.workersBusyUntil = this.#running.size >= DEFAULT_WORKERS ? Infinity : Math.min(this.workersBusyUntil, tick)
    return [id, ...this.holders.update(id)]
  }
}

/** Whether objects of other kinds may have been written between these two states. */
function hasApplied(before: ObjectState, { object, history, passes }: ObjectState): boolean {
  if (object.kind === 'ResourceSet') return passes.count > before.passes.count
  const applied = history.revisions.at(-1)?.applied
  const isNew = applied !== undefined && applied !== before.history.revisions.at(-1)?.applied
  return object.kind === 'Kustomization' && (isNew || history.reappliedAt !== before.history.reappliedAt)
}
