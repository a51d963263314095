/** Turns a working tree into a Git tree, so that edits which are not committed can be read as a commit is. */
import { createHash } from 'node:crypto'
import { cpSync, existsSync, lstatSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { RunContext } from '../../context.ts'
import { UsageError } from '../../usage-error.ts'
import { type BorrowedCheckout, type ObjectStore, runGit, splitAtZeros } from './object-store.ts'

export interface GitPaths extends BorrowedCheckout {
  index: string
  /** The top of the working tree. */
  top: string
  /** The path from there to the folder that was asked about. It is empty, or ends in a slash. */
  prefix: string
}

/** Nothing, if `cwd` is in no checkout. */
export async function gitPathsOf(context: RunContext, cwd: string): Promise<GitPaths | undefined> {
  const args = [
    'rev-parse',
    '--git-common-dir',
    '--git-path',
    'index',
    '--show-object-format',
    '--show-toplevel',
    '--show-prefix',
  ]
  const [gitFolder, index = '', objectFormat = '', top = '', prefix = ''] =
    (await runGit(context, args, { cwd }))?.split('\n') ?? []
  if (gitFolder === undefined) return undefined
  return { gitFolder: resolve(cwd, gitFolder), index: resolve(cwd, index), objectFormat, top, prefix }
}

export function checkoutUnreadable(): never {
  const advice = 'Run `git add --all --dry-run` there to see why.'
  throw new UsageError('path-unreadable', 'Git cannot read the files of the checkout.', advice)
}

/** Does what `git add --all` does, to a copy of the index, and gives the tree's id. Git hashes only what looks edited. */
export async function writeWorkingTree(run: ObjectStore['git'], paths: GitPaths, scratch: string): Promise<string> {
  const { index, top, prefix, objectFormat } = paths
  const env = { GIT_INDEX_FILE: join(scratch, 'working.index') }
  const git = async (args: string[], stdin: string[] = []) =>
    (await run(args, { cwd: join(top, prefix), env, stdin: stdin.map((line) => `${line}\0`).join('') })) ??
    checkoutUnreadable()
  // Git tells by the index's own time which files may have been edited in the same instant.
  if (existsSync(index)) cpSync(index, env.GIT_INDEX_FILE, { preserveTimestamps: true })
  const [edited = [], untracked = []] = await Promise.all([
    git(['ls-files', '-z', '--modified', '--stage', '--full-name']).then(splitAtZeros),
    git(['ls-files', '-z', '--others', '--exclude-standard']).then(splitAtZeros),
  ])
  if (edited.length > 0) await git(['add', '--update'])
  // A file that was committed against its attributes, such as one with CRLF under `text`, only looks edited.
  const untouched = edited.filter((entry) => {
    const [, id, path = ''] = /^100\d+ (\w+) 0\t(.*)/s.exec(entry) ?? []
    return id && id === blobIdOf(join(top, path), objectFormat)
  })
  if (untouched.length > 0) await git(['update-index', '-z', '--index-info'], untouched)
  // Another repository in the working tree is listed with a slash.
  const added = untracked.filter((path) => !path.endsWith('/'))
  if (added.length > 0) await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], added)
  return (await git(['write-tree', '--missing-ok'])).trim()
}

function blobIdOf(file: string, objectFormat: string): string | undefined {
  if (!existsSync(file) || !lstatSync(file).isFile()) return undefined
  const bytes = readFileSync(file)
  return createHash(objectFormat).update(`blob ${bytes.length}\0`).update(bytes).digest('hex')
}
