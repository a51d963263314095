/** What only `render` has: finding the clusters, and one report for several. The pipeline's rows are in renders.test.js. */
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { stringify } from 'yaml'
import { claim, FROM_VARS, variable, variables } from '../rehearsals/common.js'
import { runCli } from '../support/action.js'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { output, programOnPath } from '../support/programs.js'
import { configMap, deployment, inNamespace, layer, release, source } from '../support/stage/manifests.js'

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

async function repositoryOf(base) {
  const workspace = temporaryFolder()
  onTestFinished(() => removeFolder(workspace))
  const git = (...args) => output('git', args, { cwd: workspace, env: { PATH: process.env.PATH } })
  async function commit(files) {
    writeFiles(workspace, files)
    await git('add', '.')
    await git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Base')
  }
  await git('init', '--template=', '--initial-branch=main')
  await commit(base)
  return { workspace, git, commit }
}

/** Commits `base`, edits the checkout, and runs the command. An edit of `null` deletes a file or folder. */
const render = async (base, ...rest) => renderIn((await repositoryOf(base)).workspace, ...rest)

async function renderIn(workspace, edits, ...flags) {
  for (const [path, text] of Object.entries(edits)) {
    if (text === null) removeFolder(join(workspace, path))
    else writeFiles(workspace, { [path]: text })
  }
  const args = ['--checks', 'render', '--base', 'main', '--registries', 'none', '--json', ...flags]
  return (await runCli(args, { workspace })).report
}

const changesOf = ({ changes }) =>
  changes.map(({ action, object, clusters }) => `${action} ${object.name} in ${clusters}`)

