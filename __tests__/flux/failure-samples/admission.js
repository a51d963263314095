import { apply, denial, helm, layer, oldApply, prune, webhook } from '../failure-forms.js'

export default {
  'policy-params-not-synced': {
    'kubernetes/kubernetes/issues/141367': [
      apply(
        "deployments.apps \"till\" is forbidden: ValidatingAdmissionPolicy 'cap' with binding 'cap' denied request: failed to configure binding: paramKind kind `&ParamKind{APIVersion:acme.test/v1,Kind:Cap,}` not yet synced to use for admission",
        'Invalid',
      ),
    ],
  },
  'webhook-no-dry-run': {
    'fluxcd/flux2/issues/1927': [
      oldApply('admission webhook "guard.acme.test" does not support dry run', 'BadRequest'),
    ],
    'neuvector/neuvector/issues/649': [apply(denial(' CREATE denied in dry-run'))],
  },
  'admission-denied': {
    'fluxcd/flux2-multi-tenancy/issues/107': [
      apply(
        denial(
          '\n\nresource Deployment/shop/till was blocked due to the following policies\n\nsigned:\n  verify: missing digest',
        ),
      ),
      layer('resource Deployment/shop/till was blocked due to the following policies'),
    ],
  },
  'admission-policy-denied': {
    'fluxcd/kustomize-controller/pull/1665': [
      prune(
        "configmaps \"till\" is forbidden: ValidatingAdmissionPolicy 'keep' with binding 'keep' denied request: refuse DELETE",
      ),
    ],
  },
  'webhook-certificate': {
    'fluxcd/flux2/issues/3732': [webhook('x509: certificate signed by unknown authority')],
    'golang/go/src/crypto/tls/common.go': [
      webhook('tls: failed to verify certificate: x509: certificate signed by unknown authority'),
    ],
    'golang/go/src/crypto/tls/alert.go': [
      webhook('remote error: tls: bad certificate'),
      webhook('remote error: tls: unknown certificate authority'),
      webhook('remote error: tls: expired certificate'),
      webhook('remote error: tls: certificate required'),
    ],
    'k8s.io/client-go/transport/transport.go': [
      webhook('unable to load root certificates: unable to parse bytes as PEM block'),
    ],
  },
  'webhook-service-missing': {
    'fluxcd/flux2/issues/3335': [webhook('service "guard" not found')],
    'golang/go/src/net/net.go': [webhook('dial tcp: lookup guard.acme.test: no such host')],
  },
  'webhook-misconfigured': {
    'VictoriaMetrics/helm-charts/issues/1367': [webhook('http: server gave HTTP response to HTTPS client')],
    'golang/go/src/crypto/tls/conn.go': [webhook('tls: first record does not look like a TLS handshake')],
    'confidential-containers/cloud-api-adaptor/issues/2138': [webhook('Address is not allowed')],
    'longhorn/longhorn/issues/7100': [webhook('Forbidden')],
    'golang/go/src/net/http/status.go': [webhook('Unauthorized')],
    'k8s.io/apiserver/pkg/util/proxy/proxy.go': [webhook('no service port 443 found for service "guard"')],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [
      webhook('the server could not find the requested resource'),
      webhook('the server has asked for the client to provide credentials'),
      webhook('the server rejected our request for an unknown reason'),
      webhook('the server does not allow this method on the requested resource'),
    ],
    'k8s.io/apiserver/pkg/admission/plugin/webhook/mutating/dispatcher.go': [
      webhook('received invalid webhook response: expected response.uid="a1", got ""'),
    ],
    'k8s.io/apimachinery/pkg/runtime/serializer/json/meta.go': [
      webhook("couldn't get version/kind; json parse error: unexpected end of JSON input"),
    ],
  },
  'webhook-5xx': {
    'bitnami/charts/issues/15094': [
      webhook('proxy error from 127.0.0.1:6443 while dialing 10.4.2.2:9443, code 503: 503 Service Unavailable'),
    ],
    'cert-manager/cert-manager/issues/1425': [
      layer(
        'Internal error occurred: failed calling admission webhook "guard.acme.test": the server is currently unable to handle the request',
      ),
    ],
    'golang/go/src/net/http/status.go': [webhook('Internal Server Error'), webhook('Bad Gateway')],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [
      webhook('an error on the server ("") has prevented the request from succeeding'),
    ],
  },
  'webhook-timeout': {
    'kyverno/kyverno/issues/7378': [webhook('context deadline exceeded')],
    'stackrox/admission-controller-webhook-demo/issues/6': [
      webhook(
        'net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)',
      ),
    ],
    'kubeflow/community-distribution/issues/2420': [webhook('dial tcp 10.4.2.2:443: connect: connection timed out')],
    'cert-manager/cert-manager/issues/2602': [webhook('net/http: TLS handshake timeout')],
    'IBM/portieris/issues/405': [
      helm(
        'Internal error occurred: admission plugin "ValidatingAdmissionWebhook" failed to complete validation in 13s',
      ),
    ],
    'golang/go/src/net/http/h2_bundle.go': [webhook('http2: timeout awaiting response headers')],
    'sigs.k8s.io/apiserver-network-proxy/konnectivity-client/pkg/client/client.go': [webhook('dial timeout, backstop')],
  },
  'webhook-unreachable': {
    'fluxcd/helm-controller/issues/454': [
      webhook('dial tcp 10.4.2.2:443: connect: connection refused'),
      webhook('EOF'),
    ],
    'istio/istio/pull/57965': [webhook('no endpoints available for service "guard"')],
    'VictoriaMetrics/helm-charts/issues/2288': [webhook('dial tcp 10.4.2.2:443: connect: operation not permitted')],
    'Azure/AKS/issues/2452': [webhook('read unix @->/tunnel-uds/socket: read: connection reset by peer')],
    'spotify/flink-on-k8s-operator/issues/9': [webhook('ssh: rejected: connect failed (Connection refused)')],
    'agola-io/agola/issues/114': [webhook('error dialing backend: failed to find Session for client node-1')],
    'rancher/remotedialer/session.go': [webhook('tunnel disconnect')],
    'sigs.k8s.io/apiserver-network-proxy/pkg/server/backend_manager.go': [webhook('No agent available')],
    'sigs.k8s.io/apiserver-network-proxy/konnectivity-client/pkg/client/conn.go': [webhook('tunnel closed')],
    'k8s.io/apiserver/pkg/server/egressselector/egress_selector.go': [
      webhook('proxy error from 127.0.0.1:6443 while dialing 10.4.2.2:9443, code 499: 499'),
    ],
    'google.golang.org/grpc/clientconn.go': [webhook('grpc: the client connection is closing')],
    'google.golang.org/grpc/internal/transport/transport.go': [
      webhook('rpc error: code = Unavailable desc = transport is closing'),
    ],
    'google.golang.org/grpc/internal/transport/controlbuf.go': [webhook('transport closed by client')],
    'google.golang.org/grpc/internal/transport/http2_client.go': [
      webhook('server closed the stream without sending trailers'),
    ],
  },
  'conversion-failed': {
    'open-telemetry/opentelemetry-helm-charts/issues/1187': [
      apply(
        'conversion webhook for acme.test/v1alpha1, Kind=Till returned invalid metadata: invalid metadata of type <nil> in input object',
      ),
    ],
  },
  'pod-security': {
    'gimlet-io/capacitor/pull/111': [
      apply(
        'pods "till" is forbidden: violates PodSecurity "restricted:latest": allowPrivilegeEscalation != false',
        'Forbidden',
      ),
    ],
    'cvmfs-contrib/cvmfs-csi/issues/48': [
      apply(
        'pods "till" is forbidden: PodSecurityPolicy: unable to admit pod: [spec.securityContext.hostPID: Invalid value: true: Host PID is not allowed to be used]',
      ),
    ],
    'oracle/weblogic-kubernetes-operator/issues/1680': [
      apply(
        'pods "till" is forbidden: unable to validate against any security context constraint: [fsGroup: Invalid value: []int64{65532}: 65532 is not an allowed group]',
      ),
    ],
  },
  'quota-exceeded': {
    'redhat-developer/rh-che/pull/425': [
      apply('persistentvolumeclaims "till" is forbidden: exceeded quota: small, requested: requests.storage=1Gi'),
    ],
    'k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go': [
      apply('pods "till" is forbidden: failed quota: small: must specify cpu'),
      apply('pods "till" is forbidden: insufficient quota to consume: pods'),
    ],
    'k8s.io/kubernetes/plugin/pkg/admission/limitranger/admission.go': [
      apply('maximum cpu usage per Container is 1, but limit is 2'),
      apply('minimum cpu usage per Container is 1.  No request is specified'),
    ],
  },
}
