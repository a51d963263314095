/** What only `render` has: finding the clusters, and one report for several. The pipeline's rows are in renders.test.js. */
import { describe, expect, onTestFinished, test } from 'vitest'
import { stringify } from 'yaml'
import { claim } from '../rehearsals/common.js'
import { runCli } from '../support/action.js'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { output, programOnPath } from '../support/programs.js'
import { configMap, inNamespace, layer, source } from '../support/stage/manifests.js'

const yaml = (...manifests) => manifests.map((it) => stringify(inNamespace('flux-system', it))).join('---\n')

const bootstrapped = (folder, ...layers) => ({
  [`${folder}/flux-system/gotk-sync.yaml`]: yaml(
    source('127.0.0.1:0', 'GitRepository'),
    layer('flux-system', { path: `./${folder}` }),
  ),
  [`${folder}/layers.yaml`]: yaml(...layers),
})
const APPS = { 'apps/web.yaml': yaml(configMap('web')), 'apps/data.yaml': yaml(claim('data')) }
const EDIT = { 'apps/web.yaml': yaml(configMap('web', 'changed')) }

/** Commits `base`, edits the checkout, and runs the command against HEAD. */
async function render(base, edits, ...flags) {
  const workspace = temporaryFolder()
  onTestFinished(() => removeFolder(workspace))
  const git = (...args) => output('git', args, { cwd: workspace, env: { PATH: process.env.PATH } })
  writeFiles(workspace, base)
  await git('init', '--template=')
  await git('add', '.')
  await git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Base')
  writeFiles(workspace, edits)
  const args = ['--checks', 'render', '--base', 'HEAD', '--registries', 'none', '--json', ...flags]
  return (await runCli(args, { workspace })).report
}

const changesOf = ({ changes }) =>
  changes.map(({ action, object, clusters }) => `${action} ${object.name} in ${clusters}`)

describe.skipIf(!programOnPath('flux'))('render', () => {
  test('what clusters share is said once, and a cluster that the change does not reach is left out', async () => {
    const base = {
      ...APPS,
      'edge/proxy.yaml': yaml(configMap('proxy')),
      ...bootstrapped('clusters/staging', layer('apps', { prune: false })),
      ...bootstrapped('clusters/prod-a', layer('apps')),
      ...bootstrapped('clusters/prod-b', layer('apps')),
      ...bootstrapped('clusters/edge', layer('edge')),
    }
    const report = await render(base, { ...EDIT, 'apps/data.yaml': '' })
    expect(report.clusters).toEqual(['clusters/edge', 'clusters/prod-a', 'clusters/prod-b', 'clusters/staging'])
    expect(report.findings).toMatchObject([
      { check: 'render', code: 'data-loss', clusters: ['clusters/prod-a', 'clusters/prod-b'] },
    ])
    expect(changesOf(report).sort()).toEqual([
      'changed web in clusters/prod-a,clusters/prod-b,clusters/staging',
      'deleted data in clusters/prod-a,clusters/prod-b',
      'left-running data in clusters/staging',
    ])
  })

  const sync = { sync: { kind: 'GitRepository', path: 'kubernetes/root' } }
  const custom = (apiVersion, kind, spec) => yaml({ apiVersion, kind, metadata: { name: 'flux' }, spec })
  test.each([
    ['a FluxInstance', { 'setup/flux.yaml': custom('fluxcd.controlplane.io/v1', 'FluxInstance', sync) }, []],
    [
      "a FluxInstance's chart",
      { 'setup/flux.yaml': custom('helm.toolkit.fluxcd.io/v2', 'HelmRelease', { values: { instance: sync } }) },
      [],
    ],
    ...['kubernetes/root', './kubernetes/root/', 'kubernetes\\root', 'kubernetes/*'].map((path) => [
      `cluster-path: ${path}`,
      {},
      ['--cluster-path', path],
    ]),
  ])('the root is found by %s', async (_how, files, flags) => {
    const report = await render({ ...APPS, 'kubernetes/root/apps.yaml': yaml(layer('apps')), ...files }, EDIT, ...flags)
    expect(changesOf(report)).toEqual(['changed web in kubernetes/root'])
  })

  test.each(['clusters/prod', 'k8s/clusters/prod'])(
    'an artifact made from a subfolder has its root at %s',
    async (path) => {
      const base = {
        'k8s/apps/web.yaml': APPS['apps/web.yaml'],
        'k8s/clusters/prod/apps.yaml': yaml(layer('apps', { on: 'OCIRepository/platform' })),
      }
      const report = await render(
        base,
        { 'k8s/apps/web.yaml': EDIT['apps/web.yaml'] },
        '--source-root',
        'k8s',
        '--cluster-path',
        path,
      )
      expect(changesOf(report)).toEqual(['changed web in clusters/prod'])
    },
  )

  test.each([[[]], [['--cluster-path', 'clusters/prd']]])(
    'with no such folder, it names the likely ones (%j)',
    async (flags) => {
      const base = {
        ...APPS,
        'clusters/prod/apps.yaml': yaml(layer('apps')),
        'clusters/prod/more/web.yaml': '',
        'clusters/base/a.yaml': '',
      }
      const { failureClass, findings } = await render(base, EDIT, ...flags)
      expect(failureClass).toBe('usage')
      expect(findings).toMatchObject([
        { code: 'cluster-path-missing', advice: expect.stringMatching(/likely: clusters\/prod\.$/) },
      ])
    },
  )

  test('a cluster that the change adds is built whole', async () => {
    const report = await render(APPS, bootstrapped('clusters/new', layer('apps')))
    expect(report.findings).toEqual([])
    expect(changesOf(report)).toEqual(
      expect.arrayContaining(['created web in clusters/new', 'created data in clusters/new']),
    )
  })

  test('a changed folder that only a layer on another source names is not passed in silence', async () => {
    const report = await render(
      { ...APPS, ...bootstrapped('clusters/prod', layer('apps', { on: 'GitRepository/other' })) },
      EDIT,
    )
    expect(report.changesIncomplete).toEqual([expect.stringContaining('Kustomization/flux-system/apps')])
  })
})
