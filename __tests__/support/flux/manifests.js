import { isDeepStrictEqual } from 'node:util'
import { parseAllDocuments } from 'yaml'
import { UnknownKindError } from '../cluster/client.js'
import { apiVersionOf, groupOf, StatusError } from '../cluster/protocol.js'
import { Failure } from './pass.js'
import { nameOf } from './types.js'

const OWNER = 'kustomize.toolkit.fluxcd.io'
const FIRST_STAGE = ['CustomResourceDefinition', 'Namespace']

const ownerLabels = ({ metadata }) => ({ [`${OWNER}/name`]: metadata.name, [`${OWNER}/namespace`]: metadata.namespace })

export const entryOf = ({ apiVersion, kind, metadata }) => ({
  id: [metadata.namespace ?? '', metadata.name.replaceAll(':', '__'), groupOf(apiVersion), kind].join('_'),
  v: apiVersion.split('/').at(-1),
})

function objectOf({ id, v: version }) {
  const [, namespace, name, group, kind] = /^([^_]*)_(.*)_([^_]*)_([^_]*)$/.exec(id)
  const metadata = { namespace: namespace || undefined, name: name.replaceAll('__', ':') }
  return { apiVersion: apiVersionOf({ group, version }), kind, metadata }
}

/** Every manifest in these files, as for a folder that has no kustomization.yaml. */
export function build(files, layer, variables) {
  const substituted = (text) => (variables ? text.replace(/\$\{(\w+)\}/g, (_all, name) => variables[name] ?? '') : text)
  const documents = Object.entries(files)
    .filter(([name]) => /\.ya?ml$/.test(name))
    .flatMap(([name, text]) => parseAllDocuments(substituted(text)).map((document) => ({ name, document })))
  const broken = documents.find(({ document }) => document.errors.length)
  if (broken) {
    const cause = `MalformedYAMLError: yaml: line ${broken.document.errors[0].linePos[0].line}: did not find expected node content`
    throw new Failure(
      'BuildFailed',
      `failed to decode Kubernetes YAML from /tmp/kustomization/${broken.name}: ${cause}`,
    )
  }
  return documents
    .map(({ document }) => document.toJS())
    .map((object) => ({
      ...object,
      metadata: { ...object.metadata, labels: { ...object.metadata.labels, ...ownerLabels(layer) } },
    }))
}

const isRefusal = (error) => error instanceof StatusError || error instanceof UnknownKindError

function refusal(object, step, error) {
  if (!isRefusal(error)) return error
  const reason = step === 'dry-run' && error.body?.reason ? ` (${error.body.reason})` : ''
  const what = error.code === 404 ? 'not found' : `${step} failed${reason}`
  return new Failure('ReconciliationFailed', `${nameOf(object)} ${what}: ${error.message}\n`)
}

const contentOf = ({ metadata, status, ...content }) => [content, metadata.labels, metadata.annotations]

/** Applies in stages, each tried whole as a dry run first. Returns a line for each object that changed. */
export async function applyAll(client, objects, { force } = {}) {
  const changes = []
  const apply = (object, step) =>
    client
      .apply(object, { dryRun: step === 'dry-run', manager: 'kustomize-controller' })
      .catch((error) => Promise.reject(refusal(object, step, error)))

  async function actionOn(object) {
    const live = await client.get(object)
    const policy = object.metadata.annotations?.[`${OWNER}/ssa`]
    if (policy === 'Ignore' || (policy === 'IfNotPresent' && live)) return undefined
    try {
      const wanted = await apply(object, 'dry-run')
      if (!live) return 'created'
      return isDeepStrictEqual(contentOf(live), contentOf(wanted)) ? undefined : 'configured'
    } catch (error) {
      const forced = force || object.metadata.annotations?.[`${OWNER}/force`]?.toLowerCase() === 'enabled'
      if (!forced || !error.message.includes('field is immutable')) throw error
      await client.delete(object)
      return 'created'
    }
  }

  for (const first of [true, false]) {
    const drifted = []
    for (const object of objects.filter(({ kind }) => FIRST_STAGE.includes(kind) === first)) {
      const action = await actionOn(object)
      if (action) drifted.push([object, action])
    }
    for (const [object, action] of drifted) {
      await apply(object, 'apply')
      changes.push(`${nameOf(object)} ${action}`)
    }
  }
  return changes
}

function isSpared({ metadata }, layer) {
  const marks = { ...metadata.labels, ...metadata.annotations }
  const disowned = Object.entries(ownerLabels(layer)).some(([key, value]) => metadata.labels?.[key] !== value)
  return disowned || ['prune', 'reconcile'].some((key) => marks[`${OWNER}/${key}`]?.toLowerCase() === 'disabled')
}

/** Tries to delete every inventory entry. `error` is Flux's message, if there are `survivors`. */
export async function deleteAll(client, entries, layer) {
  const result = { changes: [], survivors: [], error: 'delete failed, errors: ' }
  for (const entry of entries) {
    const object = objectOf(entry)
    try {
      const live = await client.get(object)
      const spared = live && isSpared(live, layer)
      if (live && !spared) await client.delete(object)
      result.changes.push(`${nameOf(object)} ${spared ? 'skipped' : 'deleted'}`)
    } catch (error) {
      if (!isRefusal(error)) throw error
      result.survivors.push(entry)
      result.error += `${nameOf(object)} delete failed: ${error.message};`
    }
  }
  return result
}
