import { mergePatch } from './protocol.js'

const rolling = (strategy, rollingUpdate) =>
  (strategy?.type ?? 'RollingUpdate') === 'RollingUpdate' ? { type: 'RollingUpdate', rollingUpdate } : {}

const ALWAYS = { spec: { restartPolicy: 'Always' } }

const SPECS = {
  Deployment: ({ spec }) => ({
    replicas: 1,
    progressDeadlineSeconds: 600,
    strategy: rolling(spec.strategy, { maxSurge: '25%', maxUnavailable: '25%' }),
    template: ALWAYS,
  }),
  StatefulSet: ({ spec }) => ({
    replicas: 1,
    podManagementPolicy: 'OrderedReady',
    updateStrategy: rolling(spec.updateStrategy, { partition: 0 }),
    template: ALWAYS,
  }),
  DaemonSet: ({ spec }) => ({
    updateStrategy: rolling(spec.updateStrategy, { maxSurge: 0, maxUnavailable: 1 }),
    template: ALWAYS,
  }),
  Job({ metadata: { name, uid }, spec }) {
    const matchLabels = { 'batch.kubernetes.io/controller-uid': uid }
    const labels = { ...matchLabels, 'batch.kubernetes.io/job-name': name, 'controller-uid': uid, 'job-name': name }
    const counts = { parallelism: 1, ...(spec.parallelism === undefined && { completions: 1 }), backoffLimit: 6 }
    return { ...counts, suspend: false, selector: { matchLabels }, template: { metadata: { labels } } }
  },
  Pod: () => ALWAYS.spec,
}

/** An object with those of kube-apiserver's defaults that decide how a workload rolls out. */
export function defaulted({ kind, custom }, object) {
  const defaults = !custom && object.spec && SPECS[kind]?.(object)
  return defaults ? { ...object, spec: mergePatch(defaults, object.spec) } : object
}

/** The status that an object of a built-in kind starts with. */
export const FIRST_STATUS = {
  Namespace: { phase: 'Active' },
  Pod: { phase: 'Pending' },
  PersistentVolumeClaim: { phase: 'Pending' },
  Deployment: {},
  ReplicaSet: { replicas: 0 },
  StatefulSet: { replicas: 0, availableReplicas: 0 },
  DaemonSet: { currentNumberScheduled: 0, desiredNumberScheduled: 0, numberMisscheduled: 0, numberReady: 0 },
  Job: {},
}
