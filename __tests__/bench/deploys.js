import { setTimeout as sleep } from 'node:timers/promises'
import { chain, oneLayer } from '../scenarios/common.js'
import { createClient } from '../support/cluster/client.js'
import { findControllers } from '../support/flux/controllers.js'
import { startModel } from '../support/flux/model.js'
import { milliseconds } from '../support/flux/types.js'
import { configMap } from '../support/stage/manifests.js'
import { denies } from '../support/stage/webhooks.js'
import { inTurns, median, row, spread, times } from './figures.js'
import { onStage, timeGate } from './gate.js'
import { timePeer } from './peers.js'

const LAYERS = ['crds', 'infrastructure', 'platform', 'apps']
const LAYER_WORK_MS = 200
/** Long enough for each tool to be waiting when the pass ends. */
const LOGGED_WORK_MS = 1000

let changes = 0
const change = (s, folders, name) =>
  s.push(Object.fromEntries(folders.map((folder) => [folder, [configMap(name ?? folder, `change ${++changes}`)]])))

/** One layer under a model whose requests are logged. `lagOf` gives the time from its last status write to an exit. */
const withLoggedModel = (measure) =>
  onStage({ flux: false }, async (s) => {
    let workMs = 0
    const { token } = await s.cluster.user('admin')
    const connect = () => createClient({ url: s.proxy.url, ca: s.cluster.ca, token })
    const model = await startModel({ ...s.cluster, connect }, s.remote, { workMs: () => workMs })
    const lagOf = (contestant) => async () => {
      workMs = LOGGED_WORK_MS
      await change(s, ['apps'], 'web')
      const { endedAt } = await contestant()
      const writes = s.proxy.matching({ verb: 'patch', resource: 'kustomizations' })
      // A request that came during a pass starts another, which must not run into the next sample.
      workMs = 0
      await s.reconcile('apps')
      return endedAt - writes.findLast(({ at, body }) => at < endedAt && endsPass(body.status)).at
    }
    try {
      await oneLayer(s)
      return await measure(s, lagOf)
    } finally {
      await model.stop()
    }
  })

/** Only the last write of a pass has a history entry. */
const endsPass = (status) => status?.history !== undefined

export const exitLatency = ({ rounds }) =>
  withLoggedModel(async (s, lagOf) => {
    const { gate, kubectl } = await inTurns(rounds, {
      gate: lagOf(() => timeGate(s)),
      kubectl: lagOf(() => timePeer(s, (peers) => peers.kubectl())),
    })
    return [
      row('Last status write to exit: gate', spread(gate), {
        'no slower than kubectl': median(gate) <= median(kubectl),
        '50 ms': median(gate) <= 50,
      }),
      row('`kubectl wait` for the revision, then Ready', spread(kubectl)),
    ]
  })

export const failureLatency = ({ rounds }) =>
  withLoggedModel(async (s, lagOf) => {
    await s.webhook(denies('web'))
    const { gate } = await inTurns(rounds, { gate: lagOf(() => timeGate(s, { failureClass: 'real' })) })
    return [row('Failing status write to red: gate', spread(gate), { 'under 1 s': median(gate) < 1000 })]
  })

/** The work is a slow admission webhook, which the model and the real controller meet alike. */
const withLayers = (measure) =>
  onStage({ controllers: findControllers() }, async (s) => {
    await chain(s, LAYERS)
    const seen = new Set()
    await s.webhook(async ({ object }) => {
      if (seen.has(object.data.message)) return
      seen.add(object.data.message)
      await sleep(LAYER_WORK_MS)
    })
    return measure(s, (contestant) => async () => {
      await s.settle()
      await change(s, LAYERS)
      return (await contestant()).durationMs
    })
  })

export const layers = ({ rounds }) =>
  withLayers(async (s, deploy) => {
    const work = []
    async function gateAndWork() {
      const result = await timeGate(s)
      const passes = await Promise.all(LAYERS.map(async (name) => (await s.get(name)).status.history[0]))
      work.push(passes.reduce((sum, pass) => sum + milliseconds(pass.lastReconciledDuration), 0))
      return result
    }
    const { gate, kubectl, flux } = await inTurns(rounds, {
      gate: deploy(gateAndWork),
      kubectl: deploy(() => timePeer(s, (peers) => peers.kubectl())),
      flux: deploy(() => timePeer(s, (peers) => peers.flux())),
    })
    const overhead = median(gate) / median(work)
    return [
      row('Push to green through four layers: gate', spread(gate), {
        'a third of flux': median(gate) <= median(flux) / 3,
      }),
      row("The four passes, by Flux's own history", spread(work)),
      row('Gate over those passes', times(overhead), { '1.3 ×': overhead <= 1.3 }),
      row('`kubectl annotate` and `wait`, layer by layer', spread(kubectl)),
      row('`flux reconcile`, layer by layer', spread(flux)),
    ]
  })
