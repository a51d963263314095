import { apply, artifact, build, chart, git, layer, of, release, SOPS } from '../failure-forms.js'

const base = (error) =>
  build(
    `kustomize build failed: accumulating resources: accumulation err='accumulating resources from 'https://git.acme.test/fleet': ${error}`,
  )
/** Git's own output, as kustomize quotes it for a remote component. */
const fetched = (output) =>
  build(
    `kustomize build failed: accumulating components: loader.New ${JSON.stringify(`failed to run '/usr/bin/git fetch --depth=1 origin main': ${output}\n: exit status 128`)}`,
  )

export default {
  'artifact-download': {
    'fluxcd/helm-controller/issues/1056': [
      release('ArtifactFailed', "integrity failure: computed digest doesn't match 'sha256:a1'"),
    ],
    'fluxcd/flux2/issues/2067': [
      artifact(
        'failed to download artifact, error: GET http://source-controller/a.tar.gz giving up after 10 attempt(s)',
      ),
    ],
    'hashicorp/go-retryablehttp/client.go': [
      artifact(
        'GET http://source-controller/a.tar.gz giving up after 10 attempt(s): Get "http://source-controller/a.tar.gz": EOF',
      ),
    ],
    'fluxcd/pkg/http/fetch/archive_fetcher.go': [
      artifact('failed to download archive from http://source-controller/a.tar.gz (status: 503 Service Unavailable)'),
      artifact("failed to verify archive: computed digest doesn't match provided 'sha256:a1'"),
      artifact('failed to download archive from http://source-controller/a.tar.gz (status: 410 Gone)'),
    ],
    'fluxcd/helm-controller/internal/loader/artifact_url.go': [
      release('ArtifactFailed', 'failed to copy and verify chart artifact: unexpected EOF'),
      release(
        'ArtifactFailed',
        "Could not load chart: failed to download chart from 'http://source-controller/till.tgz': file not found",
      ),
    ],
  },
  'key-service-unreachable': {
    'golang/go/src/syscall/zerrors_linux_amd64.go': [
      build(`${SOPS}dial tcp 10.4.2.2:443: connect: connection refused`),
      build(`${SOPS}read: connection reset by peer`),
    ],
    'golang/go/src/net/dnsclient_unix.go': [build(`${SOPS}lookup vault.acme.test on 10.4.0.10:53: server misbehaving`)],
    'google.golang.org/grpc/internal/status/status.go': [
      build(`${SOPS}rpc error: code = DeadlineExceeded desc = context deadline exceeded`),
    ],
  },
  decryption: {
    'getsops/sops/issues/1084': [build(`${SOPS}no master key was able to decrypt the file`)],
    'onedr0p/cluster-template/issues/156': [build('decryption secret error: Secret "age" not found')],
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      layer('Secret/shop/keys is SOPS encrypted, configuring decryption is required for this secret to be reconciled'),
      build('error decrypting sources: no key'),
    ],
    'fluxcd/kustomize-controller/internal/decryptor/decryptor.go': [
      build("failed to import 'age.agekey' data from sops decryption Secret 'shop/age': malformed secret key"),
    ],
    'sigs.k8s.io/structured-merge-diff/v6/typed/validate.go': [apply('.sops: field not declared in schema')],
    'k8s.io/apimachinery/pkg/runtime/error.go': [apply('strict decoding error: unknown field "sops"')],
  },
  'remote-base-unreachable': {
    'metal3-io/baremetal-operator/pull/1724': [
      fetched(
        'error: RPC failed; curl 56 GnuTLS recv error (-9): Error decoding the received TLS packet.\nfetch-pack: unexpected disconnect while reading sideband packet\nfatal: early EOF',
      ),
    ],
    'sigs.k8s.io/kustomize/api/internal/utils/errtimeout.go': [
      base(
        "MalformedYAMLError: yaml: line 9: did not find expected key': hit 27s timeout running '/usr/bin/git fetch --depth=1 origin main'",
      ),
    ],
    'sigs.k8s.io/kustomize/api/internal/loader/fileloader.go': [
      build(
        "kustomize build failed: accumulating resources: accumulating resources from 'https://acme.test/crds.yaml': HTTP Error: status code 502 (Bad Gateway)",
      ),
    ],
    'git/git/pkt-line.c': [fetched('fatal: the remote end hung up unexpectedly')],
    'git/git/remote-curl.c': [
      fetched('error: RPC failed; HTTP 503 curl 22 The requested URL returned error: 503'),
      fetched('error: RPC failed; HTTP 429 curl 22 The requested URL returned error: 429'),
    ],
    'curl/curl/lib/http.c': [
      fetched("fatal: unable to access 'https://git.acme.test/fleet/': Empty reply from server"),
    ],
    'curl/curl/lib/cf-ip-happy.c': [
      fetched(
        "fatal: unable to access 'https://git.acme.test/fleet/': Failed to connect to git.acme.test:443 after 130 ms",
      ),
    ],
    'curl/curl/lib/vdns/asyn-base.c': [
      fetched("fatal: unable to access 'https://git.acme.test/fleet/': Could not resolve host: git.acme.test"),
      fetched("fatal: unable to access 'https://git.acme.test/fleet/': Could not resolve proxy: proxy.acme.test"),
    ],
    'curl/curl/lib/multi.c': [
      fetched(
        "fatal: unable to access 'https://git.acme.test/fleet/': Operation timed out after 30000 milliseconds with 0 bytes received",
      ),
    ],
    'curl/curl/lib/vtls/openssl.c': [
      fetched(
        "fatal: unable to access 'https://git.acme.test/fleet/': OpenSSL SSL_connect: SSL_ERROR_SYSCALL in connection to git.acme.test:443",
      ),
      fetched("fatal: unable to access 'https://git.acme.test/fleet/': OpenSSL SSL_read: SSL_ERROR_SYSCALL, errno 0"),
    ],
    'git-ecosystem/git-credential-manager/issues/1150': [
      fetched("fatal: unable to access 'https://git.acme.test/fleet/': Recv failure: Connection was reset"),
    ],
    'desktop/desktop/issues/2545': [fetched('error: RPC failed; curl 55 Send failure: Connection was aborted')],
    'go-gitea/gitea/issues/39314': [fetched('Connection closed by 10.9.0.1 port 22')],
  },
  'missing-path': {
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      artifact('kustomization path not found: stat /tmp/kustomization-71/till: no such file or directory'),
    ],
    'fluxcd/source-controller/internal/helm/chart/dependency_manager.go': [
      chart("no chart found at 'charts/db' (reference 'file://db')"),
    ],
    'fluxcd/source-controller/internal/helm/chart/builder_local.go': [
      chart("no values file found at path 'prod.yaml' (reference 'till')"),
    ],
    'fluxcd/source-controller/internal/controller/gitrepository_controller.go': [
      git("sparse checkout dir 'till' does not exist in repository"),
    ],
    'fluxcd/source-watcher/internal/builder/builder.go': [
      of('ArtifactGenerator', 'BuildFailed')("no files match pattern 'till/**' in source 'fleet'"),
    ],
  },
  'build-error': {
    'fluxcd/flux2/internal/build/build.go': [
      build('failed to generate kustomization.yaml: lstat apps/till.yaml: no such file or directory'),
      build("var substitution failed for 'till': envsubst error: variable substitution failed: missing closing brace"),
      build(
        "var substitution failed for 'till': '1st' var name is invalid, must match '^[_[:alpha:]][_[:alpha:][:digit:]]*$'",
      ),
    ],
    'fluxcd/flux2-multi-tenancy/issues/13': [
      build('kustomize build failed: json: unknown field "spec"'),
      build('json: unknown field "spec"'),
    ],
    'flanksource/canary-checker/pull/1643': [
      build("accumulating resources: accumulation err='accumulating resources from 'till': is a directory'"),
    ],
    'fluxcd/pkg/kustomize/kustomize_generator.go': [
      build('failed to decode Kubernetes YAML from /tmp/k/till.yaml: missing Resource metadata'),
    ],
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      layer('failed to decode Kubernetes apiVersion, kind and name from: map[]'),
    ],
    'sigs.k8s.io/kustomize/api/internal/kusterr/yamlformaterror.go': [
      build('MalformedYAMLError: yaml: line 3: did not find expected key'),
    ],
    'sigs.k8s.io/yaml/yaml.go': [
      build('error converting YAML to JSON: yaml: line 3: did not find expected key'),
      build('yaml: line 3: did not find expected key'),
    ],
    'golang/go/src/net/net.go': [
      base('Get "https://git.acme.test/fleet": dial tcp: lookup git.acme.test: no such host'),
    ],
  },
}
