import type { CheckName, ObjectRef } from '../findings.ts'

/** `namespace/name` globs. No `include` means everything. */
export interface Selection {
  include: string[]
  exclude: string[]
}

export interface Settings {
  checks: CheckName[]
  /** Those of `checks` that were typed by their own name, and not only through a group. */
  namedChecks: CheckName[]
  warnOnly: CheckName[]
  paths: string[]
  excludePaths: string[]
  gateMarker: string
  gateWarnDays: number
  gateFailDays: number
  gateActive: boolean | 'auto'
  kubeconfig?: string
  context?: string
  source?: ObjectRef & { namespace: string }
  /** The folder that the source's artifact is made from, as typed: relative to the workspace, or absolute. */
  sourceRoot: string
  /** As typed, and known to parse. Absent means the checkout's `HEAD`. */
  revision?: string
  kustomizations: Selection
  helmReleases: Selection | 'none'
  timeoutMs: number
  retryWindowMs: number
  retryIntervalMs: number
  retryAlso: string[]
  requestReconcile: boolean
  retired?: string
  sweepRetired: boolean
  comment: boolean
  commentKey?: string
  githubToken?: string
}

/** Where the run takes place. Outside GitHub Actions only `workspace` is known. */
export interface Workflow {
  /** Absolute: `GITHUB_WORKSPACE` for the action, the working directory for the command. */
  workspace: string
  /** The workflow's name and the job's id. */
  name?: string
  job?: string
  runUrl?: string
  eventName?: string
  /** `owner/name`. */
  repository?: string
  defaultBranch?: string
  /** The branch that the job was pushed to or dispatched on. */
  branch?: string
  /** The commit before the change: that of the push, the merge group or the pull request. */
  baseSha?: string
  pullRequest?: number
  mergeGroup?: { headSha?: string; baseBranch?: string }
}
