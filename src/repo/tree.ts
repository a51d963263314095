import { type Dirent, readdirSync, realpathSync, type Stats, statSync } from 'node:fs'
import { join } from 'node:path'
import { append } from '../lists.ts'
import type { Settings } from '../settings/settings.ts'
import { UsageError } from '../usage-error.ts'
import type { Pace } from './pace.ts'
import { isInside, readResolved, realPath, relativePath, unreadable } from './text.ts'

export const NEVER_READ = new Set(['.git', 'node_modules'])

export const isKustomizationFile = (file: string): boolean => /(^|\/)kustomization(\.ya?ml)?$/i.test(file)
export const isYamlFile = (file: string): boolean => /\.ya?ml$/i.test(file) || isKustomizationFile(file)

/** All names are relative to the workspace, with forward slashes. */
export interface Tree {
  /** Every regular file once, under its real name, sorted. */
  files: string[]
  /** Symlinks that lead out of the workspace, or nowhere. */
  unfollowed: { link: string; isFolder: boolean }[]
  /** Folders that could not be listed. */
  problems: UsageError[]
  /** A file's real name, then those of the symlinks to it. */
  namesOf(file: string): string[]
  read(file: string, maxMib?: number): string
}

export async function listTree(
  workspace: string,
  { paths, excludePaths }: Pick<Settings, 'paths' | 'excludePaths'>,
  pace: Pace,
): Promise<Tree> {
  const base = realPath(workspace, '.')
  const roots = paths.map((path) => realPath(workspace, path))
  const isExcluded = await excluder(workspace, excludePaths)
  const linksTo = new Map<string, string[]>()
  const tree: Tree = {
    files: [],
    unfollowed: [],
    problems: [],
    namesOf: (file) => [file, ...(linksTo.get(file) ?? [])],
    read: (file, maxMib) => readResolved(join(base, file), file, maxMib),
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
    if (!target || ![base, ...roots].some((root) => isInside(root, target.path))) {
      tree.unfollowed.push({ link, isFolder: target?.stats.isDirectory() ?? false })
      return
    }
    const name = relativePath(base, target.path)
    if (name.split('/').some((part) => NEVER_READ.has(part))) return
    append(linksTo, name, link)
    add(name, target.stats)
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

function linkTarget(link: string): { path: string; stats: Stats } | undefined {
  try {
    return { path: realpathSync.native(link), stats: statSync(link) }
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
