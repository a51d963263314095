import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { startAction } from '../action.js'
import { shippedRoles } from '../cluster/index.js'
import { GATEWAY_DEFINITIONS } from '../cluster/kinds.js'
import { removeFolder, temporaryFolder } from '../files.js'
import { startModel } from '../flux/model.js'
import { startRemote } from '../remote/index.js'
import { eventually } from '../waiting.js'
import { startWorkloads } from '../workloads/index.js'
import { clusterActions } from './cluster.js'
import { SOURCE } from './manifests.js'
import { gatewayActions, podActions } from './pods.js'
import { repositoryActions } from './repository.js'

const WAIT_LIMIT_MS = 60_000
// Long enough for a wrong verdict to show. A slow machine can only hide one, never fail a right one.
const CHANCE_TO_ERR_MS = 700
const INPUTS = { timeout: '60s', 'retry-interval': '100ms', 'github-token': 'test-github-token' }

/**
 * Everything that one scenario plays on, which it knows as `s`. Besides the fields in docs/testing.md, a row may have:
 * - `inputs`, `roles`, `shallow`: the action's inputs, its RBAC (default `read-write`), a checkout without history.
 * - `flux`, `featureGates`, `model`: the release (`false` for none), its gates, settings that widen a race in the model.
 * - `pods`, `gatewayApi`: makes pods run; adds the Gateway API's kinds.
 * - `needs`: `controllers`, `source-watcher`, `real-cluster`, `simulated-cluster` or `two-nodes`.
 * - `aboutTheGate`: keeps the row out of the benchmark.
 */
export async function createStage(backend, scenario = {}) {
  const [lease, remote] = await Promise.all([backend.lease(scenario), startRemote()])
  const { cluster, namespace } = lease
  const owns = (name) => !lease.shared || `${name}-`.startsWith(`${namespace}-`)
  if (scenario.gatewayApi) await cluster.apply(...GATEWAY_DEFINITIONS)
  const runPods = backend.startWorkloads ?? startWorkloads
  const workloads = scenario.pods && (await runPods(cluster, { namespace, owns, ...scenario.pods }))
  const { featureGates = [] } = scenario
  const modelled = scenario.flux !== false && !backend.controllers
  const model =
    modelled &&
    (await startModel(cluster, remote, { release: scenario.flux ?? '2.9', owns, featureGates, ...scenario.model }))
  const webhooks = new Set()
  const folder = temporaryFolder()

  const stage = {
    cluster,
    namespace,
    remote,
    /** Those that Flux's own controllers run with. */
    featureGates: lease.featureGates,
    proxy: await cluster.startProxy(),
    workspace: join(folder, 'workspace'),
    sourceKind: 'GitRepository',
    apiVersions: {},
    inputs: { ...INPUTS, ...scenario.inputs },
    roles: scenario.roles ?? 'read-write',

    /** Waits for a state. That is an error if the judge gives its verdict first. */
    until: (what, check, options) =>
      eventually(
        what,
        async () => {
          const ended = stage.judge && !stage.judge.running()
          const result = await check()
          if (!result && ended) throw new Error(`The verdict came before the scenario saw ${what}`)
          return result
        },
        { limitMs: WAIT_LIMIT_MS, ...options },
      ),

    /** Lets the judge see the present state, which must not be enough for a verdict. */
    async undecided() {
      await stage.until('the judge read the layers', () => stage.proxy.matching({ resource: 'kustomizations' }).length)
      await sleep(CHANCE_TO_ERR_MS)
      if (!stage.judge.running()) throw new Error('The verdict came too early')
    },

    /** Adds an admission webhook, and returns the function that removes it. */
    async webhook(review, options) {
      // A busy machine must not turn another answer into a timeout.
      const remove = await cluster.addWebhook(namespace, review, { patient: !review.mayHang, ...options })
      webhooks.add(remove)
      return () => webhooks.delete(remove) && remove()
    },

    /** The reconcile requests that the judge made of an object. */
    requestsOf: (name, resource = 'kustomizations') =>
      stage.proxy.matching({ verb: 'patch', resource, name, status: 200 }),

    /** Checks the change out, and gives the path of a kubeconfig that goes through the proxy. */
    async prepareJob(roles = stage.roles) {
      if (stage.head) await remote.git.checkOut(stage.workspace, stage.head, { shallow: scenario.shallow })
      const manifests = [roles].flat().flatMap((each) => (typeof each === 'string' ? shippedRoles(each) : each))
      return stage.proxy.kubeconfig(typeof roles === 'string' ? roles : manifests)
    },

    async stop() {
      stage.judge?.kill('SIGKILL')
      await Promise.all([...webhooks].map((remove) => remove()))
      try {
        await Promise.all([model, workloads].filter(Boolean).map((each) => each.stop()))
      } finally {
        if (lease.shared) await stage.clear()
        await Promise.all([stage.proxy.stop(), remote.stop(), lease.stop()])
        removeFolder(folder)
      }
    },
  }
  const pods = workloads && podActions(stage, workloads, scenario)
  return Object.assign(stage, repositoryActions(stage), clusterActions(stage), gatewayActions(stage), pods)
}

/** Starts the built action as a workflow step would. */
async function startGate(stage) {
  const { namespace, sourceKind, inputs, event, nodeArgs, workspace, remote } = stage
  const env = { KUBECONFIG: await stage.prepareJob(), GITHUB_API_URL: `http://${remote.host}/github` }
  return startAction({
    workspace,
    event,
    nodeArgs,
    env,
    inputs: { source: `${sourceKind}/${namespace}/${SOURCE}`, ...inputs },
  })
}

/**
 * Plays a scenario before a judge: the gate, or any `startJudge(stage)` that gives `{ result, running(), kill() }`.
 * Returns `{ run, stage, mishap }`. `mishap` is the error of a `during` that could not finish.
 */
export async function play(backend, scenario, startJudge = startGate) {
  const stage = await createStage(backend, scenario)
  try {
    await scenario.arrange(stage)
    stage.judge = await startJudge(stage)
    const mishap = await scenario.during?.(stage).then(
      () => undefined,
      (error) => error,
    )
    return { run: await stage.judge.result, stage, mishap }
  } finally {
    await stage.stop()
  }
}
