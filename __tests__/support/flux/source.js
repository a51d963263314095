import { timestamp } from '../cluster/protocol.js'
import { digestOf } from '../remote/archives.js'
import { FETCHERS } from './fetch.js'
import { Failure } from './pass.js'
import { BACK_OFF } from './queue.js'
import { milliseconds, nameOf, REQUESTED_AT } from './types.js'

/** Keeps files for the other controllers, and describes them as `status.artifact` does. */
export function storeArtifact(flux, object, { revision, files, metadata }) {
  const content = JSON.stringify(files)
  const digest = digestOf(content)
  const path = `${nameOf(object).toLowerCase()}/${revision.split(':').at(-1)}.tar.gz`
  flux.artifacts.set(digest, files)
  const url = `http://source-controller.flux-system.svc.cluster.local./${path}`
  return { revision, digest, path, url, metadata, size: content.length, lastUpdateTime: timestamp() }
}

async function reconcile(flux, pass) {
  const { object, metadata, spec, status } = pass
  const progress = (message, { outdated } = {}) => {
    pass.progress(message)
    const keepsReady = pass.is('Ready', 'False') || (pass.is('Ready') && !outdated)
    if (!keepsReady) pass.set('Ready', 'Unknown', 'Progressing', message)
  }
  progress('reconciliation in progress')
  const requested = metadata.annotations?.[REQUESTED_AT] !== status.lastHandledReconcileAt
  if (requested || metadata.generation !== status.observedGeneration) await pass.write()
  try {
    const fetched = FETCHERS[object.kind](flux, pass)
    const { revision, reason = 'Succeeded', stored = `stored artifact for revision '${revision}'` } = fetched
    pass.drop('FetchFailed')
    if (revision !== status.artifact?.revision) {
      const message = `new upstream revision '${revision}'`
      if (status.artifact) pass.set('ArtifactOutdated', 'True', 'NewRevision', message)
      progress(`building artifact: ${message}`, { outdated: true })
      await pass.write()
      status.artifact = storeArtifact(flux, object, fetched)
    }
    for (const type of ['ArtifactOutdated', 'Reconciling']) pass.drop(type)
    for (const type of ['ArtifactInStorage', 'Ready']) pass.set(type, 'True', reason, stored)
    status.observedGeneration = metadata.generation
    return milliseconds(spec.interval)
  } catch (error) {
    if (!(error instanceof Failure)) throw error
    // The old artifact stays, and Kustomizations go on applying it.
    pass.set('FetchFailed', 'True', error.reason, error.message)
    pass.fail(error.reason, error.message)
    flux.record(object, {
      type: 'Warning',
      reason: error.reason,
      message: error.message,
      component: 'source-controller',
    })
    pass.markRetry()
    if (!error.stalls) return BACK_OFF
    pass.set('Stalled', 'True', error.reason, error.message)
    status.observedGeneration = metadata.generation
    return undefined
  }
}

export const sourceControllers = (flux) =>
  Object.keys(FETCHERS).map((kind) => ({
    kind,
    reconcile: (pass) => reconcile(flux, pass),
    finish: (pass) => pass.write(),
    follows:
      kind === 'HelmChart' ? (chart, source) => flux.referredTo(chart, chart.spec.sourceRef) === source : undefined,
  }))
