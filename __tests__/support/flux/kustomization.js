import { timestamp } from '../cluster/protocol.js'
import { digestOf, filesUnder } from '../remote/archives.js'
import { awaitHealth } from './health.js'
import { applyAll, build, deleteAll, entryOf } from './manifests.js'
import { Failure, WriteConflict } from './pass.js'
import { BACK_OFF } from './queue.js'
import { holds, milliseconds, nameOf, ORIGIN } from './types.js'

const HISTORY_SIZE = 5
const SHORTEST_TIMEOUT_MS = 30_000

const timeoutOf = ({ timeout, interval }) =>
  Math.max(SHORTEST_TIMEOUT_MS, timeout ? milliseconds(timeout) : milliseconds(interval) - SHORTEST_TIMEOUT_MS)

function announce(flux, pass, type, message, { revision, originRevision } = pass.attempt) {
  const annotations = {
    'kustomize.toolkit.fluxcd.io/revision': revision,
    'kustomize.toolkit.fluxcd.io/originRevision': originRevision,
  }
  const { reason } = pass.condition('Ready')
  flux.record(pass.object, { type, reason, message, annotations, component: 'kustomize-controller' })
}

/** Entries are keyed by content and outcome, so a success never overwrites a failure. */
function remember(flux, { status, attempt }, outcome) {
  const { digest, startedAt, revision, originRevision } = attempt
  if (!flux.since('2.7') || !digest) return
  const history = status.history ?? []
  const earlier = history.find((entry) => entry.digest === digest && entry.lastReconciledStatus === outcome)
  const entry = {
    digest,
    firstReconciled: earlier?.firstReconciled ?? timestamp(),
    lastReconciled: timestamp(),
    lastReconciledDuration: `${Date.now() - startedAt}ms`,
    lastReconciledStatus: outcome,
    totalReconciliations: (earlier?.totalReconciliations ?? 0) + 1,
    metadata: { revision, originRevision },
  }
  status.history = [entry, ...history.filter((each) => each !== earlier)].slice(0, HISTORY_SIZE)
}

async function unmetDependency(flux, { object, spec }, source) {
  for (const { name, namespace = object.metadata.namespace } of spec.dependsOn ?? []) {
    const dependency = await flux.client.get({ ...object, metadata: { namespace, name } })
    const subject = `dependency '${namespace}/${name}'`
    if (!dependency) return `${subject} not found: kustomizations.kustomize.toolkit.fluxcd.io "${name}" not found`
    const { metadata, status } = dependency
    if (metadata.generation !== status.observedGeneration || !holds(dependency, 'Ready'))
      return `${subject} is not ready`
    const sharesSource = flux.referredTo(dependency, dependency.spec.sourceRef)?.metadata.uid === source.metadata.uid
    if (sharesSource && status.lastAppliedRevision !== source.status.artifact.revision) {
      return `${subject} revision is not up to date`
    }
  }
  return undefined
}

async function prune(flux, pass, previous) {
  const { entries } = pass.status.inventory
  const kept = new Set(entries.map(({ id }) => id))
  const stale = previous.filter(({ id }) => !kept.has(id))
  const { changes, survivors, error } = await deleteAll(flux.client, stale, pass.object)
  if (survivors.length) {
    // Until 2.9 the inventory has already moved on, and the survivors are forgotten.
    if (flux.since('2.9')) entries.push(...survivors)
    throw new Failure('PruneFailed', error)
  }
  if (changes.length) announce(flux, pass, 'Normal', changes.join('\n'))
}

async function checkHealth(flux, pass, applied) {
  const { object, spec, attempt } = pass
  const named = (spec.healthChecks ?? []).map(({ apiVersion, kind, ...metadata }) => ({ apiVersion, kind, metadata }))
  const objects = (spec.wait ? applied : named).filter((each) => nameOf(each) !== nameOf(object))
  if (!objects.length) return pass.drop('Healthy')
  const message = `Running health checks for revision ${attempt.revision} with a timeout of ${timeoutOf(spec) / 1000}s`
  const write = () =>
    pass.write().catch((error) => {
      if (!(error instanceof WriteConflict)) throw error
      throw new Failure('HealthCheckFailed', `unable to update the healthy status to progressing: ${error.message}`)
    })
  const wasHealthy = pass.is('Healthy')
  pass.progress(message)
  pass.set('Healthy', 'Unknown', 'Progressing', message)
  await write()
  const startedAt = Date.now()
  const unhealthy = await awaitHealth(flux, objects, timeoutOf(spec))
  const took = `${Date.now() - startedAt}ms`
  if (unhealthy) {
    pass.set('Healthy', 'False', 'HealthCheckFailed', unhealthy)
    throw new Failure('HealthCheckFailed', `health check failed after ${took}: ${unhealthy}`)
  }
  const isNews = !wasHealthy || (attempt.drifted && attempt.revision !== pass.status.lastAppliedRevision)
  if (isNews) announce(flux, pass, 'Normal', `Health check passed in ${took}`)
  pass.set('Healthy', 'True', 'Succeeded', `Health check passed in ${took}`)
  await write()
}