const verdictOf = ({ findings }) => findings.map(({ severity, code }) => `${severity} ${code}`)
const NO_CLAIM = { 'apps/data.yaml': null }
const instance = (path, { sync, ...spec } = {}) =>
  yaml({
    apiVersion: 'fluxcd.controlplane.io/v1',
    kind: 'FluxInstance',
    metadata: { name: 'flux' },
    spec: { sync: { kind: 'GitRepository', path, ...sync }, ...spec },
  })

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

  const inFolder = (...layers) => ({ 'clusters/prod/layers.yaml': yaml(...layers) })
  test.each([
    ['no layer has variables', bootstrapped('clusters/prod', layer('apps')), ['error apply-refused']],
    ['its layer has variables', bootstrapped('clusters/prod', layer('apps', FROM_VARS)), []],
    ['the root is not in Git', inFolder(layer('apps')), []],
  ])('a variable stands for a number, and %s', async (_when, cluster, verdict) => {
    const web = (replicas) => ({ 'apps/web.yaml': yaml(deployment('web', '1', { replicas })) })
    const report = await render({ ...cluster, ...web(1) }, web(variable('REPLICAS')), '--cluster-path', 'clusters/prod')
    expect(verdictOf(report)).toEqual(verdict)
    expect(changesOf(report)).toEqual(['changed web in clusters/prod'])
  })

  test('a layer that only moves has no difference', async () => {
    const [parents, child] = [[layer('one'), layer('two', { dependsOn: ['one'] })], yaml(layer('apps'))]
    const folders = { 'one/a.yaml': yaml(configMap('a')), 'two/b.yaml': yaml(configMap('b')), 'two/apps.yaml': child }
    const base = { 'apps/web.yaml': APPS['apps/web.yaml'], ...folders, ...bootstrapped('clusters/prod', ...parents) }
    const report = await render(base, { 'two/apps.yaml': null, 'one/apps.yaml': child })
    expect(changesOf(report)).toEqual(['moved apps in clusters/prod'])
    expect(report.changes[0].diff).toBeUndefined()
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

  const TWO = { ...APPS, ...bootstrapped('prod', layer('apps')), ...bootstrapped('staging', layer('apps')) }
  const OPERATED = { ...APPS, 'prod/layers.yaml': yaml(layer('apps')), 'prod/flux.yaml': instance('prod') }
  test.each([
    ['its folder', TWO, { prod: null }, []],
    ['its gotk-sync.yaml', TWO, { 'prod/flux-system': null }, ['error reference-missing', 'error data-loss']],
    ["its FluxInstance's syntax", OPERATED, { 'prod/flux.yaml': 'kind: [' }, ['error build-failed']],
    ["its FluxInstance's path", OPERATED, { 'prod/flux.yaml': instance('prd') }, []],
  ])('a cluster that loses %s is not dropped in silence', async (_what, base, edits, errors) => {
    expect(verdictOf(await render(base, edits))).toEqual([...errors, 'warning cluster-removed'])
  })

  test('a cluster that the base has gained since the branch began is rendered too', async () => {
    const { workspace, git, commit } = await repositoryOf(TWO)
    await commit(bootstrapped('edge', layer('apps')))
    await git('checkout', '-b', 'topic', 'HEAD~1')
    const report = await renderIn(workspace, EDIT)
    expect([verdictOf(report), changesOf(report)]).toEqual([[], ['changed web in edge,prod,staging']])
  })

  test('clusters that share one gotk-sync.yaml are each found', async () => {
    const overlay = (folder) => ({
      [`${folder}/layers.yaml`]: yaml(layer('apps')),
      [`${folder}/kustomization.yaml`]: stringify({
        resources: ['../base/flux-system', 'layers.yaml'],
        patches: [
          {
            target: { name: 'flux-system', kind: 'Kustomization' },
            patch: stringify([{ op: 'add', path: '/spec/path', value: folder }]),
          },
        ],
      }),
    })
    const base = {
      ...APPS,
      'base/flux-system/gotk-sync.yaml': bootstrapped('any')['any/flux-system/gotk-sync.yaml'],
      'base/flux-system/kustomization.yaml': 'resources: [gotk-sync.yaml]',
      ...overlay('prod'),
      ...overlay('staging'),
    }
    expect(changesOf(await render(base, EDIT))).toEqual(['changed web in prod,staging'])
  })

  const second = (spec) => source('127.0.0.1:0', 'GitRepository', { name: 'second', ...spec })
  test.each([
    ['follows the same branch', second(), [], ['error data-loss']],
    [
      '`source` names',
      second({ url: 'ssh://mirror/a' }),
      ['--source', 'GitRepository/flux-system/second'],
      ['error data-loss'],
    ],
    ['follows a tag', second({ ref: { tag: 'v1' } }), [], []],
  ])('a layer on a second source that %s', async (_how, other, flags, verdict) => {
    const base = {
      ...APPS,
      'apps/kustomization.yaml': 'resources: [web.yaml, data.yaml]',
      'overlay/kustomization.yaml': 'resources: [../apps]',
      ...bootstrapped('prod', other, layer('overlay', { on: 'GitRepository/second' })),
    }
    const report = await render(base, { 'apps/kustomization.yaml': 'resources: [web.yaml]' }, ...flags)
    expect(verdictOf(report)).toEqual(verdict)
    expect(report.changesIncomplete).toEqual(verdict.length > 0 ? undefined : [expect.stringContaining('/overlay')])
  })

  test('the root takes its name and its variables from the FluxInstance', async () => {
    const patches = [{ patch: '[{ op: add, path: /spec/postBuild, value: { substitute: { ENV: prod } } }]' }]
    const on = 'GitRepository/fleet'
    const base = {
      ...APPS,
      'prod/layers.yaml': yaml(layer('apps', { on })),
      'prod/flux.yaml': instance('prod', { sync: { name: 'fleet' }, kustomize: { patches } }),
    }
    const infra = layer('infra', { on, path: `./infra/${variable('ENV')}`, dependsOn: ['fleet'] })
    const report = await render(base, { 'prod/infra.yaml': yaml(infra) })
    expect([verdictOf(report), changesOf(report)]).toEqual([[], ['created infra in prod']])
  })

  test("the root and its source are named after the FluxInstance's namespace", async () => {
    const inFlux = (text) => text.replaceAll('flux-system', 'flux')
    const base = { ...APPS, 'prod/layers.yaml': '', 'prod/flux.yaml': inFlux(instance('prod')) }
    const report = await render(base, { 'prod/layers.yaml': inFlux(yaml(layer('apps', { dependsOn: ['flux'] }))) })
    expect(verdictOf(report)).toEqual([])
    expect(report.changes.map(({ layer }) => layer)).toContain('Kustomization/flux/flux')
  })

  test('a file past the limits, which no layer reads, does not stop the run', async () => {
    const report = await render({ ...TWO, 'docs/openapi.yaml': '#\n'.repeat(1_000_001) }, EDIT)
    expect([verdictOf(report), changesOf(report)]).toEqual([[], ['changed web in prod,staging']])
  })

  test('the Flux Operator keeps what it takes over from flux bootstrap', async () => {
    const report = await render(TWO, { 'prod/flux-system': null, 'prod/flux.yaml': instance('prod') })
    expect(verdictOf(report)).toEqual([])
  })

  const withUnread = (spec, name = 'data') => ({
    'apps/data.yaml': yaml(claim(name)),
    'apps/web.yaml': APPS['apps/web.yaml'],
    ...bootstrapped('prod', layer('parent', FROM_VARS)),
    'parent/apps.yaml': yaml(layer('apps', spec)),
  })
  const NAMED = withUnread(FROM_VARS, `data-${variable('ENV')}`)
  test.each([
    ['gives its name a value', NAMED, { 'prod/vars.yaml': yaml(variables({ ENV: 'prod' })) }, 'warning'],
    ['spells its name out', NAMED, { 'apps/data.yaml': yaml(claim('data-prod')) }, 'warning'],
    ['gives it quite another name', NAMED, { 'apps/data.yaml': yaml(claim('files')) }, 'error'],
    ['removes it, and a variable says `prune`', withUnread({ prune: variable('PRUNE') }), NO_CLAIM, 'warning'],
    ['removes it, and a variable says `suspend`', withUnread({ suspend: variable('STOP') }), NO_CLAIM, 'error'],
  ])("with variables that are not in Git, a claim's loss where the change %s", async (_how, base, edits, severity) => {
    expect(verdictOf(await render(base, edits))).toEqual([`${severity} data-loss`])
  })

  test('a change that mends a broken base says that what it deletes is unknown', async () => {
    const base = { ...TWO, 'apps/kustomization.yaml': 'resources: [absent.yaml]' }
    const report = await render(base, { 'apps/kustomization.yaml': 'resources: [web.yaml]' })
    expect(report.changesIncomplete).toEqual([expect.stringMatching(/base does not build here: \S+\/apps\.$/)])
  })

  test('a new cluster whose root names another folder is not passed in silence', async () => {
    const copy = Object.entries(bootstrapped('staging', layer('apps'))).map(([path, text]) => [
      path.replace('staging', 'dev'),
      text,
    ])
    const report = await render(TWO, Object.fromEntries(copy))
    expect(report.changesIncomplete).toEqual([expect.stringMatching(/names another folder: dev\.$/)])
  })

  const ALERT = {
    type: 'object',
    required: ['provider', 'severity'],
    properties: {
      provider: { type: 'string' },
      severity: { type: 'string', enum: ['info', 'error'], default: 'info' },
      interval: { type: 'string', pattern: '^[0-9]+[smh]$' },
    },
  }
  const alertsOf = (group) => ({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `alerts.${group}` },
    spec: {
      group,
      names: { kind: 'Alert' },
      versions: ['v1', 'v2'].map((name) => ({
        name,
        served: name === 'v2',
        schema: { openAPIV3Schema: { type: 'object', properties: { spec: ALERT } } },
      })),
    },
  })
  const OF_FLUX = 'notification.toolkit.fluxcd.io'
  test.each([
    ['fits', OF_FLUX, { spec: { provider: 'chat', interval: '5m' } }, undefined],
    ['lacks a field', OF_FLUX, { spec: {} }, '.spec.provider: Required value'],
    ['has no such choice', OF_FLUX, { spec: { provider: 'chat', severity: 'Info' } }, 'must be one of'],
    ['breaks a pattern', OF_FLUX, { spec: { provider: 'chat', interval: '1d' } }, 'should match'],
    ['keeps a variable', OF_FLUX, { spec: { provider: 'chat', interval: variable('EVERY') } }, 'should match'],
    ['has an old version', OF_FLUX, { apiVersion: `${OF_FLUX}/v1` }, 'no matches for kind'],
    ['has a misspelt kind', OF_FLUX, { kind: 'Alerts' }, 'no matches for kind'],
    ['has no namespace', OF_FLUX, { metadata: { name: 'chat', namespace: undefined } }, 'namespace not specified'],
    ['lacks a field that a webhook may add', 'example.com', { spec: { severity: 'Info' } }, undefined],
    ['has a kind whose CRD may come from elsewhere', 'example.com', { kind: 'Alerts' }, undefined],
  ])('by its CRD in Git, an object that %s', async (_how, group, fields, complaint) => {
    const alert = { apiVersion: `${group}/v2`, kind: 'Alert', metadata: { name: 'chat' }, ...fields }
    const base = { ...TWO, 'apps/crd.yaml': yaml(alertsOf(group)) }
    const { findings } = await render(base, { 'apps/alert.yaml': yaml(alert) })
    const refusal = { code: 'apply-refused', severity: 'error', evidence: [expect.stringContaining(complaint ?? '')] }
    expect(findings).toMatchObject(complaint ? [refusal] : [])
  })

  test('a variable that the cluster may fill need not match a pattern', async () => {
    const spec = { provider: 'chat', interval: variable('EVERY') }
    const alert = { apiVersion: `${OF_FLUX}/v2`, kind: 'Alert', metadata: { name: 'chat' }, spec }
    const base = { ...bootstrapped('prod', layer('apps', FROM_VARS)), 'apps/crd.yaml': yaml(alertsOf(OF_FLUX)) }
    const report = await render(base, { 'apps/alert.yaml': yaml(alert) })
    expect(changesOf(report)).toEqual(['created chat in prod'])
    expect(report.findings).toEqual([])
  })

  test('a release with both a chart and a chartRef is red', async () => {
    const { spec, ...web } = release('web')
    const both = { ...web, spec: { ...spec, chartRef: { kind: 'OCIRepository', name: 'app' } } }
    const { findings } = await render(TWO, { 'apps/release.yaml': yaml(both) })
    expect(findings.flatMap(({ evidence = [] }) => evidence)).toEqual([expect.stringContaining('either chart or')])
  })

  test.each([[2024], [['./apps']]])('a path of %j is red', async (path) => {
    const report = await render(TWO, { 'prod/more.yaml': yaml(layer('more', { path })) })
    expect(report.findings).toMatchObject([{ code: 'build-failed', location: { file: 'prod/more.yaml' } }])
  })

  test('a pattern of helm-releases that matches nothing is named', async () => {
    const report = await render(TWO, EDIT, '--helm-releases', 'shop/typo')
    expect(report.changesIncomplete).toEqual([expect.stringContaining('shop/typo')])
  })
})
