/** The base is the commit that the source serves. The change is what merging the checkout would do to it. */
import { copyFileSync, mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import type { Checkout } from './checkout.ts'
import { type Files, pathsThatDiffer, type SourceFile, sameContent } from './files.ts'
import type { Repository } from './repository.ts'

/** How far back a shallow checkout looks for the commit that it shares with the base. */
const HISTORY_DEPTH = 200

export interface Revisions {
  /** Absent if the commit is unknown, or can't be had. */
  base?: Files
  next: Files
  /** The base has commits that the checkout lacks, and `next` has their changes too. */
  behind?: boolean
}

export async function readRevisions(
  checkout: Checkout,
  commit: string | undefined,
  scratch: string,
): Promise<Revisions> {
  const { files, repository } = checkout
  if (!repository || !commit) return { next: files }
  const fork = await forkPoint(repository, commit)
  const base = await repository.filesAt(commit, files)
  if (!base || !fork || fork.startsWith(commit)) return { base, next: files }
  const shared = await repository.filesAt(fork, files)
  if (!shared) return { base, next: files }

  const next = new Map(base)
  for (const path of pathsThatDiffer(shared, files)) {
    const [ours, common, theirs] = [files.get(path), shared.get(path), base.get(path)]
    if (!ours) next.delete(path)
    else if (!common || !theirs || sameContent(common, theirs)) next.set(path, ours)
    else next.set(path, await merge(repository, scratch, [ours, common, theirs]))
  }
  return { base, next, behind: true }
}

/** The last commit that the checkout shares with the base. It fetches as little as will tell. */
async function forkPoint(repository: Repository, commit: string): Promise<string | undefined> {
  const mergeBase = async () => (await repository.git(['merge-base', commit, 'HEAD']))?.trim()
  const known = await mergeBase()
  if (known) return known
  // A shallow commit still names its parents.
  const head = await repository.git(['cat-file', 'commit', 'HEAD'])
  if (head?.split('\n\n')[0]?.includes(`\nparent ${commit}`))
    return (await repository.fetch([commit], 1)) ? commit : undefined
  const tip = (await repository.git(['rev-parse', 'HEAD']))?.trim() ?? commit
  // `origin` lacks a commit that has not been pushed.
  if (!(await repository.fetch([commit, tip], HISTORY_DEPTH))) await repository.fetch([commit], HISTORY_DEPTH)
  return mergeBase()
}

/** Where the two conflict, the checkout wins. */
async function merge(repository: Repository, scratch: string, files: [SourceFile, SourceFile, SourceFile]) {
  const [ours, common, theirs] = files
  const disk = join(mkdtempSync(join(scratch, 'merged-')), 'file')
  copyFileSync(ours.disk, disk)
  await repository.git(['merge-file', '--ours', disk, common.disk, theirs.disk])
  return { name: ours.name, disk }
}
