/** Made-up failures that try the precedence of the causes and the reading of a message, by the cause each should get. */

import {
  API,
  apply,
  artifact,
  bucket,
  build,
  call,
  chart,
  denial,
  git,
  health,
  helm,
  layer,
  MANIFEST,
  oci,
  of,
  prune,
  release,
  SOPS,
  webhook,
} from './failure-forms.js'

const REMOTE_BASE =
  "kustomize build failed: accumulating resources: accumulation err='accumulating resources from 'https://acme.test/crds.yaml': Get \"https://acme.test/crds.yaml\": "

export const MESSAGES = {
  'webhook-no-dry-run': [apply('admission webhook "guard.acme.test" does not support dry run', 'BadRequest')],
  'admission-denied': [
    apply(denial('replicas must be even')),
    apply(denial(`could not ask the registry: ${call('context deadline exceeded')}`)),
    apply(
      denial(
        '\n\nresource Deployment/shop/till was blocked due to the following policies \n\nsigned:\n  verify: i/o timeout\n',
      ),
    ),
    helm(`cannot patch "till" with kind Deployment: ${denial('etcdserver: leader changed')}`),
    prune(denial('too many requests; try again later')),
    apply(denial('Policy `a` denied request: failed to configure binding: paramKind kind `b` not yet synced')),
  ],
  'admission-policy-denied': [
    apply(`ValidatingAdmissionPolicy 'cap' with binding 'cap-all' denied request: the cache is not yet synced`),
    apply(
      `deployments.apps "till" is forbidden: ValidatingAdmissionPolicy 'cap' with binding 'cap-all' denied request: connection refused`,
      'Invalid',
    ),
  ],
  'dependency-not-ready': [
    of('Kustomization', 'DependencyNotReady')("dependency 'flux-system/base' revision is not up to date"),
    release(
      'DependencyNotReady',
      `unable to get 'shop/db' dependency: helmreleases.helm.toolkit.fluxcd.io "db" not found`,
    ),
  ],
  'health-check-canceled': [
    of('Kustomization', 'HealthCheckCanceled')('New reconciliation triggered by GitRepository/flux-system/fleet'),
    health('health check failed after 4.2s: context canceled'),
  ],
  progressing: [release('Progressing', "Running 'upgrade' action with timeout of 5m0s")],
  'source-not-ready': [
    artifact('Source artifact not found, retrying in 30s'),
    release('SourceNotReady', "OCIRepository 'shop/till' is not ready: does not have an artifact"),
    release('ArtifactFailed', 'Source not ready: artifact not found. Retrying in 30s'),
  ],
  'helm-render-error': [
    helm('execution error at (till/templates/db.yaml:4:7): connection refused is not a valid mode'),
    helm(
      "values don't meet the specifications of the schema(s) in the following chart(s):\ntill:\n- port: Invalid type",
    ),
  ],
  'helm-wait-timeout': [
    helm('context deadline exceeded'),
    helm(
      'resource Deployment/shop/till not ready. status: Failed, message: Progress deadline exceeded\ncontext canceled',
    ),
    helm("timeout waiting for: [Deployment/shop/till status: 'InProgress']"),
    helm(
      'resource Deployment/shop/till not ready. status: InProgress, message: Available: 0/2\ncontext deadline exceeded',
    ),
  ],
  'health-check-failed': [
    health("health check failed after 2m0s: timeout waiting for: [Deployment/shop/etcdserver status: 'InProgress']"),
    health("health check failed after 9ms: failed early due to stalled resources: [Job/shop/seed status: 'Failed']"),
    health('health check failed after 2m0s: context deadline exceeded'),
  ],
  'key-service-unreachable': [
    build(`${SOPS}Put "https://vault.acme.test/v1/decrypt": dial tcp 10.4.1.9:443: i/o\n      | timeout`),
  ],
  decryption: [
    apply(
      'failed to create typed patch object (shop/till; apps/v1, Kind=Deployment): .sops: field not declared in schema',
    ),
    build(`${SOPS}no identity matched any of the recipients`),
    build(`cannot get sops decryption Secret 'shop/age': secrets "age" not found`),
    layer('Secret/shop/keys is SOPS encrypted, configuring decryption is required for this secret to be reconciled'),
  ],
  'remote-base-unreachable': [
    build(`${REMOTE_BASE}read tcp 10.4.1.2:5122->10.9.0.1:443: read: connection reset by peer'`),
  ],
  'missing-path': [
    artifact('kustomization path not found: stat /tmp/kustomization-71/apps/till: no such file or directory'),
  ],
  'build-error': [
    build('kustomize build failed: accumulating resources: open /tmp/k/timeout.yaml: no such file or directory'),
    build('kustomize build failed: yaml: line 9: unexpected EOF'),
    build(`${REMOTE_BASE}dial tcp: lookup acme.test: no such host'`),
    build('yaml: line 3: did not find expected key'),
  ],
  'webhook-certificate': [
    apply(call('x509: certificate has expired').replaceAll(': ', ': \n')),
    webhook('tls: failed to verify certificate: x509: certificate has expired or is not yet valid'),
  ],
  'webhook-service-missing': [webhook('service "guard" not found')],
  'webhook-misconfigured': [
    webhook('the server could not find the requested resource'),
    webhook('no service port 8443 found for service "guard"'),
  ],
  'object-too-large': [
    helm('Secret "sh.helm.release.v1.till.v9" is invalid: data: Too long: must have at most 1048576 bytes'),
    apply('Request entity too large: limit is 3145728', 'RequestEntityTooLarge'),
  ],
  'immutable-field': [
    apply('Job.batch "seed" is invalid: spec.template: Invalid value: "x": field is immutable', 'Invalid'),
    helm(
      `StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden`,
    ),
  ],
  'invalid-field': [
    apply('the name in the body is not the one in the URL', 'BadRequest'),
    layer('Secret/shop/keys validation error: illegal base64 data at input byte 12'),
    helm('failed to create patch: map: map[port:80] does not contain declared merge key: containerPort'),
    helm('unable to build kubernetes objects from release manifest: unable to decode "": no kind'),
    apply(
      'Deployment.apps "till" is invalid: metadata.labels: Invalid value: "connection refused": a valid label must be',
      'Invalid',
    ),
    apply('.spec.timeout: field not declared in schema'),
    apply(
      'Route.acme.test "till" is invalid: spec: Invalid value: "object": retry on Service Unavailable is not allowed',
      'Invalid',
    ),
  ],
  'pod-security': [
    apply('pods "till" is forbidden: PodSecurityPolicy: unable to admit pod: []', 'Forbidden'),
    apply('pods "till" is forbidden: violates PodSecurity "baseline:latest": hostPath volumes', 'Forbidden'),
  ],
  'quota-exceeded': [
    apply(
      'services "till" is forbidden: exceeded quota: small, requested: services=1, used: services=503',
      'Forbidden',
    ),
  ],
  rbac: [
    apply(
      'deployments.apps "till" is forbidden: User "system:serviceaccount:shop:flux" cannot patch resource "deployments"',
      'Forbidden',
    ),
    build(
      `post build failed for 'till': substitute from 'Secret/vars' error: secrets "vars" is forbidden: User "flux" cannot get resource "secrets"`,
    ),
  ],
  'access-denied': [
    of(
      'Kustomization',
      'AccessDenied',
    )("can't access 'GitRepository/ops/fleet', cross-namespace references have been blocked"),
  ],
  'cluster-auth': [layer('failed to get server groups: the server has asked for the client to provide credentials')],
  'missing-namespace': [layer('Deployment/shop/till not found: namespaces "shop" not found')],
  'namespace-not-specified': [
    layer('Service/till namespace not specified: the server could not find the requested resource'),
  ],
  'namespace-terminating': [
    apply(
      'deployments.apps "till" is forbidden: unable to create new content in namespace shop because it is being terminated',
      'Forbidden',
    ),
  ],
  'missing-crd': [layer('Widget/shop/till dry-run failed: no matches for kind "Widget" in version "acme.test/v1"')],
  'missing-source': [artifact('GitRepository.source.toolkit.fluxcd.io "fleet" not found')],
  'missing-reference': [
    build(`post build failed for 'till': substitute from 'ConfigMap/vars' error: configmaps "vars" not found`),
    release(
      'ValuesError',
      `could not resolve Secret chart values reference 'shop/extra' with key 'values.yaml': secrets "extra" not found`,
    ),
  ],
  'storage-full': [apply('etcdserver: mvcc: database space exceeded')],
  'etcd-unavailable': [
    apply('etcdserver: request timed out, possibly due to previous leader failure'),
    apply('rpc error: code = Unavailable desc = error reading from server: EOF'),
    apply('rpc error: code = Unknown desc = raft proposal dropped'),
    prune('etcdserver: leader changed'),
  ],
  'rate-limited': [
    apply('the server has received too many requests and has asked us to try again later', 'TooManyRequests'),
    oci(`${MANIFEST}: TOOMANYREQUESTS: retry-after: 412ms, allowed: 44000/minute`),
    git('unexpected requesting "https://git.acme.test/fleet/info/refs" status code: 429'),
  ],
  'source-untrusted': [
    git('ssh: handshake failed: knownhosts: key is unknown'),
    oci('tls: failed to verify certificate: x509: certificate signed by unknown authority'),
  ],
  'source-auth': [
    git('error creating SSH agent: no socket'),
    git('authentication required: Invalid username or token.'),
    oci(`${MANIFEST}: UNAUTHORIZED: authentication required`),
    of('OCIRepository', 'AuthenticationFailed')('failed to get credential from azure: the identity has no such role'),
    bucket('The Access Key Id you provided does not exist in our records.'),
  ],
  'source-not-found': [
    git(`couldn't find remote ref "refs/heads/timeout"`),
    git('dial tcp: lookup git.acme.test on 10.4.0.10:53: no such host'),
    chart(
      "invalid chart reference: failed to get chart version for remote reference: no 'till' chart with version matching '9.x' found",
    ),
  ],
  'source-invalid': [
    oci('could not parse reference: registry.acme.test/Fleet:v7'),
    chart('failed to load index: no API version specified'),
    of(
      'OCIRepository',
      'OCIArtifactLayerOperationFailed',
    )('failed to extract layer contents from artifact: requires gzip-compressed body: gzip: invalid header'),
  ],
  'webhook-5xx': [
    webhook('an error on the server ("") has prevented the request from succeeding'),
    webhook('Bad Gateway'),
  ],
  'webhook-timeout': [
    webhook('context deadline exceeded'),
    webhook('dial tcp 10.4.2.2:443: i/o timeout'),
    prune(call('net/http: TLS handshake timeout')),
    layer(
      `Secret/shop/denied-the-request dry-run failed (InternalError): ${call('context deadline exceeded')}\nNamespace/shop created`,
    ),
  ],
  'webhook-unreachable': [
    helm(call('EOF').replaceAll(': ', ':\n')),
    webhook('no endpoints available for service "guard"'),
    webhook('EOF'),
    webhook('http2: client connection lost'),
    webhook('write tcp 10.4.0.1:4000->10.4.2.2:443: write: protocol wrong type for socket'),
    webhook('dial tcp 10.4.2.2:443: connect: connection refused'),
    webhook('No agent available'),
    webhook('rpc error: code = Unavailable desc = connection error'),
  ],
  'artifact-download': [
    artifact(
      'failed to download archive: GET http://source-controller.flux-system.svc/a.tar.gz giving up after 10 attempt(s)',
    ),
    release(
      'ArtifactFailed',
      "Could not load chart: failed to download chart from 'http://source-controller/till.tgz' (status: 503 Service Unavailable)",
    ),
  ],
  'source-network': [
    git('ssh: handshake failed: EOF'),
    git('unknown error: remote: the host is currently unable to handle this request due to load'),
    oci('failed to get credential from aws: Post "https://sts.acme.test": dial tcp 10.9.0.1:443: i/o timeout'),
    git('context deadline exceeded'),
    git('dial tcp: lookup git.acme.test on 10.4.0.10:53: server misbehaving'),
    git('unexpected requesting "https://git.acme.test/fleet/info/refs" status code: 502'),
    oci(`${MANIFEST}: unexpected status code 503 Service Unavailable: <html>\n<body>down</body></html>`),
    bucket('We encountered an internal error, please try again.'),
    chart('chart pull error: Get "https://charts.acme.test/till.tgz": unexpected EOF'),
  ],
  'write-conflict': [
    health(
      'unable to update the healthy status to progressing: Operation cannot be fulfilled on kustomizations.kustomize.toolkit.fluxcd.io "shop": the object has been modified; please apply your changes to the latest version and try again',
    ),
    apply(
      'Operation cannot be fulfilled on deployments.apps "till": the object has been modified; please apply your changes to the latest version and try again',
      'Conflict',
    ),
  ],
  'apiserver-timeout': [
    release('StateError', 'Could not determine release state: context deadline exceeded'),
    helm('create: failed to create: context deadline exceeded'),
    apply('Timeout: request did not complete within requested timeout - context deadline exceeded', 'Timeout'),
    apply(`${API}: context deadline exceeded`),
    helm(
      `could not get information about the resource: ${API}: net/http: request canceled (Client.Timeout exceeded while awaiting headers)`,
    ),
  ],
  'apiserver-unavailable': [
    helm('Kubernetes cluster unreachable'),
    apply(`${API}: too many connections`),
    apply(`${API}: dial tcp 10.4.0.1:443: connect: connection refused`),
    apply(
      'an error on the server has prevented the request from succeeding (patch deployments.apps till)',
      'InternalError',
    ),
    layer(
      'failed to get API group resources: unable to retrieve the complete list of server APIs: acme.test/v1: the server is currently unable to handle the request',
    ),
    build(
      `post build failed for 'till': substitute from 'ConfigMap/vars' error: ${API}: http2: client connection lost`,
    ),
    health(`health check failed after 3s: ${API}: dial tcp 10.4.0.1:443: connect: connection refused`),
    helm(`pre-upgrade hooks failed: ${API}: unexpected EOF`),
  ],
  interrupted: [
    helm('context canceled'),
    helm('client rate limiter Wait returned an error: context canceled'),
    helm(
      `${'resource Deployment/shop/till not ready. status: InProgress, message: Available: 0/2\n'.repeat(2)}context canceled`,
    ),
    { ...release('HealthCheckCanceled', ''), stalled: true },
  ],
  'status-not-written': [
    of('Kustomization', 'Progressing')('failed to update status: timed out waiting for the condition'),
    health('unable to update the healthy status to progressing: timed out waiting for the condition'),
  ],
  'helm-release-locked': [helm('another operation (install/upgrade/rollback) is in progress')],
  'helm-test-failed': [
    release(
      'TestFailed',
      'Helm test failed for release shop/till.v4 with chart till@2.1.0: 1 error occurred:\n\t* pod till-test failed',
    ),
  ],
  'helm-hook-failed': [
    helm('post-rollback till/templates/undo.yaml did not finish: timed out waiting for the condition'),
    helm('pre-upgrade hooks failed: 1 error occurred:\n\t* job till-migrate failed: BackoffLimitExceeded'),
    helm('post-upgrade hooks failed: timed out waiting for the condition'),
  ],
  'ownership-conflict': [
    helm(
      'Unable to continue with update: Service "till" in namespace "shop" exists and cannot be imported into the current release: invalid ownership metadata',
    ),
  ],
  'helm-retries-exhausted': [release('RetriesExceeded', 'Failed to upgrade after 3 attempt(s)')],
  'helm-remediated': [
    release('RollbackSucceeded', 'Helm rollback to previous release shop/till.v3 with chart till@2.0.0 succeeded'),
  ],
  'invalid-expression': [
    of(
      'Kustomization',
      'InvalidCELExpression',
    )("Reconciliation failed terminally due to configuration error: failed to parse the CEL expression 'status.('"),
  ],
  unknown: [
    helm('Kubernetes cluster unreachable: the kubeconfig names no server'),
    layer(''),
    layer('the moon is in the wrong phase'),
    webhook('the moon is in the wrong phase'),
    apply('port 503 is reserved for timeout handling'),
    apply('the value "connection refused" means nothing here'),
  ],
}
