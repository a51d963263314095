import * as value from './values.ts'

export interface Input {
  value: value.Value<unknown>
  default?: string
  /** For `--help`. */
  help: string
  /** The value is never quoted in an error. */
  secret?: true
}

/** The action's inputs, which are also the command's flags. */
export const INPUTS = {
  checks: {
    value: value.checks,
    default: 'gates, cluster',
    help: 'Checks to run, or the groups files, cluster and all',
  },
  'warn-only': {
    value: value.warnOnly,
    help: 'Checks, finding codes or already-failing: their errors become warnings',
  },
  path: { value: value.list('folders', 'folders'), default: '.', help: 'Folders to read' },
  'exclude-paths': { value: value.list('globs', 'globs'), help: 'Paths to skip' },
  'gate-marker': {
    value: value.markerKey,
    default: 'rollout-gate-activated',
    help: "The gate marker's key, after any prefix/",
  },
  'gate-warn-days': { value: value.days, default: '7', help: 'Age at which a gate warns' },
  'gate-fail-days': { value: value.days, default: '14', help: 'Age at which a gate fails' },
  'gate-active': { value: value.booleanOrAuto, default: 'auto', help: 'Whether a gate is on, if you know' },
  'cluster-path': {
    value: value.list('folders', 'folders'),
    help: "For render: each cluster's root folder; otherwise those that Flux marks",
  },
  base: { value: value.gitRef, help: 'For render: the Git ref to compare with; otherwise the merge base' },
  'kube-version': { value: value.kubeVersion, help: 'For render: the Kubernetes version that charts see' },
  'api-versions': { value: value.apiVersions, help: 'For render: further APIs that charts see' },
  registries: { value: value.hostsOrNone, help: 'Hosts that may be asked for charts and images; otherwise all' },
  kubeconfig: {
    value: value.oneLine('file', 'in-cluster, or the path of a kubeconfig file, not its content'),
    help: "Kubeconfig to use, or in-cluster for the pod's service account; otherwise as kubectl",
    secret: true,
  },
  context: { value: value.oneLine('name', 'the name of a context'), help: 'Context to use; otherwise the current one' },
  source: { value: value.source, help: 'Flux source; otherwise that of flux-system/flux-system' },
  'source-root': {
    value: value.oneLine('folder', 'the path of one folder'),
    default: '.',
    help: "Folder of the checkout that the source's artifact is made from",
  },
  revision: { value: value.revision, help: 'Git SHA, OCI digest, Flux revision or "source"; otherwise HEAD' },
  kustomizations: {
    value: value.selection,
    help: 'namespace/name to judge, "!" excludes; otherwise all on the source',
  },
  'helm-releases': { value: value.selectionOrNone, help: 'The same for the HelmReleases that those apply' },
  timeout: { value: value.positiveDuration, default: '30m', help: 'Limit for the whole run' },
  observe: { value: value.duration, default: '0s', help: 'How long changed workloads must stay healthy after Ready' },
  'log-lines': { value: value.lineCount, default: '0', help: "Last lines of a failed container's log to quote" },
  'retry-window': { value: value.duration, default: '5m', help: 'How long one object may keep failing transiently' },
  'retry-interval': { value: value.duration, default: '5s', help: 'First pause before a retry; it doubles' },
  'retry-also': { value: value.lines, help: 'A further cause or message substring to treat as transient' },
  'request-reconcile': { value: value.boolean, default: 'true', help: 'Ask Flux for fresh passes' },
  retired: { value: value.oneLine('file', 'the path of one YAML file'), help: 'List of objects that must be absent' },
  'sweep-retired': { value: value.boolean, default: 'false', help: 'Delete retired objects that still exist' },
  comment: { value: value.boolean, default: 'false', help: 'Keep one comment on the pull request, inside a job' },
  'comment-key': {
    value: value.oneLine('text', 'one line of text'),
    help: 'Gives each leg of a matrix its own comment',
  },
  'github-token': {
    value: value.oneLine('token', 'a GitHub token'),
    help: 'For the comment and missing history; otherwise GITHUB_TOKEN',
    secret: true,
  },
} as const satisfies Record<string, Input>

export type InputName = keyof typeof INPUTS
export const INPUT_NAMES = Object.keys(INPUTS) as InputName[]

/** Inputs as typed. A missing or blank one takes its default. */
export type TypedInputs = Partial<Record<InputName, string>>
