/** `kubeconfig: in-cluster`. It is used only when asked for, since the runner's own cluster may be the wrong one. */
import { accessSync, constants } from 'node:fs'
import { isIPv6 } from 'node:net'
import { KubeConfig } from '@kubernetes/client-node/dist/config.js'
import { UsageError } from '../usage-error.ts'

export const IN_CLUSTER = 'in-cluster'

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount'

const unavailable = (problem: string, advice: string) =>
  new UsageError('kubeconfig-missing', `The input kubeconfig is ${IN_CLUSTER}, but ${problem}.`, advice)

/** The token is given as `tokenFile`, which is read for every request, because the kubelet rotates it. */
export function inClusterKubeconfig(): KubeConfig {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env
  if (!host || !port) {
    throw unavailable(
      'this job does not run in a pod: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set',
      'Set `runs-on` to a runner inside the cluster, or give `kubeconfig` the path of a file.',
    )
  }
  const [tokenFile, caFile] = [requireFile(`${MOUNT}/token`), requireFile(`${MOUNT}/ca.crt`)]
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`
  const config = new KubeConfig()
  config.loadFromOptions({
    clusters: [{ name: IN_CLUSTER, server, caFile, written: {}, folder: MOUNT }],
    users: [{ name: IN_CLUSTER, written: { tokenFile }, folder: MOUNT }],
    contexts: [{ name: IN_CLUSTER, cluster: IN_CLUSTER, user: IN_CLUSTER }],
    currentContext: IN_CLUSTER,
  })
  return config
}

function requireFile(path: string): string {
  try {
    accessSync(path, constants.R_OK)
    return path
  } catch (error) {
    throw unavailable(
      `the service account's file ${path} cannot be read (${(error as NodeJS.ErrnoException).code})`,
      "Give the runner's pod a `serviceAccountName` and `automountServiceAccountToken: true`. A job's own `container` may not have the mount.",
    )
  }
}
