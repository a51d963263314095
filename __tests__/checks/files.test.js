import { symlinkSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { runCli } from '../support/action.js'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'
import { CONFIG_MAP, manifest, runChecks } from './cases.js'

const BAD = manifest('v1', 'ConfigMap', { metadata: { labels: { repo: 'org/repo' } } })
const OVERDUE = '# rollout-gate-activated: 2020-01-01\nresources: []\n'

const places = ({ findings }) => findings.map(({ code, location }) => `${code} ${location?.file ?? '-'}`)

/** Runs in the folder `workspace` of a tree that `prepare` may still change. */
async function runIn(files, prepare, flags = []) {
  const root = temporaryFolder()
  onTestFinished(() => removeFolder(root))
  writeFiles(root, files)
  prepare((path) => join(root, path))
  return (await runCli(['--checks', 'files', '--json', ...flags], { workspace: join(root, 'workspace') })).report
}

describe('one pass', () => {
  const files = {
    'apps/kustomization.yaml': OVERDUE,
    'apps/bad.yml': BAD,
    'chart/templates/a.yaml': `{{- if .Values.on }}\n${BAD}{{- end }}\n`,
    'broken.yaml': `${CONFIG_MAP}data:\n  a: "{{ request.name }}"\n\tb: c\n`,
    'chart/templates/b.yaml': `${CONFIG_MAP}data:\n  a: "{{ include "a" . }}"\n`,
    'notes.yaml': 'a: [\n',
    'empty.yaml': '',
    'node_modules/a/bad.yaml': BAD,
    '.git/bad.yaml': BAD,
    'bad.txt': BAD,
  }

  test('serves every check, and counts what it read and skipped', async () => {
    const report = await runChecks('files', files)
    expect(places(report)).toEqual([
      'label-value apps/bad.yml',
      'gate-overdue apps/kustomization.yaml',
      'yaml-invalid broken.yaml',
      'manifest-unreferenced apps/bad.yml',
    ])
    expect(report.files).toEqual({ read: 3, skipped: 4 })
  })

  test('reads only kustomization files for gates', async () => {
    const report = await runChecks('gates', files)
    expect(places(report)).toEqual(['gate-overdue apps/kustomization.yaml'])
    expect(report.files).toEqual({ read: 1, skipped: 0 })
  })

  test('runs no check that was not chosen', async () => {
    expect(await runChecks('delete-policies', files)).toMatchObject({ verdict: 'pass', gates: [] })
  })
})

describe('path and exclude-paths', () => {
  const files = { 'a/bad.yaml': BAD, 'a/.test/bad.yaml': BAD, 'b/bad.yaml': BAD, 'docs/README.md': '' }

  test.each([
    [['--path', './b/'], ['b/bad.yaml']],
    [['--path', 'b, b/bad.yaml, b'], ['b/bad.yaml']],
    [['--exclude-paths', 'a'], ['b/bad.yaml']],
    [['--exclude-paths', './a/, **/none.yaml'], ['b/bad.yaml']],
    [['--path', 'a', '--exclude-paths', '**/.test/**'], ['a/bad.yaml']],
  ])('%j reads %j', async (flags, expected) => {
    expect(places(await runChecks('labels', files, flags))).toEqual(expected.map((file) => `label-value ${file}`))
  })

  test.each([
    [['--path', 'a, missing'], 'path-missing'],
    [['--path', 'docs'], 'no-yaml'],
    [['--exclude-paths', '**'], 'no-yaml'],
    [['--exclude-paths', '!a'], 'exclude-negated'],
  ])('%j is the usage error %s', async (flags, code) => {
    expect(await runChecks('gates', files, flags)).toMatchObject({ failureClass: 'usage', findings: [{ code }] })
  })
})

describe('symlinks', () => {
  const files = { 'workspace/a.yaml': CONFIG_MAP, 'outside/bad.yaml': BAD, 'outside/kustomization.yaml': OVERDUE }

  test('are not followed out of the workspace, and are counted', async () => {
    const report = await runIn(files, (at) => {
      symlinkSync('../outside', at('workspace/folder'))
      symlinkSync(at('outside/bad.yaml'), at('workspace/file.yaml'))
      symlinkSync('nowhere', at('workspace/dangling.yaml'))
    })
    expect(report).toMatchObject({ verdict: 'pass', files: { read: 1, skipped: 3 } })
    expect(places(report)).toEqual(Array(3).fill('symlink-skipped -'))
  })

  test('cannot be a path that leads out', async () => {
    const report = await runIn(files, (at) => symlinkSync('../outside', at('workspace/folder')), ['--path', 'folder'])
    expect(places(report)).toEqual(['path-outside-workspace -'])
  })

  test('inside the workspace give each file once, whatever cycles they make', async () => {
    const inner = { 'workspace/shared/bad.yaml': BAD, 'workspace/shared/gate.txt': OVERDUE, 'workspace/apps/x': '' }
    const link = (at) => {
      symlinkSync('../shared', at('workspace/apps/shared'))
      symlinkSync('../shared/gate.txt', at('workspace/apps/kustomization.yaml'))
      symlinkSync('.', at('workspace/apps/self'))
    }
    const report = await runIn(inner, link, ['--path', 'apps'])
    expect(places(report)).toEqual(['label-value shared/bad.yaml', 'gate-overdue shared/gate.txt'])
  })
})

describe('limits', () => {
  test('refuse a file that is too large, and the rest is still checked', async () => {
    const files = { 'workspace/big.yaml': '', 'workspace/bad.yaml': BAD }
    const report = await runIn(files, (at) => truncateSync(at('workspace/big.yaml'), 101 * 2 ** 20))
    expect(places(report)).toEqual(['file-too-large big.yaml', 'label-value bad.yaml'])
  })

  const doubling = (line) => Array.from({ length: 60 }, (_, level) => line(level + 1, `*a${level}`)).join('\n')
  test.each([
    [
      'aliases that multiply',
      `a0: &a0 [x]\n${doubling((level, alias) => `a${level}: &a${level} [${alias}, ${alias}]`)}`,
    ],
    [
      'merges that multiply',
      `a0: &a0 {x: y}\n${doubling((level, alias) => `a${level}: &a${level} {l: {<<: ${alias}}, r: {<<: ${alias}}}`)}`,
    ],
    ['an alias of itself', 'a: &a [*a]'],
    ['deep nesting', `a: ${'['.repeat(5000)}${']'.repeat(5000)}`],
  ])('refuse %s', async (_, text) => {
    const report = await runChecks('files', { 'bomb.yaml': CONFIG_MAP + text, 'bad.yaml': BAD })
    expect(places(report)).toEqual(['file-too-complex bomb.yaml', 'label-value bad.yaml'])
  })

  test('allow thousands of aliases', async () => {
    const text = `${CONFIG_MAP}base: &base {a: b, c: d}\nitems:\n${'- <<: *base\n- *base\n'.repeat(10_000)}`
    expect(await runChecks('files', { 'a.yaml': text })).toMatchObject({ findings: [], files: { read: 1 } })
  })
})
