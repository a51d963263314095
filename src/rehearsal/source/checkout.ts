/** Opens the checkout. Edits that are not committed count as part of it. */
import { readdirSync, statSync } from 'node:fs'
import { join, posix } from 'node:path'
import type { RunContext } from '../../context.ts'
import { pacer } from '../../repo/pace.ts'
import { realPath, relativePath, unreadable } from '../../repo/text.ts'
import { NEVER_READ } from '../../repo/tree.ts'
import { UsageError } from '../../usage-error.ts'
import { type Files, folderEntry } from './files.ts'
import { Repository } from './repository.ts'

export interface Checkout {
  /** As they are on disk, by their paths from `source-root`. `Revisions` has them as Flux would see them. */
  files: Files
  /** Absent if Git does not track `source-root`. */
  repository?: Repository
}

export async function readCheckout(context: RunContext, scratch: string): Promise<Checkout> {
  const { settings, workflow } = context
  const root = realPath(workflow.workspace, settings.sourceRoot)
  if (!statSync(root).isDirectory()) {
    const advice = "Name the folder that the source's artifact is made from."
    throw new UsageError('source-root-wrong', `\`source-root\` is ${settings.sourceRoot}, which is no folder.`, advice)
  }
  const repository = await Repository.open(context, root, scratch)
  return repository ? { files: repository.onDisk, repository } : { files: await readFolder(context, root, scratch) }
}

/** An artifact holds a folder's regular files, and every folder in it, even an empty one. */
async function readFolder({ workflow, signal }: RunContext, root: string, scratch: string): Promise<Files> {
  const rootName = relativePath(realPath(workflow.workspace, '.'), root)
  const pace = pacer(signal)
  const files: Files = new Map()
  const folders = ['.']
  for (const folder of folders) {
    await pace()
    const entries = entriesIn(join(root, folder), posix.join(rootName, folder))
    if (!entries.some((entry) => entry.isFile()))
      files.set(folder, folderEntry(posix.join(rootName, folder), scratch, 'plain'))
    for (const entry of entries.filter(({ name }) => !NEVER_READ.has(name))) {
      const path = posix.join(folder, entry.name)
      if (entry.isDirectory()) folders.push(path)
      if (entry.isFile()) files.set(path, { name: posix.join(rootName, path), disk: join(root, path) })
    }
  }
  return files
}

function entriesIn(folder: string, name: string) {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch (error) {
    throw unreadable(name, error)
  }
}
