import type { RunContext } from '../context.ts'
import { git } from './git.ts'

const API_TIME_LIMIT_MS = 10_000
const USUAL_BRANCHES = ['main', 'master']

/** `unknown` is worth asking again later. */
export type Ancestry = { answer: 'yes'; between: string[] } | { answer: 'no' | 'unknown' }

export interface AncestryQuestion {
  ancestor: string
  descendant: string
  /** The branch that Flux itself fetched `descendant` from. A publisher's label is no such evidence. */
  fetchedFrom?: string
}

/** Whether `descendant` comes after `ancestor` and is on the default branch. Asks git, then GitHub. */
export async function descendsOnDefaultBranch(context: RunContext, question: AncestryQuestion): Promise<Ancestry> {
  const { ancestor, descendant, fetchedFrom } = question
  const descent = (await askGit(context, ancestor, descendant)) ?? (await askGitHub(context, ancestor, descendant))
  if (descent.answer !== 'yes') return descent
  const branch = (await defaultBranch(context)) ?? USUAL_BRANCHES.find((usual) => usual === fetchedFrom)
  if (!branch) return { answer: 'unknown' }
  if (branch === fetchedFrom) return descent
  const remote = `refs/remotes/origin/${branch}`
  const tip = (await hasRef(context, remote)) ? remote : `refs/heads/${branch}`
  if ((await askGit(context, descendant, tip))?.answer === 'yes') return descent
  // The checkout's branch may be behind, and a queue commit may yet be merged, so this is never a final no.
  return (await askGitHub(context, descendant, branch)).answer === 'yes' ? descent : { answer: 'unknown' }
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
  if (code === 0) return { answer: 'yes', between: (await ask('rev-list', `${base}..${head}`)).output.split('\n') }
  // A shallow clone says no whenever the commits in between are missing.
  if (code === 1 && (await ask('rev-parse', '--is-shallow-repository')).output === 'false') return { answer: 'no' }
  return undefined
}

async function askGitHub({ settings, workflow, signal }: RunContext, base: string, head: string): Promise<Ancestry> {
  const [owner, repo] = workflow.repository?.split('/') ?? []
  if (!settings.githubToken || !owner || !repo) return { answer: 'unknown' }
  try {
    const { getOctokit } = await import('@actions/github')
    const { data } = await getOctokit(settings.githubToken).rest.repos.compareCommitsWithBasehead({
      owner,
      repo,
      basehead: `${base}...${head}`,
      request: { signal: AbortSignal.any([signal, AbortSignal.timeout(API_TIME_LIMIT_MS)]) },
    })
    if (data.status === 'behind' || data.status === 'diverged') return { answer: 'no' }
    if (data.status !== 'ahead' && data.status !== 'identical') return { answer: 'unknown' }
    return { answer: 'yes', between: (data.commits ?? []).map((commit) => commit.sha) }
  } catch {
    return { answer: 'unknown' }
  }
}
