import { join } from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { inputsOf } from '../../src/rehearsal/build/inputs.ts'
import { contentsOf } from '../../src/rehearsal/source/contents.ts'
import { readFile } from '../../src/rehearsal/source/files.ts'
import { generate } from '../../src/rehearsal/source/generator.ts'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'

const scratch = temporaryFolder()
afterAll(() => removeFolder(scratch))
let trees = 0

/** The artifact of a source with this spec. `tree` maps paths to texts, or lists paths. */
function artifact(tree, spec) {
  const texts = Array.isArray(tree) ? Object.fromEntries(tree.map((path) => [path, ''])) : tree
  const folder = join(scratch, String(trees++))
  writeFiles(folder, texts)
  return contentsOf(new Map(Object.keys(texts).map((name) => [name, { name, disk: join(folder, name) }])), { spec })
}

const pathsOf = ({ files }) => [...files.keys()].sort()

describe('what a source leaves out', () => {
  test.each([
    [undefined, 'docs/logo.png', false],
    [undefined, '.github/workflows/ci.yml', false],
    [undefined, 'apps/.sops.yaml', false],
    [undefined, 'apps/web.yaml', true],
    ['*.md', 'docs/logo.png', true],
    ['*.md', 'apps/.gitignore', false],
    ['*.md', 'a/b/c.md', false],
    ['*.md', 'a/cxmd', true],
    ['/*\n!/apps', 'apps/a/web.yaml', true],
    ['/*\n!/apps/', 'infra/apps/web.yaml', false],
    ['/*\n!/k8s/apps/', 'k8s/apps/web.yaml', true],
    ['/*\r\n!/apps/\r\n/apps/**/*.md\r\n', 'apps/a/b/c.md', false],
    ['tests/', 'apps/tests/web.yaml', false],
    ['tests/', 'apps/tests', true],
    ['apps/old', 'x/apps/old/web.yaml', true],
    ['apps/**', 'apps/web.yaml', false],
    ['web-?.y[a]ml', 'web-1.yaml', false],
    ['apps/[b-d].yaml', 'apps/c.yaml', false],
    ['apps/[b-d].yaml', 'apps/e.yaml', true],
    ['[^b-d].yaml', 'c.yaml', true],
    ['[^b-d].yaml', 'e.yaml', false],
    ['[!b].yaml', 'b.yaml', false],
    ['v[2-5_-].yaml', 'v3.yaml', false],
    ['*.{yaml,yml}', 'a.yaml', true],
    ['(a|b) +*.yaml', '(a|b) +1.yaml', false],
    ['@(a)*', 'a', true],
    ['é*', 'été', false],
    ['\\#a\\*', '#a*', false],
    ['\\#a\\*', '#ab', true],
    ['*.yaml  ', '.hidden.yaml', false],
    ['apps/**.yaml', 'apps/a.yaml', true],
    ['**.yaml', 'apps/a.yaml', false],
    ['**/a/b', 'a/x/a/b', true],
    ['# web.yaml\n(web+[z-a', 'web.yaml', true],
  ])('with ignore %j, %s is kept: %s', (ignore, path, kept) => {
    expect(artifact([path], { ignore }).files.has(path)).toBe(kept)
  })

  test('a .sourceignore rules its own folder, and spec.ignore has the last word', () => {
    const tree = { 'a/.sourceignore': '*.yaml', 'a/x.yaml': '', 'a/y.yaml': '', 'b/x.yaml': '' }
    expect(pathsOf(artifact(tree, { ignore: '!y.yaml' }))).toEqual(['a/.sourceignore', 'a/y.yaml', 'b/x.yaml'])
  })

  test('a byte order mark spoils the first pattern of a .sourceignore, as it does for Flux', () => {
    const tree = { '.sourceignore': '\ufeffa.yaml\r\nb.yaml\r\n', 'a.yaml': '', 'b.yaml': '' }
    expect(pathsOf(artifact(tree))).toEqual(['.sourceignore', 'a.yaml'])
  })

  test('a folder of ignored files is still there', () => {
    expect(artifact(['apps/.gitignore']).has('apps')).toBe(true)
  })
})

