/** action.yml, docs/inputs.md, the examples and the command must all tell the same story. */
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { parseSettings } from '../../src/settings/parse.ts'
import { readProjectFile, tableUnder } from '../report/documents.js'
import { gated } from '../report/samples.js'
import { runAction, runCli } from '../support/action.js'
import { PROJECT } from '../support/files.js'

const manifest = parse(readProjectFile('action.yml'))
const defaults = Object.entries(manifest.inputs).map(([name, input]) => [name, input.default ?? ''])
const isExpression = (value) => String(value).includes('${{')
const namesUnder = (heading) => tableUnder('docs/inputs.md', heading).map(([name]) => name)

test('the docs list the inputs of action.yml, with their defaults', () => {
  expect(tableUnder('docs/inputs.md', 'Inputs').map((row) => row.slice(0, 2))).toEqual(defaults)
})

test('the command has a flag for each input, with the same default, and the documented extras', async () => {
  const { stdout } = await runCli(['--help'])
  const flags = [...stdout.matchAll(/^ {2}--([\w-]+).*?(?:\(default: (.*)\))?$/gm)]
  expect(flags.map(([, name, preset = '']) => [name, preset])).toEqual([
    ...defaults.map(([name, preset]) => [name, isExpression(preset) ? '' : preset]),
    ...namesUnder('The command').map((flag) => [flag.slice(2), '']),
  ])
})

test('the action sets the outputs that action.yml and the docs list', async () => {
  const { outputs } = await runAction({ files: gated(1), inputs: { checks: 'gates' } })
  expect(Object.keys(outputs)).toEqual(Object.keys(manifest.outputs))
  expect(Object.keys(outputs)).toEqual(namesUnder('Outputs'))
})

// actionlint can't know the inputs of an action that it can't fetch.
test.each(readdirSync(join(PROJECT, 'docs/examples')))('%s gives the gate valid inputs', (file) => {
  const steps = Object.values(parse(readProjectFile(`docs/examples/${file}`)).jobs).flatMap((job) => job.steps)
  const gates = steps.filter(({ uses }) => uses === 'OWNER/flux-deploy-gate@v1')
  expect(gates).not.toEqual([])
  for (const { with: inputs = {} } of gates) {
    expect(Object.keys(manifest.inputs)).toEqual(expect.arrayContaining(Object.keys(inputs)))
    const literal = Object.entries(inputs).map(([name, value]) => [name, isExpression(value) ? '' : String(value)])
    expect(parseSettings(Object.fromEntries(literal)).error).toBeUndefined()
  }
})
