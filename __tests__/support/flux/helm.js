import { stringify } from 'yaml'
import { goDuration, StatusError, timestamp } from '../cluster/protocol.js'
import { digestOf } from '../remote/archives.js'
import { deployChart, removeAll, render, timeoutOf } from './chart.js'
import { entryOf } from './manifests.js'
import { BACK_OFF } from './queue.js'
import { milliseconds } from './types.js'

export const valuesDigest = (values) =>
  digestOf(Object.keys(values).length ? stringify(values, { sortMapEntries: true, indentSeq: false }) : '')

const objectsOf = (flux, pass, snapshot) => (snapshot ? render(pass, flux.artifacts.get(snapshot.digest)) : [])

/** Under this feature gate, whatever enqueues a release ends the wait of the pass that is running. */
export const isCanceled = (flux, pass) =>
  flux.featureGates.includes('CancelHealthCheckOnNewRevision') && pass.isEnqueued()

/** Applies a chart and records the release. Returns Helm's error, if there is one. */
async function release(flux, pass, wanted, action) {
  const { metadata, status } = pass
  const history = status.history ?? []
  await flux.pause(flux.workMs(pass.object))
  const startedAt = timestamp()
  const objects = render(pass, wanted)
  // An upgrade starts from the last release that succeeded, so it leaves behind what a failed one created.
  const from = (action === 'upgrade' && history.find((each) => each.status === 'deployed')) || history[0]
  const error = await deployChart(flux, pass, action, { objects, previous: objectsOf(flux, pass, from) })
  const failure = error ?? (isCanceled(flux, pass) && action !== 'rollback' ? 'context canceled' : undefined)
  if (flux.since('2.8')) status.inventory = { entries: objects.map(entryOf) }
  const snapshot = {
    name: pass.spec.releaseName ?? [pass.spec.targetNamespace, metadata.name].filter(Boolean).join('-'),
    namespace: pass.spec.targetNamespace ?? metadata.namespace,
    version: (history[0]?.version ?? 0) + 1,
    action,
    status: failure ? 'failed' : 'deployed',
    chartName: wanted.chart.name,
    chartVersion: wanted.chart.version,
    appVersion: wanted.chart.appVersion,
    configDigest: valuesDigest(wanted.values),
    ociDigest: wanted.ociDigest,
    digest: digestOf(JSON.stringify([wanted, history.length])),
    firstDeployed: history[0]?.firstDeployed ?? startedAt,
    lastDeployed: startedAt,
  }
  flux.artifacts.set(snapshot.digest, wanted)
  const supersede = (each) => (!failure && each.status === 'deployed' ? { ...each, status: 'superseded' } : each)
  status.history = [snapshot, ...history.map(supersede)]
  return failure
}

const describe = ({ namespace, name, version, chartName, chartVersion }) =>
  `release ${namespace}/${name}.v${version} with chart ${chartName}@${chartVersion}`

const capitalized = (word) => word[0].toUpperCase() + word.slice(1)

/** Ready mirrors Remediated, which counts as a failure, or else Released. */
function summarize(pass) {
  const { type, status, reason, message } = pass.condition('Remediated') ?? pass.condition('Released')
  pass.set('Ready', type === 'Remediated' ? 'False' : status, reason, message)
}

function conclude(flux, pass, type, succeeded, reason, message) {
  pass.set(type, succeeded ? 'True' : 'False', reason, message)
  const { chartVersion, appVersion } = pass.status.history[0]
  const annotations = {
    'helm.toolkit.fluxcd.io/revision': chartVersion,
    'helm.toolkit.fluxcd.io/app-version': appVersion,
  }
  flux.record(pass.object, {
    type: succeeded ? 'Normal' : 'Warning',
    reason,
    message,
    annotations,
    component: 'helm-controller',
  })
  summarize(pass)
}

const runningMessage = ({ spec }, action) =>
  `Running '${action}' action with timeout of ${goDuration(timeoutOf(spec, action))}`

async function attempt(flux, pass, wanted, action) {
  const { metadata, status } = pass
  const running = runningMessage(pass, action)
  pass.progress(running)
  pass.set('Ready', 'Unknown', 'Progressing', running)
  await pass.write()
  status.lastAttemptedReleaseAction = action
  pass.drop('Remediated')
  const failure = await release(flux, pass, wanted, action)
  const subject = `release ${metadata.namespace}/${metadata.name} with chart ${wanted.chart.name}@${wanted.chart.version}`
  const message = failure ? `failed for ${subject}: ${failure}` : `succeeded for ${describe(status.history[0])}`
  conclude(
    flux,
    pass,
    'Released',
    !failure,
    capitalized(action) + (failure ? 'Failed' : 'Succeeded'),
    `Helm ${action} ${message}`,
  )
  if (failure) for (const counter of ['failures', `${action}Failures`]) status[counter] = (status[counter] ?? 0) + 1
  await pass.write()
}

