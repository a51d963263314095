/** The base is the commit that the source serves. The change is what merging the checkout would do to it. */
import { copyFileSync, mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import type { Revision } from '../../flux/revision.ts'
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
  revision: Revision | undefined,
  scratch: string,
): Promise<Revisions> {
  const { files, repository } = checkout
  if (!repository || !revision) return { next: files }
  const commit = revision.hex
  const fork = await forkPoint(repository, revision)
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
async function forkPoint(repository: Repository, { hex, ref }: Revision): Promise<string | undefined> {
  const mergeBase = async () => (await repository.git(['merge-base', hex, 'HEAD']))?.trim()
  const known = await mergeBase()
  if (known) return known
  // A shallow commit still names its parents.
  const [head = '', text = ''] = await Promise.all([
    repository.git(['rev-parse', 'HEAD']),
    repository.git(['cat-file', 'commit', 'HEAD']),
  ])
  const isParent = text.split('\n\n')[0]?.includes(`\nparent ${hex}`)
  // `origin` lacks a commit that has not been pushed, and some servers give out nothing but branches.
  const wishes = [...(isParent ? [] : [[hex, head.trim()]]), [hex], ...(ref ? [[ref]] : [])]
  await repository.fetch(wishes, (wish) => (isParent && wish[0] === hex ? 1 : HISTORY_DEPTH))
  return isParent ? hex : mergeBase()
}

/** Where the two conflict, the checkout wins. */
async function merge(repository: Repository, scratch: string, files: [SourceFile, SourceFile, SourceFile]) {
  const [ours, common, theirs] = files
  const disk = join(mkdtempSync(join(scratch, 'merged-')), 'file')
  copyFileSync(ours.disk, disk)
  await repository.git(['merge-file', '--ours', disk, common.disk, theirs.disk])
  return { name: ours.name, disk }
}
