import { randomUUID } from 'node:crypto'
import { dirname } from 'node:path'
import picomatch from 'picomatch'
import { createClient } from '../support/cluster/client.js'
import { API_VERSIONS, ORIGIN, REQUESTED_AT } from '../support/flux/types.js'
import { startProcess } from '../support/process.js'
import { findProgram } from '../support/programs.js'
import { SOURCE } from '../support/stage/manifests.js'

const FLUX_NOUNS = {
  GitRepository: ['source', 'git'],
  OCIRepository: ['source', 'oci'],
  Bucket: ['source', 'bucket'],
  Kustomization: ['kustomization'],
  HelmRelease: ['helmrelease'],
}
const OWNER_LABELS = { Kustomization: 'kustomize.toolkit.fluxcd.io', HelmRelease: 'helm.toolkit.fluxcd.io' }
const WORKLOADS = { Deployment: 'apps/v1', StatefulSet: 'apps/v1', DaemonSet: 'apps/v1', Job: 'batch/v1' }
const AMPLE_MS = 180_000

/** A peer's red. `timedOut` says that it came only because the time was up. */
export class Red extends Error {
  constructor(message, timedOut = false) {
    super(message)
    this.timedOut = timedOut
  }
}

const keyOf = ({ kind, metadata }) => `${kind}/${metadata.namespace}/${metadata.name}`
const targetOf = ({ kind, metadata }) => [`${kind.toLowerCase()}/${metadata.name}`, '-n', metadata.namespace]
const dependenciesOf = ({ kind, metadata, spec }) =>
  (spec.dependsOn ?? []).map((other) => keyOf({ kind, metadata: { namespace: metadata.namespace, ...other } }))

const ownerOf = ({ metadata: { labels = {} } }, kind = 'Kustomization') =>
  `${kind}/${labels[`${OWNER_LABELS[kind]}/namespace`]}/${labels[`${OWNER_LABELS[kind]}/name`]}`

async function sideBySide(items, step) {
  const failed = (await Promise.allSettled(items.map(step))).find(({ reason }) => reason)
  if (failed) throw failed.reason
}

/**
 * The deploy scripts that a careful user would write around `flux` and `kubectl`. They run as admin, and what they
 * need to know about the layers is read for them in this process, which costs no start-up.
 */
