/** Reads real repositories: `origin`, and checkouts of it as actions/checkout or a person would make them. */
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { readRevisions, readRevisionsOfBase } from '../../src/rehearsal/source/base.ts'
import { readCheckout } from '../../src/rehearsal/source/checkout.ts'
import { contentsOf } from '../../src/rehearsal/source/contents.ts'
import { pathsThatDiffer } from '../../src/rehearsal/source/files.ts'
import { removeFolder, temporaryFolder, writeFiles } from '../support/files.js'

const scratch = temporaryFolder()
afterAll(() => removeFolder(scratch))
const newFolder = () => mkdtempSync(join(scratch, 'x'))

const GIT = { kind: 'GitRepository', spec: {} }
const OCI = { kind: 'OCIRepository', spec: {} }
const RECURSING = { kind: 'GitRepository', spec: { recurseSubmodules: true } }
const SETTINGS = ['user.name=Test', 'user.email=test@example.com', 'protocol.file.allow=always'].flatMap((it) => [
  '-c',
  it,
])

function repository(folder = newFolder()) {
  const git = (...args) =>
    String(
      execFileSync('git', [...SETTINGS, ...args], { cwd: folder, env: { PATH: process.env.PATH }, stdio: 'pipe' }),
    ).trim()
  function commit(files, message = 'Change') {
    writeFiles(folder, files)
    git('add', '--all')
    git('commit', '--allow-empty', '-m', message)
    return git('rev-parse', 'HEAD')
  }
  git('init', '--template=', '--initial-branch=main')
  return { folder, git, commit, url: `file://${folder}` }
}

function clone({ url }, ...options) {
  const folder = newFolder()
  repository().git('clone', '--template=', ...options, url, folder)
  return repository(folder)
}

async function open({ folder }, settings, workflow) {
  const context = {
    settings: { sourceRoot: '.', ...settings },
    workflow: { workspace: folder, ...workflow },
    signal: new AbortController().signal,
  }
  return { context, checkout: await readCheckout(context, scratch) }
}

const against = async (local, hex, source = GIT, settings = {}) =>
  readRevisions((await open(local, settings)).checkout, hex && { hex }, scratch, [source])
const textOf = (files, path) => readFileSync(files.get(path).disk, 'utf8')

describe('the base, with no cluster', () => {
  // main has a, b and later. The branch topic leaves it after b, and adds c and d.
  const origin = repository()
  const sha = { a: origin.commit({ a: '' }), b: origin.commit({ b: '' }) }
  origin.git('tag', '-a', '-m', 'v1', 'v1', sha.a)
  origin.git('checkout', '-b', 'topic')
  Object.assign(sha, { c: origin.commit({ c: '' }), d: origin.commit({ d: '' }) })
  origin.git('checkout', 'main')
  sha.later = origin.commit({ later: '' })
  origin.git('checkout', '-b', 'merged')
  origin.git('merge', '-m', `Merge ${sha.d} into ${sha.later}`, 'topic')
  origin.git('checkout', 'main')

  async function compare(local, base, workflow) {
    const { context, checkout } = await open(local, { base }, workflow)
    const revisions = await readRevisionsOfBase(context, checkout, scratch, [GIT])
    return [[...revisions.base.keys()], pathsThatDiffer(revisions.base, revisions.next)].map((it) =>
      it.sort().join(' '),
    )
  }
  const push = (branch, baseSha) => ({ eventName: 'push', defaultBranch: 'main', branch, baseSha })

  describe.each([
    ['full', []],
    ['shallow', ['--depth=1']],
  ])('in a %s checkout with a file that is not committed', (_, options) => {
    const checkouts = {}
    function on(branch) {
      checkouts[branch] ??= clone(origin, `--branch=${branch}`, ...options)
      writeFiles(checkouts[branch].folder, { new: '' })
      return checkouts[branch]
    }

    test.each([
      ['a branch', 'topic', 'main', {}, 'a b later', 'c d new'],
      ["origin's branch", 'topic', 'origin/main', {}, 'a b later', 'c d new'],
      ['a tag', 'topic', 'v1', {}, 'a', 'b c d new'],
      ['a SHA', 'topic', sha.b, {}, 'a b', 'c d new'],
      ['an abbreviated SHA', 'topic', sha.b.slice(0, 8), {}, 'a b', 'c d new'],
      ['HEAD', 'topic', 'HEAD', {}, 'a b c d', 'new'],
      ['HEAD~1', 'topic', 'HEAD~1', {}, 'a b c', 'd new'],
      ['main^^', 'topic', 'main^^', {}, 'a', 'b c d new'],
      ['the merge base, in a terminal', 'topic', undefined, {}, 'a b', 'c d new'],
      ['the merge base, for a push to a branch', 'topic', undefined, push('topic', sha.c), 'a b', 'c d new'],
      ['the commit before a push to main', 'main', undefined, push('main', sha.a), 'a', 'b later new'],
      ["a pull request's base", 'topic', undefined, { baseSha: sha.later }, 'a b later', 'c d new'],
      ['what GitHub merged a pull request into', 'merged', undefined, { baseSha: sha.a }, 'a b later', 'c d new'],
    ])('is %s', async (_, branch, base, workflow, held, changed) => {
      expect(await compare(on(branch), base, workflow)).toEqual([held, changed])
    })

    test.each(['mian', 'HEAD~9', 'f'.repeat(40)])('%s is a usage error', async (base) => {
      await expect(compare(on('topic'), base)).rejects.toThrow(`The base ${base} is not in the checkout`)
    })
  })

  test('is the merge base with the local main, where there is no origin', async () => {
    const local = clone(origin)
    local.git('checkout', 'topic')
    local.git('remote', 'remove', 'origin')
    expect(await compare(local)).toEqual(['a b', 'c d'])
  })

  test('is a usage error outside Git', async () => {
    await expect(compare({ folder: newFolder() })).rejects.toThrow('Git does not track')
  })
})

