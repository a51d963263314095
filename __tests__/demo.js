import { join } from 'node:path'
import { chartBump } from './report/chart-bump.js'
import { SCENARIOS } from './scenarios/index.js'
import { runCli, startCli } from './support/action.js'
import { removeFolder, temporaryFolder } from './support/files.js'
import { programOnPath } from './support/programs.js'
import { LOOPBACK_ONLY } from './support/rehearsal/index.js'
import { startRemote } from './support/remote/index.js'
import { createBackend } from './support/stage/backend.js'
import { play } from './support/stage/index.js'
import { configMap, layer, SOURCE } from './support/stage/manifests.js'

const DAY = 86_400_000

const row = (title) => SCENARIOS.find((scenario) => scenario.title === title)

const overdueGate = {
  async arrange(s) {
    const activated = new Date(Date.now() - 20 * DAY).toISOString().slice(0, 10)
    const overlay = `components:\n  # platform.example.com/rollout-gate-activated: ${activated}\n  - canary/\n`
    await s.deployed([layer('apps')], { apps: [configMap('web')] })
    await s.push({ 'overlay/kustomization.yaml': overlay })
  },
}

const deploy = (scenario) => async () => (await play(createBackend(), scenario, startCommand)).run

async function renderChartBump() {
  const [remote, folder] = [await startRemote(), temporaryFolder()]
  try {
    const workspace = join(folder, 'repository')
    await chartBump(remote, workspace)
    console.log(`$ flux-deploy-gate --checks render --registries '${LOOPBACK_ONLY.registries}'`)
    return await runCli(['--checks', 'render', '--registries', LOOPBACK_ONLY.registries], { workspace })
  } finally {
    await remote.stop()
    removeFolder(folder)
  }
}

const ACTS = [
  {
    story: 'A branch changes one line, the version of a chart. The gate renders both versions, and asks no cluster.',
    needs: ['flux', 'helm'],
    start: renderChartBump,
    exitCode: 1,
    says: /PersistentVolumeClaim\/docs\/wiki would be deleted/,
  },
  {
    story:
      "A commit names an image that does not exist. Flux says Ready. The gate waits for the kubelet's second pull.",
    start: deploy(row('rollout of pods: a missing image is red at once, on its line')),
    exitCode: 1,
    says: /web:2 was not found/,
  },
  {
    story: 'A webhook times out twice. The gate asks Flux for fresh passes, and the healthy change gets through.',
    start: deploy(row('retries (Flux 2.9): a webhook timeout that passes is green with one warning')),
    exitCode: 0,
    says: /recovered/i,
  },
  {
    story: 'A policy refuses a delete. Flux 2.8 forgets the object and reports success. The gate does not.',
    start: deploy(row('prune (Flux 2.8): a refused delete that a later success masks is red')),
    exitCode: 1,
    says: /keep-routes/,
  },
  {
    story: 'The deploy is healthy, but a temporary rollout gate has been on for 20 days.',
    start: deploy(overdueGate),
    exitCode: 1,
    says: /2[01] days/,
  },
]

async function startCommand(stage) {
  const args = [
    '--source',
    `GitRepository/${stage.namespace}/${SOURCE}`,
    '--retry-interval',
    '200ms',
    '--timeout',
    '1m',
  ]
  console.log(`$ flux-deploy-gate ${args.join(' ')}`)
  const env = { KUBECONFIG: await stage.prepareJob() }
  return startCli(args, { workspace: stage.workspace, env })
}

console.log(
  'The deploys are simulated: the real bundle judges an in-process API server and models of Flux and the kubelet.',
)
for (const [index, { story, needs = [], start, exitCode, says }] of ACTS.entries()) {
  console.log(`\n${index + 1}. ${story}\n`)
  const missing = needs.filter((name) => !programOnPath(name))
  if (missing.length > 0) {
    console.log(`Skipped: PATH has no ${missing.join(' or ')}.`)
    continue
  }
  const run = await start()
  console.log(`${run.stderr}${run.stdout}(exit code ${run.exitCode})`)
  if (run.exitCode !== exitCode || !says.test(run.stdout)) {
    console.error('That is not what the gate should have said.')
    process.exitCode = 1
  }
}
