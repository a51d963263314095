import { digestOf, filesUnder } from '../remote/archives.js'
import { createPass, Failure } from './pass.js'
import { BACK_OFF } from './queue.js'
import { storeArtifact } from './source.js'
import { API_VERSIONS, ORIGIN } from './types.js'

const INTERVAL_MS = 3_600_000

/** Only copies of the form `@alias/folder/**` to `@artifact/folder/` are modelled. */
function build(flux, output, artifacts) {
  const files = {}
  for (const { from, to } of output.copy) {
    const [, alias, folder] = /^@([^/]+)\/(.*?)\/?\*\*$/.exec(from)
    const matched = Object.entries(filesUnder(flux.artifacts.get(artifacts[alias].digest), folder))
    if (!matched.length) {
      const cause = `failed to apply copy operation from '${from}' to '${to}': no files match pattern '${folder}/**' in source '${alias}'`
      throw new Failure('BuildFailed', `${output.name} build failed: failed to apply copy operations: ${cause}`)
    }
    for (const [name, text] of matched) files[to.replace('@artifact/', '') + name] = text
  }
  const origin = artifacts[output.originRevision?.slice(1)]
  return {
    files,
    revision: artifacts[output.revision?.slice(1)]?.revision ?? `latest@${digestOf(JSON.stringify(files))}`,
    metadata: origin && { [ORIGIN]: origin.metadata?.[ORIGIN] ?? origin.revision },
  }
}

async function publish(flux, { apiVersion, kind, metadata }, name, built) {
  const { namespace } = metadata
  const labels = {
    'app.kubernetes.io/managed-by': 'source-watcher',
    'source.extensions.fluxcd.io/generator': metadata.uid,
  }
  const external = await flux.client.apply({
    apiVersion: API_VERSIONS.ExternalArtifact,
    kind: 'ExternalArtifact',
    metadata: { namespace, name, labels },
    spec: { sourceRef: { apiVersion, kind, namespace, name: metadata.name } },
  })
  const pass = createPass(flux, { ...external, status: {} })
  const artifact = storeArtifact(flux, external, built)
  pass.set('Ready', 'True', 'Succeeded', 'Artifact is ready')
  await flux.client.patchStatus(external, { ...pass.status, artifact })
  return { namespace, name, digest: artifact.digest, filename: artifact.path.split('/').at(-1) }
}

/** Only patterns of the form `@alias/folder/{name}` are modelled. */
function outputsOf(flux, spec, artifacts) {
  if (!spec.pathPattern) return spec.artifacts
  const [, alias, folder, variable] = /^@([^/]+)\/(.*)\/(\{\w+\})$/.exec(spec.pathPattern)
  const files = Object.keys(filesUnder(flux.artifacts.get(artifacts[alias].digest), folder))
  const names = new Set(files.filter((file) => file.includes('/')).map((file) => file.split('/')[0]))
  return [...names].flatMap((name) => JSON.parse(JSON.stringify(spec.artifacts).replaceAll(variable, name)))
}

async function reconcile(flux, pass) {
  const { object, spec, status } = pass
  if (object.metadata.annotations?.['source.extensions.fluxcd.io/reconcile']?.toLowerCase() === 'disabled')
    return undefined
  const artifacts = Object.fromEntries(
    spec.sources.map((ref) => [ref.alias, flux.referredTo(object, ref)?.status?.artifact]),
  )
  const absent = spec.sources.find(({ alias }) => !artifacts[alias])
  if (absent) {
    const source = `${absent.kind}/${absent.namespace ?? object.metadata.namespace}/${absent.name}`
    pass.fail('SourceFetchFailed', `get sources failed: source '${source}' is not ready`)
    return flux.dependencySleepMs
  }
  const parts = Object.entries(artifacts).map(
    ([alias, a]) => `${alias}=[digest=${a.digest},revision=${a.revision},url=${a.url}]`,
  )
  const observed = digestOf(parts.sort().join('|'))
  const current = pass.is('Ready') && pass.condition('Ready').observedGeneration === object.metadata.generation
  if (current && observed === status.observedSourcesDigest) return INTERVAL_MS
  pass.progress('Reconciliation in progress')
  pass.set('Ready', 'Unknown', 'Progressing', 'Reconciliation in progress')
  await pass.write()
  await flux.pause(flux.workMs(object))
  const inventory = []
  try {
    for (const output of outputsOf(flux, spec, artifacts))
      inventory.push(await publish(flux, object, output.name, build(flux, output, artifacts)))
  } catch (error) {
    if (!(error instanceof Failure)) throw error
    pass.fail(error.reason, error.message)
    pass.markRetry()
    return BACK_OFF
  }
  Object.assign(status, { inventory, observedSourcesDigest: observed })
  pass.set('Ready', 'True', 'Succeeded', `reconciliation succeeded, generated ${inventory.length} artifact(s)`)
  pass.drop('Reconciling')
  return INTERVAL_MS
}

export const generatorController = (flux) => ({
  kind: 'ArtifactGenerator',
  reconcile: (pass) => reconcile(flux, pass),
  finish: (pass) => pass.write(),
  follows: (generator, source) => generator.spec.sources.some((ref) => flux.referredTo(generator, ref) === source),
})
