import { afterAll, test } from 'vitest'
import { SCENARIOS } from '../scenarios/index.js'
import { createContainerBackend } from '../support/containers/backend.js'
import { NeedsStandIn } from '../support/containers/behaviours.js'
import { checkOutcome } from '../support/stage/expectations.js'
import { play } from '../support/stage/index.js'

/** The other groups are about Flux and operators, and would only double the time. */
const ABOUT_PODS = /^rollout (of pods|by kind|that serves|while Flux waits)/

const backend = createContainerBackend()
afterAll(() => backend.stop())

const longer = (duration) => duration.replace(/^\d+(?=s$)/, (seconds) => Number(seconds) + 25)

/** Real pods take seconds to start and stop, and a fourth pull comes after more than a minute. */
const atRealPace = ({ timeout = '3m', observe, ...inputs } = {}) => ({
  ...inputs,
  timeout: longer(timeout),
  ...(observe && { observe: longer(observe) }),
})

async function podEvents(stage) {
  const events = (await stage.list('Event')).filter(({ source }) => source.component === 'kubelet')
  const lines = events.map((it) => `${it.firstTimestamp} ${it.involvedObject.name} ${it.count}x ${it.message}`)
  return lines.sort().join('\n')
}

for (const scenario of SCENARIOS.filter(({ title }) => ABOUT_PODS.test(title)).filter(backend.suits)) {
  test.concurrent(scenario.title, async ({ skip }) => {
    let stage
    const arrange = (s) => {
      stage = s
      return scenario.arrange(s)
    }
    try {
      checkOutcome(scenario, await play(backend, { ...scenario, arrange, inputs: atRealPace(scenario.inputs) }))
    } catch (error) {
      if (error instanceof NeedsStandIn) skip(error.message)
      if (stage) error.message += `\nThe kubelet's Events:\n${await podEvents(stage)}`
      throw error
    }
  })
}
