/** The files of the checkout as they are on disk, uncommitted edits included. */
import { lstatSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { RunContext } from '../../context.ts'
import { pacer } from '../../repo/pace.ts'
import { realPath, relativePath } from '../../repo/text.ts'
import { listTree } from '../../repo/tree.ts'
import { UsageError } from '../../usage-error.ts'
import type { Files } from './files.ts'
import { Repository } from './repository.ts'

export interface Checkout {
  /** By their paths from `source-root`. */
  files: Files
  /** Absent if Git does not track `source-root`. */
  repository?: Repository
}

export async function readCheckout(context: RunContext, scratch: string): Promise<Checkout> {
  const { settings, workflow, signal } = context
  const workspace = realPath(workflow.workspace, '.')
  const root = realPath(workflow.workspace, settings.sourceRoot)
  if (!statSync(root).isDirectory()) {
    const advice = "Name the folder that the source's artifact is made from."
    throw new UsageError('source-root-wrong', `\`source-root\` is ${settings.sourceRoot}, which is no folder.`, advice)
  }
  const filesAt = (paths: string[]): Files => {
    const named = relativePath(workspace, root)
    // Flux leaves symlinks out of an artifact.
    const regular = paths.filter((path) => lstatSync(join(root, path), { throwIfNoEntry: false })?.isFile())
    return new Map(regular.map((path) => [path, { name: join(named, path), disk: join(root, path) }]))
  }
  const repository = await Repository.open(context, root, scratch)
  const listed = await repository?.listFiles()
  if (listed?.length) return { files: filesAt(listed), repository }
  const tree = await listTree(root, { paths: ['.'], excludePaths: [] }, pacer(signal))
  return { files: filesAt(tree.files) }
}
