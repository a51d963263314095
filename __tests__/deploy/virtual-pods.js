/** Plays a deploy of Deployments in advance, as a list of timed writes by Flux, the controllers and a kubelet. */
import { fluxObject, NEW, OLD, readyAt, runningAt } from '../flux/objects.js'

export const EPOCH = Date.parse('2026-01-01T12:00:00Z')
export const FETCHED_AT = 600_000
const HORIZON = FETCHED_AT + 900_000
const LABELS = { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'ns' }

const stamp = (ms) => new Date(EPOCH + Math.floor(ms / 1000) * 1000).toISOString()
const imageOf = (name, version) => `example.com/${name}:${version}`

/** `script` has the writes in order of time. `runsFrom` says when each changed Deployment really ran, if ever. */
export function playDeploy({ workloads, waits, keepsEvents, hasHistory }, jitter) {
  const script = []
  const write = (at, kind, object) => script.push({ at, object: { kind, ...object } })
  // A controller sends its Events late, but in order.
  const eventLagMs = jitter(400)
  const event = (at, kind, name, fields, id = `${name}.${fields.reason}`) =>
    write(at + eventLagMs, 'Event', {
      involvedObject: { kind, name },
      firstTimestamp: stamp(at),
      lastTimestamp: stamp(at),
      ...fields,
      metadata: { namespace: 'ns', name: id, ...fields.metadata },
    })

  /** Returns from when the pod keeps running. */
  function runPod(name, index, version, bornAt, fate, { probed, runMs }) {
    const image = imageOf(name, version)
    const metadata = {
      namespace: 'ns',
      name: `${name}-${version}-${index}`,
      uid: `${name}-${version}-${index}`,
      labels: { app: name },
      creationTimestamp: stamp(bornAt),
      ownerReferences: [{ uid: `${name}-${version}` }],
    }
    const spec = { containers: [{ name, image, ...(probed && { readinessProbe: {} }) }] }
    const show = (at, state, ready, more) => {
      const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False' }]
      const containerStatuses = [{ name, state, ready, restartCount: 0, ...more }]
      write(at, 'Pod', { metadata, spec, status: { startTime: stamp(bornAt), conditions, containerStatuses } })
    }
    show(bornAt, { waiting: { reason: 'ContainerCreating' } }, false)
    let at = bornAt + 1 + jitter(fate === 'slow' ? 400_000 : 2000)
    let last = {}
    const failures = { missing: 99, crashing: 99, down: 99, late: 1, stumbling: 2, throttled: 3 }[fate] ?? 0
    for (let count = 1; count <= failures && at < HORIZON; count++) {
      if (fate === 'crashing' || fate === 'stumbling') {
        const terminated = { exitCode: 1, startedAt: stamp(at), finishedAt: stamp(at + runMs) }
        show(at, { running: { startedAt: stamp(at) } }, !probed, last)
        show(at + runMs, { terminated }, false, last)
        last = { restartCount: count, lastState: { terminated } }
        at += runMs
      } else {
        const error = { down: '503 Service Unavailable', throttled: '429 Too Many Requests' }[fate] ?? 'not found'
        const message = `Failed to pull image "${image}": ${error}`
        if (keepsEvents) event(at, 'Pod', metadata.name, { reason: 'Failed', message, count })
        show(at, { waiting: { reason: 'ErrImagePull', message: error } }, false)
        show(
          at + 5000,
          { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` } },
          false,
        )
      }
      at += Math.min(10_000 * 2 ** (count - 1), 300_000)
    }
    if (failures === 99) return Infinity
    show(at, { running: { startedAt: stamp(at) } }, true, last)
    return at
  }

  function rollOut({ name, replicas, ...pods }, version, appliedAt, fate) {
    const containers = [{ name, image: imageOf(name, version) }]
    const spec = { replicas, selector: { matchLabels: { app: name } }, template: { spec: { containers } } }
    const managedFields = [{ manager: 'kustomize-controller', time: stamp(appliedAt) }]
    const own = { namespace: 'ns', name, uid: name, labels: LABELS, creationTimestamp: stamp(0) }
    const metadata = {
      ...own,
      generation: version,
      managedFields,
      annotations: { 'deployment.kubernetes.io/revision': '1' },
    }
    const [observedAt, madeAt] = [appliedAt + 1 + jitter(500), appliedAt + 1 + jitter(500)]
    write(appliedAt, 'Deployment', { metadata, spec, status: { observedGeneration: version - 1 } })
    write(observedAt, 'Deployment', { metadata, spec, status: { observedGeneration: version } })
    const id = `${name}-${version}`
    const made = { name: id, uid: id, labels: { app: name }, creationTimestamp: stamp(madeAt) }
    write(madeAt, 'ReplicaSet', { metadata: { namespace: 'ns', ...made, ownerReferences: [{ uid: name }] }, spec })
    // Each pod is made once the one before it runs.
    let at = madeAt
    for (let index = 0; index < replicas && at < HORIZON; index++) {
      at = runPod(name, index, version, at + jitter(300), index === replicas - 1 ? fate : 'ok', pods)
    }
    return at
  }

  const named = workloads.map((workload, index) => ({ ...workload, name: `w${index}` }))
  const inventory = { entries: named.map(({ name }) => ({ id: `ns_${name}_apps_Deployment` })) }
  const entry = (digest, first, last, revision) => ({
    digest,
    firstReconciled: stamp(first),
    lastReconciled: stamp(last),
    lastReconciledStatus: 'ReconciliationSucceeded',
    totalReconciliations: first === last ? 1 : 2,
    metadata: { revision },
  })
  function layer(at, { conditions, status }, history) {
    const spec = { sourceRef: { kind: 'GitRepository', name: 'repo' }, prune: true, wait: waits }
    const whole = { lastAppliedRevision: OLD, lastAttemptedRevision: NEW, inventory, ...status }
    write(
      at,
      'Kustomization',
      fluxObject('Kustomization', 'apps', { conditions, spec, status: { ...whole, ...(hasHistory && { history }) } }),
    )
  }
  function source(at, revision) {
    const status = { artifact: { revision, lastUpdateTime: stamp(at) } }
    write(
      at,
      'GitRepository',
      fluxObject('GitRepository', 'repo', { conditions: { Ready: ['True', 'Succeeded'] }, status }),
    )
  }

  const before = [entry('old', 0, 0, OLD)]
  source(0, OLD)
  layer(0, readyAt(OLD), before)
  const ranBefore = named.map((workload) => rollOut(workload, 1, 0, workload.before))

  const fetchedAt = FETCHED_AT + jitter(999)
  const appliedAt = fetchedAt + 1 + jitter(2000)
  source(fetchedAt, NEW)
  layer(fetchedAt, runningAt(NEW), before)
  const changed = named.filter(({ after }) => after)
  const runsFrom = new Map(changed.map((workload) => [workload.name, rollOut(workload, 2, appliedAt, workload.after)]))
  const metadata = { annotations: { 'kustomize.toolkit.fluxcd.io/revision': NEW } }
  const message = changed.map(({ name }) => `Deployment/ns/${name} configured`).join('\n')
  if (keepsEvents && message) event(appliedAt, 'Kustomization', 'apps', { reason: 'Progressing', message, metadata })
  if (waits) layer(appliedAt + 1, runningAt(NEW, 'Running health checks'), before)
  const healthyAt = Math.max(
    appliedAt,
    ...(waits ? named.map(({ name }, index) => runsFrom.get(name) ?? ranBefore[index]) : []),
  )
  const readyTime = healthyAt + 2 + jitter(waits ? 5000 : 100)
  if (readyTime < Infinity) {
    layer(
      readyTime,
      readyAt(NEW),
      message ? [entry('new', readyTime, readyTime, NEW), ...before] : [entry('old', 0, readyTime, NEW)],
    )
    if (keepsEvents) event(readyTime, 'Kustomization', 'apps', { reason: 'ReconciliationSucceeded', metadata })
  }
  return { script: script.sort((a, b) => a.at - b.at), runsFrom, fluxFinishes: readyTime < Infinity }
}
