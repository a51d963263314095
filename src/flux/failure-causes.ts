/**
 * The causes of a failure. The first row that matches an error wins, so the order is part of the meaning:
 * errors that hold someone's free text, other lasting faults, passing faults, and last the step that failed.
 * docs/failure-causes.md lists the same rows.
 */
import type { SingleError, Stage } from './failure-errors.ts'
import {
  ACCESS_REFUSED,
  DISCONNECTED,
  NOT_FOUND,
  NOT_TLS,
  RATE_LIMITED,
  REMOTE_FAULT,
  SERVER_ERROR,
  TIMED_OUT,
  UNTRUSTED_CERTIFICATE,
} from './failure-wordings.ts'

type Test = (error: SingleError) => boolean

export interface Cause {
  cause: string
  class: 'transient' | 'real' | 'waiting'
  /** `{webhook}` and `{refuser}` stand for whatever the error names. */
  summary: string
  advice: string
  matches: Test
}

const says =
  (...wordings: RegExp[]): Test =>
  ({ words }) =>
    wordings.some((wording) => wording.test(words))
const during =
  (...stages: Stage[]): Test =>
  ({ stage }) =>
    stages.includes(stage)
const reason =
  (...reasons: string[]): Test =>
  (error) =>
    reasons.includes(error.reason)
const all =
  (...tests: Test[]): Test =>
  (error) =>
    tests.every((test) => test(error))
const any =
  (...tests: Test[]): Test =>
  (error) =>
    tests.some((test) => test(error))
const not =
  (test: Test): Test =>
  (error) =>
    !test(error)

const inWebhook = (...wordings: RegExp[]) => all(during('webhook'), says(...wordings))
const inSource = (...wordings: RegExp[]) => all(during('source'), says(...wordings))
const inHelm = (...wordings: RegExp[]) => all(during('helm'), says(...wordings))
const inCluster = (...wordings: RegExp[]) => all(during('apply', 'helm', 'health'), says(...wordings))

const HELM_HOOK = /hooks? failed|failed (?:pre|post)-(?:install|upgrade)|warning: Hook |[Jj]ob (?:\S{1,253} )?failed: /
const UNHEALTHY = /timeout waiting for:? |failed early due to stalled resources/

export const UNKNOWN: Cause = {
  cause: 'unknown',
  class: 'real',
  summary: 'the error is of no known kind',
  advice:
    'Read the quoted error and fix what it names. If it is known to pass by itself, add part of it to retry-also.',
  matches: () => true,
}

