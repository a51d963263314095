import { finding, green, red } from '../support/rehearsal/expectations.js'
import { configMap, layer } from '../support/stage/manifests.js'
import { claim, EITHER_WAY, family } from './common.js'

const STATE = [configMap('web'), claim('data')]
const HANDED_OVER = { apps: [configMap('web')], infra: [configMap('base'), claim('data')] }
const AFTER_INFRA = { dependsOn: ['infra'] }
const children = (apps, infra) => ({ cluster: [layer('apps', apps), layer('infra', infra)] })
const from =
  (spec, change, apps = STATE) =>
  async (s) => {
    await family(s, { apps, spec })
    await s.push(change)
  }
const mayLose = (...says) => ({
  unproven: 'it is a race',
  pushed: 'pass',
  expect: red(finding('data-loss', '/data may be deleted', ...says)),
})

export default [
  {
    name: 'a dependency that comes with the move of a claim is too late',
    arrange: from({}, { ...children(AFTER_INFRA), ...HANDED_OVER }),
    ...mayLose('The old layer'),
  },
  {
    name: 'a dependency that goes with the move of a claim does not help',
    arrange: from(AFTER_INFRA, { ...children(), ...HANDED_OVER }),
    ...mayLose('The old layer'),
  },
  {
    name: 'a dependency with an expression does not order the move of a claim',
    async arrange(s) {
      const apps = layer('apps')
      apps.spec.dependsOn = [{ name: 'infra', readyExpr: 'dep.metadata.generation > 0' }]
      await s.deployed([apps, layer('infra')], { apps: STATE, infra: [configMap('base')] })
      await s.push(HANDED_OVER)
    },
    needs: 'controllers',
    ...mayLose('The old layer'),
  },
  {
    name: 'a dependency that adopts a claim only with its new spec may be Ready without it',
    arrange: from(AFTER_INFRA, { ...children(AFTER_INFRA, { path: './base' }), apps: [], base: HANDED_OVER.infra }),
    ...mayLose('The old layer'),
  },
  {
    name: 'a parent that takes over the claim of a layer whose folder goes is safe',
    arrange: from({}, { cluster: [layer('infra'), claim('data')], apps: null }),
    expect: green(['deleted Kustomization/apps', 'deleted ConfigMap/web', 'moved PersistentVolumeClaim/data']),
  },
  {
    name: 'a new path, with the old folder left empty, may lose a claim',
    history: EITHER_WAY,
    arrange: from({}, { ...children({ path: './shop' }), apps: [], shop: STATE }),
    ...mayLose('/apps may build the new commit with its old spec'),
  },
  {
    name: 'a new path, with the old folder holding something else, is a warning',
    arrange: from({}, { ...children({ path: './shop' }), apps: [], shop: [configMap('web')] }, [configMap('web')]),
    expect: green(['changed Kustomization/apps'], {
      warnings: [finding('prune-race', '/web').on('cluster/kustomization-apps.yaml', 'path: ./shop')],
    }),
  },
  {
    name: 'a new path, with the old folder gone, is safe',
    arrange: from({}, { ...children({ path: './shop' }), apps: null, shop: STATE }),
    expect: green(['changed Kustomization/apps']),
  },
  {
    name: 'a new path is safe in a layer that waits for its parent',
    arrange: from(
      { dependsOn: ['cluster'] },
      { ...children({ path: './shop', dependsOn: ['cluster'] }), apps: [], shop: STATE },
    ),
    expect: green(['changed Kustomization/apps']),
  },
  {
    name: 'a layer that orphans its objects may prune its emptied folder before it is removed',
    arrange: from({ deletionPolicy: 'Orphan' }, { cluster: [layer('infra')], apps: [] }),
    ...mayLose('old spec'),
  },
  {
    name: 'a parent that comes to wait for a child that depends on it is a cycle',
    async arrange(s) {
      const tree = {
        cluster: [layer('team')],
        team: [layer('apps', { dependsOn: ['team'] })],
        apps: [configMap('web')],
      }
      await s.deployed([layer('cluster')], tree)
      await s.push({ cluster: [layer('team', { wait: true, timeout: '3s' })] })
    },
    // The child may be Ready at the new commit before the parent has its new spec. Then the next deploy hangs.
    pushed: false,
    expect: red(finding('dependency-circular', '/team', '/apps').on('cluster/kustomization-team.yaml', 'wait: true')),
  },
  {
    name: 'a new child that depends on its waiting parent is a cycle',
    async arrange(s) {
      await s.deployed([layer('team', { wait: true, timeout: '5s' })], { team: [configMap('base')] })
      await s.push({ team: [configMap('base'), layer('apps', { dependsOn: ['team'] })], apps: [configMap('web')] })
    },
    expect: red(finding('dependency-circular', '/team', '/apps').on('team/kustomization-apps.yaml', 'name: team')),
  },
]
