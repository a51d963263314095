import { posix } from 'node:path'
import type { RunContext } from '../context.ts'
import { readCommit } from './commit.ts'
import { git, headCommit } from './git.ts'
import { askGitHub, compareOnGitHub } from './github.ts'

/** GitHub cuts its list of files here. */
const MOST_LISTED = 300

/**
 * The files that a push changed, relative to `source-root`. It began at the event's base, or else at the commit that
 * Flux served before, or else at the first parent. Asks git, then GitHub.
 */
export async function changedFiles(
  context: RunContext,
  commit?: string,
  served?: string,
): Promise<string[] | 'unknown'> {
  const { workflow, settings, signal } = context
  const head = commit ?? (await headCommit(workflow.workspace, signal))
  if (!head) return 'unknown'
  const base = workflow.baseSha ?? served
  const args = ['diff', '--name-only', '--no-renames', '--relative', '-z', base ?? `${head}^`, head, '--']
  const diff = await git(workflow.workspace, args, signal)
  const files = diff.code === 0 ? diff.output.split('\0').filter(Boolean) : await listedByGitHub(context, base, head)
  return (
    files?.map((file) => posix.relative(settings.sourceRoot, file)).filter((file) => !file.startsWith('../')) ??
    'unknown'
  )
}

async function listedByGitHub(context: RunContext, base: string | undefined, head: string) {
  const from = base ?? (await readCommit(context.workflow.workspace, head, context.signal))?.parents[0]
  const compared = from ? (await compareOnGitHub(context, from, head))?.files : undefined
  const files =
    compared ?? (await askGitHub(context, (repos, common) => repos.getCommit({ ...common, ref: head })))?.files
  if (!files || files.length >= MOST_LISTED) return undefined
  return files.flatMap(({ filename, previous_filename: renamed }) => (renamed ? [filename, renamed] : [filename]))
}
