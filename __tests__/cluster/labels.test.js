import fc from 'fast-check'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { keyFault, valueFault } from '../../src/checks/labels/grammar.ts'
import { findingsByCase } from '../checks/cases.js'
import { startCluster } from '../support/cluster/index.js'
import { removeFolder, temporaryFolder } from '../support/files.js'
import { startProcess } from '../support/process.js'
import { findProgram } from '../support/programs.js'

const sample = (arbitrary, numRuns) => [...new Set(fc.sample(arbitrary, { seed: 20260726, numRuns }))]

let cluster
beforeAll(async () => {
  cluster = await startCluster({ real: true, flux: false })
})
afterAll(() => cluster?.stop())

async function accepts(labels) {
  const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'labelled', labels } }
  try {
    await cluster.client.request('POST', '/api/v1/namespaces/default/configmaps?dryRun=All', { body })
    return true
  } catch (error) {
    if (error.code !== 422) throw error
    return false
  }
}

// No placeholder can come of these. Most texts are valid or one character from it, and many are near a limit.
const odd = fc.constantFrom(...'-_./ +:@\n\\*éＡ٣A')
const run = (...lengths) => fc.constantFrom(...lengths).map((length) => 'a'.repeat(length))
const joined = (piece, maxLength) => fc.array(piece, { maxLength }).map((pieces) => pieces.join(''))
const plain = fc.constantFrom('a', 'z9', '0', 'a-b', 'a.b')
const name = joined(fc.oneof(plain, plain, odd, run(60, 61, 62, 63)), 4)
const prefix = joined(fc.oneof(plain, plain, plain, odd, run(64, 250, 251, 252, 253)), 3)
const key = fc.oneof(
  name,
  fc.tuple(prefix, fc.oneof(plain, name)).map((parts) => parts.join('/')),
)

test.each([
  ['values', name, valueFault, (value) => ({ app: value })],
  ['keys', key, keyFault, (text) => ({ [text]: 'a' })],
])(
  'the grammar of %s is that of the API server, which accepts each suggestion',
  async (_, arbitrary, faultOf, labelsOf) => {
    const texts = sample(arbitrary, 1200)
    for (const text of texts) {
      const fault = faultOf(text)
      expect(await accepts(labelsOf(text)), JSON.stringify(text)).toBe(fault === undefined)
      if (fault?.suggestion) expect(await accepts(labelsOf(fault.suggestion)), fault.suggestion).toBe(true)
    }
    const valid = texts.filter((text) => faultOf(text) === undefined).length
    expect(Math.min(valid, texts.length - valid)).toBeGreaterThan(100)
  },
)

test('an unquoted value is an error exactly when kubectl cannot create it', async () => {
  const words =
    'true True TRUE tRue false yes Yes yEs no on off OFF y N t null nil 2026-07-26 1e999 12e45 0x 0b2'.split(' ')
  const numeric = joined(fc.constantFrom(...'0189', '0', '1', '.', '_', 'e', 'x', 'o', 'b', 'f', '-'), 5)
  const values = [...words, ...sample(numeric, 1500).filter((text) => /^\w/.test(text))]
  const texts = values.map(
    (value, index) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c${index}\n  labels:\n    app: ${value}\n`,
  )
  const home = temporaryFolder()
  onTestFinished(() => removeFolder(home))
  const args = [
    '--kubeconfig',
    await cluster.kubeconfig('admin'),
    'create',
    '--dry-run=server',
    '--validate=false',
    '-oname',
    '-f-',
  ]
  const [findings, { stdout }] = await Promise.all([
    findingsByCase('labels', texts),
    startProcess(findProgram('kubectl'), args, { stdin: texts.join('---\n'), env: { HOME: home } }).result,
  ])
  const created = new Set(stdout.split('\n'))
  const refused = values.filter((_, index) => !created.has(`configmap/c${index}`))
  expect(values.filter((_, index) => findings[index].some(({ severity }) => severity === 'error'))).toEqual(refused)
})
