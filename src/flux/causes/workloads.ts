/**
 * Why an object that Flux has applied does not run: each cause with its usual category and its advice. The rules of
 * `workloads/` pick them, so they match no message. They stand here because `retry-also` can name them too.
 */

/** `permanent` can't heal, `recoverable` may, `infrastructure` is not the change's, and `slow` is no fault yet. */
export type Category = 'permanent' | 'recoverable' | 'infrastructure' | 'slow'

export const WORKLOAD_CAUSES = {
  'image-not-found': ['recoverable', 'Correct the image, or push it before the deploy.'],
  'image-name-invalid': [
    'permanent',
    'Correct the image. Look for a capital letter, or a variable that was not filled in.',
  ],
  'image-pull-denied': ['recoverable', "Check the image's name, and that the pod's imagePullSecrets may pull it."],
  'image-pull-failed': ['recoverable', "Check the image's name, and that the nodes can pull from its registry."],
  'registry-throttled': ['infrastructure', 'Pull with credentials or through a mirror, then run the deploy again.'],
  'registry-unavailable': [
    'infrastructure',
    "Check the registry and the nodes' route to it, then run the deploy again.",
  ],
  'container-crashed': ['recoverable', 'Fix what makes it exit.'],
  'out-of-memory': ['recoverable', 'Raise its memory limit, or make it use less.'],
  'config-missing': ['recoverable', 'Correct the name, or create that object in this layer or an earlier one.'],
  'container-not-created': ['recoverable', "Correct the container's command, mounts or securityContext."],
  'volume-missing': ['recoverable', "Correct the claim's name, or create it in this layer or an earlier one."],
  'storage-class-missing': [
    'recoverable',
    "Create that class, or correct storageClassName. That field can't be changed, so delete the unbound claim too.",
  ],
  'mount-failed': ['recoverable', "Correct the volume, or fix what the kubelet's error names."],
  'old-pod-stuck': ['recoverable', 'A StatefulSet replaces no pod while one is down.'],
  'endpoints-lost': [
    'recoverable',
    "Make the Service's selector and targetPort agree with the pods' labels and ports.",
  ],
  'rollout-undone': ['permanent', 'Make the same change in Git, or Flux may apply the commit again.'],
  'canary-running': ['slow', 'Check that Flagger runs, and make `timeout` longer than the analysis.'],
  'canary-failed': ['permanent', "The Canary's Events say which check failed. Fix that, or revert the commit."],
  'no-status': ['recoverable', 'Check that its controller runs, and that it watches this namespace.'],
  'readiness-lost': ['recoverable', 'Find what the container, or something that it needs, stopped doing.'],
  'probe-failing': ['slow', "Check the probe's port and path. If the container is only slow, give it longer."],
  'pod-unschedulable': ['slow', "Compare the pod's requests, affinity, tolerations and claims with the nodes."],
  'pod-starting': ['slow', 'If it is only slow, give it longer.'],
  'progress-deadline': [
    'permanent',
    'Find what holds its pods up. If they are only slow, raise progressDeadlineSeconds.',
  ],
  'job-failed': ['permanent', 'Fix what made it fail. To run it again, delete the Job or change its name.'],
  'route-not-accepted': ['recoverable', "Check its parentRefs and hostnames against the Gateway's listeners."],
  'reference-unresolved': ['recoverable', 'Correct the reference, or add the object or ReferenceGrant that it needs.'],
  'object-not-ready': ['recoverable', 'Fix what its condition names.'],
  'object-stalled': ['permanent', 'Fix what its condition names: its controller has given up.'],
  'object-deleted': [
    'recoverable',
    'Find what deleted it, such as a layer that was renamed, then have Flux reconcile.',
  ],
} satisfies Record<string, [Category, string]>

export type WorkloadCause = keyof typeof WORKLOAD_CAUSES
