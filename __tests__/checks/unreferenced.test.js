import { basename } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { runAction } from '../support/action.js'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { CONFIG_MAP, manifest, runChecks } from './cases.js'

const flagged = async (files, flags) =>
  (await runChecks('unreferenced', files, flags)).findings.map(({ location }) => location.file)

describe('beside a kustomization file', () => {
  const KUSTOMIZATION = 'k8s/shop/kustomization.yaml'
  const EXTRA = 'k8s/shop/extra.yaml'
  const tree = { [KUSTOMIZATION]: 'resources:\n- ./app.yaml\n', 'k8s/shop/app.yaml': CONFIG_MAP, [EXTRA]: CONFIG_MAP }
  const listing = (text) => ({ [KUSTOMIZATION]: tree[KUSTOMIZATION] + text })

  test('a manifest that nothing refers to is a warning', async () => {
    const { warnings, outputs } = await runAction({ inputs: { checks: 'unreferenced' }, files: tree })
    expect(warnings).toMatchObject([{ file: EXTRA, line: 1, message: expect.stringContaining(KUSTOMIZATION) }])
    expect(outputs.verdict).toBe('pass')
  })

  test.each([
    [
      'a namesake that is listed',
      { 'k8s/bank/kustomization.yaml': 'resources: [extra.yaml]', 'k8s/bank/extra.yaml': CONFIG_MAP },
    ],
    ['a longer name that is listed', listing('- my-extra.yaml\n# - extra.yaml.bak\n')],
    ['a script that names a namesake', { 'apply.sh': 'kubectl apply -f extra.yaml', 'docs/extra.yaml': 'a: b' }],
    ['its own name in a comment', { [EXTRA]: `# kubectl apply -f ${EXTRA}\n${CONFIG_MAP}` }],
    ['a listing in the README', { 'README.md': '```\n└── shop\n    ├── extra.yaml\n```' }],
    ['a passing remark in another manifest', { 'k8s/shop/app.yaml': `# Goes with extra.yaml.\n${CONFIG_MAP}` }],
    [
      'a Flux Kustomization of its folder',
      { 'ks.yaml': manifest('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { spec: { path: './k8s/shop' } }) },
    ],
  ])('it still is with %s', async (_, files) => {
    expect(await flagged({ ...tree, ...files })).toEqual([EXTRA])
  })

  test.each([
    ['a patch', listing('patches:\n- path: extra.yaml\n')],
    ['the file of a generator', listing('configMapGenerator:\n- files: [key=./extra.yaml]\n')],
    ['a commented-out entry', listing('# - extra.yaml\n')],
    ['a commented-out entry without spaces', listing('#-./extra.yaml\n')],
    ['an entry of another kustomization', { 'k8s/prod/Kustomization': 'resources: [../shop/extra.yaml]' }],
    ['named by a script', { 'hack/boot.sh': `kubectl apply -f "$ROOT/${EXTRA}"` }],
    [
      'named by a script that changes folder first',
      { Makefile: 'boot:\n\tcd k8s && kubectl apply -f shop/extra.yaml' },
    ],
    ['named by a workflow', { '.github/workflows/a.yml': `steps:\n- run: kubectl apply -f ${EXTRA}` }],
    ['applied by hand, as the README says', { 'README.md': `Run \`kubectl apply -f ${EXTRA}\`.` }],
    ['described by a README beside it', { 'k8s/shop/README.md': 'See extra.yaml.' }],
    ['not Kubernetes', { [EXTRA]: 'replicas: 2' }],
    ['the settings of a tool', { [EXTRA]: manifest('kind.x-k8s.io/v1alpha4', 'Cluster') }],
    [
      'local configuration',
      {
        [EXTRA]: manifest('v1', 'ConfigMap', {
          metadata: { annotations: { 'config.kubernetes.io/local-config': 'true' } },
        }),
      },
    ],
    ['beside a kustomization that is a template', listing('{{- if .x }}\n- a\n{{- end }}\n')],
  ])('it passes when it is %s', async (_, files) => {
    expect(await flagged({ ...tree, ...files })).toEqual([])
  })

  test('examples, hidden files, names with spaces and subfolders pass', async () => {
    const others = ['secret.example.yaml', '.hidden.yaml', 'my app.yaml', 'sub/app.yaml']
    const files = Object.fromEntries(others.map((name) => [`k8s/shop/${name}`, CONFIG_MAP]))
    expect(await flagged({ ...tree, ...files, ...listing('- my app.yaml\n') })).toEqual([EXTRA])
  })

  test.each([
    ['--path', 'k8s/shop'],
    ['--exclude-paths', 'k8s/prod'],
  ])('a reference counts from outside %s', async (...flags) => {
    expect(await flagged({ ...tree, 'k8s/prod/kustomization.yaml': 'resources: [../shop/extra.yaml]' }, flags)).toEqual(
      [],
    )
  })
})

describe('a folder beside those that a kustomization file lists', () => {
  const PARENT = 'apps/kustomization.yaml'
  const SEARCH = 'apps/search/kustomization.yaml'
  const app = (folder) => ({
    [`${folder}/kustomization.yaml`]: 'resources: [app.yaml]',
    [`${folder}/app.yaml`]: CONFIG_MAP,
  })
  const tree = { [PARENT]: 'resources:\n- shop\n', ...app('apps/shop'), ...app('apps/search') }
  const listing = (text) => ({ [PARENT]: tree[PARENT] + text })
  const flux = (path) => manifest('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { spec: { path } })

  test('is one warning, with the entry to add', async () => {
    const { findings } = await runChecks('unreferenced', tree)
    expect(findings).toMatchObject([{ code: 'folder-unreferenced', severity: 'warning', location: { file: SEARCH } }])
    expect(findings[0].message).toContain(`apps/search is not listed in ${PARENT}`)
    expect(findings[0].advice).toContain('Add `search` to `resources`')
  })

  test.each([
    ['a Flux Kustomization of the parent', { 'ks.yaml': flux('./apps') }],
    ['a namesake that is listed', { 'infra/kustomization.yaml': 'resources: [search]', ...app('infra/search') }],
    ['a Flux Kustomization of its own inside it', { 'apps/search/app.yaml': flux('./apps/search') }],
    ['the word in a README', { 'README.md': 'We apply search and shop.' }],
  ])('it still is with %s', async (_, files) => {
    expect(await flagged({ ...tree, ...files })).toEqual([SEARCH])
  })

  test('also where each folder is listed by a file or a subfolder', async () => {
    const layer = (name) => ({ [`apps/${name}/ks.yaml`]: flux(`./apps/${name}/app`), ...app(`apps/${name}/app`) })
    const byFile = { [PARENT]: 'resources: [./shop/ks.yaml]', ...layer('shop'), ...layer('search') }
    expect(await flagged(byFile)).toEqual(['apps/search/ks.yaml'])
    const bySubfolder = {
      [PARENT]: 'resources: [shop/prod]',
      ...app('apps/shop/prod'),
      ...app('apps/shop/test'),
      ...app('apps/search/prod'),
    }
    expect(await flagged(bySubfolder)).toEqual(['apps/search/prod/kustomization.yaml'])
    const byTeam = {
      [PARENT]: 'resources: [web/shop, web/bank]',
      ...app('apps/web/shop'),
      ...app('apps/web/bank'),
      ...app('apps/web/search'),
    }
    expect(await flagged(byTeam)).toEqual(['apps/web/search/kustomization.yaml'])
  })

  test.each([
    ['it is listed', listing('- ./search/\n')],
    ['it is commented out', listing('# - search\n')],
    ['a file in it is listed', listing('- search/app.yaml\n')],
    ['another kustomization lists it', { 'prod/kustomization.yaml': 'resources: [../apps/search]' }],
    ['the parent lists no folder', { [PARENT]: 'resources: []' }],
    [
      'it is a component',
      { [SEARCH]: 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [app.yaml]' },
    ],
    ['it is a component with no apiVersion', { [SEARCH]: 'kind: Component\nresources: [app.yaml]' }],
    ['it is an overlay of the parent', { [SEARCH]: 'resources: [.., app.yaml]' }],
    ['it is an overlay of a listed folder', { [SEARCH]: 'resources: [../shop, app.yaml]' }],
    ['Flux applies it', { 'ks.yaml': flux('./apps/search') }],
    ['Flux applies it from an artifact of the parent', { 'ks.yaml': flux('./search') }],
    ['Flux applies it through a variable', { 'ks.yaml': flux('./apps/$' + '{APP}') }],
    [
      'a ResourceSet applies it',
      {
        'set.yaml': manifest('fluxcd.controlplane.io/v1', 'ResourceSet', {
          spec: { resources: [parse(flux('./apps/<< inputs.app >>'))] },
        }),
      },
    ],
    [
      'an ArtifactGenerator takes each folder',
      {
        'gen.yaml': manifest('source.extensions.fluxcd.io/v1beta1', 'ArtifactGenerator', {
          spec: { pathPattern: '@repo/apps/{app}' },
        }),
      },
    ],
    [
      'Argo CD applies it',
      { 'argo.yaml': manifest('argoproj.io/v1alpha1', 'Application', { spec: { source: { path: 'apps/search' } } }) },
    ],
    ['a script applies it', { 'boot.sh': 'kubectl apply -k apps/search' }],
  ])('passes if %s', async (_, files) => {
    expect(await flagged({ ...tree, ...files })).toEqual([])
  })

  test('passes if what lists it is outside `path`', async () => {
    const files = { ...tree, 'prod/kustomization.yaml': 'resources: [../apps/search]' }
    expect(await flagged(files, ['--path', 'apps'])).toEqual([])
  })
})

describe('below an Argo CD directory source', () => {
  const OURS = 'https://github.com/acme/platform.git'
  const source = (fields) => ({ repoURL: OURS, path: 'addons', ...fields })
  const application = (fields) => manifest('argoproj.io/v1alpha1', 'Application', { spec: { source: source(fields) } })
  const generated = (path, ...directories) =>
    manifest('argoproj.io/v1alpha1', 'ApplicationSet', {
      spec: { generators: [{ git: { directories } }], template: { spec: { sources: [source({ path })] } } },
    })
  const FIRST = 'addons/dns/a.yaml'
  const tree = {
    'app.yaml': application(),
    'addons/top.yaml': CONFIG_MAP,
    [FIRST]: CONFIG_MAP,
    'addons/dns/b.yaml': CONFIG_MAP,
  }

  test('each subfolder of manifests is one warning', async () => {
    const { findings } = await runChecks('unreferenced', {
      ...tree,
      'addons/dns/deep/c.yaml': CONFIG_MAP,
      'addons/docs/values.yaml': 'a: b',
    })
    expect(findings.map(({ code, severity, location }) => [code, severity, location.file])).toEqual([
      ['folder-unreferenced', 'warning', FIRST],
      ['folder-unreferenced', 'warning', 'addons/dns/deep/c.yaml'],
    ])
    expect(findings[0]).toMatchObject({
      message: expect.stringContaining('a.yaml, b.yaml'),
      advice: expect.stringContaining('recurse'),
    })
  })

  test.each([
    [
      'says that it does not recurse',
      { 'app.yaml': application({ path: './addons/', directory: { recurse: false } }) },
      [FIRST],
    ],
    ['is made by a generator', { 'app.yaml': generated('{{ .path.path }}', { path: 'add*' }) }, [FIRST]],
    ['recurses', { 'app.yaml': application({ directory: { recurse: true } }) }, []],
    ['excludes the subfolder', { 'app.yaml': application({ directory: { exclude: 'dns/*' } }) }, []],
    ['uses a plugin', { 'app.yaml': application({ plugin: {} }) }, []],
    ['is a chart', { 'addons/Chart.yaml': 'name: addons' }, []],
    ['is a kustomization', { 'addons/kustomization.yaml': 'resources: [top.yaml]' }, []],
    ['has a chart in the subfolder', { 'addons/dns/Chart.yaml': 'name: dns' }, []],
    ['has another application for the subfolder', { 'dns.yaml': application({ path: 'addons/dns' }) }, []],
    ['has a generator for its subfolders', { 'set.yaml': generated('{{path}}', { path: 'addons/*' }) }, []],
    ['has a templated path for its subfolders', { 'set.yaml': generated('addons/{{ .name }}') }, []],
    ['has a script for the subfolder', { 'boot.sh': 'kubectl apply -f addons/dns/' }, []],
    [
      'is also applied by Flux',
      { 'ks.yaml': manifest('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { spec: { path: './addons' } }) },
      [],
    ],
    ['is the root of an unknown repository', { 'app.yaml': application({ path: '.' }) }, []],
  ])('when the source %s', async (_, files, expected) => {
    expect(await flagged({ ...tree, ...files })).toEqual(expected)
  })

  test('paths count from the checkout, when that is a folder of the workspace', async () => {
    const files = Object.entries({ ...tree, '.git/HEAD': '' }).map(([path, text]) => [`fleet/${path}`, text])
    expect(await flagged(Object.fromEntries(files))).toEqual([`fleet/${FIRST}`])
  })

  test('a folder outside the working directory is a repository of its own', async () => {
    const folder = temporaryFolder()
    onTestFinished(() => removeFolder(folder))
    writeFiles(folder, { ...tree, 'shop/kustomization.yaml': 'resources: []\n# - a.yaml', 'shop/a.yaml': CONFIG_MAP })
    expect(await flagged({}, ['--path', folder])).toEqual([`../../${basename(folder)}/${FIRST}`])
  })

  test('a source in another repository is not ours', async () => {
    const files = {
      ...tree,
      'app.yaml': application({ repoURL: 'https://github.com/other/addons' }),
      'own.yaml': application({ path: 'own' }),
    }
    const { annotations } = await runAction({ inputs: { checks: 'unreferenced' }, files })
    expect(annotations).toEqual([])
  })
})
