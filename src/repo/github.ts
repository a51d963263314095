import type { getOctokit } from '@actions/github'
import type { RunContext } from '../context.ts'

const TIME_LIMIT_MS = 10_000

type Repos = ReturnType<typeof getOctokit>['rest']['repos']
type Common = { owner: string; repo: string; request: { signal: AbortSignal } }

/** Asks GitHub what a shallow checkout can't tell. Undefined if there is no token, or no answer. */
export async function askGitHub<Data>(
  { settings, workflow, signal }: RunContext,
  call: (repos: Repos, common: Common) => Promise<{ data: Data }>,
): Promise<Data | undefined> {
  const [owner, repo] = workflow.repository?.split('/') ?? []
  if (!settings.githubToken || !owner || !repo) return undefined
  const { repos } = (await import('@actions/github')).getOctokit(settings.githubToken).rest
  // Inside AbortSignal.any, Node 20 may collect an AbortSignal.timeout before it fires.
  const tooSlow = new AbortController()
  const timer = setTimeout(() => tooSlow.abort(), TIME_LIMIT_MS)
  const request = { signal: AbortSignal.any([signal, tooSlow.signal]) }
  const response = await call(repos, { owner, repo, request }).catch(() => undefined)
  clearTimeout(timer)
  return response?.data
}

export const compareOnGitHub = (context: RunContext, base: string, head: string) =>
  askGitHub(context, (repos, common) => repos.compareCommitsWithBasehead({ ...common, basehead: `${base}...${head}` }))
