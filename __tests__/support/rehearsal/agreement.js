/** Has Flux's own controllers deploy what was rehearsed, and compares the two. */
import assert from 'node:assert/strict'
import { runAction } from '../action.js'

const idOf = ({ namespace = '', name, group, kind }) => [namespace, name, group, kind].join('_')

/** By inventory id, each object that a layer or a release has applied, or had. */
async function snapshot({ list, cluster: { client } }, earlier = new Map()) {
  const entries = [...(await list('Kustomization')), ...(await list('HelmRelease'))]
    .filter(({ spec }) => !spec.kubeConfig)
    .flatMap(({ status }) => status?.inventory?.entries ?? [])
  const versions = new Map([...[...earlier].map(([id, { v }]) => [id, v]), ...entries.map(({ id, v }) => [id, v])])
  const objects = new Map()
  for (const [id, v] of versions) {
    const [namespace, name, group, kind] = id.split('_')
    const object = await client
      .get({ apiVersion: group ? `${group}/${v}` : v, kind, metadata: { namespace, name } })
      .catch(() => undefined)
    if (!object || object.metadata.deletionTimestamp) continue
    const { metadata, status: _status, ...content } = object
    objects.set(id, { v, uid: metadata.uid, content: JSON.stringify([content, metadata.labels]) })
  }
  return objects
}

function actionOn(before, after) {
  if (!before || !after) return before ? 'deleted' : 'created'
  if (before.uid !== after.uid) return 'recreated'
  return before.content === after.content ? undefined : 'changed'
}

export async function checkAgreement(row, report, stage, source) {
  const before = await snapshot(stage)
  const losses = row.unproven ? [] : report.findings.filter(({ code }) => code === 'data-loss')
  const liveOf = ({ group, kind, namespace, name }) =>
    stage.cluster.client.get({ apiVersion: group ? `${group}/v1` : 'v1', kind, metadata: { namespace, name } })
  const doomed = await Promise.all(losses.map(async ({ object }) => [object, (await liveOf(object)).metadata.uid]))
  if (stage.sourceKind === 'OCIRepository') stage.publishChange()
  const { retired: _retired, 'source-root': _root, checks: _checks, ...inputs } = stage.inputs
  const env = { KUBECONFIG: await stage.cluster.kubeconfig('admin') }
  const deploy = await runAction({
    workspace: stage.workspace,
    env,
    inputs: { ...inputs, source, checks: row.deployChecks ?? 'reconcile' },
  })

  const hasExcuse =
    report.findings.some(({ code }) => ['data-loss', 'not-decrypted'].includes(code)) ||
    report.changes.some(({ notRehearsed, notRendered }) => notRehearsed ?? notRendered)
  assert.ok(row.pushed === undefined || hasExcuse, 'only a loss, or something that was not tried, lets the two differ')
  assert.equal(deploy.report.verdict, row.pushed ?? report.verdict, `the deploy's verdict\n${deploy.stdout}`)
  await row.deployed?.(stage)
  for (const [object, uid] of doomed) {
    await stage.until(`the loss of ${object.kind}/${object.name}`, async () => {
      const live = await liveOf(object)
      return live?.metadata.uid !== uid || live.metadata.deletionTimestamp
    })
  }
  if (report.verdict !== 'pass' || deploy.report.verdict !== 'pass' || report.changesIncomplete) return
  if (report.changes.some(({ notRendered }) => notRendered)) return

  // A removed layer empties itself in its own time, and a moved object may be deleted on its way.
  const moved = report.changes.filter(({ action }) => action === 'moved').map(({ object }) => idOf(object))
  const races = report.findings.filter(({ code }) => code === 'prune-race').map(({ message }) => message)
  const mayBePruned = ([namespace, name, , kind]) => races.some((text) => text.includes(`${kind}/${namespace}/${name}`))
  const isCompared = (id) => !moved.includes(id) && !mayBePruned(id.split('_')) && !id.endsWith('_HelmRelease')
  const foretold = report.changes
    .filter(({ action, object }) => action !== 'left-running' && isCompared(idOf(object)))
    // A hook is in no inventory.
    .filter(({ object }) => !row.hooks?.includes(object.name))
    .filter(({ notRehearsed = '' }) => !/suspended|another cluster/.test(notRehearsed))
    .map(({ action, object }) => `${action} ${idOf(object)}`)
  let happened
  const agrees = async () => {
    const after = await snapshot(stage, before)
    happened = [...new Set([...before.keys(), ...after.keys()])].filter(isCompared).flatMap((id) => {
      const action = actionOn(before.get(id), after.get(id))
      return action ? `${action} ${id}` : []
    })
    return happened.sort().join() === foretold.sort().join()
  }
  await stage.until('what was foretold', agrees, { limitMs: 15_000 }).catch(() => assert.deepEqual(happened, foretold))
}
