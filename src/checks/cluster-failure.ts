/** Words an error of the cluster client as a finding, for whichever check it stopped. */
import type { CheckName, Finding } from '../findings.ts'
import { ApiError, UnreachableError } from '../kube/cluster.ts'
import { ruleToAdd } from '../kube/permission.ts'
import { UsageError } from '../usage-error.ts'

export const OUTAGE_ADVICE = 'Check the API server and the network path from the runner, then run the job again.'

/** The finding for an error of the cluster client, or nothing if the error is not the client's. */
export function clusterFailure(error: unknown, check: CheckName): Finding | undefined {
  if (error instanceof UsageError) return error.finding
  if (error instanceof ApiError) return { check, severity: 'error', ...describeRefusal(error) }
  if (!(error instanceof UnreachableError)) return undefined
  return {
    check,
    code: 'cluster-unreachable',
    severity: 'error',
    class: 'infrastructure',
    title: 'The cluster is unreachable',
    message: `The cluster is unreachable. ${error.message}`,
    advice: `${OUTAGE_ADVICE} \`retry-window\` sets how long an outage may last.`,
  }
}

function describeRefusal({ status, message: said, missingPermission, request }: ApiError) {
  const { verb, resource, namespace } = request
  const scope = namespace ? ` in the namespace ${namespace}` : ' across all namespaces (cluster scope)'
  const action = `${verb} ${resource}${resource.startsWith('/') ? '' : scope}`
  const evidence = [said]
  if (status === 401) {
    return {
      code: 'credentials-rejected',
      class: 'usage',
      title: 'The API server rejected the credentials',
      message: "The API server rejected the kubeconfig's credentials (401 Unauthorized).",
      advice: 'Check that the token or certificate is for this cluster and has not expired.',
      evidence,
    } as const
  }
  if (missingPermission) {
    const alternative = verb === 'patch' ? ' Or set `request-reconcile: false`, which needs no write access.' : ''
    return {
      code: 'permission-missing',
      class: 'usage',
      title: `The gate lacks the permission to ${verb} ${resource}`,
      message: `The gate is forbidden to ${action}.`,
      advice: `${ruleToAdd(request)}${alternative}`,
      evidence,
    } as const
  }
  const isWrite = verb === 'patch' || verb === 'delete'
  return {
    code: 'request-refused',
    class: isWrite ? 'usage' : 'infrastructure',
    title: `The API server refused to ${verb} ${resource}`,
    message: `The API server refused to ${action} (HTTP ${status}).`,
    advice: isWrite
      ? "Exempt the gate's account from the policy that refused it, or set `request-reconcile: false`."
      : "Check that the kubeconfig's server is the API server, and that nothing in between alters requests.",
    evidence,
  } as const
}
