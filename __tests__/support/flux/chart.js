import { parse } from 'yaml'
import { mergePatch, StatusError } from '../cluster/protocol.js'
import { awaitHealth } from './health.js'
import { milliseconds, nameOf } from './types.js'

/** Templates may only insert `.Values.x`, `.Release.Name`, `.Chart.Version` and `.Chart.AppVersion`. */
export function render({ metadata: { name, namespace } }, { chart, files, values }) {
  const scope = {
    Values: mergePatch(parse(files['values.yaml'] ?? '{}'), values),
    Release: { Name: name },
    Chart: { Version: chart.version, AppVersion: chart.appVersion },
  }
  const labels = {
    'app.kubernetes.io/managed-by': 'Helm',
    'helm.toolkit.fluxcd.io/name': name,
    'helm.toolkit.fluxcd.io/namespace': namespace,
  }
  const annotations = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace }
  return Object.entries(files)
    .filter(([path]) => path.startsWith('templates/'))
    .map(([, text]) => parse(text.replace(/{{ \.(\w+)\.(\w+) }}/g, (_all, root, key) => scope[root][key] ?? '')))
    .map((object) => mergePatch(object, { metadata: { namespace, labels, annotations } }))
}

/** Helm deletes whatever is not marked to be kept, even if another release or a Kustomization has adopted it. */
export async function removeAll(flux, objects) {
  for (const object of objects) {
    if (object.metadata.annotations?.['helm.sh/resource-policy'] !== 'keep') await flux.client.delete(object)
  }
}

export const timeoutOf = (spec, action) => milliseconds(spec[action]?.timeout ?? spec.timeout ?? '5m')

/** Replaces a release's `previous` objects with these, and waits for them. Returns Helm's error, if there is one. */
export async function deployChart(flux, { spec }, action, { objects, previous }) {
  let failure
  for (const object of objects) {
    await flux.client.apply(object, { manager: 'helm-controller' }).catch((error) => {
      if (!(error instanceof StatusError)) throw error
      const subject = `${object.metadata.namespace}/${object.metadata.name} /${object.apiVersion}, Kind=${object.kind}`
      failure ??= `server-side apply failed for object ${subject}: ${error.message}`
    })
  }
  if (failure) return failure
  const kept = new Set(objects.map(nameOf))
  // An upgrade looks for `keep` on the live object, where an uninstall reads the stored manifest.
  const live = previous.filter((object) => !kept.has(nameOf(object))).map((object) => flux.client.get(object))
  const stale = (await Promise.all(live)).filter(Boolean)
  // Helm only logs a delete that fails.
  await removeAll(flux, stale).catch((error) => error instanceof StatusError || Promise.reject(error))
  const { disableWait, disableWaitForJobs } = spec[action] ?? {}
  if (disableWait) return undefined
  const awaited = objects.filter((object) => !object.spec?.paused && !(object.kind === 'Job' && disableWaitForJobs))
  const unhealthy = await awaitHealth(flux, awaited, timeoutOf(spec, action))
  return unhealthy && (flux.since('2.8') ? unhealthy : 'context deadline exceeded')
}
