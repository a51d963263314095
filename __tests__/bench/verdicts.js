import { SCENARIOS } from '../scenarios/index.js'
import { digestOf } from '../support/remote/archives.js'
import { createBackend } from '../support/stage/backend.js'
import { play } from '../support/stage/index.js'
import { inParallel, median, time } from './figures.js'
import { preparePeers, Red } from './peers.js'

const PEERS = { flux: '`flux reconcile`', kubectl: '`kubectl wait`' }
const SEED = '1'
const TRIES = 3
/** The gate's own `timeout` in the scenarios, and twice Flux's sleep on a dependency. */
const HEALTHY_LIMIT_MS = 60_000
// The peers spend most of their time waiting out their limit.
const AT_ONCE = { gate: 5, peer: 8 }

async function askGate(backend, scenario) {
  const { run } = await play(backend, scenario)
  return { verdict: run.outputs.verdict, timedOut: run.outputs['failure-class'] === 'timeout', tookMs: run.durationMs }
}

/** Runs a peer's script until it passes, at most three times. Gives the answer after each try. */
async function askPeer(backend, scenario, tool, shortLimitMs) {
  // A short limit can only help a peer to the right red, so it saves time there and nowhere else.
  const limitMs = scenario.trueVerdict === 'pass' ? Math.max(HEALTHY_LIMIT_MS, shortLimitMs) : shortLimitMs
  async function startJudge(stage) {
    const peers = await preparePeers(stage, { limitMs, via: stage.proxy })
    const startedAt = performance.now()
    let running = true
    async function judge() {
      const answers = []
      while (answers.length < TRIES && answers.at(-1)?.verdict !== 'pass') {
        const red = await peers[tool]().catch((error) => (error instanceof Red ? error : Promise.reject(error)))
        answers.push({ verdict: red ? 'fail' : 'pass', timedOut: red?.timedOut, tookMs: performance.now() - startedAt })
      }
      return answers.map((answer) => ({ ...answer, slowestMs: Math.max(0, ...peers.passedAfterMs) }))
    }
    const result = judge().finally(() => {
      running = false
      peers.close()
    })
    // Each command ends by itself at its limit.
    return { result, running: () => running, kill() {} }
  }
  return (await play(backend, scenario, startJudge)).run
}

function score(tool, scenarios, answers) {
  const judged = answers.flatMap((answer, index) => (answer ? { ...answer, ...scenarios[index] } : []))
  const wrong = judged.filter(({ verdict, trueVerdict }) => verdict !== trueVerdict)
  const saying = (wanted, list) => list.filter(({ verdict }) => verdict === wanted)
  const rightReds = saying('fail', judged).filter(({ trueVerdict }) => trueVerdict === 'fail')
  for (const { verdict, title } of wrong)
    console.error(`${tool}: false ${verdict === 'pass' ? 'green' : 'red'}: ${title}`)
  return {
    Tool: tool,
    Scenarios: judged.length,
    Right: judged.length - wrong.length,
    'False greens': saying('pass', wrong).length,
    'False reds': saying('fail', wrong).length,
    'Reds only from its timeout': `${judged.filter(({ timedOut }) => timedOut).length} of ${saying('fail', judged).length}`,
    'Median time to a right red': rightReds.length ? time(median(rightReds.map(({ tookMs }) => tookMs))) : '',
    'Slowest command that passed':
      judged[0]?.slowestMs === undefined ? '' : time(Math.max(...judged.map(({ slowestMs }) => slowestMs))),
  }
}

/** The same titles come first on every run, whichever others join the table. */
const shuffled = (scenarios) =>
  scenarios.toSorted((a, b) => digestOf(SEED + a.title).localeCompare(digestOf(SEED + b.title)))

/** The gate plays every scenario, and the peers a sample. All share the servers, and each gets a scenario staged anew. */
export async function verdicts({ scenarios: pattern, sample: size, peerLimitMs, stopAfterMs }) {
  const backend = createBackend({ real: true })
  const scenarios = shuffled(
    SCENARIOS.filter((each) => each.trueVerdict && backend.suits(each) && pattern.test(each.title)),
  )
  // A false red can take three long limits, so healthy changes go first.
  const sample = scenarios.slice(0, size).sort((a, b) => b.trueVerdict.localeCompare(a.trueVerdict))
  const askAll = (width, some, ask) =>
    inParallel(width, some, (each) => {
      const leaveOut = (why) => void console.log(`Left out: ${each.title}: ${why}`)
      if (performance.now() > stopAfterMs) return leaveOut('the time is up')
      // A verdict never throws, so what is repeated here is a staging that broke.
      return ask(each)
        .catch(() => ask(each))
        .catch((error) => leaveOut(error.message.slice(0, 300)))
    })
  const [gate, ...peers] = await Promise.all([
    askAll(AT_ONCE.gate, scenarios, (each) => askGate(backend, each)),
    ...Object.keys(PEERS).map((tool) =>
      askAll(AT_ONCE.peer, sample, (each) => askPeer(backend, each, tool, peerLimitMs)),
    ),
  ]).finally(backend.stop)

  const sampled = sample.map((each) => gate[scenarios.indexOf(each)])
  return [
    score('Gate', scenarios, gate),
    ...(sample.length < scenarios.length ? [score("Gate, on the peers' sample", sample, sampled)] : []),
    ...Object.values(PEERS).flatMap((label, index) => {
      const [first, last] = [0, -1].map((which) => peers[index].map((answers) => answers?.at(which)))
      return [score(label, sample, first), score(`${label}, up to ${TRIES} tries`, sample, last)]
    }),
  ].filter(({ Scenarios }) => Scenarios)
}
