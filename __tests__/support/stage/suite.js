import { afterAll, test } from 'vitest'
import { SCENARIOS } from '../../scenarios/index.js'
import { checkOutcome } from './expectations.js'
import { play } from './index.js'

const TIME_LIMIT_MS = 240_000

/** One test for each scenario that suits the back end. */
export function testScenarios(backend) {
  afterAll(() => backend.stop())
  for (const scenario of SCENARIOS.filter(backend.suits)) {
    test.concurrent(scenario.title, async () => checkOutcome(scenario, await play(backend, scenario)), TIME_LIMIT_MS)
  }
}