describe('what a layer reads', () => {
  const TREE = {
    'app/kustomization.yaml': [
      'resources: [../base, web.yaml]',
      'configMapGenerator: [{ name: a, files: [key=conf/a b.conf], envs: [a.env] }]',
      'transformers: [../plugins/patch.yaml, "kind: PatchTransformer\\npath: inline.yaml"]',
    ].join('\n'),
    'base/Kustomization': 'resources: [db.yaml, ../app]',
    'plugins/patch.yaml': 'path: named-by-plugin.yaml',
    'extra/kustomization.yml': 'patches: [{ path: p.yaml }]',
    ...Object.fromEntries(
      ['web.yaml', 'conf/a b.conf', 'a.env', 'inline.yaml', 'named-by-plugin.yaml', 'unlisted.yaml'].map((name) => [
        `app/${name}`,
        '',
      ]),
    ),
    ...Object.fromEntries(
      ['base/db.yaml', 'extra/p.yaml', 'flat/a.yml', 'flat/deep/b.yaml', 'flat/c.md'].map((name) => [name, '']),
    ),
  }

  test('all that its kustomization files name, and no more', () => {
    const inputs = inputsOf({ spec: { path: './app/', components: ['../extra'] } }, artifact(TREE))
    expect(pathsOf(inputs)).toEqual(
      Object.keys(TREE)
        .filter((path) => !/flat|unlisted/.test(path))
        .sort(),
    )
  })

  test.each(['flat', '/flat', '../../flat/'])('all the YAML below %s, which has no such file', (path) => {
    expect(pathsOf(inputsOf({ spec: { path } }, artifact(TREE)))).toEqual(['flat/a.yml', 'flat/deep/b.yaml'])
  })

  test.each([
    ['app', 'base/vendor', false],
    ['app', 'base', true],
    ['flat', 'flat/vendor', true],
    ['vendor/x', 'vendor', true],
  ])('%s, with another repository included at %s, lacks files: %s', (path, toPath, incomplete) => {
    expect(inputsOf({ spec: { path } }, artifact(TREE, { include: [{ toPath }] })).incomplete).toBe(incomplete)
  })
})

describe('a build is confined to its source', () => {
  const inputs = (kustomization, others, spec) =>
    inputsOf({ spec: { path: 'app', ...spec } }, artifact({ 'app/kustomization.yaml': kustomization, ...others }))

  describe.each(['/outside/file', '../../outside', 'a/../../../outside', 'https://%/../../../../outside'])(
    '%s',
    (path) => {
      test.each([
        ...['resources', 'bases', 'components', 'crds', 'configurations', 'patchesStrategicMerge'].map(
          (it) => `${it}: [@]`,
        ),
        ...['generators', 'transformers', 'validators'].map((field) => `${field}: [@]`),
        ...['patches', 'patchesJson6902', 'replacements'].map((field) => `${field}: [{ path: @ }]`),
        'openapi: { path: @ }',
        'configMapGenerator: [{ files: [@] }]',
        'configMapGenerator: [{ files: [key=@] }]',
        'secretGenerator: [{ envs: [@] }]',
        'secretGenerator: [{ env: @ }]',
        'CONFIGMAPGENERATOR: [{ fileſ: [@] }]',
        'x: &x { files: [@] }\nconfigMapGenerator: [{ <<: *x }]',
        'transformers: ["{ paths: [@] }"]',
      ])('is refused in %j, in a base too', (text) => {
        const typed = text.replace('@', path)
        expect(inputs(typed).refusal).toContain(`'${path}' is not in or below`)
        expect(inputs('resources: [../base]', { 'base/kustomization.yaml': typed }).refusal).toContain(path)
      })

      test.each([
        'files: [@]',
        'a: b\n---\npath: @',
        'targetFilePath: @',
        'replacements: [{ path: @ }]',
        'items: [{ envs: [@] }]',
      ])('is refused in the settings of a plugin, %j', (text) => {
        const others = { 'p/kustomization.yaml': 'resources: [p.yaml]', 'p/p.yaml': text.replace('@', path) }
        expect(inputs('generators: [../p]', others).refusal).toContain(path)
        expect(inputs('generators: [../p/p.yaml]', others).refusal).toContain(path)
      })

      test("is refused among the layer's components", () => {
        expect(inputs('', {}, { components: [path] }).refusal).toContain(path)
      })
    },
  )

  test.each([
    'commonAnnotations: { path: /metrics }',
    'configMapGenerator: [{ literals: [HOME=/root, UP=../../..] }]',
    'patches: [{ patch: "- op: remove\\n  path: /spec/replicas" }]',
    'patchesStrategicMerge: ["a: b/../../../../..\\nc: d"]',
    'transformers: ["fieldSpecs: [{ path: /spec }]"]',
    'namespace: broken',
    'resources: []\n---\nnot: [yaml',
    'resources: [2024, 1.29]',
  ])('%j is not refused', (text) => {
    expect(inputs(text, { 'app/broken/kustomization.yaml': 'resources: [/outside]' }).refusal).toBeUndefined()
  })

  test.each([
    ['resources: ["file:///srv/repo"]', 'is not on the network'],
    ['components: ["git::FILE:///srv/repo"]', 'is not on the network'],
    ['resources: ["https://git.test/a/b?ref=--option"]', 'starts with a dash'],
    ['resources: ["git@git.test:a/b?timeout=1&version=%2Doption"]', 'starts with a dash'],
    ['resources: [1e3]', 'must be quoted'],
    ['a: b\nresources: [', 'reading /app/kustomization.yaml: yaml: line'],
  ])('%j is refused', (text, reason) => {
    expect(inputs(text).refusal).toContain(reason)
  })

  test.each([
    ['transformers: ["https://git.test/a/b"]', '', true],
    ['transformers: [../p]', 'resources: ["https://git.test/p.yaml"]', true],
    ['transformers: [../p]', 'replacements: []', true],
    ['transformers: [../p]', 'resources: []\nnamePrefix: a-', false],
  ])('%j, where that folder has %j, hides paths: %s', (text, other, hides) => {
    expect(inputs(text, { 'p/kustomization.yaml': other }).hasHiddenPaths).toBe(hides)
  })

  test.each([
    ['resources: [a.yaml] # plain', undefined],
    ['# a\u2028resources: [/outside]', 'null'],
    [
      'crds: [!!binary L291dHNpZGU=]\nimages: [{ newTag: 1.0 }]',
      '{"crds": ["L291dHNpZGU="],"images": [{"newTag": 1.0}]}',
    ],
  ])('%j is built as %j', (text, rewritten) => {
    expect(inputs(text).rewritten.get('app/kustomization.yaml')).toBe(rewritten)
  })

  test('remote bases are the repositories that it clones', () => {
    const cloned = ['github.com/a/b//c?ref=v1', 'git@git.test:a/b', 'https://git.test/a/b/c', 'ssh://git.test/a/b']
    const text = JSON.stringify({ resources: [...cloned, 'https://git.test/a/b.yaml', 'me@home/a.yaml'] })
    expect(inputs(text, { 'app/me@home/a.yaml': '' }).remoteBases).toEqual(cloned)
  })
})

