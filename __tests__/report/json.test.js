/** schema-1.json is a promise to users. Add to it, but remove or change nothing. */
import { afterAll, expect, test } from 'vitest'
import { SCENARIOS } from '../scenarios/index.js'
import { runAction } from '../support/action.js'
import { createBackend } from '../support/stage/backend.js'
import { play } from '../support/stage/index.js'
import { conform } from './conform.js'
import { readProjectFile } from './documents.js'
import SCHEMA from './schema-1.json'
import { troubledDeploy } from './troubled-deploy.js'

/** These come only from a check before the merge, from pods or from a narrow role, and every row of those tables checks its report. */
const ELSEWHERE =
  /^(Replicas|Serving|UncheckedImage)\.|\.(not[A-Z]\w+|imagesNotChecked|clusters|replicas|diff|onlyNoise|log|serving|blocksChange)\?$/

const backend = createBackend()
afterAll(() => backend.stop())

test('real reports have the stored shape, and between them every field of it', async () => {
  const others = [
    /was already failing is red/,
    /children and grandchildren/,
    /descendant/,
    /without Events says that it may be incomplete/,
  ].map((title) => SCENARIOS.find((scenario) => title.test(scenario.title)))
  const plays = [troubledDeploy, ...others].map(async (scenario) => (await play(backend, scenario)).run)
  const runs = await Promise.all([...plays, runAction({ inputs: { timeout: 'soon' } })])
  const met = runs.flatMap(({ report }) => conform(report))
  const all = Object.entries(SCHEMA).flatMap(([type, fields]) => Object.keys(fields).map((name) => `${type}.${name}`))
  expect(all.filter((field) => !met.includes(field) && !ELSEWHERE.test(field))).toEqual([])
  for (const { report } of runs) expect(report.schemaVersion).toBe(1)
})

test('docs/report.md describes the shape as stored', () => {
  const types = [...readProjectFile('docs/report.md').matchAll(/^(\w+)\n((?: {2}\S+: .*\n)+)/gm)]
  const fieldsOf = (lines) => [...lines.matchAll(/^ {2}(\S+): (\S+)/gm)].map(([, name, type]) => [name, type])
  const documented = types.map(([, type, lines]) => [type, Object.fromEntries(fieldsOf(lines))])
  expect(Object.fromEntries(documented)).toEqual(SCHEMA)
})
