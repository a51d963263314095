import { helm, release } from '../failure-forms.js'

export default {
  'helm-render-error': {
    'tyriis/home-ops/issues/430': [helm('execution error at (till/templates/db.yaml:4:7): .Values.db is required')],
    'helm.sh/helm/v4/pkg/engine/engine.go': [
      helm('parse error in (till/templates/db.yaml): unclosed action'),
      helm(
        'till/templates/db.yaml:4:7\n  executing "till/templates/db.yaml" at <.Values.db.port>:\n    nil pointer evaluating interface {}.port',
      ),
    ],
    'helm.sh/helm/v4/pkg/release/v1/util/manifest_sorter.go': [
      helm(
        'YAML parse error on till/templates/db.yaml: error converting YAML to JSON: yaml: line 4: did not find expected key',
      ),
    ],
    'golang/go/src/text/template/exec.go': [
      helm(
        'template: till/templates/db.yaml:4:7: executing "till/templates/db.yaml" at <.Values.db.port>: nil pointer evaluating interface {}.port',
      ),
    ],
    'helm.sh/helm/v4/pkg/chart/common/util/values.go': [
      helm("values don't meet the specifications of the schema(s) in the following chart(s):\ntill:"),
    ],
    'helm.sh/helm/v4/pkg/action/action.go': [
      helm('chart requires kubeVersion: >=9.0.0 which is incompatible with Kubernetes v1.34.0'),
      helm('error while running post render on files: no matches for Id Deployment'),
    ],
    'helm.sh/helm/v4/pkg/action/install.go': [
      helm('chart dependencies processing failed: found in Chart.yaml, but missing in charts/ directory: db'),
    ],
  },
  'helm-wait-timeout': {
    'fluxcd/flux2/issues/5052': [helm('context deadline exceeded')],
    'fluxcd/helm-controller/issues/716': [
      release('UpgradeFailed', 'Helm upgrade failed: context deadline exceeded'),
      helm('client rate limiter Wait returned an error: context deadline exceeded'),
    ],
    'golang/go/src/context/context.go': [release('UpgradeFailed', 'context deadline exceeded')],
    'helm.sh/helm/v4/pkg/kube/statuswait.go': [
      helm('resource Deployment/shop/till not ready. status: InProgress, message: Available: 0/2'),
      helm('resource Job/shop/seed still exists. status: Terminating, message: Resource scheduled for deletion'),
    ],
    'k8s.io/apimachinery/pkg/util/wait/error.go': [helm('timed out waiting for the condition')],
    'k8s.io/kubectl/pkg/polymorphichelpers/rollout_status.go': [
      helm('deployment "till" exceeded its progress deadline'),
    ],
    'golang.org/x/time/rate/rate.go': [
      helm('client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline'),
    ],
  },
  'helm-release-locked': {
    'helm.sh/helm/v4/pkg/action/action.go': [helm('another operation (install/upgrade/rollback) is in progress')],
    'fluxcd/helm-controller/internal/reconcile/unlock.go': [
      helm("Release unlocked from stale 'pending-upgrade' state"),
      release('PendingRelease', 'Unlocked Helm release shop/till.v4 with chart till@2.1.0 in pending-upgrade state'),
    ],
  },
  'helm-release-missing': {
    'fluxcd/helm-controller/issues/259': [helm('"till" has no deployed releases')],
    'fluxcd/helm-controller/issues/282': [
      release('UninstallFailed', 'Helm uninstall failed: uninstall: Release not loaded: till: release: not found'),
    ],
    'helm.sh/helm/v4/pkg/action/install.go': [helm('cannot reuse a name that is still in use')],
  },
  'helm-test-failed': {
    'fluxcd/helm-controller/internal/reconcile/test.go': [
      release(
        '',
        'Helm test failed for release shop/till.v4 with chart till@2.1.0: timed out waiting for the condition',
      ),
    ],
  },
  'helm-hook-failed': {
    'helm/helm/issues/10720': [helm('post-upgrade hooks failed: job failed: BackoffLimitExceeded')],
    'SUSE/suse-ai-up/issues/26': [helm('pre-upgrade hooks failed: context deadline exceeded')],
    'helm.sh/helm/v4/pkg/action/install.go': [helm('failed pre-install: timed out waiting for the condition')],
    'helm.sh/helm/v4/pkg/action/hooks.go': [
      helm('warning: Hook pre-delete till/templates/undo.yaml failed: jobs.batch "undo" already exists'),
    ],
  },
  'helm-retries-exhausted': {
    'fluxcd/helm-controller/issues/806': [release('', 'install retries exhausted')],
    'fluxcd/helm-controller/internal/reconcile/atomic_release.go': [
      release('', 'exceeded maximum retries: cannot remediate failed release'),
      release('', 'Failed to upgrade after 3 attempt(s)'),
      release('', 'Failed to perform remediation: missing target release for rollback'),
    ],
  },
  'helm-remediated': {
    'fluxcd/helm-controller/internal/reconcile/rollback_remediation.go': [
      release('', 'Helm rollback to previous release shop/till.v3 with chart till@2.0.0 succeeded'),
    ],
    'fluxcd/helm-controller/internal/reconcile/uninstall.go': [
      release('', 'Helm uninstall succeeded for release shop/till.v1 with chart till@2.1.0'),
    ],
  },
}