async function remediate(flux, pass, target) {
  const { status } = pass
  pass.progress(runningMessage(pass, target ? 'rollback' : 'uninstall'))
  await pass.write()
  if (!target) {
    await removeAll(flux, objectsOf(flux, pass, status.history[0]))
    delete status.inventory
    status.history[0].status = 'uninstalled'
    const message = `Helm uninstall remediation for ${describe(status.history[0])} succeeded`
    return conclude(flux, pass, 'Remediated', true, 'UninstallSucceeded', message)
  }
  const failure = await release(flux, pass, flux.artifacts.get(target.digest), 'rollback')
  const message = `Helm rollback to previous ${describe(target)} ${failure ? `failed: ${failure}` : 'succeeded'}`
  conclude(flux, pass, 'Remediated', !failure, failure ? 'RollbackFailed' : 'RollbackSucceeded', message)
}

async function lacksAccount(flux, { metadata: { namespace }, spec: { serviceAccountName: name } }) {
  return name && !(await flux.client.get({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } }))
}

/** Uninstalls a release that is being deleted, or whose chart has another name. A failure keeps the finalizer. */
export async function uninstall(flux, pass) {
  const [latest] = pass.status.history ?? []
  if (!latest || pass.spec.suspend || (await lacksAccount(flux, pass))) return undefined
  try {
    await removeAll(flux, objectsOf(flux, pass, latest))
    const message = `Helm uninstall succeeded for ${describe(latest)}`
    flux.record(pass.object, { type: 'Normal', reason: 'UninstallSucceeded', message, component: 'helm-controller' })
    return undefined
  } catch (error) {
    if (!(error instanceof StatusError)) throw error
    const message = `Helm uninstall failed for ${describe(latest)}: failed to delete release: ${latest.name}`
    conclude(flux, pass, 'Released', false, 'UninstallFailed', message)
    pass.status.failures = (pass.status.failures ?? 0) + 1
    return BACK_OFF
  }
}

function remediationOf({ spec, status }, action = status.lastAttemptedReleaseAction) {
  const { retries = 0, remediateLastFailure = action === 'upgrade' && retries > 0 } = spec[action]?.remediation ?? {}
  const failures = status[`${action}Failures`] ?? 0
  return { action, failures, remediateLastFailure, exhausted: retries >= 0 && failures > retries }
}

function stall(pass) {
  const { action, failures } = remediationOf(pass)
  pass.set('Stalled', 'True', 'RetriesExceeded', `Failed to ${action} after ${failures} attempt(s)`)
}

function settle(pass) {
  if (pass.is('Remediated')) {
    pass.drop('Remediated')
    pass.set('Released', 'True', 'UpgradeSucceeded', `Helm upgrade succeeded for ${describe(pass.status.history[0])}`)
  }
  pass.drop('Reconciling')
  summarize(pass)
  return milliseconds(pass.spec.interval)
}

/** helm-controller's choice of Helm actions for one pass: at most one release, then at most one remediation. */
export async function runHelm(flux, pass, wanted, { forced }) {
  const { spec, status } = pass
  if (status.history?.[0] && status.history[0].chartName !== wanted.chart.name) {
    if ((await uninstall(flux, pass)) === BACK_OFF) return BACK_OFF
    delete status.history
    delete status.inventory
    await pass.write()
  }
  const [latest] = status.history ?? []
  const installed = latest && latest.status !== 'uninstalled'
  const action = installed ? 'upgrade' : 'install'
  const same = latest?.chartVersion === wanted.chart.version && latest.configDigest === valuesDigest(wanted.values)
  if (latest?.status === 'deployed' && same && !forced) return settle(pass)
  const { name: strategy, retryInterval = '5m' } = spec[action]?.strategy ?? {}
  const awaitsRemediation =
    latest?.status === 'failed' && remediationOf(pass).failures > 0 && strategy !== 'RetryOnFailure'
  if (forced || !awaitsRemediation) {
    if (!forced && strategy !== 'RetryOnFailure' && remediationOf(pass, action).exhausted) return stall(pass)
    await attempt(flux, pass, wanted, action)
    if (pass.is('Released')) return settle(pass)
  }
  if (strategy === 'RetryOnFailure') {
    pass.set('Reconciling', 'True', 'ProgressingWithRetry', `retrying after ${retryInterval}`)
    return milliseconds(retryInterval)
  }
  const remediation = remediationOf(pass)
  if (remediation.exhausted && !remediation.remediateLastFailure) return stall(pass)
  const target = status.history.find((each) => ['deployed', 'superseded'].includes(each.status))
  if (remediation.action === 'upgrade' && !target) {
    const message =
      'Failed to perform remediation: missing target release for rollback: cannot remediate failed release'
    return pass.set('Stalled', 'True', 'MissingRollbackTarget', message)
  }
  await remediate(flux, pass, remediation.action === 'upgrade' ? target : undefined)
  if (remediation.exhausted) return stall(pass)
  pass.set('Reconciling', 'True', 'ProgressingWithRetry', pass.condition('Ready').message)
  return BACK_OFF
}
