/** The action through `uses:`, under a runner that is not ours, and the workflows under actionlint. */

import { cpSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { claim, edit } from '../rehearsals/common.js'
import { chartBump } from '../report/chart-bump.js'
import { readProjectFile } from '../report/documents.js'
import { gated } from '../report/samples.js'
import { PROJECT, removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { canMakePods, inPod, podVariables } from '../support/pod.js'
import { startProcess } from '../support/process.js'
import { findProgram, output } from '../support/programs.js'
import { rehearsalKubeconfig } from '../support/rehearsal/account.js'
import { LOOPBACK_ONLY } from '../support/rehearsal/index.js'
import { startRemote } from '../support/remote/index.js'
import { createBackend } from '../support/stage/backend.js'
import { createStage } from '../support/stage/index.js'
import { configMap, layer, SOURCE } from '../support/stage/manifests.js'

const ON_THIS_HOST = [
  ...['-P', 'ubuntu-latest=-self-hosted', '--container-daemon-socket', '-'],
  ...['--no-cache-server', '--action-offline-mode'],
  ...['--artifact-server-addr', '127.0.0.1', '--cache-server-addr', '127.0.0.1'],
  ...['--env', 'GITHUB_API_URL=http://127.0.0.1:0'],
]
const expression = (text) => `\${{ ${text} }}`

function folderForTest() {
  const folder = temporaryFolder()
  onTestFinished(() => removeFolder(folder))
  return folder
}

/**
 * Runs a workflow in a repository, with the action in `./gate`, and gives act's log entries. act answers
 * actions/checkout with a copy of the repository, and fetches nothing. `pod` is the folder of a service account.
 */
async function runWorkflow(repository, workflow, { event = 'push', payload = {}, flags = [], pod } = {}) {
  const home = folderForTest()
  writeFiles(home, { 'workflow.yml': stringify(workflow), 'event.json': JSON.stringify(payload) })
  for (const path of ['action.yml', 'dist'])
    cpSync(join(PROJECT, path), join(repository, 'gate', path), { recursive: true })
  const args = [
    event,
    '--json',
    '-W',
    join(home, 'workflow.yml'),
    '-e',
    join(home, 'event.json'),
    ...ON_THIS_HOST,
    ...flags,
  ]
  const command = pod ? inPod(pod, findProgram('act'), args) : [findProgram('act'), args]
  const env = { PATH: process.env.PATH, HOME: home, ACT_DISABLE_VERSION_CHECK: '1' }
  const run = await startProcess(...command, { env, cwd: repository }).result
  const lines = `${run.stdout}\n${run.stderr}`.split('\n').filter((line) => line.startsWith('{'))
  return { exitCode: run.exitCode, log: lines.map((line) => JSON.parse(line)) }
}

function act(files, steps, event = 'push') {
  const repository = folderForTest()
  writeFiles(repository, files)
  const job = { 'runs-on': 'ubuntu-latest', steps: [{ uses: 'actions/checkout@v5' }, ...steps] }
  return runWorkflow(repository, { on: event, jobs: { job } }, { event })
}

const INSTALLERS = { 'fluxcd/flux2/action': 'flux --version', 'azure/setup-helm': 'helm version --short' }

/** An example as it is printed, except that the programs come from PATH, and the gate gets the test's `inputs` too. */
function example(file, inputs) {
  const workflow = parse(readProjectFile(`docs/examples/${file}`))
  for (const job of Object.values(workflow.jobs)) {
    job.steps = job.steps.map((step) => {
      const action = step.uses?.split('@')[0]
      if (action in INSTALLERS) return { run: INSTALLERS[action] }
      return action === 'OWNER/flux-deploy-gate'
        ? { ...step, uses: './gate', with: { ...step.with, ...LOOPBACK_ONLY, ...inputs } }
        : step
    })
  }
  return workflow
}

async function startStage() {
  const backend = createBackend({ real: true })
  onTestFinished(() => backend.stop())
  const s = await createStage(backend)
  onTestFinished(() => s.stop())
  return { s, source: `GitRepository/${s.namespace}/${SOURCE}` }
}

const pullRequest = (base, { fork }) => ({
  event: 'pull_request',
  payload: {
    pull_request: {
      number: 7,
      base: { sha: base },
      head: { repo: { fork, full_name: `${fork ? 'ana' : 'acme'}/platform` } },
    },
  },
  flags: ['--env', 'GITHUB_REPOSITORY=acme/platform'],
})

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

test('pull-request.yml fails the rehearsal of a change that deletes a claim', async () => {
  const { s, source } = await startStage()
  await edit([claim('data')], [configMap('web')])(s)
  await s.remote.git.checkOut(s.workspace, s.head, { shallow: false })
  const { flags, ...options } = pullRequest(undefined, { fork: false })
  const secret = ['--secret', `REHEARSE_KUBECONFIG=${await rehearsalKubeconfig(s.cluster)}`]
  const { exitCode, log } = await runWorkflow(s.workspace, example('pull-request.yml', { source }), {
    ...options,
    flags: [...flags, ...secret],
  })
  expect(messages(log)).toContain(`PersistentVolumeClaim/${s.namespace}/data would be deleted`)
  expect(messages(log)).toContain(`would be created ConfigMap/${s.namespace}/web`)
  expect(exitCode).toBe(1)
}, 180_000)

test.each(['render.yml', 'pull-request.yml'])("%s shows a fork's chart bump, with no secret", async (file) => {
  const remote = await startRemote()
  onTestFinished(remote.stop)
  const repository = join(folderForTest(), 'repository')
  const { base } = await chartBump(remote, repository)
  const { exitCode, log } = await runWorkflow(repository, example(file), pullRequest(base, { fork: true }))
  expect(messages(log)).toMatch(
    /not safe to merge: PersistentVolumeClaim\/docs\/wiki would be deleted.*No cluster was asked/,
  )
  expect(messages(log)).not.toContain('comment was not posted')
  expect(exitCode).toBe(1)
})

test.skipIf(!canMakePods)(
  'in-cluster.yml judges a push with the account of its recipe (skipped without mount namespaces)',
  async () => {
    const { s, source } = await startStage()
    await s.deployed([layer('apps')], { apps: [configMap('web')] })
    await s.remote.git.checkOut(s.workspace, await s.push({ apps: [configMap('web', 'new')] }), { shallow: false })

    const pod = folderForTest()
    const env = { PATH: process.env.PATH, HOME: pod, KUBECONFIG: await s.cluster.kubeconfig('admin') }
    const asAdmin = (script) => output('sh', ['-c', script], { env, cwd: PROJECT })
    await asAdmin(/^```sh\n([^`]*gate-runners[^`]*)```/m.exec(readProjectFile('docs/workflows.md'))[1])
    writeFiles(pod, { token: await asAdmin('kubectl -n gate-runners create token runner'), 'ca.crt': s.cluster.ca })

    const variables = Object.entries(podVariables(s.cluster.url)).flatMap((pair) => ['--env', pair.join('=')])
    const flags = ['--var', 'GATE_RUNNER=ubuntu-latest', ...variables]
    const { exitCode, log } = await runWorkflow(s.workspace, example('in-cluster.yml', { source }), { pod, flags })
    expect(messages(log)).toContain('Using the context in-cluster')
    expect(messages(log)).toContain(`Deployed: changed ConfigMap/${s.namespace}/web`)
    expect(exitCode).toBe(0)
  },
  180_000,
)

test.each([
  ['promotes what staging deployed', configMap('web', 'new'), true],
  ['holds back what staging refused', configMap('Web'), false],
])(
  'promote.yml %s',
  async (_, manifest, isPromoted) => {
    const { s, source } = await startStage()
    await s.deployed([layer('apps')], { apps: [configMap('web')] })
    await s.remote.git.checkOut(s.workspace, await s.push({ apps: [manifest] }), { shallow: false })
    // One cluster plays both.
    const flags = [
      '--secret',
      `KUBECONFIG=${JSON.stringify(parse(readFileSync(await s.cluster.kubeconfig('read-write'), 'utf8')))}`,
    ]
    const { exitCode, log } = await runWorkflow(s.workspace, example('promote.yml', { source, observe: '1s' }), {
      flags,
    })
    expect(messages(log)).toContain(isPromoted ? 'Deployed: ' : 'This change did not deploy')
    const production = await output('git', ['ls-remote', 'origin', 'production'], {
      cwd: s.workspace,
      env: { PATH: process.env.PATH },
    })
    expect([exitCode === 0, production.includes(s.head)]).toEqual([isPromoted, isPromoted])
  },
  180_000,
)

test.each(['docs/examples', '.github/workflows'])('%s passes actionlint', async (folder) => {
  const files = readdirSync(join(PROJECT, folder)).map((file) => join(folder, file))
  const options = { env: { PATH: process.env.PATH }, cwd: PROJECT }
  expect(await startProcess(findProgram('actionlint'), files, options).result).toMatchObject({
    exitCode: 0,
    stdout: '',
  })
})