async function variablesOf(flux, { metadata: { namespace }, spec }) {
  if (!spec.postBuild) return undefined
  const variables = {}
  for (const { kind, name, optional } of spec.postBuild.substituteFrom ?? []) {
    const holder = await flux.client.get({ apiVersion: 'v1', kind, metadata: { namespace, name } })
    if (!holder && !optional) {
      const cause = `substitute from '${kind}/${name}' error: ${kind.toLowerCase()}s "${name}" not found`
      throw new Failure('BuildFailed', `post build failed for 'ConfigMap.v1/web': ${cause}`)
    }
    for (const [key, value] of Object.entries(holder?.data ?? {}))
      variables[key] = kind === 'Secret' ? atob(value) : value
  }
  return { ...variables, ...spec.postBuild.substitute }
}

async function deploy(flux, pass, artifact) {
  const { object, spec, status, attempt } = pass
  const { revision, originRevision } = attempt
  const step = (action) => {
    pass.progress(`${action} for revision ${revision} with a timeout of ${timeoutOf(spec) / 1000}s`)
    return pass.write()
  }
  pass.set('Ready', 'Unknown', 'Progressing', 'Reconciliation in progress')
  await step('Fetching manifests')
  const files = filesUnder(flux.artifacts.get(artifact.digest), spec.path ?? '')
  if (!Object.keys(files).length) {
    const path = `/tmp/kustomization-${attempt.startedAt}/${spec.path.replace(/^\.\//, '')}`
    throw new Failure('ArtifactFailed', `kustomization path not found: stat ${path}: no such file or directory`)
  }
  status.lastAttemptedRevision = revision
  await step('Building manifests')
  const objects = build(files, object, await variablesOf(flux, object))
  attempt.digest = digestOf(JSON.stringify(objects))
  await step('Detecting drift')
  await flux.pause(flux.workMs(object))
  const changes = flux.appliesObjects ? await applyAll(flux.client, objects, spec) : []
  attempt.drifted = changes.length > 0
  if (changes.length) announce(flux, pass, 'Normal', changes.join('\n'))
  const previous = status.inventory?.entries ?? []
  status.inventory = { entries: objects.map(entryOf) }
  if (spec.prune) await prune(flux, pass, previous)
  await checkHealth(flux, pass, objects)
  status.lastAppliedRevision = revision
  if (flux.since('2.5')) status.lastAppliedOriginRevision = originRevision
  pass.set('Ready', 'True', 'ReconciliationSucceeded', `Applied revision: ${revision}`)
  remember(flux, pass, 'ReconciliationSucceeded')
}

async function reconcile(flux, pass) {
  const { object, spec } = pass
  const retryMs = milliseconds(spec.retryInterval ?? spec.interval)
  const source = flux.referredTo(object, spec.sourceRef)
  const artifact = source?.status?.artifact
  if (!source) {
    pass.fail('ArtifactFailed', `${spec.sourceRef.kind}.source.toolkit.fluxcd.io "${spec.sourceRef.name}" not found`)
    return retryMs
  }
  if (!artifact) {
    pass.fail('ArtifactFailed', 'Source artifact not found, retrying in 30s')
    return flux.dependencySleepMs
  }
  pass.attempt = { revision: artifact.revision, originRevision: artifact.metadata?.[ORIGIN], startedAt: Date.now() }
  const unmet = await unmetDependency(flux, pass, source)
  if (unmet) {
    pass.fail('DependencyNotReady', unmet)
    announce(flux, pass, 'Normal', 'Dependencies do not meet ready condition, retrying in 30s')
    return flux.dependencySleepMs
  }
  try {
    await deploy(flux, pass, artifact)
    return milliseconds(spec.interval)
  } catch (error) {
    if (error instanceof WriteConflict) {
      // The status goes on saying that the pass is running.
      announce(flux, pass, 'Warning', `failed to update status: ${error.message}`)
      return retryMs
    }
    if (!(error instanceof Failure)) throw error
    remember(flux, pass, error.reason)
    pass.fail(error.reason, error.message)
    announce(flux, pass, 'Warning', error.message)
    return retryMs
  }
}

async function finish(flux, pass) {
  if (pass.is('Ready')) {
    pass.drop('Reconciling')
    pass.status.observedGeneration = pass.metadata.generation
  }
  pass.markRetry()
  await pass.write()
  if (!pass.is('Ready') || !pass.attempt) return
  const took = (Date.now() - pass.attempt.startedAt + Math.random()).toFixed(6)
  announce(flux, pass, 'Normal', `Reconciliation finished in ${took}ms, next run in ${pass.spec.interval}`)
}

async function finalize(flux, pass) {
  const { object, spec, status } = pass
  const { deletionPolicy = 'MirrorPrune' } = spec
  if (spec.suspend || deletionPolicy === 'Orphan' || (deletionPolicy === 'MirrorPrune' && !spec.prune)) return undefined
  const { changes, survivors } = await deleteAll(flux.client, status.inventory?.entries ?? [], object)
  const applied = { revision: status.lastAppliedRevision, originRevision: status.lastAppliedOriginRevision }
  if (!survivors.length) return void (changes.length && announce(flux, pass, 'Normal', changes.join('\n'), applied))
  announce(flux, pass, 'Warning', 'pruning for deleted resource failed', applied)
  return BACK_OFF
}

export const kustomizationController = (flux) => ({
  kind: 'Kustomization',
  reconcile: (pass) => reconcile(flux, pass),
  finish: (pass) => finish(flux, pass),
  finalize: (pass) => finalize(flux, pass),
  follows(layer, source) {
    const isOnIt = holds(layer, 'Ready') || holds(layer, 'Reconciling')
    const hasTried = isOnIt && layer.status.lastAttemptedRevision === source.status.artifact.revision
    return flux.referredTo(layer, layer.spec.sourceRef) === source && !hasTried
  },
})