describe('the files that Flux sees', () => {
  test.each([
    [GIT, '\n'],
    [OCI, '\r\n'],
  ])('where Git converts line ends, %j has %j', async (source, end) => {
    const origin = repository()
    const base = origin.commit({ '.gitattributes': '* text eol=crlf\n', 'k8s/same': 'same\n', 'k8s/edited': 'old\n' })
    origin.commit({ 'k8s/edited': 'new\n' })
    const local = clone(origin, '--depth=1')
    writeFiles(local.folder, { 'k8s/added': 'added\r\n' })
    const { base: before, next } = await against(local, base, source, { sourceRoot: 'k8s' })
    expect(pathsThatDiffer(before, next).sort()).toEqual(['added', 'edited'])
    const texts = [textOf(before, 'edited'), ...['edited', 'same', 'added'].map((path) => textOf(next, path))]
    expect(texts).toEqual(['old', 'new', 'same', 'added'].map((word) => word + end))
    expect(next.get('same').name).toBe('k8s/same')
  })

  test('a file that was committed with CRLF before Git was told to convert it keeps its CRLF', async () => {
    const local = repository()
    local.commit({ 'k8s/old': 'text\r\n' })
    writeFiles(local.folder, { '.gitattributes': '* text eol=crlf\n', 'k8s/old': 'text\r\n' })
    expect(textOf((await against(local, undefined, GIT, { sourceRoot: 'k8s' })).next, 'old')).toBe('text\r\n')
  })

  test('edits count whether they are staged or not, and other files are read where they lie', async () => {
    const local = repository()
    const base = local.commit({ same: '', edited: 'a', staged: 'a', gone: '', becomes: '', '.gitignore': 'ignored' })
    for (const name of ['gone', 'becomes']) rmSync(join(local.folder, name))
    writeFiles(local.folder, { edited: 'b', staged: 'b', ignored: '', 'becomes/folder': '', 'nested/file': '' })
    repository(join(local.folder, 'nested'))
    local.git('add', 'staged')
    const { base: before, next } = await against(local, base)
    expect(pathsThatDiffer(before, next).sort()).toEqual(['becomes', 'becomes/folder', 'edited', 'gone', 'staged'])
    expect(before.get('same').disk).toBe(join(local.folder, 'same'))
  })

  test("a partial, sparse clone fetches the base's files, and does not take the rest for deleted", async () => {
    const origin = repository()
    origin.git('config', 'uploadpack.allowFilter', 'true')
    const base = origin.commit({ 'in/a': 'old', 'out/a': 'old too' })
    origin.commit({ 'in/a': 'new', 'out/a': 'new too' })
    const local = clone(origin, '--filter=blob:none', '--sparse')
    local.git('sparse-checkout', 'set', 'in')
    const { base: before, next } = await against(local, base)
    expect(pathsThatDiffer(before, next)).toEqual(['in/a'])
    expect(textOf(before, 'in/a')).toBe('old')
  })

  test.each(['in Git', 'outside Git'])('a folder of symlinks is empty, %s', async (where) => {
    const local = where === 'in Git' ? repository() : { folder: newFolder() }
    writeFiles(local.folder, { 'real.yaml': '' })
    mkdirSync(join(local.folder, 'apps/links'), { recursive: true })
    symlinkSync('../../real.yaml', join(local.folder, 'apps/links/link.yaml'))
    const contents = contentsOf((await against(local)).next, GIT)
    expect([[...contents.files.keys()], contents.has('apps/links')]).toEqual([['real.yaml'], true])
  })

  describe('a submodule that the change moves', () => {
    const [inner, vendor, origin] = [repository(), repository(), repository()]
    inner.commit({ deep: '' })
    vendor.git('submodule', 'add', inner.url, 'inner')
    vendor.commit({ same: '', edited: 'old' })
    origin.git('submodule', 'add', vendor.url, 'vendor')
    const base = origin.commit({})
    vendor.commit({ edited: 'new' })
    origin.git('submodule', 'update', '--remote')
    origin.commit({})
    const checkedOut = clone(origin, '--depth=1', '--recurse-submodules', '--shallow-submodules')

    test.each([RECURSING, OCI])('is read for %j', async (source) => {
      const { base: before, next } = await against(checkedOut, base, source)
      expect(pathsThatDiffer(before, next).sort()).toEqual(['vendor', 'vendor/edited'])
      expect([before, next].map((files) => textOf(files, 'vendor/edited'))).toEqual(['old', 'new'])
      expect(contentsOf(next, source).files.has('vendor/inner/deep')).toBe(true)
      expect(contentsOf(next, GIT).folders.get('vendor')).toEqual(new Set())
    })

    test('is an empty folder to a source that does not recurse', async () => {
      const contents = contentsOf((await against(checkedOut, base)).next, GIT)
      expect([contents.folders.get('vendor'), contents.gaps]).toEqual([new Set(), []])
    })

    test("is a gap if it is not checked out, and its URL is on the runner's disk", async () => {
      expect(contentsOf((await against(clone(origin), base, RECURSING)).next, RECURSING).gaps).toEqual(['vendor'])
    })
  })
})
