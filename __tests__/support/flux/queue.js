import { createPass } from './pass.js'
import { asControllerOf, REQUESTED_AT } from './types.js'

const FINALIZER = 'finalizers.fluxcd.io'
const FIRST_BACKOFF_MS = 750

/** What a reconcile returns to be run again after a pause that doubles. Otherwise it returns a time, or nothing. */
export const BACK_OFF = Symbol('back off')

const isWoken = ({ metadata }, previous) =>
  metadata.generation !== previous?.metadata.generation ||
  metadata.annotations?.[REQUESTED_AT] !== previous.metadata.annotations?.[REQUESTED_AT]

/**
 * A controller's work queue. An object has one pass at a time, and whatever wakes it meanwhile gives one more.
 * A controller is `{ kind, reconcile(pass), finish(pass), finalize?(pass), follows?(object, source) }`.
 */
export function startQueue(flux, { kind, reconcile, finish, finalize, follows }) {
  const waiting = new Map()
  const running = new Set()
  const timers = new Map()
  const failures = new Map()

  function enqueue(object) {
    waiting.set(object.metadata.uid, object)
    drain()
  }

  function drain() {
    for (const [uid, object] of waiting) {
      if (running.size >= flux.concurrent || flux.signal.aborted) return
      if (running.has(uid)) continue
      waiting.delete(uid)
      running.add(uid)
      run(object)
        .catch(flux.backOffAfter)
        .then((next) => {
          running.delete(uid)
          schedule(object, next)
          drain()
        })
    }
  }

  function schedule(object, next) {
    const { uid } = object.metadata
    const count = failures.get(uid) ?? 0
    failures.set(uid, next === BACK_OFF ? count + 1 : 0)
    clearTimeout(timers.get(uid))
    const delay = next === BACK_OFF ? FIRST_BACKOFF_MS * 2 ** count : next
    if (delay !== undefined && !flux.signal.aborted) timers.set(uid, setTimeout(enqueue, delay, object))
  }

  async function run(queued) {
    const object = await flux.client.get(queued)
    if (object?.metadata.uid !== queued.metadata.uid) return undefined
    const { deletionTimestamp, finalizers = [] } = object.metadata
    const setFinalizers = (list) =>
      flux.client.patch(object, { metadata: { finalizers: list } }, asControllerOf(object))
    const pass = { ...createPass(flux, object), isEnqueued: () => waiting.has(object.metadata.uid) }
    let next
    if (deletionTimestamp) {
      next = await finalize?.(pass)
      if (!next) return void (await setFinalizers(finalizers.filter((name) => name !== FINALIZER)))
    } else if (!finalizers.includes(FINALIZER)) {
      await setFinalizers([...finalizers, FINALIZER])
      next = flux.finalizerPauseMs
    } else if (!object.spec.suspend) {
      next = await reconcile(pass)
    }
    pass.acknowledge()
    await finish(pass)
    return next
  }

  flux.signal.addEventListener('abort', () => timers.forEach(clearTimeout))
  flux.onChange((object, previous) => {
    if (object.kind === kind && isWoken(object, previous)) enqueue(object)
    const revision = object.status?.artifact?.revision
    if (!follows || !revision || revision === previous?.status?.artifact?.revision) return
    for (const each of flux.all(kind)) if (follows(each, object)) enqueue(each)
  })
}
