/** Finds the base, which is the commit to compare with, and works out what merging the checkout would do to it. */
import { copyFileSync, mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import type { RunContext } from '../../context.ts'
import type { FluxObject } from '../../flux/objects.ts'
import type { Revision } from '../../flux/revision.ts'
import { UsageError } from '../../usage-error.ts'
import type { Checkout } from './checkout.ts'
import { type Files, pathsThatDiffer, type SourceFile } from './files.ts'
import { findCommit, findDefaultBranch, findMergeBase, readHead } from './history.ts'
import type { Repository } from './repository.ts'

export interface Revisions {
  /** Absent if the commit is unknown, or can't be had. */
  base?: Files
  next: Files
  /** The base has commits that the checkout lacks, and `next` has their changes too. */
  behind?: boolean
}

/** The base is the commit that the cluster's source serves. The `sources` say how Flux reads the repository. */
export async function readRevisions(
  { files, repository }: Checkout,
  revision: Revision | undefined,
  scratch: string,
  sources: FluxObject[],
): Promise<Revisions> {
  if (!repository) return { next: files }
  if (!revision) return { next: await repository.workingFiles(sources) }
  const mergeBase = await findMergeBase(repository, revision.hex, revision.ref)
  return mergeInto(repository, { commit: revision.hex, mergeBase }, scratch, sources)
}

/** With no cluster to ask, the base comes from the input `base`, from the event, or from the default branch. */
export async function readRevisionsOfBase(
  context: RunContext,
  { repository }: Checkout,
  scratch: string,
  sources: FluxObject[],
): Promise<Revisions & { base: Files; baseName: string }> {
  if (!repository) {
    const advice = 'Run it in a Git checkout, with `source-root` on a folder that is committed.'
    throw new UsageError('base-missing', 'There is no base to compare with, as Git does not track these files.', advice)
  }
  const chosen = await chooseBase(context, repository)
  const { base, next, behind } = await mergeInto(repository, chosen, scratch, sources)
  if (!base)
    throw baseMissing(`The base ${chosen.commit} is not in the checkout, and could not be fetched from origin.`)
  return { base, next, behind, baseName: context.settings.base ?? chosen.commit.slice(0, 7) }
}

interface Base {
  commit: string
  /** The last commit that the checkout shares with it. Without one, the checkout simply replaces the base. */
  mergeBase?: string
}

const baseMissing = (message: string) =>
  new UsageError(
    'base-missing',
    message,
    'Set `base` to a branch, tag or commit that exists. If it does, fetch it first, as `fetch-depth: 0` does in actions/checkout.',
  )

async function chooseBase({ settings, workflow }: RunContext, repository: Repository): Promise<Base> {
  const find = async (ref: string): Promise<string> => {
    const commit = await findCommit(repository, ref)
    if (commit) return commit
    throw baseMissing(`The base ${ref} is not in the checkout, and could not be fetched from origin.`)
  }
  const withMergeBase = async (commit: string, name = commit): Promise<Required<Base>> => {
    const mergeBase = await findMergeBase(repository, commit)
    if (mergeBase) return { commit, mergeBase }
    throw baseMissing(`No commit was found that the checkout shares with the base ${name}.`)
  }

  if (settings.base) return withMergeBase(await find(settings.base), settings.base)
  if (workflow.eventName === 'push') {
    const isDefault = workflow.branch !== undefined && workflow.branch === workflow.defaultBranch
    if (isDefault) return { commit: await find(workflow.baseSha ?? 'HEAD~1') }
  } else if (workflow.baseSha) {
    // GitHub merges a pull request into the tip of its base branch, which may be newer than the event says.
    const { parents, message } = await readHead(repository)
    const isTestMerge = parents.length === 2 && message.startsWith(`Merge ${parents[1]} into `)
    return withMergeBase(isTestMerge ? (parents[0] as string) : workflow.baseSha)
  }
  const tip = await findDefaultBranch(repository, workflow.defaultBranch)
  if (!tip) throw baseMissing('The default branch is not in the checkout, and could not be fetched from origin.')
  return { commit: (await withMergeBase(tip, workflow.defaultBranch ?? 'branch')).mergeBase }
}

async function mergeInto(
  repository: Repository,
  { commit, mergeBase }: Base,
  scratch: string,
  sources: FluxObject[],
): Promise<Revisions> {
  const files = await repository.workingFiles(sources)
  const base = await repository.filesAt(commit, sources)
  const isBehind = base && mergeBase && !mergeBase.startsWith(commit)
  const shared = isBehind ? await repository.filesAt(mergeBase, sources) : undefined
  if (!base || !shared) return { base, next: files }

  const next = new Map(base)
  for (const path of pathsThatDiffer(shared, files)) {
    const [ours, common, theirs] = [files.get(path), shared.get(path), base.get(path)]
    if (!ours) next.delete(path)
    else if (!common || !theirs || common === theirs || ours.folder) next.set(path, ours)
    else next.set(path, await mergeFile(repository, scratch, [ours, common, theirs]))
  }
  return { base, next, behind: true }
}

/** Where the two conflict, the checkout wins. */
async function mergeFile(repository: Repository, scratch: string, files: [SourceFile, SourceFile, SourceFile]) {
  const [ours, common, theirs] = files
  const disk = join(mkdtempSync(join(scratch, 'merged-')), 'file')
  copyFileSync(ours.disk, disk)
  await repository.git(['merge-file', '--ours', disk, common.disk, theirs.disk])
  return { name: ours.name, disk }
}
