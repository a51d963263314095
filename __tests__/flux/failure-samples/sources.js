import { artifact, bucket, chart, git, MANIFEST, oci } from '../failure-forms.js'

export default {
  'missing-source': {
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      artifact("Source 'GitRepository/fleet' not found"),
      artifact('GitRepository.source.toolkit.fluxcd.io "fleet" not found'),
    ],
    'fluxcd/source-controller/internal/controller/helmchart_controller.go': [
      chart('failed to get source: HelmRepository "charts" not found'),
    ],
  },
  'source-untrusted': {
    'fluxcd/source-controller/issues/490': [git('ssh: handshake failed: knownhosts: key mismatch')],
    'golang.org/x/crypto/ssh/client.go': [git('ssh: host key mismatch')],
    'curl/curl/lib/vquic/cf-quiche.c': [git('SSL certificate problem: self-signed certificate')],
    'fluxcd/source-controller/internal/controller/ocirepository_controller.go': [
      oci("no matching signatures were found for 'registry.acme.test/fleet'"),
    ],
    'fluxcd/source-controller/internal/controller/gitrepository_controller.go': [
      git("cannot verify signature of tag 'v7' since it is not signed"),
      git("signature verification of tag 'v7' failed: unable to verify Git commit: no key"),
    ],
    'fluxcd/pkg/git/signature/gpg_signature.go': [git('unable to verify payload: no key')],
  },
  'source-auth': {
    'fluxcd/source-controller/issues/954': [bucket('Access Denied.')],
    'fluxcd/source-controller/internal/bucket/azure/blob.go': [
      bucket(
        'the specified bucket name may be incorrect, nonexistent, or the caller might lack sufficient permissions to access it',
      ),
    ],
    'go-git/go-git/v5/plumbing/transport/common.go': [git('authentication required'), git('authorization failed')],
    'fluxcd/flux2/issues/2847': [
      git('ssh: handshake failed: ssh: unable to authenticate, attempted methods [none publickey]'),
    ],
    'devantler-tech/platform/issues/1347': [oci(`${MANIFEST}: DENIED: denied`)],
    'google/go-containerregistry/pkg/v1/remote/transport/error.go': [
      oci(`${MANIFEST}: unexpected status code 401 Unauthorized`),
      oci(`${MANIFEST}: unexpected status code 403 Forbidden`),
    ],
    'helm.sh/helm/v4/pkg/getter/httpgetter.go': [
      chart('failed to fetch https://charts.acme.test/index.yaml : 403 Forbidden'),
    ],
    'golang/go/src/syscall/zerrors_linux_amd64.go': [git('permission denied')],
    'fluxcd/source-controller/internal/bucket/minio/minio.go': [
      bucket("invalid 'keys' secret data: required fields 'accesskey' and 'secretkey'"),
      bucket('AWS authentication failed: no EC2 IMDS role found'),
    ],
    'oras.land/oras-go/v2/registry/remote/auth/client.go': [chart('basic credential not found')],
    'fluxcd/source-controller/internal/controller/gitrepository_controller.go': [
      git('failed to configure authentication options: secrets "keys" not found'),
    ],
    'fluxcd/source-controller/internal/controller/ocirepository_controller.go': [
      oci('failed to get credential from azure: no such role'),
    ],
    'minio/minio-go/v7/s3-error.go': [
      bucket('All access to this bucket has been disabled.'),
      bucket('The authorization header is malformed; the region is wrong.'),
      bucket('AccessDenied'),
      bucket('InvalidAccessKeyId'),
      bucket('SignatureDoesNotMatch'),
      bucket('The access key ID you provided does not exist in our records.'),
      bucket('The request signature we calculated does not match the signature you provided.'),
    ],
    'aws/aws-sdk-go-v2/service/sts/deserializers.go': [
      oci('api error ExpiredTokenException'),
      oci('api error InvalidIdentityToken'),
    ],
    'aws/aws-sdk-go-v2/aws/transport/http/response_error.go': [
      oci('https response error StatusCode: 403, RequestID: 1'),
    ],
    'google.golang.org/api/googleapi/googleapi.go': [bucket('googleapi: Error 403: no access')],
    'Azure/azure-sdk-for-go/sdk/azcore/internal/exported/response_error.go': [bucket('RESPONSE 403: 403 Forbidden')],
    'git/git/remote-curl.c': [git('RPC failed; HTTP 403')],
    'Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror/error_codes.go': [
      bucket('AuthorizationFailure'),
      bucket('AuthorizationPermissionMismatch'),
    ],
    'Azure/azure-sdk-for-go/sdk/azidentity/TROUBLESHOOTING.md': [oci('AADSTS7000215: Invalid client secret provided.')],
    'go-git/go-git/v5/plumbing/transport/ssh/auth_method.go': [
      git('error creating SSH agent: "SSH agent requested but SSH_AUTH_SOCK not-specified"'),
    ],
    'golang.org/x/crypto/ssh/keys.go': [
      git('ssh: no key found'),
      git('ssh: this private key is passphrase protected'),
      git('ssh: cannot decode encrypted private keys: bad padding'),
    ],
    'fluxcd/pkg/auth/actionsoidc/actionsoidc.go': [
      oci('OIDC token request failed with status 403 Forbidden: no access'),
    ],
  },
  'source-not-found': {
    'fluxcd/flux2/issues/5329': [oci(`${MANIFEST}: MANIFEST_UNKNOWN: manifest unknown`)],
    'google/go-containerregistry/pkg/v1/remote/transport/error.go': [
      oci(`${MANIFEST}: NAME_UNKNOWN`),
      oci(`${MANIFEST}: BLOB_UNKNOWN`),
      oci(`${MANIFEST}: unexpected status code 404 Not Found`),
      oci(`${MANIFEST}: unexpected status code 410 Gone`),
    ],
    'golang/go/src/net/net.go': [git('dial tcp: lookup git.acme.test: no such host')],
    'minio/minio-go/v7/s3-error.go': [bucket('NoSuchBucket'), bucket('The specified bucket does not exist.')],
    'fluxcd/pkg/git/gogit/clone.go': [
      git('couldn\'t find remote ref "refs/heads/prod"'),
      git("unable to find reference for tag 'v7'"),
    ],
    'fluxcd/source-controller/internal/controller/ocirepository_controller.go': [oci('no match found for semver: 9.x')],
    'fluxcd/source-controller/internal/controller/gitrepository_controller.go': [git('git repository is empty')],
    'fluxcd/source-controller/internal/helm/repository/oci_chart_repository.go': [
      chart('unable to locate any tags in provided repository: registry.acme.test/till'),
      chart('could not locate a version matching provided version string 9.x'),
    ],
    'fluxcd/source-controller/internal/helm/repository/chart_repository.go': [
      chart("no 'till' chart with version matching '9.x' found"),
    ],
    'helm.sh/helm/v4/pkg/repo/v1/index.go': [chart('no chart name found'), chart('no chart version found')],
    'Azure/azure-sdk-for-go/sdk/azcore/internal/exported/response_error.go': [bucket('RESPONSE 404: 404 Not Found')],
    'helm.sh/helm/v4/pkg/getter/httpgetter.go': [
      chart('failed to fetch https://charts.acme.test/index.yaml : 404 Not Found'),
    ],
    'git/git/remote-curl.c': [git('RPC failed; HTTP 404')],
    'google.golang.org/api/googleapi/googleapi.go': [bucket('googleapi: Error 404: no bucket')],
  },
  'source-invalid': {
    'minio/minio-go/v7/s3-error.go': [bucket('The specified bucket is not valid.')],
    'fluxcd/flux2/issues/4209': [
      oci(
        'failed to extract layer contents from artifact: tar file entry bin/till contained unsupported file type Lrwxrwxrwx',
      ),
    ],
    'fluxcd/pkg/tar/untar.go': [
      oci('requires gzip-compressed body: gzip: invalid header'),
      oci('tar contained invalid name error "../till"'),
    ],
    'fluxcd/source-controller/internal/controller/ocirepository_controller.go': [
      oci('no layers found in artifact'),
      oci("failed to find layer with media type 'application/x-till' in artifact"),
      oci("semver 'x' parse error: improper constraint: x"),
      oci("URL must not contain a tag; remove ':v7'"),
      oci("URL validation failed for 'oci://': no host"),
    ],
    'sigs.k8s.io/yaml/yaml.go': [
      chart('error converting YAML to JSON: yaml: line 3: did not find expected key'),
      chart('error unmarshaling JSON: while decoding JSON'),
    ],
    'helm.sh/helm/v4/pkg/repo/v1/index.go': [chart('empty index.yaml file'), chart('no API version specified')],
    'fluxcd/source-controller/internal/helm/chart/errors.go': [chart('invalid chart reference: no name')],
    'helm.sh/helm/v4/pkg/chart/v2/metadata.go': [chart('validation: chart.metadata.name is required')],
    'oras.land/oras-go/v2/registry/reference.go': [
      chart('invalid reference: invalid tag "v 7"'),
      chart('invalid reference: invalid repository "Till"'),
    ],
    'google/go-containerregistry/pkg/name/ref.go': [oci('could not parse reference: registry.acme.test/Fleet:v7')],
    'golang/go/src/net/http/transport.go': [chart('unsupported protocol scheme "htp"')],
    'fluxcd/source-controller/internal/controller/helmrepository_controller.go': [
      chart("'oci' URL scheme cannot be used with 'default' HelmRepository type"),
    ],
    'fluxcd/source-controller/internal/controller/helmchart_controller.go': [
      chart('invalid Helm repository URL: no host'),
      chart('invalid OCI registry URL: https://registry.acme.test'),
    ],
  },
  'source-network': {
    'fluxcd/flux2/issues/1396': [oci(`${MANIFEST}: UNKNOWN: aad get access token sp timeout`)],
    'fluxcd/source-controller/issues/1992': [
      git('ssh: handshake failed: read tcp 10.4.1.2:5122->10.9.0.1:22: read: connection timed out'),
    ],
    'fluxcd/source-controller/issues/1137': [git('stream error: stream ID 3; INTERNAL_ERROR; received from peer')],
    'fluxcd/flux2/issues/1494': [
      git('dial tcp: lookup git.acme.test on 10.4.0.10:53: read udp 10.4.1.2:5122->10.4.0.10:53: i/o timeout'),
    ],
    'fluxcd/flux2/issues/1370': [chart('context deadline exceeded (Client.Timeout exceeded while awaiting headers)')],
    'golang/go/src/net/dnsclient_unix.go': [git('dial tcp: lookup git.acme.test on 10.4.0.10:53: server misbehaving')],
    'go-git/go-git/v5/plumbing/transport/http/common.go': [
      git('unexpected requesting "https://git.acme.test/fleet/info/refs" status code: 502'),
      git('unexpected requesting "https://git.acme.test/fleet/info/refs" status code: 522'),
      git('unexpected requesting "https://git.acme.test/fleet/info/refs" status code: 408'),
    ],
    'golang.org/x/crypto/ssh/messages.go': [git('ssh: disconnect, reason 11: Bye Bye')],
    'golang.org/x/crypto/ssh/mux.go': [git('ssh: unexpected packet in response to channel open: <nil>')],
    'gitlabhq/gitlab-shell/internal/handler/exec.go': [
      git('GitLab is currently unable to handle this request due to load.'),
    ],
    'gitlabhq/gitlab-shell/client/gitlabnet.go': [git('Internal API unreachable')],
    'nginx/nginx/src/http/ngx_http_header_filter_module.c': [
      chart('failed to fetch https://charts.acme.test/index.yaml : 503 Service Temporarily Unavailable'),
      chart('failed to fetch https://charts.acme.test/index.yaml : 504 Gateway Time-out'),
    ],
    'envoyproxy/envoy/issues/8937': [
      git('upstream connect error or disconnect/reset before headers. reset reason: connection failure'),
    ],
    'envoyproxy/envoy/issues/9050': [git('no healthy upstream')],
    'envoyproxy/envoy/issues/17593': [git('upstream request timeout')],
    'google/go-containerregistry/pkg/v1/remote/transport/error.go': [
      oci(`${MANIFEST}: UNAVAILABLE`),
      oci(`${MANIFEST}: unexpected status code 500 Internal Server Error`),
    ],
    'minio/minio-go/v7/s3-error.go': [bucket('We encountered an internal error, please try again.')],
    'Azure/azure-sdk-for-go/sdk/azcore/internal/exported/response_error.go': [
      bucket('RESPONSE 503: 503 Service Unavailable'),
    ],
    'Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror/error_codes.go': [bucket('ServerBusy')],
    'k8s.io/apiserver/pkg/server/filters/with_retry_after.go': [
      git('failed to configure authentication options: The apiserver is shutting down, please try again later.'),
    ],
  },
  'source-bad-request': {
    'fluxcd/flux2/issues/3936': [
      git('unexpected client error: unexpected requesting "https://git.acme.test/fleet/info/refs" status code: 400'),
    ],
  },
}
