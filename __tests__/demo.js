import { SCENARIOS } from './scenarios/index.js'
import { startCli } from './support/action.js'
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

const ACTS = [
  {
    story:
      "A commit names an image that does not exist. Flux says Ready. The gate waits for the kubelet's second pull.",
    scenario: row('rollout of pods: a missing image is red at once, on its line'),
    exitCode: 1,
    says: /web:2 was not found/,
  },
  {
    story: 'A webhook times out twice. The gate asks Flux for fresh passes, and the healthy change gets through.',
    scenario: row('retries (Flux 2.9): a webhook timeout that passes is green with one warning'),
    exitCode: 0,
    says: /recovered/i,
  },
  {
    story: 'A policy refuses a delete. Flux 2.8 forgets the object and reports success. The gate does not.',
    scenario: row('prune (Flux 2.8): a refused delete that a later success masks is red'),
    exitCode: 1,
    says: /keep-routes/,
  },
  {
    story: 'The deploy is healthy, but a temporary rollout gate has been on for 20 days.',
    scenario: overdueGate,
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

console.log('This is simulated: the real bundle judges an in-process API server and models of Flux and the kubelet.')
for (const [index, { story, scenario, exitCode, says }] of ACTS.entries()) {
  console.log(`\n${index + 1}. ${story}\n`)
  const { run } = await play(createBackend(), scenario, startCommand)
  console.log(`${run.stderr}${run.stdout}(exit code ${run.exitCode})`)
  if (run.exitCode !== exitCode || !says.test(run.stdout)) {
    console.error('That is not what the gate should have said.')
    process.exitCode = 1
  }
}
