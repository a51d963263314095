/** What checks hand to reporters. `Report` is also the JSON report, so its fields are public. */
import type { Code } from './codes.ts'

export const FILE_CHECKS = ['gates', 'labels', 'delete-policies', 'unreferenced'] as const
/** The checks that read the outcome of a deploy. */
export const DEPLOY_CHECKS = ['reconcile', 'prune', 'rollout'] as const
export const CLUSTER_CHECKS = [...DEPLOY_CHECKS, 'retired'] as const
/** These are in no group, because they need the `flux` program. `render` is `rehearse` without a cluster. */
export const BEFORE_MERGE_CHECKS = ['render', 'rehearse'] as const
export const CHECKS = [...FILE_CHECKS, ...CLUSTER_CHECKS, ...BEFORE_MERGE_CHECKS] as const
export type CheckName = (typeof CHECKS)[number]

/** In order of precedence: a run's class is the first that any of its errors has. */
export const FAILURE_CLASSES = ['usage', 'real', 'overdue', 'wrong-revision', 'infrastructure', 'timeout'] as const
export type FailureClass = (typeof FAILURE_CLASSES)[number]

/** In the order of a report. */
export const SEVERITIES = ['error', 'warning', 'notice'] as const

export interface Location {
  /** Relative to the workspace, with forward slashes. */
  file: string
  line: number
}

export interface ObjectRef {
  /** Absent when unknown, as in Flux's messages. Empty for the core group. */
  group?: string
  kind: string
  namespace?: string
  name: string
}

interface FindingText {
  /** `run` is for problems of the run as a whole, which `warn-only` never softens. */
  check: CheckName | 'run'
  code: Code
  /** One clause with no full stop, fit to follow "Not caused by this change: ". */
  title: string
  /** What failed and why, in sentences. It is complete without the title. */
  message: string
  advice: string
  /** Text quoted from the cluster or a program, with one entry for each statement. */
  evidence?: string[]
  /** The last lines of a failed container's log. They may hold secrets, so the comment leaves them out. */
  log?: string[]
  location?: Location
  object?: ObjectRef
  /** A name from the table of failure causes. */
  cause?: string
  /** `Kind/namespace/name` of whatever this failure holds up. */
  blocked?: string[]
  /** There is evidence that the object failed before this revision. */
  alreadyFailing?: boolean
  /** The failure keeps something that this commit changed from deploying, so `already-failing` does not soften it. */
  blocksChange?: boolean
  /** What the cluster runs now that this has failed: the new version, the old one, some of each, or a rollback. */
  running?: 'new' | 'old' | 'both' | 'rollback' | 'nothing'
  /** How many pods of each version are Ready, and how many the workload wants. It refines `running`. */
  serving?: { old: number; new: number; wanted: number }
  /** Under `render`, the folders of the clusters that it affects. */
  clusters?: string[]
}

export type Wording = Pick<Finding, 'title' | 'message' | 'advice' | 'evidence'>

export type Finding = FindingText & ({ severity: 'error'; class: FailureClass } | { severity: 'warning' | 'notice' })

export interface Gate {
  key: string
  location: Location
  /** UTC days, as `YYYY-MM-DD`. */
  activated: string
  warnsOn: string
  failsOn: string
  ageDays: number
  warnDays: number
  failDays: number
  state: 'active' | 'expiring' | 'overdue'
}

export interface Layer {
  /** `Kind/namespace/name` of a Kustomization or HelmRelease. */
  id: string
  state: 'ready' | 'failed' | 'blocked' | 'retrying' | 'progressing' | 'suspended' | 'terminating'
  /** The state in a few words. */
  detail: string
  /** Ids of the layers that it depends on. */
  dependsOn: string[]
  /** Id of the layer that applies it. */
  parent?: string
  /** From the start of the run until it was seen Ready. */
  readyAfterMs?: number
  /** Passes judged at this revision. */
  attempts: number
}

export interface Deploy {
  /** `Kind/namespace/name`. */
  source: string
  /** The Flux revision that was judged; empty if the source never served one to judge. */
  revision: string
  /** The expected revision, when a descendant was judged in its place. */
  supersedes?: string
  ready: boolean
  retries: number
  layers: Layer[]
}

/** An image or a chart, with its version before and after, as far as each is known. */
export interface VersionChange {
  of: 'image' | 'chart'
  /** The container's name, or the chart's. */
  name: string
  from?: string
  to?: string
}

/** What changes inside one object. */
export interface Difference {
  versions?: VersionChange[]
  /** An absent side means that the object does not set a count. */
  replicas?: { from?: number; to?: number }
  /** The line difference of its YAML, as the hunks of a unified diff. */
  diff?: string
  /** Nothing changes but version labels, checksums and random values, so reporters only count the object. */
  onlyNoise?: boolean
}

/** What a deploy did to one object or, before the merge, would do. */
export interface Change extends Difference {
  /** `moved` is to another layer. `left-running` was removed from Git, and not deleted. */
  action: 'deleted' | 'recreated' | 'left-running' | 'created' | 'changed' | 'moved'
  object: ObjectRef
  /** Id of the Kustomization or HelmRelease that applies it, or did. */
  layer: string
  /** Why no dry run was made of it. */
  notRehearsed?: string
  /** Why the chart of this HelmRelease was not rendered. */
  notRendered?: string
  /** Why the object itself could not confirm what Flux's records say of it. */
  notConfirmed?: string
  /** Ids of the workloads whose pods read this ConfigMap or Secret at their start, and still run the old one. */
  notRestarted?: string[]
  /** Under `render`, the folders of the clusters that it affects. */
  clusters?: string[]
}

/** An image that the change introduces, of which its registry did not say whether it exists. */
export interface UncheckedImage {
  image: string
  reason: string
}

export interface FileCounts {
  read: number
  skipped: number
}

/** What a group of checks found. */
export interface Results {
  findings: Finding[]
  gates?: Gate[]
  gateActive?: boolean
  files?: FileCounts
  deploy?: Deploy
  changes?: Change[]
  changesIncomplete?: string[]
  imagesNotChecked?: UncheckedImage[]
  clusters?: string[]
}

export interface Report {
  schemaVersion: 1
  verdict: 'pass' | 'fail'
  failureClass: FailureClass | 'none'
  revision: string
  revisionReady: boolean
  retries: number
  gateActive: boolean
  checks: CheckName[]
  durationMs: number
  /** Errors first, root causes before the rest. */
  findings: Finding[]
  gates: Gate[]
  layers: Layer[]
  source?: string
  supersedes?: string
  files?: FileCounts
  /** Empty if nothing changed, and absent if no chosen check could tell. */
  changes?: Change[]
  /** Why `changes` may lack something, a sentence each. */
  changesIncomplete?: string[]
  imagesNotChecked?: UncheckedImage[]
  /** Under `render`, the folder of each cluster that was built. */
  clusters?: string[]
}

/** Live progress. Reporters decide how it looks, and treat all its text as untrusted. */
export interface Progress {
  changed(subject: string, state: Layer['state'], detail: string): void
  note(text: string): void
  /** Registers the source of heartbeats: what is still awaited, and for how long. */
  awaiting(list: () => { subject: string; detail: string; forMs: number }[]): void
}

export const idOf = ({ kind, namespace, name }: ObjectRef): string =>
  namespace ? `${kind}/${namespace}/${name}` : `${kind}/${name}`
