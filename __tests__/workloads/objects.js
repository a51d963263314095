/** Objects as their controllers and a kubelet write them. Times are seconds from the start of the deploy. */
import { neighboursIn } from '../../src/workloads/neighbours.ts'
import { recordOf } from '../../src/workloads/pods/record.ts'

const START = Date.parse('2026-01-01T12:00:00Z')
export const ms = (seconds) => START + seconds * 1000
export const at = (seconds) => new Date(ms(seconds)).toISOString()

export const IMAGE = 'example.com/web:2'
export const NOT_FOUND = `rpc error: code = NotFound desc = failed to pull and unpack image "${IMAGE}": failed to resolve reference "${IMAGE}": ${IMAGE}: not found`
export const DENIED = 'Error creating: admission webhook "policy.example.com" denied the request: unsigned'

export const template = (version) => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'web', image: `example.com/web:${version}` }] },
})

export const RUNNING = { ready: true, state: { running: { startedAt: at(1) } } }
export const STARTING = { ready: false, state: { running: { startedAt: at(1) } } }
export const waiting = (reason, message) => ({ state: { waiting: { reason, message } } })
export const ended = (exitCode, reason = 'Error', more) => ({ terminated: { exitCode, reason, ...more } })
export const CRASHING = { ...waiting('CrashLoopBackOff'), restartCount: 3, lastState: ended(1) }

let pods = 0

export function pod(container = RUNNING, { owner = 'new', metadata, spec, status, probed = true } = {}) {
  const name = metadata?.name ?? `web-${++pods}`
  const ready = { type: 'Ready', status: container.ready ? 'True' : 'False', lastTransitionTime: at(1) }
  return {
    metadata: { name, uid: name, creationTimestamp: at(0), ownerReferences: [{ uid: owner }], ...metadata },
    spec: { containers: [{ name: 'web', image: IMAGE, ...(probed && { readinessProbe: {} }) }], ...spec },
    status: {
      phase: 'Running',
      startTime: at(0),
      conditions: [ready],
      containerStatuses: [{ name: 'web', ready: false, restartCount: 0, ...container }],
      ...status,
    },
  }
}

export const unscheduled = (options) =>
  pod(
    {},
    {
      ...options,
      status: {
        phase: 'Pending',
        containerStatuses: [],
        conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
      },
    },
  )

export const event = (reason, message, { seconds = 2, ...more } = {}) => ({
  involvedObject: {},
  metadata: {},
  type: 'Warning',
  reason,
  message,
  firstTimestamp: at(seconds),
  lastTimestamp: at(seconds),
  ...more,
})

const EMPTY_CLUSTER = { get: () => ({}), list: () => ({ value: [] }) }

export function around({ pods = [], events = {}, seconds = 3, ...more } = {}) {
  const records = new Map(pods.map((each) => [each.metadata.uid, recordOf(each, undefined, ms(seconds))]))
  const neighbours = neighboursIn(EMPTY_CLUSTER, { since: ms(0), changesIn: () => [] })
  const times = { since: ms(0), appliedAt: ms(0), now: ms(seconds) }
  return {
    pods,
    revisions: [],
    nodes: [],
    events: new Map(Object.entries(events)),
    records,
    neighbours,
    ...times,
    ...more,
  }
}

/** A state in a few words: `ready` and its warnings' codes, `pending`, or its diagnosis's category and cause. */
export function gist({ ready, diagnosis, warnings = [] }) {
  if (ready) return ['ready', ...(diagnosis ? ['degraded'] : []), ...warnings.map(({ code }) => code)].join(', ')
  return diagnosis ? `${diagnosis.category} ${diagnosis.cause}` : 'pending'
}
