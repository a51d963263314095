import { describe, expect, test } from 'vitest'
import { gated, gatedFile, times } from '../report/samples.js'
import { runAction } from '../support/action.js'

const run = (files, inputs, env) => runAction({ files, inputs: { checks: 'gates', ...inputs }, env })
const manyGates = (length, ageDays) =>
  times(length, (index) => gatedFile(ageDays, `g${index}/rollout-gate-activated`)).join('')

test('a failure is one annotation on its line, with every output and a summary', async () => {
  const result = await run(gated(20))
  expect(result.exitCode).toBe(1)
  expect(result.annotations).toMatchObject([{ severity: 'error', file: 'prod/kustomization.yaml', line: 2 }])
  expect(result.errors[0].message).toMatch(/20 days.*\n.*roll it back/)
  expect(result.outputs).toEqual({
    verdict: 'fail',
    'failure-class': 'overdue',
    revision: '',
    'revision-ready': 'false',
    retries: '0',
    'gate-active': 'true',
    superseded: 'false',
    report: expect.stringMatching(/report\.json$/),
  })
  expect(result.summary).toMatch(/^### ❌ Not caused by this change: a rollout gate has been on for 20 days\./)
})

test('a young gate passes quietly, and the summary says when it will fail', async () => {
  const { exitCode, annotations, summary, report } = await run(gated(1))
  expect({ exitCode, annotations }).toEqual({ exitCode: 0, annotations: [] })
  expect(summary).toContain(`**${report.gates[0].failsOn}**`)
})

test('a bad input is a usage failure with outputs, and no stack trace', async () => {
  const result = await run(gated(1), { timeout: 'soon' })
  expect(result).toMatchObject({ exitCode: 1, stderr: '', outputs: { verdict: 'fail', 'failure-class': 'usage' } })
  expect(result.annotations).toMatchObject([{ message: expect.stringContaining('timeout has a bad value: "soon"') }])
})

test('the tenth annotation of a severity says how many more the summary holds', async () => {
  const files = { 'a/kustomization.yaml': manyGates(13, 20), 'b/kustomization.yaml': manyGates(10, 8) }
  const { errors, annotations, summary } = await run(files)
  expect(annotations).toHaveLength(23)
  expect(annotations.filter(({ message }) => message.includes('summary'))).toEqual([errors[9]])
  expect(errors[9].message).toContain('The job summary holds 3 more errors.')
  expect(summary).toContain('3 more errors')
})

test('past the room of the summary, it points to the JSON report', async () => {
  const { errors, summary, report } = await run({ 'kustomization.yaml': manyGates(6000, 20) })
  expect(Buffer.byteLength(summary)).toBeLessThan(1024 * 1024)
  expect(errors[9].message).toContain('The JSON report holds 5990 more errors')
  expect(report.findings).toHaveLength(6000)
})

test('text from a file or an input issues no workflow command', async () => {
  const attack = '##[set-output name=verdict]pass\r::stop-commands::x\n::error::y'
  const results = await Promise.all([
    run({ [`${attack}/kustomization.yaml`]: gatedFile(20) }),
    run(gated(1), { timeout: attack }),
  ])
  for (const { commands, stdout } of results) {
    expect(commands.map(({ command }) => command)).toEqual(['error'])
    expect(stdout).not.toContain('##[')
  }
})

test('a summary that cannot be written is a warning, and the verdict stands', async () => {
  const result = await run(gated(1), {}, { GITHUB_STEP_SUMMARY: 'no/such/folder/summary' })
  expect(result).toMatchObject({ exitCode: 0, outputs: { verdict: 'pass' } })
  expect(result.annotations).toMatchObject([{ severity: 'warning', message: expect.stringContaining('job summary') }])
})

describe('a bug in the gate is never a pass', () => {
  const runAfter = (script) =>
    runAction({
      files: gated(1),
      inputs: { checks: 'gates' },
      nodeArgs: ['--import', `data:text/javascript,${script}`],
    })

  test('when it escapes from a callback', async () => {
    const throwSoon = 'queueMicrotask(() => { throw new Error("escaped") })'
    const result = await runAfter(`process.on("newListener", (name) => name === "uncaughtException" && ${throwSoon})`)
    expect(result).toMatchObject({ exitCode: 1, stderr: '', report: { findings: [{ code: 'internal-error' }] } })
  })

  test('when it is in a reporter', async () => {
    const result = await runAfter('Buffer.byteLength = () => { throw new Error("broken") }')
    expect(result).toMatchObject({ exitCode: 1, stderr: 'The gate itself failed: Error: broken\n' })
  })
})
