import { randomUUID } from 'node:crypto'
import { timestamp } from './protocol.js'

const BURST = 25
const DISTINCT_MESSAGES = 10

/** client-go's event recorder: asynchronous, and it counts repeats, combines similar events and drops a flood. */
export function createRecorder({ client, signal }) {
  const sent = new Map()
  const similar = new Map()
  const spent = new Map()
  let sending = Promise.resolve()

  async function send(key, event) {
    const earlier = sent.get(key)
    const repeat = earlier && { count: earlier.count + 1, lastTimestamp: event.lastTimestamp, message: event.message }
    const patched = repeat && (await client.patch(earlier, repeat).catch(() => undefined))
    sent.set(key, patched ?? (await client.create(event)))
  }

  return function record({ apiVersion, kind, metadata }, { type, reason, message, annotations, component, fieldPath }) {
    const { namespace, name, uid, resourceVersion } = metadata
    const budget = `${uid} ${type}`
    const group = `${budget} ${reason}`
    similar.set(group, (similar.get(group) ?? new Set()).add(message))
    spent.set(budget, (spent.get(budget) ?? 0) + 1)
    if (spent.get(budget) > BURST) return
    const combined = similar.get(group).size >= DISTINCT_MESSAGES
    const event = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: {
        namespace: namespace ?? 'default',
        name: `${name}.${randomUUID().slice(0, 8)}`,
        ...(!combined && { annotations }),
      },
      involvedObject: { apiVersion, kind, namespace, name, uid, resourceVersion, fieldPath },
      type,
      reason,
      message: combined ? `(combined from similar events): ${message}` : message,
      count: 1,
      firstTimestamp: timestamp(),
      lastTimestamp: timestamp(),
      source: { component },
      reportingComponent: component,
    }
    // An event that cannot be sent is lost.
    sending = sending
      .then(() => signal.aborted || send(combined ? group : `${group} ${fieldPath} ${message}`, event))
      .catch(() => {})
  }
}
