/** Finds commits in a checkout that may be shallow. Each function fetches as little as will answer it. */
import { ALL_BRANCHES, HISTORY_DEPTH } from './object-store.ts'
import type { Repository } from './repository.ts'

const FETCHED = 'refs/fetched'

type Git = Pick<Repository, 'git'>

const resolve = async (where: Git, ref: string) =>
  (await where.git(['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]))?.trim()

async function resolveFirst(where: Git, refs: string[]): Promise<string | undefined> {
  for (const ref of refs) {
    const commit = await resolve(where, ref)
    if (commit) return commit
  }
  return undefined
}

/**
 * Fetches each list in turn until `look` finds something. Several are needed, since `origin` lacks a commit that has
 * not been pushed, and some servers give out nothing but branches.
 */
async function fetchUntil({ store }: Repository, lists: string[][], look: () => Promise<string | undefined>) {
  for (const wanted of lists) {
    const found = (await store.fetch(wanted, { depth: HISTORY_DEPTH })) && (await look())
    if (found) return found
  }
  return undefined
}

/** The commit object names its parents even in a shallow checkout. */
export async function readHead(repository: Repository): Promise<{ id?: string; parents: string[]; message: string }> {
  const [id, text = ''] = await Promise.all([
    resolve(repository, 'HEAD'),
    repository.git(['cat-file', 'commit', 'HEAD']),
  ])
  const [header = '', message = ''] = text.split('\n\n')
  return { id, parents: header.match(/(?<=^parent )\w+/gm) ?? [], message }
}

/** The commit that a ref stands for, as a user would type it: a branch, `origin/main`, a tag, a SHA or `HEAD~1`. */
export async function findCommit(repository: Repository, ref: string): Promise<string | undefined> {
  const lookInCheckout = () => resolveFirst(repository, [ref, `origin/${ref}`])
  const known = await lookInCheckout()
  if (known) return known
  const name = ref.replace(/[~^].*/, '')
  // The checkout may have the commit that the ref counts from, and lack those before it.
  const start = await resolveFirst(repository, [name, `origin/${name}`])
  const wanted = start ?? name.replace(/^(refs\/remotes\/)?origin\//, '')
  const look = async () => (await lookInCheckout()) ?? resolve(repository.store, FETCHED + ref.slice(name.length))
  // No server resolves an abbreviated SHA, so that is looked for in the history of the branches.
  const isCommit = /^[\da-f]{4,}$/i.test(wanted)
  return (
    (await fetchUntil(repository, [[`+${wanted}:${FETCHED}`]], look)) ??
    fetchUntil(repository, isCommit ? [[ALL_BRANCHES]] : [], lookInCheckout)
  )
}

/** The tip of the default branch. What `origin` had comes first, as the local branch may hold the change itself. */
export async function findDefaultBranch(repository: Repository, name?: string): Promise<string | undefined> {
  const names = name ? [name] : ['HEAD', 'main', 'master']
  const fetched = `+${name ? `refs/heads/${name}` : 'HEAD'}:${FETCHED}`
  return (
    (await resolveFirst(
      repository,
      names.map((it) => `refs/remotes/origin/${it}`),
    )) ??
    (await fetchUntil(repository, [[fetched]], () => resolve(repository.store, FETCHED))) ??
    resolveFirst(
      repository,
      names.map((it) => `refs/heads/${it}`),
    )
  )
}

/** The last commit that the checkout shares with `commit`, which it also fetches. `ref` is a branch or tag that has it. */
export async function findMergeBase(repository: Repository, commit: string, ref?: string): Promise<string | undefined> {
  const look = async () => (await repository.git(['merge-base', '--end-of-options', commit, 'HEAD']))?.trim()
  const known = await look()
  if (known) return known
  const head = await readHead(repository)
  const parent = head.parents.find((it) => it.startsWith(commit))
  const branches = [ref ?? ALL_BRANCHES]
  if (!parent) return fetchUntil(repository, [[commit, head.id ?? commit], [commit], branches], look)
  const isThere = (await resolve(repository, parent)) || (await repository.store.fetch([parent], { depth: 1 }))
  if (!isThere) await repository.store.fetch(branches, { depth: HISTORY_DEPTH })
  return parent
}
