import { isDeepStrictEqual } from 'node:util'
import { patchBetween, StatusError, timestamp } from '../cluster/protocol.js'
import { asControllerOf, conditionOf, REQUESTED_AT } from './types.js'

const MESSAGE_LIMIT = 32_768
export const WRITE_TRIES = 5
const FIRST = ['Stalled', 'Reconciling', 'Ready']
const OPPOSITE = { Stalled: 'Reconciling', Reconciling: 'Stalled' }

const rank = ({ type }) => (FIRST.includes(type) ? String(FIRST.indexOf(type)) : type)
const hasSameState = (a, b) => ['status', 'reason', 'message'].every((field) => a[field] === b[field])

/** One reconcile of one object: a working copy of its status, which reaches the API server on `write`. */
export function createPass(flux, object) {
  const { metadata, spec } = object
  const status = structuredClone(object.status ?? {})
  let written = structuredClone(status)
  let published = written.conditions
  const condition = (type) => conditionOf({ status }, type)

  function drop(type) {
    status.conditions &&= status.conditions.filter((each) => each.type !== type)
  }

  function set(type, state, reason, text) {
    const message = text.slice(0, MESSAGE_LIMIT)
    const fields = { type, status: state, reason, message }
    const previous = condition(type)
    const since = previous && hasSameState(previous, fields) ? previous.lastTransitionTime : timestamp()
    const next = { ...fields, observedGeneration: metadata.generation, lastTransitionTime: since }
    drop(type)
    drop(OPPOSITE[type])
    status.conditions = [...(status.conditions ?? []), next].sort((a, b) => rank(a).localeCompare(rank(b)))
  }

  /** Flux stamps a changed condition as it writes: with the time, and a generation that this pass may never have seen. */
  function stamped(conditions) {
    const { generation } = flux.referredTo(object, { kind: object.kind, name: metadata.name })?.metadata ?? metadata
    const observedGeneration = Math.max(generation, metadata.generation)
    return conditions.map((each) => {
      const before = conditionOf({ status: written }, each.type)
      const live = published?.find(({ type }) => type === each.type)
      if (isDeepStrictEqual(each, before)) return live
      const since = live && (hasSameState(each, live) ? live.lastTransitionTime : timestamp())
      return { ...each, observedGeneration, lastTransitionTime: since ?? each.lastTransitionTime }
    })
  }

  async function writeConditions(conditions) {
    for (let tries = 0; tries < WRITE_TRIES; tries++) {
      const next = stamped(conditions)
      try {
        await flux.client.patchStatus(object, { conditions: next }, asControllerOf(object))
        return next
      } catch (error) {
        if (error.code !== 409) throw error
      }
    }
    throw new WriteConflict(409, 'timed out waiting for the condition')
  }

  /** Like Flux, writes the conditions first and the rest of the status in a patch of its own. */
  async function write() {
    const { conditions, ...rest } = patchBetween(written, status)
    if (conditions) published = await writeConditions(conditions)
    written = structuredClone(status)
    if (!Object.keys(rest).length) return
    if (conditions) await flux.pause(flux.writeGapMs)
    await flux.client.patchStatus(object, rest, asControllerOf(object))
  }

  return {
    object,
    metadata,
    spec,
    status,
    condition,
    set,
    drop,
    write,
    is: (type, state = 'True') => condition(type)?.status === state,
    fail: (reason, message) => set('Ready', 'False', reason, message),
    progress: (message) => set('Reconciling', 'True', 'Progressing', message),
    /** The token is the one that was there when the pass began. */
    acknowledge() {
      status.lastHandledReconcileAt = metadata.annotations?.[REQUESTED_AT] ?? status.lastHandledReconcileAt
    },
    /** Says that a failure will be tried again. */
    markRetry() {
      if (condition('Ready')?.status !== 'False' || !condition('Reconciling')) return
      set('Reconciling', 'True', 'ProgressingWithRetry', condition('Reconciling').message)
    },
  }
}

/** Every try at writing the conditions met a conflict. */
export class WriteConflict extends StatusError {}

/** Ends a pass with Ready=False and this reason. */
export class Failure extends Error {
  constructor(reason, message, details) {
    super(message)
    Object.assign(this, { reason }, details)
  }
}
