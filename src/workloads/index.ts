/** Which rule judges a kind, and what else it needs to see. */
import type { ObjectRef } from '../findings.ts'
import type { KubeObject } from '../kube/cluster.ts'
import { argoRolloutState } from './argo-rollout.ts'
import { conditionsState } from './conditions.ts'
import { daemonSetState } from './daemon-set.ts'
import { deploymentState } from './deployment.ts'
import { gatewayState } from './gateway.ts'
import { jobState } from './job.ts'
import { REVISION_KINDS, ROLLING_KINDS } from './neighbours.ts'
import { podState } from './pod.ts'
import { GATEWAY_API } from './references.ts'
import { routeState } from './route.ts'
import type { Surroundings, WorkloadState } from './state.ts'
import { statefulSetState } from './stateful-set.ts'

export interface KindRule {
  stateOf(object: KubeObject, around: Surroundings): WorkloadState
  /** Its `spec.selector` finds its pods. */
  hasPods?: boolean
  /** The kind that keeps its pod templates. */
  revisions?: 'ReplicaSet' | 'ControllerRevision'
  /** The shipped roles can't name every kind, so this one is read only where the account may. */
  optional?: boolean
}

export const ROUTING_KINDS = ['Gateway', 'HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute'].map((kind) => ({
  group: GATEWAY_API,
  kind,
}))

const RULES: Record<string, KindRule> = {
  'apps/Deployment': { stateOf: deploymentState, hasPods: true, revisions: REVISION_KINDS.Deployment },
  'apps/StatefulSet': { stateOf: statefulSetState, hasPods: true, revisions: REVISION_KINDS.StatefulSet },
  'apps/DaemonSet': { stateOf: daemonSetState, hasPods: true, revisions: REVISION_KINDS.DaemonSet },
  'batch/Job': { stateOf: jobState, hasPods: true },
  '/Pod': { stateOf: podState },
  'argoproj.io/Rollout': { stateOf: argoRolloutState, optional: true },
  ...Object.fromEntries(
    ROUTING_KINDS.map(({ group, kind }) => [
      `${group}/${kind}`,
      { stateOf: kind === 'Gateway' ? gatewayState : routeState },
    ]),
  ),
}

/** The kinds that have pods of their own. */
export const WORKLOAD_KINDS = [...ROLLING_KINDS, { group: 'batch', kind: 'Job' }]

/** Kubernetes' other kinds have no standard conditions. A custom kind's group always has a dot. */
const BUILT_IN =
  /^[^.]*$|^(?:(?:rbac\.authorization|networking|gateway\.networking|storage|scheduling|node|coordination|discovery|certificates|resource|apiextensions|admissionregistration|flowcontrol\.apiserver)\.k8s\.io)$/
/** The reconcile check judges Flux's own kinds. */
const FLUX = /\.fluxcd\.io$/

/** Undefined for a kind that has nothing to wait for. */
export function ruleOf({ group = '', kind }: Pick<ObjectRef, 'group' | 'kind'>): KindRule | undefined {
  const isCustom = !BUILT_IN.test(group) && !FLUX.test(group)
  return RULES[`${group}/${kind}`] ?? (isCustom ? { stateOf: conditionsState, optional: true } : undefined)
}
