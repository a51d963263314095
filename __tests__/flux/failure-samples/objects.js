import { apply, build, chart, helm, layer, oci, oldApply, release } from '../failure-forms.js'

export default {
  'object-too-large': {
    'fluxcd/pkg/http/fetch/archive_fetcher.go': [
      layer('artifact is 512 bytes greater than the max download size of 1024 bytes'),
    ],
    'helm/helm/issues/8088': [helm('create: failed to create: etcdserver: request is too large')],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [apply('Request entity too large: limit is 3145728')],
    'k8s.io/apiserver/pkg/endpoints/handlers/rest.go': [
      apply('trying to send message larger than max (3000000 vs. 2097152)'),
    ],
    'k8s.io/apimachinery/pkg/util/validation/field/errors.go': [
      helm('Secret "till" is invalid: data: Too long: may not be more than 1048576 bytes'),
    ],
    'fluxcd/source-controller/internal/helm/repository/chart_repository.go': [
      chart('/tmp/index exceeds the maximum index file size of 52428800 bytes'),
    ],
    'fluxcd/source-controller/internal/helm/chart/metadata.go': [
      chart("size of chart 'till' exceeds '10485760' bytes limit"),
    ],
    'fluxcd/pkg/tar/untar.go': [oci('tar "till.yaml" is bigger than max archive size of 104857600 bytes')],
  },
  'immutable-field': {
    'vre-hub/vre/pull/212': [
      oldApply(
        'Deployment.apps "till" is invalid: spec.selector: Invalid value: v1.LabelSelector{}: field is immutable',
        'Invalid',
      ),
    ],
    'k8s.io/kubernetes/pkg/apis/core/validation/validation.go': [
      apply('resources for non-sidecar init containers are immutable'),
      apply('spec.clusterIPs[0]: may not change once set'),
      apply('spec: Forbidden: pod updates may not change fields other than `spec.containers[*].image`'),
      apply('field can not be less than previous value'),
      apply('field can not be less than status.capacity'),
    ],
    'k8s.io/kubernetes/pkg/apis/apps/validation/validation.go': [
      apply("spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden"),
    ],
    'k8s.io/kubernetes/pkg/apis/rbac/validation/validation.go': [apply('cannot change roleRef')],
    'k8s.io/apimachinery/pkg/api/validate/update.go': [apply('field cannot be modified once set')],
  },
  'invalid-field': {
    'fluxcd/kustomize-controller/issues/1443': [
      apply(
        'Deployment.apps "till" is invalid: [spec.chart: Required value, <nil>: Invalid value: "null": some validation rules were not checked]',
        'Invalid',
      ),
    ],
    'k8s.io/apimachinery/pkg/util/validation/field/errors.go': [
      oldApply('spec.type: Unsupported value: "Till"', 'Invalid'),
      apply('spec.ports[1].name: Duplicate value: "http"'),
    ],
    'fluxcd/kustomize-controller/issues/409': [
      apply('error validating data: ValidationError(ReplicaSet.spec): missing required field "selector"'),
    ],
    'hmcts/cnp-flux-config/pull/19987': [
      apply(
        'failed to create typed patch object (shop/till; apps/v1, Kind=Deployment): .spec.timeout: expected string, got &value.valueUnstructured{Value:900}',
      ),
    ],
    'sigs.k8s.io/structured-merge-diff/v6/typed/validate.go': [apply('.spec.replica: field not declared in schema')],
    'sigs.k8s.io/structured-merge-diff/v6/typed/merge.go': [apply('.spec.ports: duplicate entries for key [port=80]')],
    'k8s.io/apiserver/pkg/endpoints/handlers/rest.go': [
      apply(
        'Service in version "v1" cannot be handled as a Service: json: cannot unmarshal string into Go struct field ServicePort.spec.ports.port of type int32',
        'BadRequest',
      ),
      apply('the object provided is unrecognized (must be of type Service): no kind'),
    ],
    'k8s.io/apimachinery/pkg/runtime/error.go': [
      helm('strict decoding error: unknown field "spec.replica"'),
      helm("Object 'Kind' is missing in '{}'"),
    ],
    'k8s.io/apimachinery/pkg/runtime/converter.go': [
      apply('unrecognized type: int32'),
      apply('cannot convert int64 to string'),
      apply('error decoding from json: illegal base64 data at input byte 12'),
    ],
    'k8s.io/apimachinery/pkg/api/resource/quantity.go': [
      apply("quantities must match the regular expression '^([+-]?[0-9.]+)$'"),
    ],
    'k8s.io/cli-runtime/pkg/resource/mapper.go': [helm('unable to decode "": no kind')],
    'k8s.io/apimachinery/pkg/util/mergepatch/errors.go': [
      helm('map: map[port:80] does not contain declared merge key: containerPort'),
    ],
    'k8s.io/apimachinery/pkg/util/strategicpatch/patch.go': [
      helm("The order in patch list:\n[map[name:a]]\n doesn't match $setElementOrder list:\n[map[name:b]]"),
    ],
    'k8s.io/client-go/rest/request.go': [helm('resource name may not be empty')],
  },
  'missing-namespace': {
    'fluxcd/pkg/ssa/errors/errors.go': [layer('Deployment/shop/till not found: namespaces "shop" not found')],
  },
  'namespace-not-specified': {
    'fluxcd/pkg/ssa/errors/errors.go': [
      layer('Service/till namespace not specified: the server could not find the requested resource'),
    ],
    'k8s.io/client-go/rest/request.go': [apply('an empty namespace may not be set during creation')],
  },
  'namespace-terminating': {
    'k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle/admission.go': [
      apply('unable to create new content in namespace shop because it is being terminated'),
    ],
  },
  'missing-crd': {
    'shrinedogg/biggs.dog/pull/441': [apply('no matches for kind "Till" in version "acme.test/v1"')],
    'k8s.io/apimachinery/pkg/api/meta/errors.go': [apply('no matches for acme.test/v1, Resource=tills')],
    'k8s.io/cli-runtime/pkg/resource/mapper.go': [
      helm(
        'resource mapping not found for name: "till" namespace: "" from "": no matches for kind "Till" in version "acme.test/v1"',
      ),
      helm('ensure CRDs are installed first'),
    ],
    'helm.sh/helm/v4/pkg/action/upgrade.go': [
      helm('current release manifest contains removed kubernetes api(s) for this kubernetes version'),
    ],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [helm('the server could not find the requested resource')],
  },
  'missing-reference': {
    'fluxcd/kustomize-controller/issues/531': [
      apply('pods "till" is forbidden: error looking up service account shop/till: serviceaccount "till" not found'),
    ],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [
      apply('secrets "keys" not found'),
      apply('roles.rbac.authorization.k8s.io "till" not found'),
    ],
    'fluxcd/pkg/kustomize/kustomize_varsub.go': [
      build("post build failed for 'till': substitute from 'ConfigMap/vars' error: configmaps \"vars\" not found"),
    ],
    'k8s.io/kubernetes/plugin/pkg/admission/runtimeclass/admission.go': [
      apply('pod rejected: RuntimeClass "fast" not found'),
    ],
    'k8s.io/kubernetes/plugin/pkg/admission/priority/admission.go': [
      apply('no PriorityClass with name high was found'),
    ],
    'fluxcd/pkg/chartutil/values.go': [
      release(
        'ValuesError',
        "could not resolve Secret chart values reference 'shop/extra' with key 'values.yaml': key not found",
      ),
    ],
  },
  'ownership-conflict': {
    'helm.sh/helm/v4/pkg/action/validate.go': [
      helm(
        'Service "till" in namespace "shop" exists and cannot be imported into the current release: invalid ownership metadata',
      ),
    ],
    'k8s.io/apimachinery/pkg/util/managedfields/internal/conflict.go': [
      helm('Apply failed with 1 conflict: conflict with "kubectl": .spec.replicas'),
    ],
    'k8s.io/apimachinery/pkg/api/errors/errors.go': [helm('services "till" already exists')],
    'k8s.io/kubernetes/pkg/registry/core/service/portallocator/allocator.go': [
      helm('provided port is already allocated'),
    ],
  },
}
