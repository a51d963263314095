/**
 * Plays a row of __tests__/rehearsals/, as the shipped account. With Flux's own controllers the change is then deployed,
 * and must come out the same. `pushed` gives the deploy's verdict where the two may differ, or is `false` for a row
 * that can't be deployed here. A loss must really happen, unless `unproven` says why it may not. `deployed(s)`
 * checks more of the deploy, and `deployChecks` names its checks. `rules(rules)` narrows the account's role, in a row
 * with `ownCluster`. Each function in `s.cleanUp` runs at the end.
 */
import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startAction, startCli } from '../action.js'
import { writeFiles } from '../files.js'
import { output } from '../programs.js'
import { createStage } from '../stage/index.js'
import { SOURCE } from '../stage/manifests.js'
import { rehearsalKubeconfig } from './account.js'
import { checkAgreement } from './agreement.js'
import { checkRehearsal } from './expectations.js'

/** Nothing can listen on port 0, so a remote base fails without reaching anyone. */
export const NO_NETWORK = { HTTPS_PROXY: 'http://127.0.0.1:0', NO_PROXY: '127.0.0.1' }

/** The images of most rows name hosts that no test may ask. */
export const LOOPBACK_ONLY = { registries: '127.0.0.1:*' }

/** Every file, those of .git included. */
function fingerprintOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  const paths = files.map(({ parentPath, name }) => join(parentPath, name)).sort()
  return paths.map((path) => `${path} ${createHash('sha1').update(readFileSync(path)).digest('hex')}`)
}

/**
 * `history` is `full`, or shallow as actions/checkout leaves it. Then `origin` gives out branches (`shallow`), or any
 * commit as GitHub does (`by commit`), or is missing (`none`).
 */
export async function checkOut(stage, history) {
  const { remote, workspace, head } = stage
  await remote.git.checkOut(workspace, head, { shallow: history !== 'full' })
  const git = (...args) => output('git', args, { cwd: workspace, env: { PATH: process.env.PATH } })
  const [url, mirror] = [`http://${remote.host}/platform.git`, join(workspace, '../mirror.git')]
  if (history === 'shallow') await git('remote', 'add', 'origin', url)
  if (history !== 'by commit') return
  await git('clone', '--bare', url, mirror)
  await git('remote', 'add', 'origin', `file://${mirror}`)
}

/** Stages a row and rehearses it. `look(stage, run, { source, before })` sees the stage before it ends. */
export async function rehearseStaged(backend, row, look) {
  const stage = Object.assign(await createStage(backend, row), { cleanUp: [] })
  try {
    await row.arrange(stage)
    await checkOut(stage, row.history)
    writeFiles(stage.workspace, stage.uncommitted ?? {})
    const before = fingerprintOf(stage.workspace)
    const source = `${stage.sourceKind}/${stage.namespace}/${SOURCE}`
    const kubeconfig = join(stage.workspace, '../kubeconfig')
    writeFileSync(kubeconfig, await rehearsalKubeconfig(stage.cluster, stage.proxy.url, row.rules))
    const inputs = { checks: 'rehearse', source, kubeconfig, ...LOOPBACK_ONLY, ...stage.inputs }
    const job = {
      workspace: stage.workspace,
      event: { name: 'pull_request' },
      env: { ...NO_NETWORK, ...stage.env },
      inputs,
    }
    const flags = Object.entries(inputs).flatMap(([name, value]) => [`--${name}`, value])
    stage.judge = row.command ? startCli([...flags, '--json'], job) : startAction(job)
    await row.during?.(stage)
    const run = await stage.judge.result
    stage.judge = undefined
    return await look(stage, run, { source, before })
  } finally {
    await Promise.all([stage.stop(), ...stage.cleanUp.map((end) => end())])
  }
}

export const playRehearsal = (backend, row) =>
  rehearseStaged(backend, row, async (stage, run, { source, before }) => {
    try {
      checkRehearsal(row, run, stage)
      assert.deepEqual(fingerprintOf(stage.workspace), before, 'the checkout is as it was')
      if (backend.controllers && row.pushed !== false) await checkAgreement(row, run.report, stage, source)
    } catch (error) {
      throw new Error(`${error.message}\n\n${run.stdout.replace(/^::add-mask::.*\n/gm, '')}${run.stderr}`, {
        cause: error,
      })
    }
  })
