import { resolve } from 'node:path'
import * as v from 'valibot'
import { textOfFile } from '../repo/text.ts'
import type { Workflow } from './settings.ts'

/** A field that is missing or malformed is unknown, and does not spoil the others. */
const ifValid = <Schema extends v.GenericSchema>(schema: Schema) => v.fallback(v.optional(schema), undefined)
const text = ifValid(v.pipe(v.string(), v.nonEmpty()))
const number = v.pipe(v.number(), v.integer())

const Payload = v.object({
  ref: text,
  before: text,
  repository: ifValid(v.object({ full_name: text, default_branch: text })),
  pull_request: ifValid(v.object({ number, base: ifValid(v.object({ sha: text })) })),
  issue: ifValid(v.object({ number, pull_request: v.object({}) })),
  merge_group: ifValid(v.object({ head_sha: text, head_ref: text, base_sha: text, base_ref: text })),
})

// The payload of a merge group holds no pull request; only its ref does. The base may contain slashes.
const QUEUE_REF = /^(?:refs\/heads\/)?gh-readonly-queue\/(.+)\/pr-(\d+)-[\da-f]+$/
const PULL_REF = /^refs\/pull\/(\d+)\//

export function readWorkflow(workspace: string, env = process.env): Workflow {
  const payload = readPayload(env.GITHUB_EVENT_PATH)
  const eventName = env.GITHUB_EVENT_NAME || undefined
  const ref = env.GITHUB_REF ?? ''
  const [, queueBase, queuedPull] = QUEUE_REF.exec(payload.merge_group?.head_ref ?? ref) ?? []
  const pullInRef = queuedPull ?? PULL_REF.exec(ref)?.[1]
  const repository = env.GITHUB_REPOSITORY || payload.repository?.full_name
  // A pull request's `synchronize` has a `before` too, which is its own earlier head. A new branch has all zeros.
  const before = eventName === 'push' && /[^0]/.test(payload.before ?? '') ? payload.before : undefined
  const server = env.GITHUB_SERVER_URL || 'https://github.com'

  return {
    workspace: resolve(workspace),
    name: env.GITHUB_WORKFLOW || undefined,
    job: env.GITHUB_JOB || undefined,
    runUrl: repository && env.GITHUB_RUN_ID ? `${server}/${repository}/actions/runs/${env.GITHUB_RUN_ID}` : undefined,
    eventName,
    repository,
    defaultBranch: payload.repository?.default_branch,
    branch: /^refs\/heads\/(.+)/.exec(payload.ref ?? ref)?.[1],
    baseSha: before ?? payload.merge_group?.base_sha ?? payload.pull_request?.base?.sha,
    pullRequest: payload.pull_request?.number ?? payload.issue?.number ?? (pullInRef ? Number(pullInRef) : undefined),
    mergeGroup:
      eventName === 'merge_group'
        ? {
            headSha: payload.merge_group?.head_sha ?? (env.GITHUB_SHA || undefined),
            baseBranch: payload.merge_group?.base_ref?.replace(/^refs\/heads\//, '') ?? queueBase,
          }
        : undefined,
  }
}

function readPayload(path: string | undefined): Partial<v.InferOutput<typeof Payload>> {
  if (!path) return {}
  try {
    return v.parse(Payload, JSON.parse(textOfFile(path)))
  } catch {
    return {}
  }
}
