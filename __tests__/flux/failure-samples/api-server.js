import {
  API,
  apply,
  artifact,
  bucket,
  chart,
  git,
  health,
  helm,
  layer,
  oci,
  oldApply,
  release,
} from '../failure-forms.js'

const LATE = `${API}: context deadline exceeded`
const api = (error) => apply(`${API}: ${error}`)

export default {
  rbac: {
    'fluxcd/flux2-multi-tenancy/issues/69': [
      apply(
        'namespaces "shop" is forbidden: User "system:serviceaccount:shop:flux" cannot patch resource "namespaces" in API group ""',
      ),
    ],
    'k8s.io/kubernetes/pkg/registry/rbac/validation/rule.go': [
      apply(
        'user "flux" (groups=["system:authenticated"]) is attempting to grant RBAC permissions not currently held:',
      ),
    ],
  },
  'access-denied': {
    'fluxcd/helm-controller/internal/acl/acl.go': [
      layer('cross-namespace references are not allowed: cannot access HelmChart ops/till'),
    ],
    'fluxcd/helm-controller/internal/controller/helmrelease_controller.go': [
      layer("can't access 'ExternalArtifact/shop/till', ExternalArtifact feature gate is disabled"),
    ],
  },
  'cluster-auth': {
    'k8s.io/apiserver/pkg/endpoints/filters/authentication.go': [apply('Unauthorized')],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [
      helm('Kubernetes cluster unreachable: the server has asked for the client to provide credentials'),
    ],
  },
  'etcd-unavailable': {
    'go.etcd.io/etcd/api/v3/v3rpc/rpctypes/error.go': [
      apply('etcdserver: leader changed'),
      apply('etcdserver: no leader'),
      apply('etcdserver: not leader'),
      apply('etcdserver: request timed out'),
      apply('etcdserver: too many requests'),
      apply('etcdserver: server stopped'),
      apply('etcdserver: unhealthy cluster'),
      apply('etcdserver: not capable'),
      apply('etcdserver: mvcc: required revision has been compacted'),
    ],
    'fluxcd/helm-controller/internal/kube/roundtripper.go': [
      helm('rpc error: code = Unknown desc = raft proposal dropped'),
    ],
    'google.golang.org/grpc/internal/status/status.go': [
      apply('rpc error: code = Unavailable desc = transport is closing'),
      apply('rpc error: code = DeadlineExceeded desc = context deadline exceeded'),
    ],
    'k3s-io/k3s/issues/5985': [apply('rpc error: code = Unknown desc = database is locked')],
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      health('health check failed after 3s: etcdserver: leader changed'),
    ],
  },
  'rate-limited': {
    'stackabletech/stackablectl/issues/370': [apply('storage is (re)initializing', 'TooManyRequests')],
    'hiero-ledger/solo/issues/3847': [
      chart(
        '429 Too Many Requests - Server message: toomanyrequests: You have reached your unauthenticated pull rate limit.',
      ),
    ],
    'k8s.io/client-go/rest/request.go': [
      apply('client rate limiter Wait returned an error: context deadline exceeded'),
    ],
    'google/go-github/v73/github/github.go': [
      git('API secondary rate limit exceeded until 12:00, not making remote request.'),
    ],
    'aws/aws-sdk-go-v2/issues/2481': [
      oci('https response error StatusCode: 400, RequestID: 1, api error Throttling: Rate exceeded'),
    ],
    'minio/minio-go/v7/retry.go': [bucket('SlowDown'), bucket('ThrottlingException')],
    'minio/minio/cmd/api-errors.go': [bucket('Resource requested is unreadable, please reduce your request rate')],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [
      apply('the server has received too many requests and has asked us to try again later'),
    ],
    'go-git/go-git/v5/plumbing/transport/http/common.go': [
      git('unexpected requesting "https://git.acme.test/fleet/info/refs" status code: 429'),
    ],
    'Azure/azure-sdk-for-go/sdk/azcore/internal/exported/response_error.go': [
      bucket('RESPONSE 429: 429 Too Many Requests'),
    ],
    'helm.sh/helm/v4/pkg/getter/httpgetter.go': [
      chart('failed to fetch https://charts.acme.test/index.yaml : 429 Too Many Requests'),
    ],
    'fluxcd/pkg/http/fetch/archive_fetcher.go': [
      artifact('failed to download archive from http://source-controller/a.tar.gz (status: 429 Too Many Requests)'),
    ],
  },
  'write-conflict': {
    'helm/helm/issues/9710': [
      helm(
        'Operation cannot be fulfilled on resourcequotas "small": the object has been modified; please apply your changes to the latest version and try again',
      ),
    ],
    'k8s.io/apiserver/pkg/registry/generic/registry/store.go': [
      helm('object is being deleted: jobs.batch "seed" already exists'),
    ],
    'k8s.io/apiserver/pkg/storage/interfaces.go': [
      apply('Precondition failed: UID in precondition: a1, UID in object meta: b2'),
    ],
    'k8s.io/apiserver/pkg/endpoints/handlers/patch.go': [
      apply('uid mismatch: the provided object specified uid a1, and no existing object was found'),
    ],
  },
  'apiserver-timeout': {
    'golang/go/src/context/context.go': [
      apply('context deadline exceeded'),
      helm('Post "https://10.4.0.1/api": context deadline exceeded'),
      helm('Put "https://10.4.0.1/api": context deadline exceeded'),
      helm('Patch "https://10.4.0.1/api": context deadline exceeded'),
      helm('Delete "https://10.4.0.1/api": context deadline exceeded'),
    ],
    'istio/istio/issues/15091': [
      apply('Timeout: request did not complete within requested timeout 30s', 'Timeout'),
      oldApply('Timeout: request did not complete within requested timeout 30s', 'Timeout'),
    ],
    'helm/helm/issues/9501': [
      helm(
        'could not get information about the resource: the server was unable to return a response in the time allotted',
      ),
    ],
    'epinio/epinio/issues/651': [apply('Internal error occurred: resource quota evaluation timed out')],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [
      apply(
        'The create operation against services could not be completed at this time, please try again.',
        'ServerTimeout',
      ),
    ],
    'golang/go/src/net/http/client.go': [
      helm(`${API}: context deadline exceeded (Client.Timeout exceeded while awaiting headers)`),
    ],
    'golang/go/src/net/http/server.go': [apply('http: Handler timeout')],
    'k8s.io/apiserver/pkg/storage/errors.go': [apply('Too large resource version: 9, current: 8')],
    'sigs.k8s.io/controller-runtime/pkg/cache/internal/informers.go': [
      apply('failed waiting for *v1.Secret Informer to sync'),
    ],
    'helm.sh/helm/v4/pkg/kube/client.go': [
      helm(`could not get information about the resource: ${LATE}`),
      helm(`kubernetes cluster unreachable: ${LATE}`),
    ],
    'helm.sh/helm/v4/pkg/storage/driver/secrets.go': [
      helm(`query: failed to query with labels: ${LATE}`),
      helm('create: failed to create: context deadline exceeded'),
      helm('update: failed to update: context deadline exceeded'),
    ],
    'helm.sh/helm/v4/pkg/action/action.go': [helm(`could not get server version from Kubernetes: ${LATE}`)],
    'sigs.k8s.io/controller-runtime/pkg/client/apiutil/restmapper.go': [helm(`failed to get server groups: ${LATE}`)],
    'k8s.io/client-go/discovery/discovery_client.go': [
      helm(`unable to retrieve the complete list of server APIs: acme.test/v1: ${LATE}`),
    ],
    'fluxcd/helm-controller/internal/reconcile/state.go': [
      release('StateError', `Could not determine release state: failed to retrieve last release from storage: ${LATE}`),
    ],
  },
  'apiserver-unavailable': {
    'linode/apl-core/issues/1011': [helm(`Kubernetes cluster unreachable: ${API}: dial tcp 10.4.2.2:443: i/o timeout`)],
    'helm.sh/helm/v4/pkg/kube/client.go': [helm('kubernetes cluster unreachable')],
    'helm/charts/issues/20160': [
      api('http2: server sent GOAWAY and closed the connection; LastStreamID=107, ErrCode=NO_ERROR, debug=""'),
    ],
    'golang/go/src/net/http/h2_bundle.go': [
      api('http2: client connection lost'),
      api('http2: client connection force closed via ClientConn.Close'),
      api("http2: Transport received Server's graceful shutdown GOAWAY"),
      api('http2: no cached connection was available'),
      api('http2: stream closed'),
      api('http2: response body closed'),
    ],
    'golang/go/src/net/http/transport.go': [
      api('http: server closed idle connection'),
      api('net/http: HTTP/1.x transport connection broken: unexpected EOF'),
      api('net/http: request canceled'),
    ],
    'golang/go/src/syscall/zerrors_linux_amd64.go': [
      api('dial tcp 10.4.2.2:443: connect: no route to host'),
      api('dial tcp 10.4.2.2:443: connect: network is unreachable'),
      api('dial tcp 10.4.2.2:443: connect: host is down'),
      api('dial tcp 10.4.2.2:443: connect: cannot assign requested address'),
      api('dial tcp 10.4.2.2:443: connect: no buffer space available'),
      api('write tcp 10.4.0.2:4000->10.4.0.1:443: write: broken pipe'),
    ],
    'k8s.io/apimachinery/pkg/util/net/http.go': [api('use of closed network connection')],
    'golang/go/src/crypto/tls/alert.go': [api('local error: tls: bad record MAC')],
    'golang/go/src/io/io.go': [layer('EOF')],
    'k8s.io/client-go/rest/request.go': [
      apply('0-length response with status code: 200 and content type: application/json'),
      apply('stream error when reading response body, may be caused by closed connection. Please retry.'),
    ],
    'k3s-io/k3s/issues/1459': [apply('rpc error: code = Unknown desc = Error 1040: Too many connections')],
    'longhorn/longhorn/issues/11367': [apply('apiserver not ready', 'ServiceUnavailable')],
    'k3s-io/k3s/issues/2989': [
      layer('The connection to the server 127.0.0.1:6443 was refused - did you specify the right host or port?'),
      apply('nodes "node-1" is forbidden: not yet ready to handle request'),
    ],
    'k8s.io/apiserver/pkg/server/filters/waitgroup.go': [apply('apiserver is shutting down')],
    'k8s.io/client-go/discovery/aggregated_discovery.go': [apply('stale GroupVersion discovery: acme.test/v1')],
    'k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go': [
      apply('status unknown for quota: small, resources: pods'),
    ],
    'k8s.io/apiserver/pkg/util/notfoundhandler/not_found_handler.go': [
      apply('the request has been made before all known HTTP paths have been installed, please try again'),
    ],
    'openshift/cluster-version-operator/issues/119': [apply('services "till" is forbidden: caches not synchronized')],
    'k8s.io/apimachinery/pkg/util/proxy/transport.go': [apply('error trying to reach service: EOF')],
    'k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go': [
      apply('Internal error occurred: error resolving resource'),
    ],
    'helm/helm/issues/5974': [api('dial tcp: lookup api.acme.test: Temporary failure in name resolution')],
    'helm.sh/helm/v4/pkg/engine/engine.go': [
      helm(
        'till/templates/db.yaml:4:7\n  executing "till/templates/db.yaml" at <lookup "v1" "Secret" "shop" "db">:\n    error calling lookup: the server is currently unable to handle the request',
      ),
    ],
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      artifact(`unable to get source 'shop/fleet': ${API}: dial tcp 10.4.2.2:443: connect: connection refused`),
    ],
  },
  'storage-full': {
    'go.etcd.io/etcd/api/v3/v3rpc/rpctypes/error.go': [apply('etcdserver: mvcc: database space exceeded')],
    'golang/go/src/syscall/zerrors_linux_amd64.go': [layer('write /tmp/till.yaml: no space left on device')],
  },
  'storage-read-only': {
    'kubernetes-sigs/kro/issues/526': [
      helm(
        'failed to install CRD crds/till.yaml: 1 error occurred:\n\t* rpc error: code = Unknown desc = attempt to write a readonly database\n\n',
      ),
    ],
    'golang/go/src/syscall/zerrors_linux_amd64.go': [layer('mkdir /tmp/kustomization-71: read-only file system')],
  },
}