export const CAUSES: readonly Cause[] = [
  {
    cause: 'webhook-no-dry-run',
    class: 'real',
    summary: '{webhook} does not allow a dry run',
    advice: 'Flux dry-runs every apply. Upgrade the webhook, or set its sideEffects to None or NoneOnDryRun.',
    matches: says(/webhook _ does not support dry|denied the request: \w{1,9} denied in dry-run/),
  },
  {
    cause: 'admission-denied',
    class: 'real',
    summary: '{refuser} denied the request',
    advice: 'Change the object so that it meets the quoted rule, or have the policy changed to allow it.',
    matches: says(/denied the request|blocked due to the following policies/),
  },
  {
    cause: 'admission-policy-denied',
    class: 'real',
    summary: '{refuser} denied the request',
    advice:
      'Change the object so that it meets the quoted rule, or have the policy or its binding changed to allow it.',
    matches: says(/[Pp]olicy _ (?:with binding _ )?denied request/),
  },
  {
    cause: 'dependency-not-ready',
    class: 'waiting',
    summary: 'a dependency is not ready',
    advice: 'Look at the dependency: this object goes ahead once that one is Ready at the same revision.',
    matches: any(reason('DependencyNotReady'), says(/^dependency _ (?:is not ready|revision is not up to date)/)),
  },
  {
    cause: 'health-check-canceled',
    class: 'waiting',
    summary: 'a new pass interrupted the health check',
    advice: 'The next pass decides. If it keeps happening, find what keeps requesting reconciles.',
    matches: any(
      reason('HealthCheckCanceled'),
      says(/^New reconciliation triggered|^Health checks cancell?ed/),
      // Flux 2.7 has no reason of its own for this.
      all(during('health'), not(says(UNHEALTHY)), says(/context canceled|cancell?ed due to new re|New revision det/)),
    ),
  },
  {
    cause: 'progressing',
    class: 'waiting',
    summary: 'a pass is still running',
    advice: "Raise timeout if the pass needs longer. If it never ends, read the controller's log.",
    matches: any(
      reason('Progressing', 'NewRevision', 'NewGeneration', 'NewChart', 'AwaitingTests'),
      says(/^(?:reconciliation in progress|running (?:health checks|_ action)|fulfilling prerequisites)[^:]*$/i),
      says(
        /^(?:(?:Fetching|Building) manifests|Detecting drift) for revision|^(?:building artifact|processing object)/,
      ),
      says(/^Helm release _ with chart _ is awaiting tests/),
    ),
  },
  {
    cause: 'source-not-ready',
    class: 'waiting',
    summary: 'the source has no artifact yet',
    advice: "Look at the source's own status: this object goes ahead once the source has an artifact.",
    matches: says(
      /^(?:\w+ (?:_ )?is not ready|Source (?:is )?not ready)\.?$|^Source [a-z ,:]{0,16}artifact not found/i,
      /is not ready: (?:latest generation of|(?:does not have an|no|building) artifact|reconciliation in progress)/,
      /no artifact available for|source _ is not ready$|: HelmChart\.source\S{0,20} _ not found/,
    ),
  },
  {
    cause: 'helm-render-error',
    class: 'real',
    summary: 'the chart does not render',
    advice: 'Fix the values or the template. `helm template` with the same chart and values shows the error.',
    matches: all(
      inHelm(
        /(?:execution|parse) error (?:at|in|on) |template: _|: executing _ at |error calling (?:include|tpl)/,
        /values don't meet the spec|chart requires kubeVersion|error while running post render|error converting YAML/,
        /chart dependencies processing failed|missing in _ directory|nil pointer evaluating|: _:? executing _/,
      ),
      // The lookup function asks the API server, which may be at fault.
      not(says(/error calling lookup/)),
    ),
  },
  {
    cause: 'helm-wait-timeout',
    class: 'real',
    summary: "the release's objects did not become ready",
    advice:
      "Look at the events and logs of the release's pods. If they are only slow, raise the HelmRelease's spec.timeout.",
    matches: all(
      inHelm(
        UNHEALTHY,
        /resource (?:_ )?(?:not ready|still exists)|timed out waiting for the condition|exceeded its progress deadline/,
        // With no request named, the deadline is the release's own, though it can strike in the middle of a poll.
        /(?:^|failed: |(?:chart|release) _(?: failed)?: |being set: )(?:Get _: )?context deadline exceeded(?! \(Client)/,
        /rate limiter Wait returned an error: (?:context deadline|rate: )|would exceed context deadline/,
      ),
      not(says(HELM_HOOK, /^Helm test failed/)),
    ),
  },
  {
    cause: 'health-check-failed',
    class: 'real',
    summary: 'the health check failed',
    advice:
      "Look at the events and logs of the objects named. If they are only slow, raise the Kustomization's spec.timeout.",
    matches: any(
      all(during('apply', 'health', 'webhook'), says(UNHEALTHY, /status: _/)),
      // Only a check that could not ask at all is left for the passing faults below.
      all(during('health'), not(says(...DISCONNECTED, ...SERVER_ERROR, /etcdserver: |i\/o timeout|handshake timeout/))),
    ),
  },
  {
    cause: 'key-service-unreachable',
    class: 'transient',
    summary: 'the key service for decryption did not answer',
    advice: 'Check that kustomize-controller can reach the KMS or Vault, then run the deploy again.',
    matches: all(
      during('decrypt'),
      says(...TIMED_OUT, ...SERVER_ERROR, ...RATE_LIMITED, /connection (?:refused|reset)|server misbehaving/),
      not(says(...ACCESS_REFUSED, ...UNTRUSTED_CERTIFICATE)),
    ),
  },
  {
    cause: 'decryption',
    class: 'real',
    summary: 'a secret could not be decrypted',
    advice:
      'Encrypt the file for a key that the cluster holds, and check spec.decryption and the Secret that it names.',
    matches: any(
      during('decrypt'),
      says(/is SOPS encrypted|decryption [sS]ecret[^:]{0,20}: \w+ _ not found|failed to import _ data from/),
    ),
  },
  {
    cause: 'remote-base-unreachable',
    class: 'transient',
    summary: 'a remote base could not be fetched',
    advice: 'Run the deploy again once the host is back. A copy in the repository, or a Flux source, avoids the fetch.',
    matches: all(
      during('build'),
      says(/Get _: |(?:timeout running|failed to run|git cmd =) _|from _: (?:[\w ]{0,30}: )?status code/),
      says(...REMOTE_FAULT, ...RATE_LIMITED),
      not(says(...UNTRUSTED_CERTIFICATE, /MalformedYAML|yaml: line|no such host/)),
    ),
  },
  {
    cause: 'missing-path',
    class: 'real',
    summary: 'the path does not exist in the source',
    advice: "Correct the path, or restore the folder. Check too that the source's ignore rules do not leave it out.",
    matches: any(
      says(/kustomization path not found/),
      inSource(/no (?:chart|values file) found at|sparse checkout dir _ does not|no files match/),
    ),
  },
  {
    cause: 'build-error',
    class: 'real',
    summary: 'the manifests do not build',
    advice: 'Fix the file or the variable named. `flux build kustomization` shows the error before a push.',
    matches: any(during('build'), says(/failed to decode Kubernetes (?:YAML|apiVersion)|kustomize create failed/)),
  },
  {
    cause: 'webhook-certificate',
    class: 'real',
    summary: 'the certificate of {webhook} is not trusted',
    advice: "Renew the webhook's certificate, or correct the caBundle of its configuration.",
    matches: inWebhook(...UNTRUSTED_CERTIFICATE, /remote error: tls: |unable to (?:load root cert|parse bytes as PEM)/),
  },
  {
    cause: 'webhook-service-missing',
    class: 'real',
    summary: 'the Service of {webhook} does not exist',
    advice: 'Install what serves the webhook first, with dependsOn, or delete the configuration that it left behind.',
    matches: inWebhook(/services? _ not found|no such host/),
  },
  {
    cause: 'webhook-misconfigured',
    class: 'real',
    summary: '{webhook} is misconfigured',
    advice: "Check the address, port and path in the webhook's configuration, and any proxy in front of it.",
    matches: inWebhook(
      ...NOT_TLS,
      /Address is not allowed|: (?:Forbidden|Unauthorized)\b|could not find the requested resource|no service port/,
      /invalid webhook response|expected (?:webhook )?response|couldn't get version|json parse error|unknown reason/,
      /asked for the client to provide credentials|does not allow (?:this method|access)/,
    ),
  },
  {
    cause: 'object-too-large',
    class: 'real',
    summary: 'an object is over a size limit',
    advice:
      'Make it smaller or split it. For a Helm release the limit covers the whole chart, so leave out unused files.',
    matches: says(
      /request is too large|entity too large|message larger than max|Too long: [a-z ]{1,24}\d{6,} (?:bytes|char)/i,
      /exceeds the maximum (?:index )?file size|exceeds _ bytes limit|greater than the max download|bigger than max/,
    ),
  },
  {
    cause: 'immutable-field',
    class: 'real',
    summary: 'the change alters an immutable field',
    advice: 'Revert the field, or have the object replaced: rename it, or enable force for it, which deletes it first.',
    matches: inCluster(
      /(?:is|are) immutable|: immutable\b(?! field detected)|updates to statefulset spec|may not change (?:once|fields)/i,
      /cannot change roleRef|can ?not be less than (?:previous|status)|cannot be (?:changed|modified|updated)\b/,
    ),
  },
  {
    cause: 'invalid-field',
    class: 'real',
    summary: 'the API server rejected an invalid object',
    advice: 'Correct the field named. `kubectl apply --server-side --dry-run=server` shows the error before a push.',
    matches: inCluster(
      /_ is invalid\b|\(Invalid\)|reason: Invalid|(?:Invalid|Required|Unsupported|Duplicate) value|ValidationError\(/,
      /failed to create typed|not declared in schema|cannot be handled as a|strict decoding|cannot unmarshal|unknown field/,
      /error validating data: (?!failed to|the server|Get )|unrecognized type: |cannot convert \w+ to|quantities must match/,
    ),
  },
  {
    cause: 'pod-security',
    class: 'real',
    summary: 'a pod breaks the security standard of its namespace',
    advice: "Set the securityContext fields that the error lists, or change the namespace's pod security level.",
    matches: says(/violates? PodSecurity|validate against any (?:pod security policy|security context constraint)/),
  },
  {
    cause: 'quota-exceeded',
    class: 'real',
    summary: 'a quota or limit of the namespace is exceeded',
    advice: "Change what the object requests, or raise the namespace's ResourceQuota or LimitRange.",
    matches: inCluster(/(?:exceeded|failed|insufficient) quota|(?:maximum|minimum) \S{1,64} usage per/),
  },
  {
    cause: 'rbac',
    class: 'real',
    summary: "the controller's account lacks a permission",
    advice:
      'Grant the verb and resource named to the account that Flux applies as, or correct spec.serviceAccountName.',
    matches: says(/User _ cannot \w|attempting to grant RBAC permissions|attempt to grant extra privileges/),
  },
  {
    cause: 'access-denied',
    class: 'real',
    summary: "the controller's settings forbid a reference or a feature",
    advice:
      "Keep the reference within the object's namespace, or have the controller started with the feature enabled.",
    matches: any(
      reason('AccessDenied', 'FeatureGateDisabled', 'InsecureConnectionsDisallowed'),
      says(/cross-namespace references|feature gate is disabled/),
    ),
  },
  {
    cause: 'cluster-auth',
    class: 'real',
    summary: 'the controller could not sign in to the target cluster',
    advice:
      'Check the kubeconfig that spec.kubeConfig names: its credentials, its address and its certificate authority.',
    matches: inCluster(
      ...UNTRUSTED_CERTIFICATE,
      /[:(] ?Unauthorized\b|client to provide credentials|must be logged in/,
    ),
  },
  {
    cause: 'missing-namespace',
    class: 'real',
    summary: 'a namespace does not exist',
    advice: 'Add the Namespace to this layer, or name the layer that creates it in dependsOn.',
    matches: inCluster(/namespaces? _ not found/),
  },
  {
    cause: 'namespace-not-specified',
    class: 'real',
    summary: 'an object has no namespace',
    advice: "Set the object's metadata.namespace, or the Kustomization's spec.targetNamespace.",
    matches: inCluster(/namespace not specified|empty namespace may not be set/),
  },
  {
    cause: 'namespace-terminating',
    class: 'real',
    summary: 'the namespace is being deleted',
    advice: 'Find what deleted the namespace and what its finalizers wait for. Deploy again once it is gone.',
    matches: inCluster(/because it is being terminated/),
  },
  {
    cause: 'missing-crd',
    class: 'real',
    summary: 'the cluster does not serve a kind',
    advice: 'Correct the apiVersion and kind, or install the CRD in an earlier layer and name that one in dependsOn.',
    matches: inCluster(
      /no matches for (?:kind|_)|resource mapping not found|ensure CRDs are installed|removed kubernetes api/,
      /could not find the requested resource|doesn't have a resource type/,
    ),
  },
  {
    cause: 'missing-source',
    class: 'real',
    summary: 'the source object does not exist',
    advice: 'Correct the kind, name and namespace in sourceRef or chartRef, or add the source.',
    matches: says(
      /\.source\.toolkit\.fluxcd\.io _ not found|^Source _ not found|get [sS]ource[^:]{0,9}: \w+ _ not found/,
    ),
  },
  {
    cause: 'missing-reference',
    class: 'real',
    summary: 'an object that it refers to does not exist',
    advice: 'Correct the name, or create that object in an earlier layer and name the layer in dependsOn.',
    matches: inCluster(
      /(?:secret|configmap|serviceaccount|role|class)(?:e?s)?(?:\.[a-z0-9.]{1,64})? _ not found/i,
      /no \w{1,32}Class with name|could not find \w+ _|could not resolve \w+ chart values reference[^:]*: (?:key )?not found/,
    ),
  },
  {
    cause: 'storage-full',
    class: 'real',
    summary: "the cluster's database or the controller's disk is full",
    advice: "The cluster's operator must free space: compact and defragment etcd, or enlarge the controller's volume.",
    matches: says(/database space exceeded|etcdserver: no space|no space left on device/),
  },
  {
    cause: 'etcd-unavailable',
    class: 'transient',
    summary: 'etcd did not answer',
    advice: "Check the health of the cluster's control plane, then run the deploy again.",
    matches: any(
      says(/etcdserver: (?:leader changed|no leader|not leader|request timed out|too many requests|server stopped)/),
      inCluster(/rpc error: code = (?:Unavailable|DeadlineExceeded)|etcd cluster is unavailable|database is locked/),
    ),
  },
  {
    cause: 'rate-limited',
    class: 'transient',
    summary: 'a server is limiting requests',
    advice: 'Run the deploy again once the limit has reset. For a registry or Git host, sign in or fetch less often.',
    matches: any(
      says(...RATE_LIMITED, /storage is \(re\)initializing/),
      all(during('apply'), says(/client rate limiter Wait returned an error: (?!context canceled)/)),
    ),
  },
  {
    cause: 'source-untrusted',
    class: 'real',
    summary: "the source's host or signature is not trusted",
    advice:
      "Check that the host and the artifact are genuine, then update known_hosts, the CA or the source's public keys.",
    matches: inSource(
      ...UNTRUSTED_CERTIFICATE,
      /knownhosts: |host ?key (?:mismatch|verification|could not be)|no (?:matching )?signatures|since it is not signed/i,
      /signature verification of|unable to verify (?:Git|payload)/,
    ),
  },
  {
    cause: 'source-auth',
    class: 'real',
    summary: "the source's credentials are missing or refused",
    advice: 'Renew the credentials in secretRef or the workload identity, and check that they may read this address.',
    matches: inSource(...ACCESS_REFUSED),
  },
  {
    cause: 'source-not-found',
    class: 'real',
    summary: 'the source points at something that does not exist',
    advice:
      'Correct the address, ref or version, or publish it first. A host may also hide what the credentials cannot read.',
    matches: inSource(...NOT_FOUND),
  },
  {
    cause: 'source-invalid',
    class: 'real',
    summary: "the source's settings or content are invalid",
    advice: "Correct the source's spec, or publish the artifact again in the form that the error asks for.",
    matches: any(
      reason('URLInvalid', 'InvalidURL', 'InvalidProviderConfiguration', 'InvalidSTSConfiguration', 'ValidationFailed'),
      inSource(
        ...NOT_TLS,
        /requires gzip-compressed|gzip: invalid|error (?:converting YAML|unmarshaling)|yaml: |no layers|find layer with/,
        /invalid chart|semver (?:_ )?parse error|improper constraint|unsupported (?:protocol )?scheme|validation: chart/,
      ),
    ),
  },
  {
    cause: 'webhook-5xx',
    class: 'transient',
    summary: '{webhook} answered with a server error',
    advice: "Read the logs of the webhook's pods and of any proxy in front of them, then run the deploy again.",
    matches: inWebhook(...SERVER_ERROR),
  },
  {
    cause: 'webhook-timeout',
    class: 'transient',
    summary: '{webhook} timed out',
    advice: "Check the load on the webhook's pods and that the API server can reach them, then run the deploy again.",
    matches: inWebhook(...TIMED_OUT, /failed to complete \w+ in|did not complete within|in the time allotted/),
  },
  {
    cause: 'webhook-unreachable',
    class: 'transient',
    summary: '{webhook} could not be reached',
    advice:
      "Check that the webhook's pods are ready and that no network policy blocks them, then run the deploy again.",
    matches: inWebhook(...DISCONNECTED, /no endpoints available|context canceled|request canceled|proxy error from/),
  },
  {
    cause: 'artifact-download',
    class: 'transient',
    summary: 'the artifact could not be downloaded from source-controller',
    advice:
      'Check that source-controller is running and that the other controllers can reach it, then run the deploy again.',
    matches: all(
      during('download'),
      says(...REMOTE_FAULT, ...NOT_FOUND, /giving up after|computed (?:digest|checksum)/),
      not(says(...UNTRUSTED_CERTIFICATE)),
    ),
  },
  {
    cause: 'source-network',
    class: 'transient',
    summary: "the source's host could not be reached",
    advice:
      "Check the status of the Git host, registry or bucket, and the cluster's route to it, then run the deploy again.",
    matches: inSource(...REMOTE_FAULT),
  },
  {
    cause: 'write-conflict',
    class: 'transient',
    summary: 'something else changed the object at the same time',
    advice: 'Find the controller that keeps writing to the object, or the finalizer that holds up its deletion.',
    matches: says(/the object has been modified|object is being deleted: |Precondition failed: UID|uid mismatch: /),
  },
  {
    cause: 'apiserver-timeout',
    class: 'transient',
    summary: 'the API server timed out',
    advice: 'Check the load on the control plane, and look for a slow admission webhook, then run the deploy again.',
    matches: any(
      inCluster(
        /did not complete within|in the time allotted|quota evaluat\w+ time|\((?:Server)?Timeout\)|reason: (?:Server)?Timeout/,
        /could not be completed at this time|Handler timeout|Too large resource version|failed waiting for \S{1,99} Informer/,
        /(?:Post|Put|Patch|Delete) _: context deadline exceeded|Client\.Timeout/,
        /(?:information about|query|unreachable|Kubernetes|server (?:groups|version|APIs)).{0,99}context deadline exceeded/,
      ),
      all(during('apply'), says(/context deadline exceeded/)),
    ),
  },
  {
    cause: 'apiserver-unavailable',
    class: 'transient',
    summary: 'the API server was unavailable',
    advice:
      'Check the control plane and any unavailable entry in `kubectl get apiservices`, then run the deploy again.',
    matches: inCluster(
      ...DISCONNECTED,
      ...SERVER_ERROR,
      /i\/o timeout|TLS handshake timeout|connection timed out|timeout awaiting response|\(ServiceUnavailable\)/,
      /apiserver (?:is shutting down|not ready)|not yet ready to handle request|stale GroupVersion|status unknown for quota/,
      /before all known HTTP paths|caches? (?:is )?not synchronized|error trying to reach service/,
    ),
  },
  {
    cause: 'interrupted',
    class: 'transient',
    summary: 'the pass was interrupted',
    advice:
      'Check whether the controller keeps restarting, as it does when short of memory, then run the deploy again.',
    matches: says(/context canceled/),
  },
  {
    cause: 'helm-release-locked',
    class: 'transient',
    summary: 'another Helm operation holds the release',
    advice: 'Check `helm history` for a pending revision, and that nothing but Flux manages the release.',
    matches: inHelm(
      /another operation \(install\/upgrade\/rollback\) is in progress|from stale _ state|^Unlocked Helm/,
    ),
  },
  {
    cause: 'helm-test-failed',
    class: 'real',
    summary: "the release's tests failed",
    advice: 'Read the log of the test pod named, and fix the release or its test.',
    matches: any(reason('TestFailed'), inHelm(/^Helm test failed/)),
  },
  {
    cause: 'helm-hook-failed',
    class: 'real',
    summary: 'a Helm hook failed',
    advice: "Read the log of the hook's Job. If it is only slow, raise the HelmRelease's spec.timeout.",
    matches: inHelm(HELM_HOOK),
  },
  {
    cause: 'ownership-conflict',
    class: 'real',
    summary: 'an object or field belongs to something else',
    advice: 'Let one owner manage it: remove it from the other release or tool, or from this one.',
    matches: inCluster(
      /cannot be imported into|invalid ownership metadata|failed with \d+ conflicts?|already (?:exists|alloc)/,
    ),
  },
  {
    cause: 'helm-retries-exhausted',
    class: 'real',
    summary: 'the release failed and has no retries left',
    advice:
      "Fix the error in the HelmRelease's Released condition. To try again unchanged, run `flux reconcile hr --reset`.",
    matches: any(
      reason('RetriesExceeded', 'MissingRollbackTarget'),
      inHelm(/retries exhausted|exceeded maximum retries|Failed to \w+ after \d+ attempt|missing target release/),
    ),
  },
  {
    cause: 'helm-remediated',
    class: 'real',
    summary: 'the release failed and was undone',
    advice: "Fix the error in the HelmRelease's Released condition: the new version is not running.",
    matches: any(reason('RollbackSucceeded', 'UninstallSucceeded'), inHelm(/^Helm (?:rollback|uninstall) .*succeeded/)),
  },
  {
    cause: 'invalid-expression',
    class: 'real',
    summary: 'a CEL expression is invalid',
    advice: 'Correct the expression in healthCheckExprs or readyExpr.',
    matches: any(reason('InvalidCELExpression'), says(/failed to parse the CEL expression/)),
  },
  UNKNOWN,
]
