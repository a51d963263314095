/** The action through `uses:`, under a runner that is not ours, and the workflows under actionlint. */

import { cpSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { stringify } from 'yaml'
import { claim, edit } from '../rehearsals/common.js'
import { gated } from '../report/samples.js'
import { PROJECT, removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { startProcess } from '../support/process.js'
import { findProgram } from '../support/programs.js'
import { rehearsalKubeconfig } from '../support/rehearsal/account.js'
import { createBackend } from '../support/stage/backend.js'
import { createStage } from '../support/stage/index.js'
import { configMap, SOURCE } from '../support/stage/manifests.js'

const ON_THIS_HOST = [
  ...['-P', 'ubuntu-latest=-self-hosted', '--container-daemon-socket', '-'],
  ...['--no-cache-server', '--action-offline-mode'],
  ...['--artifact-server-addr', '127.0.0.1', '--cache-server-addr', '127.0.0.1'],
  ...['--env', 'GITHUB_API_URL=http://127.0.0.1:0'],
]
const expression = (text) => `\${{ ${text} }}`

/** Runs a job of these steps in a repository of these files, with the action in `./gate`. Gives act's log entries. */
async function act(files, steps, event = 'push') {
  const root = temporaryFolder()
  onTestFinished(() => removeFolder(root))
  const repository = join(root, 'repository')
  // act answers actions/checkout with a copy of the working directory, and fetches nothing.
  const job = { 'runs-on': 'ubuntu-latest', steps: [{ uses: 'actions/checkout@v5' }, ...steps] }
  writeFiles(repository, { ...files, '.github/workflows/test.yml': stringify({ on: event, jobs: { job } }) })
  for (const path of ['action.yml', 'dist'])
    cpSync(join(PROJECT, path), join(repository, 'gate', path), { recursive: true })

  const env = { PATH: process.env.PATH, HOME: join(root, 'home'), ACT_DISABLE_VERSION_CHECK: '1' }
  const run = await startProcess(findProgram('act'), [event, '--json', ...ON_THIS_HOST], { env, cwd: repository })
    .result
  const lines = `${run.stdout}\n${run.stderr}`.split('\n').filter((line) => line.startsWith('{'))
  return { exitCode: run.exitCode, log: lines.map((line) => JSON.parse(line)) }
}

const messages = (log) => log.map(({ msg }) => msg).join('\n')

test('an overdue gate fails the job, and later steps read its outputs and its report', async () => {
  const { exitCode, log } = await act(gated(20), [
    { id: 'rollout', run: 'echo active=true >> "$GITHUB_OUTPUT"' },
    {
      id: 'gate',
      uses: './gate',
      with: { checks: 'gates', 'gate-active': expression('steps.rollout.outputs.active') },
    },
    {
      if: "failure() && steps.gate.outputs.failure-class == 'overdue'",
      env: { REPORT: expression('steps.gate.outputs.report') },
      run: 'grep code "$REPORT"',
    },
  ])
  expect(exitCode).toBe(1)
  expect(messages(log)).toContain('file=prod/kustomization.yaml,line=2::The rollout gate')
  expect(messages(log)).toContain('### ❌ Not caused by this change')
  expect(messages(log)).toContain('"code": "gate-overdue"')
})

test('a pull request that deletes a claim fails its rehearsal', async () => {
  const backend = createBackend({ real: true })
  onTestFinished(() => backend.stop())
  const s = await createStage(backend)
  onTestFinished(() => s.stop())
  await edit([claim('data')], [configMap('web')])(s)
  const kubeconfig = join(s.workspace, '../kubeconfig')
  writeFileSync(kubeconfig, await rehearsalKubeconfig(s.cluster))

  const inputs = { checks: 'rehearse', source: `GitRepository/${s.namespace}/${SOURCE}`, kubeconfig }
  const { exitCode, log } = await act(s.remote.git.files(s.head), [{ uses: './gate', with: inputs }], 'pull_request')
  expect(exitCode).toBe(1)
  expect(messages(log)).toContain(`PersistentVolumeClaim/${s.namespace}/data would be deleted`)
  expect(messages(log)).toContain(`would be created ConfigMap/${s.namespace}/web`)
}, 180_000)

test.each(['docs/examples', '.github/workflows'])('%s passes actionlint', async (folder) => {
  const files = readdirSync(join(PROJECT, folder)).map((file) => join(folder, file))
  const options = { env: { PATH: process.env.PATH }, cwd: PROJECT }
  expect(await startProcess(findProgram('actionlint'), files, options).result).toMatchObject({
    exitCode: 0,
    stdout: '',
  })
})