describe('what a generator copies', () => {
  const TREE = { 'apps/a/x.yaml': 'a: { b: 1, c: 2 }', 'apps/a/x.md': '', 'apps/b/y.yaml': 'a: { c: 3 }' }
  const run = (spec) => {
    const sources = [{ alias: 'repo', kind: 'GitRepository', name: 'git' }]
    const generator = { kind: 'ArtifactGenerator', metadata: { namespace: 'ns' }, spec: { sources, ...spec } }
    return generate(generator, 'GitRepository/ns/git', artifact(TREE), scratch)
  }
  const copy = (...steps) => run({ artifacts: [{ name: 'out', copy: steps }] }).outputs.get('ExternalArtifact/ns/out')

  test.each([
    ['apps/**', '', [], ['a/x.md', 'a/x.yaml', 'b/y.yaml']],
    ['apps/**', 'to/', ['*.md', 'b/**'], ['to/a/x.yaml']],
    ['apps/b', 'to/', [], ['to/b/y.yaml']],
    ['apps/*/*.yaml', '', [], ['apps/a/x.yaml', 'apps/b/y.yaml']],
    ['apps/b/y.yaml', 'to/', [], ['to/y.yaml']],
    ['apps/b/y.yaml', 'z.yaml', [], ['z.yaml']],
  ])('from %s to %j without %j', (from, to, exclude, paths) => {
    expect(pathsOf(copy({ from: `@repo/${from}`, to: `@artifact/${to}`, exclude }))).toEqual(paths)
  })

  test('Merge lays values over earlier ones', () => {
    const to = '@artifact/values.yaml'
    const { files } = copy({ from: '@repo/apps/a/x.yaml', to }, { from: '@repo/apps/b/y.yaml', to, strategy: 'Merge' })
    expect(readFile(files.get('values.yaml'))).toBe('a:\n  b: 1\n  c: 3\n')
  })

  test("another source's files are a gap", () => {
    expect(copy({ from: '@other/**', to: '@artifact/vendor/' }).gaps).toEqual(['vendor'])
  })

  test('a path pattern makes an artifact of each folder', () => {
    const artifacts = [{ name: 'app-{app}', copy: [{ from: '@repo/apps/{app}/**', to: '@artifact/' }] }]
    const { outputs } = run({ pathPattern: '@repo/apps/{app}', artifacts })
    expect([...outputs].map(([id, contents]) => [id, pathsOf(contents)])).toEqual([
      ['ExternalArtifact/ns/app-a', ['x.md', 'x.yaml']],
      ['ExternalArtifact/ns/app-b', ['y.yaml']],
    ])
  })
})
