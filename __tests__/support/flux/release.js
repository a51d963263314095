import { parse } from 'yaml'
import { mergePatch } from '../cluster/protocol.js'
import { isCanceled, runHelm, uninstall, valuesDigest } from './helm.js'
import { Failure } from './pass.js'
import { BACK_OFF } from './queue.js'
import { API_VERSIONS, conditionOf, holds, REQUESTED_AT } from './types.js'

function chartReference({ metadata, spec }) {
  if (spec.chartRef) return spec.chartRef
  const namespace = spec.chart.spec.sourceRef.namespace ?? metadata.namespace
  return { kind: 'HelmChart', namespace, name: `${metadata.namespace}-${metadata.name}` }
}

async function chartSource(flux, { object, spec, status }) {
  if (spec.chartRef) return flux.referredTo(object, spec.chartRef)
  const { kind, ...metadata } = chartReference(object)
  const { namespace, ...sourceRef } = spec.chart.spec.sourceRef
  status.helmChart = `${metadata.namespace}/${metadata.name}`
  const chartSpec = {
    interval: spec.interval,
    version: '*',
    reconcileStrategy: 'ChartVersion',
    ...spec.chart.spec,
    sourceRef,
  }
  return flux.client.apply({ apiVersion: API_VERSIONS.HelmChart, kind, metadata, spec: chartSpec })
}

function whyNotReady(source) {
  const { metadata, status } = source
  const ready = conditionOf(source, 'Ready')
  if (metadata.generation !== status.observedGeneration) {
    return ready?.status === 'False' ? ready.message : 'latest generation of object has not been reconciled'
  }
  if (holds(source, 'Stalled')) return conditionOf(source, 'Stalled').message
  return status.artifact ? undefined : 'does not have an artifact'
}

async function composeValues(flux, { metadata: { namespace }, spec }) {
  let values = {}
  for (const { kind, name, valuesKey = 'values.yaml' } of spec.valuesFrom ?? []) {
    const holder = await flux.client.get({ apiVersion: 'v1', kind, metadata: { namespace, name } })
    if (!holder) {
      const subject = `${kind} chart values reference '${namespace}/${name}' with key '${valuesKey}'`
      throw new Failure('ValuesError', `could not resolve ${subject}: ${kind.toLowerCase()}s "${name}" not found`)
    }
    values = mergePatch(values, parse(kind === 'Secret' ? atob(holder.data[valuesKey]) : holder.data[valuesKey]))
  }
  return mergePatch(values, spec.values ?? {})
}

async function gather(flux, pass) {
  const { object, metadata, spec } = pass
  for (const { name, namespace = metadata.namespace } of spec.dependsOn ?? []) {
    const dependency = await flux.client.get({ ...object, metadata: { namespace, name } })
    if (holds(dependency, 'Ready') && dependency.metadata.generation === dependency.status.observedGeneration) continue
    const message = dependency
      ? `dependency '${namespace}/${name}' is not ready`
      : `unable to get '${namespace}/${name}' dependency: helmreleases.helm.toolkit.fluxcd.io "${name}" not found`
    throw new Failure('DependencyNotReady', message, { waits: true })
  }
  const source = await chartSource(flux, pass)
  if (!source) {
    const { kind, name } = spec.chartRef
    throw new Failure(
      'ArtifactFailed',
      `could not get Source object: ${kind}.source.toolkit.fluxcd.io "${name}" not found`,
    )
  }
  const why = whyNotReady(source)
  const subject = `${source.kind} '${source.metadata.namespace}/${source.metadata.name}'`
  if (why) throw new Failure('SourceNotReady', `${subject} is not ready: ${why}`, { waits: true })
  const { digest, revision } = source.status.artifact
  const files = flux.artifacts.get(digest)
  const chart = parse(files['Chart.yaml'])
  const ociDigest = source.kind === 'OCIRepository' ? revision.split('@').at(-1) : undefined
  if (ociDigest) chart.version += `+${ociDigest.slice(7, 19)}`
  return { chart, files, ociDigest, values: await composeValues(flux, pass) }
}

/** `resetAt` and `forceAt` count once, and only with the same value as a new `requestedAt`. */
function takeRequest({ metadata: { annotations = {} }, status }, name, field) {
  const token = annotations[`reconcile.fluxcd.io/${name}`]
  const isNew = token !== undefined && token !== status[field]
  if (isNew) status[field] = token
  return isNew && token === annotations[REQUESTED_AT] && token !== status.lastHandledReconcileAt
}

async function reconcile(flux, pass) {
  const { metadata, status } = pass
  // The old Ready stays while the pass begins.
  pass.progress('Fulfilling prerequisites')
  await pass.write()
  const wanted = await gather(flux, pass).catch((error) => (error instanceof Failure ? error : Promise.reject(error)))
  if (wanted instanceof Failure) {
    pass.fail(wanted.reason, wanted.message)
    return wanted.waits ? flux.dependencySleepMs : BACK_OFF
  }
  if (
    ['DependencyNotReady', 'ArtifactFailed', 'SourceNotReady', 'ValuesError'].includes(pass.condition('Ready')?.reason)
  ) {
    pass.set('Ready', 'Unknown', 'Progressing', 'reconciliation in progress')
  }
  const attempted = {
    lastAttemptedGeneration: metadata.generation,
    lastAttemptedRevision: wanted.chart.version,
    lastAttemptedConfigDigest: valuesDigest(wanted.values),
  }
  const reset = takeRequest(pass, 'resetAt', 'lastHandledResetAt')
  if (reset || Object.entries(attempted).some(([field, value]) => status[field] !== value)) {
    for (const counter of ['failures', 'installFailures', 'upgradeFailures']) delete status[counter]
  }
  Object.assign(status, attempted, {
    storageNamespace: pass.spec.storageNamespace ?? metadata.namespace,
    lastAttemptedRevisionDigest: wanted.ociDigest,
  })
  const next = await runHelm(flux, pass, wanted, { forced: takeRequest(pass, 'forceAt', 'lastHandledForceAt') })
  if (isCanceled(flux, pass) && pass.is('Ready', 'False')) {
    pass.fail(
      'HealthCheckCanceled',
      `New reconciliation triggered by HelmRelease/${metadata.namespace}/${metadata.name}`,
    )
    return BACK_OFF
  }
  if (next !== BACK_OFF) status.observedGeneration = metadata.generation
  return next
}

export const releaseController = (flux) => ({
  kind: 'HelmRelease',
  reconcile: (pass) => reconcile(flux, pass),
  finalize: (pass) => uninstall(flux, pass),
  finish(pass) {
    if (pass.spec.suspend) pass.status.observedGeneration = pass.metadata.generation
    return pass.write()
  },
  follows(release, source) {
    const isOnIt = holds(release, 'Ready') || holds(release, 'Reconciling')
    const hasTried = isOnIt && release.status.lastAttemptedRevision === source.status.artifact.revision
    return flux.referredTo(release, chartReference(release)) === source && !hasTried
  },
})