export async function preparePeers(stage, { limitMs, via = stage.cluster }) {
  const { cluster, namespace, inputs } = stage
  const kubeconfig = await via.kubeconfig('admin')
  // One home for all runs keeps kubectl's discovery cache warm.
  const env = { KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig) }
  const reader = createClient({ ca: cluster.ca, url: via.url, token: (await cluster.user('admin')).token })
  const source = { kind: stage.sourceKind, metadata: { namespace, name: SOURCE } }
  const read = (object) => reader.get({ ...object, apiVersion: API_VERSIONS[object.kind] })
  const list = (kind) => reader.list({ apiVersion: API_VERSIONS[kind], kind })
  const timeout = `--timeout=${limitMs}ms`
  const passedAfterMs = []
  let lastExitAt

  async function run(name, args) {
    const { exitCode, stderr, durationMs, endedAt } = await startProcess(findProgram(name), args, { env }).result
    if (exitCode !== 0) throw new Red(stderr, durationMs >= limitMs)
    passedAfterMs.push(durationMs)
    lastExitAt = endedAt
  }

  /** One command a condition: through 1.34 at least, kubectl heeds only the last `--for`. */
  async function wait(target, ...conditions) {
    for (const condition of conditions) await run('kubectl', ['wait', ...target, `--for=${condition}`, timeout])
  }

  const reconcile = ({ kind, metadata }, ...flags) =>
    run('flux', ['reconcile', ...FLUX_NOUNS[kind], metadata.name, '-n', metadata.namespace, timeout, ...flags])

  async function request(object) {
    const token = randomUUID()
    await run('kubectl', ['annotate', '--overwrite', ...targetOf(object), `${REQUESTED_AT}=${token}`])
    return `jsonpath={.status.lastHandledReconcileAt}=${token}`
  }

  async function requireRevision() {
    const wanted = inputs.revision ?? stage.head
    const { revision, metadata } = (await read(source)).status.artifact
    if (wanted !== 'source' && !`${revision} ${metadata?.[ORIGIN]}`.includes(wanted))
      throw new Red(`fetched ${revision}`)
  }

  const sourceOf = ({ metadata, spec }) => ({
    kind: spec.sourceRef.kind,
    metadata: { namespace: spec.sourceRef.namespace ?? metadata.namespace, name: spec.sourceRef.name },
  })

  /** The Kustomizations on the source, then the HelmReleases that they apply. */
  async function listLayers() {
    const [layers, releases] = await Promise.all(['Kustomization', 'HelmRelease'].map(list))
    const isSelected = picomatch(inputs.kustomizations ?? '*/*')
    const ours = layers.filter((layer) => {
      const from = sourceOf(layer)
      const isOurs =
        keyOf(from) === keyOf(source) || (from.kind === 'ExternalArtifact' && from.metadata.namespace === namespace)
      return isOurs && isSelected(`${layer.metadata.namespace}/${layer.metadata.name}`)
    })
    const all = [...ours, ...releases.filter((release) => ours.some((layer) => keyOf(layer) === ownerOf(release)))]
    return all.filter(({ metadata }) => !metadata.deletionTimestamp)
  }

  /** Parents before children and dependencies before dependants; the rest side by side. */
  async function eachLayer(step) {
    const done = new Set()
    for (;;) {
      const left = (await listLayers()).filter((layer) => !done.has(keyOf(layer)))
      if (!left.length) break
      const waitsFor = (layer) => [...dependenciesOf(layer), ownerOf(layer)].filter((key) => key !== keyOf(layer))
      const free = left.filter((layer) => !left.some((other) => waitsFor(layer).includes(keyOf(other))))
      const wave = free.length ? free : left
      await sideBySide(wave, step)
      for (const layer of wave) done.add(keyOf(layer))
    }
    if (!done.size) throw new Red('no layer is on the source')
    return done
  }

  /** The script's author knows which workloads will not roll by themselves, and leaves those out. */
  async function awaitWorkloads(layers) {
    const lists = Object.entries(WORKLOADS).map(([kind, apiVersion]) => reader.list({ apiVersion, kind }))
    const workloads = (await Promise.all(lists))
      .flat()
      .filter((each) => Object.keys(OWNER_LABELS).some((kind) => layers.has(ownerOf(each, kind))))
      .filter(
        ({ metadata, spec }) =>
          !metadata.deletionTimestamp && !spec.paused && !spec.suspend && spec.updateStrategy?.type !== 'OnDelete',
      )
    await sideBySide(workloads, (each) =>
      each.kind === 'Job'
        ? wait(targetOf(each), 'condition=Complete')
        : run('kubectl', ['rollout', 'status', ...targetOf(each), timeout]),
    )
  }

  async function flux() {
    await listLayers()
    await reconcile(source)
    await requireRevision()
    const layers = await eachLayer((layer) => {
      if (layer.kind !== 'HelmRelease') return reconcile(layer)
      // A new release has no chart yet, and `--with-source` would fail on that.
      return reconcile(layer, '--reset', `--with-source=${Boolean(layer.spec.chartRef || layer.status.helmChart)}`)
    })
    await awaitWorkloads(layers)
  }

  /** A layer that may be stuck is asked for a pass first, which spares it Flux's sleep on its dependencies. */
  async function kubectl() {
    await listLayers()
    await wait(targetOf(source), await request(source), 'condition=Ready')
    await requireRevision()
    for (const generator of await list('ArtifactGenerator')) {
      if (generator.metadata.namespace === namespace)
        await wait(targetOf(generator), await request(generator), 'condition=Ready')
    }
    const layers = await eachLayer(async (layer) => {
      if (layer.kind === 'HelmRelease') return wait(targetOf(layer), await request(layer), 'condition=Ready')
      const revision = (await read(sourceOf(layer)))?.status?.artifact?.revision
      const isStuck = layer.spec.dependsOn || layer.status.conditions?.some(({ status }) => status === 'False')
      if (isStuck) await request(layer)
      await wait(targetOf(layer), `jsonpath={.status.lastAppliedRevision}=${revision}`, 'condition=Ready')
    })
    await awaitWorkloads(layers)
  }

  return { flux, kubectl, wait, passedAfterMs, lastExitAt: () => lastExitAt, close: reader.close }
}

export async function timePeer(stage, script, limitMs = AMPLE_MS) {
  const peers = await preparePeers(stage, { limitMs })
  const startedAt = performance.now()
  await script(peers).finally(peers.close)
  const endedAt = peers.lastExitAt()
  return { endedAt, durationMs: endedAt - startedAt, lastCommandMs: peers.passedAfterMs.at(-1) }
}
