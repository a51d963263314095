import { artifact, chart, health, helm, layer, of, release } from '../failure-forms.js'

export default {
  'dependency-not-ready': {
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      layer("dependency 'flux-system/base' is not ready"),
      layer("dependency 'flux-system/base' revision is not up to date"),
    ],
  },
  'health-check-canceled': {
    'fluxcd/helm-controller/internal/controller/helmrelease_controller.go': [
      release('HealthCheckCanceled', 'New reconciliation triggered by HelmChart/shop/shop-till'),
      release('', 'Health checks canceled due to new reconciliation triggered by HelmChart/shop/shop-till'),
    ],
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go@v1.7.1': [
      health('New revision detected during health check, cancelling'),
      health('health check failed after 4.2s: context canceled'),
    ],
  },
  progressing: {
    'fluxcd/helm-controller/issues/704': [layer('Reconciliation in progress')],
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      layer('Running health checks for revision main@sha1:a1 with a timeout of 5m0s'),
      layer('Fetching manifests for revision main@sha1:a1 with a timeout of 5m0s'),
      layer('Building manifests for revision main@sha1:a1 with a timeout of 5m0s'),
      layer('Detecting drift for revision main@sha1:a1 with a timeout of 5m0s'),
    ],
    'fluxcd/helm-controller/internal/reconcile/atomic_release.go': [
      release('', "Running 'upgrade' action with timeout of 5m0s"),
    ],
    'fluxcd/helm-controller/internal/controller/helmrelease_controller.go': [release('', 'Fulfilling prerequisites')],
    'fluxcd/helm-controller/internal/reconcile/test.go': [
      release('', 'Helm release shop/till.v4 with chart till@2.1.0 is awaiting tests'),
    ],
    'fluxcd/source-controller/internal/controller/bucket_controller.go': [
      of('Bucket', '')('building artifact'),
      of('Bucket', '')('processing object: new generation 1 -> 2'),
    ],
  },
  'source-not-ready': {
    'fluxcd/helm-controller/issues/112': [release('', 'HelmChart is not ready')],
    'fluxcd/flux2/issues/1545': [artifact('Source is not ready, artifact not found')],
    'cozystack/cozystack/issues/273': [chart('no artifact')],
    'fluxcd/helm-controller/internal/controller/helmrelease_controller.go': [
      chart('latest generation of object has not been reconciled'),
      chart('does not have an artifact'),
      release(
        'ArtifactFailed',
        'could not get Source object: HelmChart.source.toolkit.fluxcd.io "shop-till" not found',
      ),
    ],
    'fluxcd/source-controller/internal/controller/helmchart_controller.go': [
      chart('building artifact'),
      chart('reconciliation in progress'),
      chart("no artifact available for HelmRepository source 'charts'"),
    ],
    'fluxcd/source-watcher/internal/controller/artifactgenerator_controller.go': [
      of('ArtifactGenerator', '')("get sources failed: source 'GitRepository/shop/fleet' is not ready"),
    ],
  },
  'health-check-failed': {
    'fluxcd/kustomize-controller/issues/1100': [
      layer("Health check failed after 5m0s: timeout waiting for: [HelmRelease/shop/till status: 'InProgress']"),
    ],
    'fluxcd/flux2/issues/4529': [
      health("health check failed after 1.1s: failed early due to stalled resources: [Job/shop/seed status: 'Failed']"),
    ],
  },
  interrupted: {
    'fluxcd/pkg/ssa/manager_wait.go': [helm('context canceled')],
    'fluxcd/helm-controller/internal/controller/helmrelease_controller.go': [
      { ...release('HealthCheckCanceled', 'New reconciliation triggered by HelmChart/shop/shop-till'), stalled: true },
    ],
  },
  'status-not-written': {
    'fluxcd/kustomize-controller/internal/controller/kustomization_controller.go': [
      layer('failed to update status: timed out waiting for the condition'),
      health('unable to update the healthy status to progressing: timed out waiting for the condition'),
    ],
  },
  'invalid-expression': {
    'fluxcd/pkg/runtime/cel/expression.go': [layer("failed to parse the CEL expression 'status.(': Syntax error")],
  },
}
