import { existsSync } from 'node:fs'
import { join, posix } from 'node:path'
import { lineage } from './kustomize.ts'
import { realPath, relativePath } from './text.ts'

/**
 * Gives the root of the repository that a file is in, from which Flux and Argo CD count their paths. A checkout may be
 * a folder of the workspace, and the command may be given a folder elsewhere.
 */
export function rootFinder(workspace: string, paths: string[]): (file: string) => string {
  const base = realPath(workspace, '.')
  const named = paths.map((path) => relativePath(base, realPath(workspace, path)))
  return (file) => {
    const isOutside = file.startsWith('../')
    const folders = lineage(posix.dirname(file)).filter((folder) => !isOutside || folder !== '.')
    const checkout = folders.find((folder) => existsSync(join(base, folder, '.git')))
    if (checkout || !isOutside) return checkout ?? '.'
    return folders.findLast((folder) => named.includes(folder)) ?? posix.dirname(file)
  }
}
