import type { CheckName, ObjectRef } from '../findings.ts'
import type { WarnOnly } from './warn-only.ts'

/** Globs of `namespace/name` or of hosts. No `include` means everything. */
export interface Selection {
  include: string[]
  exclude: string[]
}

export interface Settings {
  checks: CheckName[]
  /** Those of `checks` that were typed by their own name, and not only through a group. */
  namedChecks: CheckName[]
  warnOnly: WarnOnly
  paths: string[]
  excludePaths: string[]
  gateMarker: string
  gateWarnDays: number
  gateFailDays: number
  gateActive: boolean | 'auto'
  /** For `render`: the folder of each cluster's root Kustomization, as typed. If empty, the clusters are looked for. */
  clusterPaths: string[]
  /** For `render`: the Git ref to compare with. It never starts with `-`. */
  base?: string
  /** For `render`: the cluster's version, always in the form `v1.31.0`. */
  kubeVersion?: string
  /** For `render`: further APIs that the cluster serves, as `group/version` or `group/version/Kind`. */
  apiVersions: string[]
  /** The hosts that may be asked for charts and images. `mayAsk` reads it. */
  registries: Selection | 'none'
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
  observeMs: number
  logLines: number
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
