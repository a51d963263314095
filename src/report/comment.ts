import { createHash } from 'node:crypto'
import type { Finding, Report } from '../findings.ts'
import type { Settings, Workflow } from '../settings/settings.ts'
import { isBeforeMerge } from './changes.ts'
import { blocks, code } from './markdown.ts'
import { renderSummary } from './summary/index.ts'

type Octokit = ReturnType<typeof import('@actions/github').getOctokit>
type Issue = { owner: string; repo: string; issue_number: number }

/** GitHub takes 65,536 characters, which leaves room for the marker and the link. */
const COMMENT_BYTES = 62_000
const TIME_LIMIT_MS = 15_000
const STOPPED = 'the run was stopped'
const TRY_AGAIN = 'Read the job summary instead. The next run tries again.'
// Octokit's own log would print a response's headers without escaping them.
const SILENT = { debug() {}, info() {}, warn() {}, error() {} }

/** Creates this job's comment on a failure or a check before the merge, and updates it on any result. */
export async function keepComment(
  report: Report,
  { githubToken, commentKey }: Settings,
  workflow: Workflow & { pullRequest: number },
  cutOff: AbortSignal,
): Promise<Finding | undefined> {
  const [owner, repo] = workflow.repository?.split('/') ?? []
  if (cutOff.aborted) return notPosted(STOPPED, TRY_AGAIN)
  if (!githubToken) return notPosted('there is no token', 'Set `github-token`.')
  if (!owner || !repo) return notPosted('the repository is unknown', 'Set GITHUB_REPOSITORY to owner/name.')

  const identity = JSON.stringify([workflow.name, workflow.job, commentKey])
  const marker = `<!-- flux-deploy-gate ${createHash('sha256').update(identity).digest('hex').slice(0, 16)} -->`
  const body = blocks(
    marker,
    summaryForComment(report, workflow.mergeGroup !== undefined),
    origin(workflow, commentKey),
  )
  const issue = { owner, repo, issue_number: workflow.pullRequest }

  const stop = new AbortController()
  const timer = setTimeout(() => stop.abort(`GitHub did not answer in ${TIME_LIMIT_MS / 1000} seconds`), TIME_LIMIT_MS)
  cutOff.addEventListener('abort', () => stop.abort(STOPPED))
  try {
    const { getOctokit } = await import('@actions/github')
    const octokit = getOctokit(githubToken, { log: SILENT })
    // Passing `request` as an option would replace the proxy-aware fetch, and paging would drop it.
    octokit.hook.before('request', (options) => {
      options.request = { ...options.request, signal: stop.signal }
    })
    const id = await findOwn(octokit, issue, marker)
    const isUpdated = id !== undefined && (await update(octokit, issue, id, body))
    const isNews = report.verdict === 'fail' || isBeforeMerge(report)
    if (!isUpdated && isNews) await octokit.rest.issues.createComment({ ...issue, body })
    return undefined
  } catch (error) {
    return stop.signal.aborted ? notPosted(stop.signal.reason, TRY_AGAIN) : refused(error, githubToken)
  } finally {
    clearTimeout(timer)
  }
}

/** The runner masks no secret in a comment, and a container's log may hold any, so logs are left out. */
export function summaryForComment(report: Report, inQueue: boolean): string {
  const findings = report.findings.map(({ log: _log, ...finding }) => finding)
  return renderSummary({ ...report, findings }, inQueue, COMMENT_BYTES).markdown.trimEnd()
}

function origin({ name, job, runUrl, mergeGroup }: Workflow, key: string | undefined): string {
  const label = code([name, job, key].filter(Boolean).join(' / ') || 'flux-deploy-gate')
  const link = runUrl ? ` [Open the run](${runUrl})` : ''
  return `From ${label}${mergeGroup ? ' in the merge queue' : ''}.${link}`
}

/** A person's comment that copies the marker is not ours, unless the token is that person's. */
async function findOwn(octokit: Octokit, issue: Issue, marker: string): Promise<number | undefined> {
  let login: Promise<string | undefined> | undefined
  const pages = octokit.paginate.iterator(octokit.rest.issues.listComments, { ...issue, per_page: 100 })
  for await (const { data } of pages) {
    for (const { id, user } of data.filter(({ body }) => body?.startsWith(marker))) {
      if (user?.type !== 'User') return id
      login ??= octokit.rest.users.getAuthenticated().then(
        (response) => response.data.login,
        () => undefined,
      )
      if (user.login === (await login)) return id
    }
  }
  return undefined
}

/** False if someone has deleted the comment since it was listed. */
async function update(octokit: Octokit, { owner, repo }: Issue, id: number, body: string): Promise<boolean> {
  try {
    await octokit.rest.issues.updateComment({ owner, repo, comment_id: id, body })
    return true
  } catch (error) {
    if (statusOf(error) === 404) return false
    throw error
  }
}

const statusOf = (error: unknown) => (error as { response?: { status?: number } }).response?.status

function refused(error: unknown, token: string): Finding {
  const status = statusOf(error)
  const text = String(error instanceof Error ? error.message : error).replaceAll(token, '***')
  const reason = status ? `GitHub answered ${status} (${text.slice(0, 200)})` : `GitHub could not be reached (${text})`
  if (status === 401) return notPosted(reason, 'Give `github-token` a valid token.')
  if ((status !== 403 && status !== 404) || /rate limit/i.test(text)) return notPosted(reason, TRY_AGAIN)
  return notPosted(
    reason,
    'Give the job the permission `pull-requests: write`. Runs from forks and Dependabot only get a read-only token.',
  )
}

function notPosted(reason: string, advice: string): Finding {
  const title = 'The pull request comment was not posted'
  return { check: 'run', code: 'comment-failed', severity: 'warning', title, message: `${title}: ${reason}.`, advice }
}
