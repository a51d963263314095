import type { RunContext } from '../context.ts'
import { git } from './git.ts'
import { compareOnGitHub } from './github.ts'

const USUAL_BRANCHES = ['main', 'master']

/** `between` holds the commits up to the descendant that include the ancestor. `unknown` is worth asking again later. */
export type Ancestry = { answer: 'yes'; between: string[] } | { answer: 'no' | 'unknown' }

export interface AncestryQuestion {
  ancestor: string
  descendant: string
  /** The branch that Flux itself fetched `descendant` from. An OCI artifact's origin annotation does not count, as anyone can write it. */
  fetchedFrom?: string
}

/**
 * Whether `descendant` comes after `ancestor`, on the branch that the job was pushed to or on the default branch.
 * Asks git, then GitHub.
 */
export async function descendsOnOwnBranch(context: RunContext, question: AncestryQuestion): Promise<Ancestry> {
  const { ancestor, descendant, fetchedFrom } = question
  const descent = (await askGit(context, ancestor, descendant)) ?? (await askGitHub(context, ancestor, descendant))
  if (descent.answer !== 'yes') return descent
  const usual = (await defaultBranch(context)) ?? USUAL_BRANCHES.find((it) => it === fetchedFrom)
  const branches = new Set([await ownBranch(context), usual].filter((it) => it !== undefined))
  if (fetchedFrom && branches.has(fetchedFrom)) return descent
  for (const branch of branches) if (await isOnBranch(context, descendant, branch)) return descent
  // The checkout's branch may be behind, and a queue commit may yet be merged, so this is never a final no.
  return { answer: 'unknown' }
}

async function isOnBranch(context: RunContext, commit: string, branch: string): Promise<boolean> {
  const remote = `refs/remotes/origin/${branch}`
  const tip = (await hasRef(context, remote)) ? remote : `refs/heads/${branch}`
  if ((await askGit(context, commit, tip))?.answer === 'yes') return true
  return (await askGitHub(context, commit, branch)).answer === 'yes'
}

/** The branch that was pushed to or, in a terminal, is checked out. A merge queue's does not count: its commits may be evicted. */
async function ownBranch({ workflow, signal }: RunContext): Promise<string | undefined> {
  const checkedOut = () => git(workflow.workspace, ['symbolic-ref', '--quiet', '--short', 'HEAD'], signal)
  const branch = workflow.branch ?? (await checkedOut()).output
  return branch && !branch.startsWith('gh-readonly-queue/') ? branch : undefined
}

async function defaultBranch(context: RunContext): Promise<string | undefined> {
  const { workflow, signal } = context
  if (workflow.defaultBranch) return workflow.defaultBranch
  const head = await git(workflow.workspace, ['symbolic-ref', '--short', 'refs/remotes/origin/HEAD'], signal)
  if (head.code === 0) return head.output.replace(/^origin\//, '')
  for (const usual of USUAL_BRANCHES) {
    if ((await hasRef(context, `refs/remotes/origin/${usual}`)) || (await hasRef(context, `refs/heads/${usual}`))) {
      return usual
    }
  }
  return undefined
}

async function hasRef({ workflow, signal }: RunContext, ref: string): Promise<boolean> {
  return (await git(workflow.workspace, ['show-ref', '--verify', '--quiet', ref], signal)).code === 0
}

async function askGit({ workflow, signal }: RunContext, base: string, head: string): Promise<Ancestry | undefined> {
  const ask = (...args: string[]) => git(workflow.workspace, args, signal)
  const { code } = await ask('merge-base', '--is-ancestor', base, head)
  if (code === 0)
    return { answer: 'yes', between: (await ask('rev-list', '--ancestry-path', `${base}..${head}`)).output.split('\n') }
  // A shallow clone says no whenever the commits in between are missing.
  if (code === 1 && (await ask('rev-parse', '--is-shallow-repository')).output === 'false') return { answer: 'no' }
  return undefined
}

async function askGitHub(context: RunContext, base: string, head: string): Promise<Ancestry> {
  const { status, commits = [] } = (await compareOnGitHub(context, base, head)) ?? {}
  if (status === 'behind' || status === 'diverged') return { answer: 'no' }
  if (status !== 'ahead' && status !== 'identical') return { answer: 'unknown' }
  // The list also holds the commits of merged branches, which may have forked before the base.
  const between = new Set<string>()
  for (const { sha, parents } of commits) {
    if (!parents || parents.some((parent) => parent.sha.startsWith(base) || between.has(parent.sha))) between.add(sha)
  }
  return { answer: 'yes', between: [...between] }
}
