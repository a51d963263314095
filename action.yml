name: Flux deploy gate
description: Says whether a change really deployed after a Flux reconcile.
branding:
  icon: shield
  color: blue

inputs:
  checks:
    description: >-
      Checks to run: gates, labels, delete-policies, unreferenced, reconcile, prune, rollout, retired, render,
      rehearse, or the groups files, cluster and all. File checks and render need no cluster. render and rehearse are
      in no group.
    default: gates, cluster
  warn-only:
    description: Checks, groups or finding codes whose errors become warnings, or already-failing.
  path:
    description: Folders to read.
    default: .
  exclude-paths:
    description: Globs of paths to skip.
  gate-marker:
    description: The key of a rollout gate's marker, after any prefix/.
    default: rollout-gate-activated
  gate-warn-days:
    description: The age in days at which a gate warns.
    default: "7"
  gate-fail-days:
    description: The age in days at which a gate fails.
    default: "14"
  gate-active:
    description: true or false when an earlier step knows whether a gate is on. With auto, the markers decide.
    default: auto
  cluster-path:
    description: >-
      For render, the folder of each cluster's root Kustomization, as in flux bootstrap --path. Without it, those that
      flux bootstrap or a FluxInstance marks.
  base:
    description: >-
      For render, the Git ref to compare with. Without it, the base of the pull request, queue or push to the default
      branch, else the merge base with that branch.
  kube-version:
    description: For render, the version of Kubernetes that charts see, such as 1.33.2.
  api-versions:
    description: For render, further APIs that charts see, as group/version or group/version/Kind.
  registries:
    description: >-
      Globs of the hosts, with any port, that may be asked for charts and images, or "none"; "!" excludes. Without it,
      all.
  kubeconfig:
    description: >-
      Path of the kubeconfig, or in-cluster for the service account of the runner's pod. Without it, KUBECONFIG and
      then ~/.kube/config, as kubectl does.
  context:
    description: The kubeconfig's context. Without it, the current one.
  source:
    description: The Flux source, as Kind/namespace/name. Without it, that of the Kustomization flux-system/flux-system.
  source-root:
    description: The folder of the checkout that the source's artifact is made from.
    default: .
  revision:
    description: >-
      A Git SHA, an OCI digest, a whole Flux revision, or "source" for whatever a fresh fetch finds. Without it, the
      checkout's HEAD.
  kustomizations:
    description: namespace/name globs of the Kustomizations to judge; "!" excludes. Without it, all on the source.
  helm-releases:
    description: The same globs for HelmReleases, or "none". Without it, all that those Kustomizations apply.
  timeout:
    description: The limit for the whole run, as a Go duration.
    default: 30m
  observe:
    description: How long changed workloads must stay healthy after they are Ready.
    default: 0s
  log-lines:
    description: How many last lines of a failed container's log to quote. Logs may hold secrets.
    default: "0"
  retry-window:
    description: How long one object may keep failing transiently.
    default: 5m
  retry-interval:
    description: The first pause before a retry. It doubles, to at most a minute.
    default: 5s
  retry-also:
    description: Further causes or message substrings to treat as transient, one a line.
  request-reconcile:
    description: With false, the gate never annotates an object, and waits for Flux's own retries.
    default: "true"
  retired:
    description: Path of a YAML list of objects that must be absent from the cluster.
  sweep-retired:
    description: Delete retired objects that still exist.
    default: "false"
  comment:
    description: "Keep one comment on the pull request. It needs the permission pull-requests: write."
    default: "false"
  comment-key:
    description: Any text that gives a leg of a matrix, or a second gate in one job, a comment of its own.
  github-token:
    description: The token for the comment, and for the history that a shallow checkout lacks.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass or fail.
  failure-class:
    description: none, or the first that applies of usage, real, overdue, wrong-revision, infrastructure and timeout.
  revision:
    description: The Flux revision that was judged.
  revision-ready:
    description: true when every layer is Ready at that revision, even if another check failed.
  retries:
    description: Fresh attempts made after transient failures.
  gate-active:
    description: true when a rollout gate is on.
  superseded:
    description: true when a later commit was judged in this one's place.
  report:
    description: Path of the JSON report.

runs:
  using: node24
  main: dist/index.js
