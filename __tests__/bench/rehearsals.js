import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { startAction } from '../support/action.js'
import { API_VERSIONS, holds } from '../support/flux/types.js'
import { startProcess } from '../support/process.js'
import { findProgram, output } from '../support/programs.js'
import { rehearsalKubeconfig } from '../support/rehearsal/account.js'
import { LOOPBACK_ONLY } from '../support/rehearsal/index.js'
import { configMap, deployment, layer, SOURCE } from '../support/stage/manifests.js'
import { eventually } from '../support/waiting.js'
import { inTurns, median, row, several, spread, times } from './figures.js'
import { ending, onStage } from './gate.js'

const SIZES = [80, 800]
const KUSTOMIZATIONS = { apiVersion: API_VERSIONS.Kustomization, kind: 'Kustomization' }

const app = (name, version) => [deployment(name, version), configMap(name)]

/** A parent, and children that each hold a Deployment and a ConfigMap. Listing them until all are Ready would be slow. */
async function deployTree(s, size) {
  const names = several(size - 1, (index) => `app-${index}`)
  await s.push({
    cluster: names.map((name) => layer(name)),
    ...Object.fromEntries(names.map((name) => [name, app(name)])),
  })
  await s.addSource()
  const ready = new Set()
  const watching = new AbortController()
  await s.cluster.client.watch(
    KUSTOMIZATIONS,
    (each) => holds(each, 'Ready') && each.status.history && ready.add(each.metadata.name),
    watching.signal,
  )
  await s.apply(layer('cluster'))
  await eventually('the tree', () => ready.size === size, { limitMs: 600_000 }).finally(() => watching.abort())
}

/** The checkout is shallow, as actions/checkout leaves it, so the gate's time includes fetching the base. */
export async function preparePullRequest({ cluster, remote, namespace, workspace, head }) {
  await remote.git.checkOut(workspace, head, { shallow: true })
  const origin = `http://${remote.host}/platform.git`
  await output('git', ['remote', 'add', 'origin', origin], { cwd: workspace, env: { PATH: process.env.PATH } })
  const kubeconfig = join(workspace, '../kubeconfig')
  writeFileSync(kubeconfig, await rehearsalKubeconfig(cluster))
  const inputs = { checks: 'rehearse', source: `GitRepository/${namespace}/${SOURCE}`, kubeconfig, ...LOOPBACK_ONLY }
  return () => startAction({ workspace, inputs, event: { name: 'pull_request' } })
}

async function prepareDiff({ cluster, namespace, workspace }) {
  const kubeconfig = await cluster.kubeconfig('admin')
  const options = { cwd: workspace, env: { KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig) } }
  const flags = [
    '--path=./cluster',
    '--recursive',
    `--local-sources=GitRepository/${namespace}/${SOURCE}=.`,
    '--progress-bar=false',
    '--timeout=10m',
  ]
  return () =>
    startProcess(findProgram('flux'), ['diff', 'kustomization', 'cluster', '-n', namespace, ...flags], options).result
}

const rehearseAmong = (size, rounds) =>
  onStage({ model: { concurrent: 8 } }, async (s) => {
    await deployTree(s, size)
    await s.push({ 'app-0': app('app-0', '2') }, { branch: 'proposal' })
    const startGate = await preparePullRequest(s)
    const diff = await prepareDiff(s)
    const { gate, flux } = await inTurns(rounds, {
      async gate() {
        const { report, durationMs } = await ending(startGate())
        assert.match(JSON.stringify(report.changes), /example.com\/app-0:2/)
        return durationMs
      },
      async flux() {
        const { stdout, stderr, durationMs } = await diff()
        assert.deepEqual(
          stdout.match(/\S+ (drifted|created|deleted)/g),
          [`Deployment/${s.namespace}/app-0 drifted`],
          stdout.slice(0, 2000) + stderr,
        )
        return durationMs
      },
    })
    const ratio = median(gate) / median(flux)
    return [
      row(`Rehearsing one file among ${size} layers: gate`, spread(gate)),
      row('`flux diff kustomization --recursive`', spread(flux)),
      row('The first over the second', times(ratio), { half: ratio <= 0.5 }),
    ]
  })

export async function rehearse({ rounds, scale }) {
  const rows = []
  for (const size of SIZES) rows.push(...(await rehearseAmong(Math.ceil(size * scale), rounds)))
  return rows
}
