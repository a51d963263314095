/**
 * Plays a row of __tests__/rehearsals/ under `checks: render`. What the row would apply by hand before its first deploy
 * goes into the cluster's root folder instead, and that commit is the base. The row's `rendered` gives what to expect
 * where that differs, or is `false` for a row that is about the cluster.
 */
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { startAction } from '../action.js'
import { removeFolder, temporaryFolder, writeFiles } from '../files.js'
import { startRemote } from '../remote/index.js'
import { source } from '../stage/manifests.js'
import { repositoryActions } from '../stage/repository.js'
import { checkRehearsal } from './expectations.js'
import { checkOut, LOOPBACK_ONLY, NO_NETWORK } from './index.js'

/** Only an API server can find these. */
const OF_A_CLUSTER = [
  ...['apply-refused', 'prune-refused', 'field-dropped', 'api-warning', 'pod-security', 'image-platform-missing'],
  ...['recovered', 'layer-failing', 'kind-not-permitted', 'permission-missing', 'checkout-behind', 'retired-present'],
]

export function canRender({ rendered, expect, history, needs, during, ownCluster, flux, pods, inputs }) {
  if (history === 'none' || rendered === false) return false
  const codes = [expect.errors, expect.warnings, expect.notices].flat().map((it) => it?.code)
  const usesCluster = during || ownCluster || flux || pods || inputs?.checks || needs === 'real-cluster'
  return rendered !== undefined || !(usesCluster || codes.some((code) => OF_A_CLUSTER.includes(code)))
}

/** A row throws this when it acts on its cluster in a way that Git can't hold. */
export class NeedsCluster extends Error {}

async function createGitStage(row) {
  const folder = temporaryFolder()
  const remote = await startRemote()
  const root = []
  const stage = { namespace: 'flux-system', remote, workspace: join(folder, 'workspace'), inputs: { ...row.inputs } }
  const needsCluster = () => {
    throw new NeedsCluster()
  }
  const onlyOfCluster = [
    'webhook',
    'patch',
    'fetch',
    'fails',
    'get',
    'delete',
    'addSource',
    'settle',
    'rollOut',
    'until',
  ]
  Object.assign(
    stage,
    repositoryActions(stage),
    Object.fromEntries(onlyOfCluster.map((name) => [name, needsCluster])),
    {
      cleanUp: [remote.stop, () => removeFolder(folder)],
      cluster: new Proxy({}, { get: (_target, name) => (name === 'addNamespace' ? () => {} : needsCluster()) }),
      isReady() {},
      // A Secret is the one thing that users keep out of Git.
      apply: (...manifests) =>
        stage.base ? needsCluster() : root.push(...manifests.filter(({ kind }) => kind !== 'Secret')),
      async deployed(objects, tree, { kind = 'GitRepository', ...spec } = {}) {
        if (kind !== 'GitRepository') needsCluster()
        stage.base = await stage.push({ ...tree, root: [...root, source(remote.host, kind, spec), ...objects] })
        // The change goes on another branch, so that the server can give the base out to a shallow checkout.
        stage.push = async (change) => {
          stage.head = await stage.commit(change, { branch: 'topic', parent: stage.head })
        }
      },
    },
  )
  return stage
}

export async function playWithoutCluster(row) {
  const stage = await createGitStage(row)
  try {
    await row.arrange(stage)
    if (!stage.base) throw new NeedsCluster()
    await checkOut(stage, row.history)
    writeFiles(stage.workspace, stage.uncommitted ?? {})
    const payload = { pull_request: { number: 1, base: { sha: stage.base, ref: 'main' } } }
    const run = await startAction({
      workspace: stage.workspace,
      event: { name: 'pull_request', payload },
      env: { ...NO_NETWORK, ...stage.env },
      inputs: { checks: 'render', 'cluster-path': 'root', ...LOOPBACK_ONLY, ...stage.inputs },
    }).result
    try {
      checkRehearsal({ expect: row.rendered ?? row.expect, verify: row.rendered?.verify }, run, stage)
      assert.doesNotMatch(run.summary, /Rehearsed/)
    } catch (error) {
      throw new Error(`${error.message}\n\n${run.stdout}${run.stderr}`, { cause: error })
    }
  } finally {
    await Promise.all(stage.cleanUp.map((end) => end()))
  }
}
