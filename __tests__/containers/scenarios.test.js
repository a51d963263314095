import { afterAll, test } from 'vitest'
import { SCENARIOS } from '../scenarios/index.js'
import { createContainerBackend } from '../support/containers/backend.js'
import { NeedsStandIn } from '../support/containers/behaviours.js'
import { checkOutcome } from '../support/stage/expectations.js'
import { play } from '../support/stage/index.js'

const backend = createContainerBackend()
afterAll(() => backend.stop())

async function podEvents(stage) {
  const events = (await stage.list('Event')).filter(({ source }) => source.component === 'kubelet')
  const lines = events.map((it) => `${it.firstTimestamp} ${it.involvedObject.name} ${it.count}x ${it.message}`)
  return lines.sort().join('\n')
}

for (const scenario of SCENARIOS.filter(backend.suits)) {
  test.concurrent(scenario.title, async ({ skip }) => {
    let stage
    const row = {
      ...scenario,
      // A real kubelet's fourth pull comes after more than a minute.
      inputs: { timeout: '3m', ...scenario.inputs },
      arrange(s) {
        stage = s
        return scenario.arrange(s)
      },
    }
    try {
      checkOutcome(row, await play(backend, row))
    } catch (error) {
      if (error instanceof NeedsStandIn) skip(error.message)
      if (stage) error.message += `\nThe kubelet's Events:\n${await podEvents(stage)}`
      throw error
    }
  })
}
