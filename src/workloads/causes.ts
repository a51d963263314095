/** Why an object does not run. A refusal to create pods takes its cause from Flux's table of failures instead. */
import type { Symptom } from './state.ts'

const CAUSES = {
  'image-not-found': ['mendable', 'Correct the image, or push it before the deploy.'],
  'image-name-invalid': [
    'lasting',
    'Correct the image. Look for a capital letter, or a variable that was not filled in.',
  ],
  'image-pull-denied': ['mendable', "Check the image's name, and that the pod's imagePullSecrets may pull it."],
  'image-pull-failed': ['mendable', "Check the image's name, and that the nodes can pull from its registry."],
  'registry-throttled': ['passing', 'Pull with credentials or through a mirror, then run the deploy again.'],
  'registry-unavailable': ['passing', "Check the registry and the nodes' route to it, then run the deploy again."],
  'container-crashed': ['mendable', 'Fix what makes it exit.'],
  'out-of-memory': ['mendable', 'Raise its memory limit, or make it use less.'],
  'config-missing': ['mendable', 'Correct the name, or create that object in this layer or an earlier one.'],
  'container-not-created': ['mendable', "Correct the container's command, mounts or securityContext."],
  'volume-missing': ['mendable', "Correct the claim's name, or create it in this layer or an earlier one."],
  'storage-class-missing': [
    'mendable',
    "Create that class, or correct storageClassName. That field can't be changed, so delete the unbound claim too.",
  ],
  'mount-failed': ['mendable', "Correct the volume, or fix what the kubelet's error names."],
  'old-pod-stuck': ['mendable', 'A StatefulSet replaces no pod while one is down.'],
  'endpoints-lost': ['mendable', "Make the Service's selector and targetPort agree with the pods' labels and ports."],
  'rollout-undone': ['lasting', 'Make the same change in Git, or Flux may apply the commit again.'],
  'canary-running': ['slow', 'Check that Flagger runs, and make `timeout` longer than the analysis.'],
  'canary-failed': ['lasting', "The Canary's Events say which check failed. Fix that, or revert the commit."],
  'no-status': ['mendable', 'Check that its controller runs, and that it watches this namespace.'],
  'readiness-lost': ['mendable', 'Find what the container, or something that it needs, stopped doing.'],
  'probe-failing': ['slow', "Check the probe's port and path. If the container is only slow, give it longer."],
  'pod-unschedulable': ['slow', "Compare the pod's requests, affinity, tolerations and claims with the nodes."],
  'pod-starting': ['slow', 'If it is only slow, give it longer.'],
  'progress-deadline': [
    'lasting',
    'Find what holds its pods up. If they are only slow, raise progressDeadlineSeconds.',
  ],
  'job-failed': ['lasting', 'Fix what made it fail. To run it again, delete the Job or change its name.'],
  'route-not-accepted': ['mendable', "Check its parentRefs and hostnames against the Gateway's listeners."],
  'reference-unresolved': ['mendable', 'Correct the reference, or add the object or ReferenceGrant that it needs.'],
  'object-not-ready': ['mendable', 'Fix what its condition names.'],
  'object-stalled': ['lasting', 'Fix what its condition names: its controller has given up.'],
  'object-deleted': ['mendable', 'Find what deleted it, such as a layer that was renamed, then have Flux reconcile.'],
} satisfies Record<string, [Symptom['outlook'], string]>

export type WorkloadCause = keyof typeof CAUSES

export const WORKLOAD_CAUSES = Object.keys(CAUSES)

export function symptom(cause: WorkloadCause, summary: string, more?: Partial<Symptom>): Symptom {
  const [outlook, advice] = CAUSES[cause]
  return { outlook, cause, summary, advice, ...more }
}
