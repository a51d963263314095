import assert from 'node:assert/strict'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { startAction } from '../support/action.js'
import { PROJECT, removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { startProcess } from '../support/process.js'
import { inTurns, median, megabytes, row, spread, times } from './figures.js'
import { ending, REPORTING_USAGE, usageOf } from './gate.js'
import { treeOf } from './tree.js'

const GATE = `resources:
  # rollout-gate-activated: ${new Date().toISOString().slice(0, 10)}
  - ../apps/team-0/app-0
`
const SMALL_TREE = { ...treeOf(20), 'prod/kustomization.yaml': GATE }

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)
const bytesOf = (paths) => sum(paths.map((path) => statSync(path).size))

export async function bundle() {
  const entries = readdirSync(join(PROJECT, 'dist'), { recursive: true, withFileTypes: true })
  const size = bytesOf(entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name)))
  const run = await ending(startAction({ files: SMALL_TREE, inputs: { checks: 'files' }, nodeArgs: REPORTING_USAGE }))
  const loaded = usageOf(run).loaded.filter((path) => path.startsWith(join(PROJECT, 'dist')))
  assert.ok(loaded.length > 0, 'the loaded chunks are not known')
  const isLean = !loaded.some((path) => /PartialObjectMetadata|octokit-core/.test(readFileSync(path, 'utf8')))
  return [
    row('Size of `dist/`', megabytes(size), { 'under 2 MB': size < 2e6 }),
    row('Loaded by `checks: files`', megabytes(bytesOf(loaded)), { 'no cluster client or Octokit': isLean }),
  ]
}

export async function startUp({ rounds }) {
  const { gate, node } = await inTurns(rounds * 3, {
    async gate() {
      const run = await ending(startAction({ files: SMALL_TREE, inputs: { checks: 'gates' } }))
      assert.equal(run.report.gates.length, 1)
      return run.durationMs
    },
    node: async () => (await startProcess(process.execPath, ['-e', '0']).result).durationMs,
  })
  const ratio = median(gate) / median(node)
  return [
    row('`checks: gates` on 21 files with one gate', spread(gate)),
    row('`node -e 0`', spread(node)),
    row('The first over the second', times(ratio), { '2.5 ×': ratio <= 2.5 }),
  ]
}

export async function fileChecks({ rounds }) {
  const trees = [2000, 20_000].map((count) => {
    const files = treeOf(count)
    const workspace = temporaryFolder()
    writeFiles(workspace, files)
    const label = `\`checks: files\` on ${count} manifests (${megabytes(sum(Object.values(files).map(({ length }) => length)))})`
    async function sample() {
      const run = await ending(startAction({ workspace, inputs: { checks: 'files' } }))
      assert.deepEqual(run.report.files, { read: count, skipped: 0 })
      return run.durationMs
    }
    return { workspace, label, sample }
  })
  try {
    const { small, large } = await inTurns(rounds, { small: trees[0].sample, large: trees[1].sample })
    const ratio = median(large) / median(small)
    return [
      row(trees[0].label, spread(small), { '2 s': median(small) <= 2000 }),
      row(trees[1].label, spread(large)),
      row('The second over the first', times(ratio), { '11 ×': ratio <= 11 }),
    ]
  } finally {
    for (const { workspace } of trees) removeFolder(workspace)
  }
}
