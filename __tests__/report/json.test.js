/** schema-1.json is a promise to users. Add to it, but remove or change nothing. */
import { afterAll, expect, test } from 'vitest'
import { SCENARIOS } from '../scenarios/index.js'
import { runAction } from '../support/action.js'
import { createBackend } from '../support/stage/backend.js'
import { play } from '../support/stage/index.js'
import { readProjectFile } from './documents.js'
import SCHEMA from './schema-1.json'
import { troubledDeploy } from './troubled-deploy.js'

const backend = createBackend()
afterAll(() => backend.stop())

/** Checks a value against a type of the schema, and returns the fields that it met, as `Type.field`. */
function conform(value, type, path) {
  if (type.endsWith('[]')) return value.flatMap((item) => conform(item, type.slice(0, -2), path))
  if (!SCHEMA[type]) {
    expect(value, path).toBeTypeOf(type)
    return []
  }
  const fields = Object.keys(SCHEMA[type])
  const present = Object.keys(value).map((name) => (fields.includes(name) ? name : `${name}?`))
  expect(fields, path).toEqual(expect.arrayContaining(present))
  expect(present, path).toEqual(expect.arrayContaining(fields.filter((field) => !field.endsWith('?'))))
  return present.flatMap((field) => [
    `${type}.${field}`,
    ...conform(value[field.replace('?', '')], SCHEMA[type][field], `${path}.${field}`),
  ])
}

test('real reports have the stored shape, and between them every field of it', async () => {
  const others = [/was already failing is red/, /children and grandchildren/, /descendant/].map((title) =>
    SCENARIOS.find((scenario) => title.test(scenario.title)),
  )
  const plays = [troubledDeploy, ...others].map(async (scenario) => (await play(backend, scenario)).run)
  const runs = await Promise.all([...plays, runAction({ inputs: { timeout: 'soon' } })])
  const met = runs.flatMap(({ report }) => conform(report, 'Report', 'report'))
  const all = Object.entries(SCHEMA).flatMap(([type, fields]) => Object.keys(fields).map((name) => `${type}.${name}`))
  expect(new Set(met)).toEqual(new Set(all))
  for (const { report } of runs) expect(report.schemaVersion).toBe(1)
})

test('docs/report.md describes the shape as stored', () => {
  const types = [...readProjectFile('docs/report.md').matchAll(/^(\w+)\n((?: {2}\S+: .*\n)+)/gm)]
  const fieldsOf = (lines) => [...lines.matchAll(/^ {2}(\S+): (\S+)/gm)].map(([, name, type]) => [name, type])
  const documented = types.map(([, type, lines]) => [type, Object.fromEntries(fieldsOf(lines))])
  expect(Object.fromEntries(documented)).toEqual(SCHEMA)
})
