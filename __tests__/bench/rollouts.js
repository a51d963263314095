import assert from 'node:assert/strict'
import { findControllers } from '../support/flux/controllers.js'
import { holds } from '../support/flux/types.js'
import { deployment, layer, PROBED } from '../support/stage/manifests.js'
import { REAL_BACK_OFF } from '../support/workloads/index.js'
import { inTurns, median, row, spread, time, times } from './figures.js'
import { onStage, timeGate } from './gate.js'
import { Red, timePeer } from './peers.js'

/** Longer than the `kubectl wait` script takes, so that `kubectl rollout status` is already watching. */
const SLOW_START_MS = 2500
/** Longer than the kubelet takes to pull again. */
const MISSING_IMAGE_LIMIT_MS = 20_000
const SCRIPT = '`flux reconcile`, then `kubectl rollout status`'

const web = (version) =>
  deployment('web', version, { replicas: 2, container: PROBED, strategy: { rollingUpdate: { maxSurge: '100%' } } })

/** One layer with a running Deployment. `release` pushes a new image for it, which behaves as it is told. */
export const withDeployment = (pods, measure) =>
  onStage({ controllers: findControllers(), pods, ownCluster: true }, async (s) => {
    let version = 1
    await s.deployed([layer('apps')], { apps: [web(version)] })
    async function release(behaviour) {
      s.image(`web:${++version}`, behaviour)
      await s.push({ apps: [web(version)] })
    }
    await s.rolledOut('Deployment/web')
    return measure(s, release)
  })

export function rollout({ rounds }) {
  let readyAt = []
  const onStatus = (_pod, status) => holds({ status }, 'Ready') && readyAt.push(performance.now())
  return withDeployment({ onStatus }, async (s, release) => {
    const sample = (readyMs, contestant) => async () => {
      await s.settle()
      await release({ readyMs })
      readyAt = []
      const { durationMs, endedAt, lastCommandMs } = await contestant()
      assert.equal(readyAt.filter((at) => at < endedAt).length, 2, 'green came before both pods were Ready')
      await s.rolledOut('Deployment/web')
      return { durationMs, lastCommandMs, lagMs: endedAt - readyAt.at(-1) }
    }
    const race = (readyMs, tool) =>
      inTurns(rounds, {
        gate: sample(readyMs, () => timeGate(s)),
        script: sample(readyMs, () => timePeer(s, (peers) => peers[tool]())),
      })
    const pick = (figure, { gate, script }) => [gate, script].map((samples) => samples.map((each) => each[figure]))
    const [quick, slow] = [await race(0, 'flux'), await race(SLOW_START_MS, 'kubectl')]
    assert.ok(
      slow.script.every((each) => each.lastCommandMs > each.lagMs),
      'kubectl started after the pods were Ready',
    )
    const [gateLag, kubectlLag] = pick('lagMs', slow)
    const [gate, script] = pick('durationMs', quick)
    const [slowGate, slowScript] = pick('durationMs', slow)
    return [
      row('Last pod Ready to exit: gate', spread(gateLag), {
        'no slower than kubectl': median(gateLag) <= median(kubectlLag),
        '50 ms': median(gateLag) <= 50,
      }),
      row('`kubectl rollout status`', spread(kubectlLag)),
      row('Push to green, with pods that are Ready at once: gate', spread(gate)),
      row(SCRIPT, spread(script)),
      row('The first over the second', times(median(gate) / median(script)), {
        'a third': median(gate) <= median(script) / 3,
      }),
      row(`With pods that take ${time(SLOW_START_MS)}: gate`, spread(slowGate)),
      row('`kubectl wait`, then `kubectl rollout status`', spread(slowScript)),
    ]
  })
}

/** Timers decide this one, so it has one round, and the other measures `goOn` while the script sleeps. */
export const missingImage = ({ goOn }) =>
  withDeployment(REAL_BACK_OFF, async (s, release) => {
    await release({ pull: 'not-found' })
    const gate = await timeGate(s, { failureClass: 'real' })
    goOn()
    await release({ pull: 'not-found' })
    const red = await timePeer(s, (peers) => peers.flux(), MISSING_IMAGE_LIMIT_MS).catch((error) => error)
    assert.ok(red instanceof Red && red.timedOut, `the script did not wait out its timeout: ${red.message}`)
    return [
      row('A missing image, from the push to red: gate', time(gate.durationMs), { '15 s': gate.durationMs <= 15_000 }),
      row(SCRIPT, `only at its timeout of ${time(MISSING_IMAGE_LIMIT_MS)}`),
    ]
  })
