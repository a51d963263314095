import { type Dirent, readdirSync, realpathSync, type Stats, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { UsageError } from '../usage-error.ts'
import type { Pace } from './pace.ts'
import { isInside, readResolved, realPath, relativePath, unreadable } from './text.ts'

const NEVER_READ = new Set(['.git', 'node_modules'])

export const isKustomizationFile = (file: string): boolean => /(^|\/)kustomization(\.ya?ml)?$/i.test(file)
export const isYamlFile = (file: string): boolean => /\.ya?ml$/i.test(file) || isKustomizationFile(file)

export interface Scope {
  paths: string[]
  excludePaths: string[]
}

/** All names are relative to the workspace, with forward slashes. */
export interface Tree {
  /** Every regular file once, under its real name, sorted. */
  files: string[]
  /** The real name behind each symlink that was followed. */
  links: Map<string, string>
  /** Symlinks that lead out of the workspace, or nowhere. */
  unfollowed: string[]
  /** Folders that could not be listed. */
  problems: UsageError[]
  read(file: string): string
}

export async function listTree(workspace: string, { paths, excludePaths }: Scope, pace: Pace): Promise<Tree> {
  const base = realPath(workspace, '.')
  const roots = paths.map((path) => realPath(workspace, path))
  const isExcluded = await excluder(workspace, excludePaths)
  const tree: Tree = {
    files: [],
    links: new Map(),
    unfollowed: [],
    problems: [],
    read: (file) => readResolved(join(base, file), file),
  }
  const seen = new Set<string>()
  const folders: string[] = []

  function add(name: string, entry: Dirent | Stats): void {
    if (seen.has(name) || isExcluded(name)) return
    seen.add(name)
    if (entry.isDirectory()) folders.push(name)
    else if (entry.isFile()) tree.files.push(name)
    else if (entry.isSymbolicLink()) follow(name)
  }

  function follow(link: string): void {
    const target = linkTarget(join(base, link))
    if (!target || ![base, ...roots].some((root) => isInside(root, target)) || NEVER_READ.has(basename(target))) {
      tree.unfollowed.push(link)
      return
    }
    tree.links.set(link, relativePath(base, target))
    add(relativePath(base, target), statSync(target))
  }

  for (const root of roots) add(relativePath(base, root), statSync(root))
  for (const folder of folders) {
    await pace()
    try {
      for (const entry of readdirSync(join(base, folder), { withFileTypes: true })) {
        if (!NEVER_READ.has(entry.name)) add(folder === '.' ? entry.name : `${folder}/${entry.name}`, entry)
      }
    } catch (error) {
      tree.problems.push(unreadable(folder, error))
    }
  }
  tree.files.sort()
  return tree
}

function linkTarget(link: string): string | undefined {
  try {
    return realpathSync.native(link)
  } catch {
    return undefined
  }
}

async function excluder(workspace: string, globs: string[]): Promise<(name: string) => boolean> {
  if (globs.length === 0) return () => false
  const negated = globs.find((glob) => /^!(?!\()/.test(glob))
  if (negated) {
    throw new UsageError(
      'exclude-negated',
      `\`exclude-paths\` accepts globs to skip, and cannot take one back as "${negated}" does.`,
      'List only what should be skipped, or narrow `path`.',
    )
  }
  const { default: picomatch } = await import('picomatch')
  const patterns = globs.map((glob) => relativePath(workspace, glob))
  const matches = picomatch([...patterns, ...patterns.map((pattern) => `${pattern}/**`)], { dot: true })
  return (name) => matches(name)
}
