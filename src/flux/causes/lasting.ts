import { any, type Cause, inCluster, inWebhook, reason, says } from './row.ts'
import { NOT_TLS, UNTRUSTED_CERTIFICATE } from './wordings.ts'

/** What the cluster will refuse again until someone changes something. */
export const LASTING: Cause[] = [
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
      // The object could not be read, or merged with the live one.
      /\(BadRequest\)|reason: BadRequest|(?:unable to|error) decod(?:e|ing) (?:_|from json)|illegal base64|must be of type/,
      /merge key|order in patch list|duplicate entries for key|expected \w{1,16}, got |Object _ is missing|name may not be empty/,
    ),
  },
  {
    cause: 'pod-security',
    class: 'real',
    summary: 'a pod breaks the security standard of its namespace',
    advice: "Set the securityContext fields that the error lists, or change the namespace's pod security level.",
    matches: says(
      /violates? PodSecurity|validate against any (?:pod security policy|security context constraint)/,
      /PodSecurityPolicy: unable to|available to validate pod/,
    ),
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
]
